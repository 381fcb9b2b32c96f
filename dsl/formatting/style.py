"""From the parse tree to a layout: where the spaces go, and where lines may break.

Tokens are copied from the source. Only separators, and brackets round a wrapped expression, are
ever added or dropped.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from lark import Token

from flowc.dsl.formatting.comments import Comments
from flowc.dsl.formatting.layout import (
    FORCE,
    JOINT,
    SPACE,
    Break,
    Group,
    IfBroken,
    Indented,
    Layout,
)
from flowc.dsl.formatting.shapes import (
    Piece,
    Run,
    clauses_of,
    first_token,
    is_comma,
    is_rule,
    is_token,
    last_token,
    links_of,
    listed,
    pieces_of,
)
from flowc.dsl.parse_tree import Branch, extent

_OPENERS = ("LPAR", "LSQB", "LBRACE")
_CLOSERS = ("RPAR", "RSQB", "RBRACE")
_UNSPACED = frozenset({"attribute", "index", "setting", "items_of", "module"})
_HEADERS = frozenset({"flow", "map", "reduce", "loop", "machine", "parallel", "do"})
_BEFORE_A_VALUE = frozenset({"=", "return", "yield", "fail", "assert", "if", "elif", "until"})


class Style:
    """Lays out one file. It must be walked in the order of the source, for the comments' sake."""

    def __init__(self, text: str, comments: Comments) -> None:
        self._text, self._comments = text, comments
        self._in_brackets = False

    def file(self, tree: Branch) -> Layout:
        declarations, end = listed(pieces_of(tree)), len(self._text)
        lines = self._lines(declarations, end, self._statement, JOINT, keeps_blanks=True)
        return [lines, JOINT] if lines else []

    def _piece(self, piece: Piece) -> Layout:
        if isinstance(piece, Token):
            return self._text[slice(*extent(piece))]
        pieces = pieces_of(piece)
        first, rule = pieces[0], piece.rule
        if links := links_of(piece):
            return self._chain(links)
        if rule == "call":
            return [self._piece(first), self._brackets(pieces[1:], rule)]
        if is_token(first, *_OPENERS) and not any(is_rule(p, "unpack") for p in (piece, pieces[1])):
            return self._brackets(pieces, rule)
        if is_token(first, "WITH"):
            return self._options(pieces)
        if rule in ("import_module", "import_file"):
            return [self._spaced(pieces[:-1]), " ", self._imports(pieces[-1])]
        if rule == "attribute" and is_rule(first, "number"):  # `1.x` would read as a number
            return [self._piece(first), " ", *map(self._piece, pieces[1:])]
        if rule == "slice":
            return [self._piece(part) for each in pieces for part in _opened_step(each)]
        if rule in _UNSPACED or _is_prefixed(piece):
            return [self._piece(each) for each in pieces]
        return self._spaced(pieces, rule)

    def _spaced(self, pieces: Run, rule: str = "") -> Layout:
        parts: list[Layout] = []
        for at, piece in enumerate(pieces):
            previous = pieces[at - 1] if at else None
            if previous is not None:
                parts.append(self._gap(previous, piece, rule))
            if is_token(piece, "_OPEN"):
                return [parts, self._block(pieces[at:], rule)]
            if isinstance(previous, Token) and (rule == "update" or previous in _BEFORE_A_VALUE):
                parts.append(self._value(piece))
            elif rule in _HEADERS and isinstance(piece, Branch) and _starts_with(piece, "WITH"):
                parts.append(self._options(pieces_of(piece), before_block=True))
            else:
                parts.append(self._piece(piece))
        return parts

    def _gap(self, previous: Piece, piece: Piece, rule: str) -> Layout:
        start = extent(piece)[0]
        if last_token(previous).type == "_CLOSE" and self._comments.any_before(start):
            trailing = self._comments.trailing(start)  # Between `}` and `else`, or its like.
            return [trailing, [[JOINT, line] for _, line in self._comments.lines(start)], JOINT]
        touches = (
            is_token(previous, *_OPENERS)
            or is_token(piece, *_CLOSERS)
            or _starts_with(piece, "COMMA", "COLON")
            or (rule in ("flow", "tool") and _starts_with(piece, "LPAR"))
        )
        return "" if touches else " "

    # Statements

    def _statement(self, run: Run) -> Layout:
        """One group, so that the blocks of an `if` or a `try` are all on one line or all open."""
        (item,) = run
        if isinstance(item, Branch) and item.rule == "setting":
            return Group(self._spaced(pieces_of(item)))
        return Group(self._piece(item))

    def _block(self, pieces: Run, rule: str) -> Layout:
        opener, *inside, closer = pieces
        items, start, end = listed(inside), extent(opener)[0], extent(closer)[0]
        if not items and not self._comments.any_before(end):
            return "{}"
        holds_statements = rule not in ("sequence", "race")
        is_open = (holds_statements and len(items) > 1) or self._text.find("\n", start, end) >= 0
        heading = self._comments.trailing(_start(items, end))
        lines = self._lines(items, end, self._statement, Break("; "), keeps_blanks=True)
        body: Layout = Indented(SPACE, lines) if lines else []
        return ["{", heading, FORCE if is_open else [], body, SPACE, "}"]

    def _options(self, pieces: Run, before_block: bool = False) -> Layout:
        first, *others = listed(pieces[1:])
        head = ["with ", self._spaced(first)]
        if not others:
            return head
        heading = self._comments.trailing(_start(others, 0))
        rest = Indented(SPACE, self._lines(others, None, self._spaced, SPACE, comma=","))
        return [head, Group(",", heading, Indented(rest) if before_block else rest)]

    def _imports(self, names: Piece) -> Layout:
        assert isinstance(names, Branch)
        if _starts_with(names, "LPAR"):
            return self._brackets(pieces_of(names), "imports")
        lines = self._lines(listed(pieces_of(names)), None, self._spaced, SPACE, comma=",")
        return _bracketed_if_broken([lines, IfBroken(",")])

    # Expressions

    def _value(self, piece: Piece) -> Layout:
        """A long chain gets brackets to wrap in, unless an operand has some that will do."""
        links = links_of(piece)
        wraps_itself = any(last_token(link[-1]).type in _CLOSERS for link in links)
        is_plain = is_rule(piece, "logic", "conditional") or not wraps_itself
        if self._in_brackets or not links or not is_plain:
            return self._piece(piece)
        with self._bracketed():
            return _bracketed_if_broken(self._chain(links))

    def _chain(self, links: list[Run]) -> Layout:
        if not self._in_brackets:
            return [[" " if at else "", self._spaced(link)] for at, link in enumerate(links)]
        first = self._spaced(links[0])
        heading = self._comments.trailing(_start(links[1:], 0))
        return Group(first, heading, SPACE, self._lines(links[1:], None, self._spaced, SPACE))

    def _brackets(self, pieces: Run, rule: str) -> Layout:
        opener, *inside, closer = pieces
        only = inside[0] if len(inside) == 1 and isinstance(inside[0], Branch) else None
        if only and only.rule == "generator":
            rule, inside = "comprehension", pieces_of(only)
        elif only and rule == "inner" and _is_bare_tuple(only):
            rule, inside = "tuple", pieces_of(only)
        is_comprehension = rule.endswith("comprehension")
        items = clauses_of(inside) if is_comprehension else listed(inside)

        comma = "" if is_comprehension or rule == "inner" else ","
        last_comma: Layout = IfBroken(comma)
        if rule == "tuple" and len(items) == 1:
            last_comma = ","
        elif inside and is_comma(inside[-1]):
            last_comma = [",", FORCE]

        end = extent(closer)[0]
        heading = self._comments.trailing(_start(items, end))
        with self._bracketed():
            lines = self._lines(items, end, self._spaced, SPACE, comma=comma, last_comma=last_comma)
        if not lines and not heading:
            return f"{opener}{closer}"
        # Data takes a line for each item. Arguments first try one line between the brackets.
        is_data = rule in ("list_display", "dict_display", "tuple", "imports")
        body: Layout = Indented(JOINT, lines if is_data else Group(lines)) if lines else []
        return Group(str(opener), heading, body, JOINT, str(closer))

    @contextmanager
    def _bracketed(self) -> Iterator[None]:
        outer, self._in_brackets = self._in_brackets, True
        yield
        self._in_brackets = outer

    # Whatever may take a line for each item

    def _lines(
        self,
        items: list[Run],
        end: int | None,
        lay_out: Callable[[Run], Layout],
        between: Break,
        *,
        keeps_blanks: bool = False,
        comma: str = "",
        last_comma: Layout = "",
    ) -> list[Layout]:
        """The items and the comments among them. With no `end`, later ones are the caller's."""
        lines: list[tuple[int, Layout]] = []
        for at, item in enumerate(items, 1):
            start = _start([item], 0)
            lines += self._comments.lines(start)
            line = [lay_out(item), comma if at < len(items) else last_comma]
            line.append(self._comments.trailing(_start(items[at : at + 1], end or 0)))
            lines.append((start, line))
        lines += self._comments.lines(end or 0)

        parts: list[Layout] = []
        for start, content in lines:
            if parts:
                is_apart = keeps_blanks and self._comments.newlines_before(start) > 1
                parts.append([between, between] if is_apart else between)
            parts.append(content)
        return parts


def _bracketed_if_broken(layout: Layout) -> Layout:
    return Group(IfBroken("("), Indented(JOINT, layout), JOINT, IfBroken(")"))


def _start(items: list[Run], otherwise: int) -> int:
    """Past any operator, so that a comment after `a and` stays with `a`."""
    return extent(items[0][-1])[0] if items else otherwise


def _starts_with(piece: Piece, *kinds: str) -> bool:
    return first_token(piece).type in kinds


def _is_bare_tuple(branch: Branch) -> bool:
    return branch.rule == "list_display" and not is_token(pieces_of(branch)[0], *_OPENERS)


def _opened_step(piece: Piece) -> Run:
    """The step of a slice is parsed like an annotation, but takes no space after its colon."""
    if isinstance(piece, Branch) and _starts_with(piece, "COLON"):
        return pieces_of(piece)
    return [piece]


def _is_prefixed(branch: Branch) -> bool:
    """`-x`, or the `**d` of a dict."""
    first = pieces_of(branch)[0]
    if branch.rule == "unary":
        return first != "not"
    return branch.rule == "inner" and first == "**"
