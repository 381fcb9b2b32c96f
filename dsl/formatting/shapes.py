"""What the style needs to know of the parse tree, whose rules' names do not always tell."""

from typing import TypeAlias

from lark import Token

from flowc.dsl.parse_tree import Branch

Piece: TypeAlias = Branch | Token
Run: TypeAlias = list[Piece]
"""Pieces that are written side by side."""

_LEVELS = {"-": "+", "/": "*", "//": "*", "%": "*", ">>": "<<"}
_CHAINS = frozenset({"logic", "compare", "binary", "conditional", "string"})


def pieces_of(branch: Branch) -> Run:
    return [
        child
        for child in branch.children
        if child is not None and not is_token(child, "_END")  # The style ends statements anew.
    ]


def is_token(piece: Piece, *kinds: str) -> bool:
    return isinstance(piece, Token) and piece.type in kinds


def is_rule(piece: Piece, *rules: str) -> bool:
    return isinstance(piece, Branch) and piece.rule in rules


def is_comma(piece: Piece) -> bool:
    return is_token(piece, "COMMA", "_OPTION_COMMA")


def first_token(piece: Piece) -> Token:
    while isinstance(piece, Branch):
        piece = next(child for child in piece.children if child is not None)
    return piece


def last_token(piece: Piece) -> Token:
    while isinstance(piece, Branch):
        piece = next(child for child in reversed(piece.children) if child is not None)
    return piece


def listed(pieces: Run) -> list[Run]:
    """Each item of a list, without the commas."""
    return [[piece] for piece in pieces if not is_comma(piece)]


def links_of(piece: Piece) -> list[Run]:
    """A chain of operators that bind alike, cut before each: `a`, `+ b`, `- c`. Else nothing."""
    if not isinstance(piece, Branch) or piece.rule not in _CHAINS:
        return []
    first, *rest = pieces = pieces_of(piece)
    if piece.rule == "string":
        return [[each] for each in pieces] if rest else []
    links = [rest[at : at + 2] for at in range(0, len(rest), 2)]
    continues = piece.rule == "binary" and _level(first) == _level(piece)
    return [*(links_of(first) if continues else [[first]]), *links]


def clauses_of(pieces: Run) -> list[Run]:
    """A comprehension, cut before each `for` and `if`."""
    runs: list[Run] = [pieces[:1]]
    for clause in pieces[1:]:
        assert isinstance(clause, Branch)
        for piece in pieces_of(clause):
            if is_token(piece, "FOR", "IF"):
                runs.append([])
            runs[-1].append(piece)
    return runs


def _level(piece: Piece) -> str | None:
    if not isinstance(piece, Branch) or piece.rule != "binary":
        return None
    return _LEVELS.get(piece.tokens[0], piece.tokens[0])
