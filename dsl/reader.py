"""Carries tokens from the lexer to Lark's parser, deciding what a grammar of one lookahead cannot.

Whether a newline ends a statement depends on the innermost bracket, and whether `{` is such a
bracket (a dict) or not (a block) depends on whether an expression may start there. The lexer reads
each token in the parser's state of the moment, so nothing here may take a token early: it looks
ahead in the text instead.
"""

import re
from collections.abc import Container
from dataclasses import dataclass

from lark import Token, UnexpectedToken
from lark.parsers.lalr_analysis import Shift

from flowc.dsl.brackets import CLOSERS
from flowc.dsl.characters import require_identifier
from flowc.dsl.codes import Mistake
from flowc.dsl.grammar import grammar
from flowc.dsl.keywords import GAP, RESERVED, is_keyword, is_label
from flowc.dsl.lexer import Lexer
from flowc.dsl.parse_tree import MAX_DEPTH, Branch, extent, token_at, too_deep
from flowc.dsl.strings import StringReader

_UPCOMING = re.compile(rf"({GAP})(\w+|.?)")
_NEXT_FIELD = re.compile(GAP + r"(?:[^\s:=,(){}]++[ \t]*:|\))")
_STATEMENT_ENDS = re.compile(r"[ \t]*(?:[\n;#}]|\Z)")
_CLAUSES = frozenset({"elif", "else", "catch", "finally", "until"})

# A rule waits on the parser's stack with a few symbols at most, so past this the tree is too deep.
_MAX_STACK = 8 * MAX_DEPTH
# A template inside a slot costs several levels of the tree, and more of Python's stack.
_MAX_TEMPLATES = MAX_DEPTH // 5


@dataclass(slots=True)
class _Enclosure:
    """The file, a slot, a block or a bracket."""

    opener: str
    holds_statements: bool
    in_options: bool = False


class Reader:
    """Reads a file, or one slot of a template. Raises `Mistake`."""

    def __init__(self, text: str, slots: tuple[int, ...] = ()) -> None:
        self.comments: list[Token] = []
        self._text = text
        self._slots = slots  # the `{` of each slot that this reader is inside
        self._parser = grammar().parse_interactive("", start="slot" if slots else "file")
        self._state = self._parser.parser_state
        self._table = self._state.parse_conf.states
        self._tokens = Lexer(text, self._choices)
        self._enclosures = [_Enclosure("", holds_statements=not slots)]
        self._statement: list[Token] = []  # the tokens since the last `_END` or `_OPEN`
        self._joined_until = 0  # newlines before this offset end nothing

    def read_file(self) -> Branch:
        for token in self._tokens:
            self._take(token)
        end = len(self._text.rstrip())
        self._end_statement(token_at("_END", "", end, end))
        return self._finish(token_at("$END", "", end, end))

    def read_slot(self, multiline: bool) -> tuple[Branch, int]:
        """The slot's expression, and the offset of the `:` or `}` after it."""
        self._tokens.offset = self._slots[-1] + 1
        for token in self._tokens:
            if token in ("}", ":") and len(self._enclosures) == 1:
                token.type = "$END"
                return self._finish(token), extent(token)[0]
            if token.type == "COMMENT" or (token.type == "NEWLINE" and not multiline):
                raise self._mistake_at(token)
            self._take(token)
        raise self._mistake_at(token_at("$END", "", len(self._text), len(self._text)))

    def _take(self, token: Token) -> None:
        enclosure, kind, text = self._enclosures[-1], token.type, token.value
        if kind == "COMMENT":
            self.comments.append(token)
        elif kind == "NEWLINE":
            if enclosure.holds_statements:
                self._take_newline(token)
        elif kind == "STRING":
            self._take_string(token)
        elif kind == "NAME" or text.isidentifier():
            self._take_word(token)
        elif text in CLOSERS:
            self._open(token)
        elif text in (")", "]", "}"):
            self._close(token)
        elif text == ";" and enclosure.holds_statements:
            self._end_statement(token)
        elif text == "," and enclosure.in_options:
            self._take_option_comma(token)
        else:
            self._feed(token)

    def _take_word(self, token: Token) -> None:
        start, end = extent(token)
        choices = self._choices()
        if token.type == "NAME":
            require_identifier(token, start)
            is_name = True
        elif "RESERVED" in choices and is_label(self._text, end):
            is_name = True
        else:
            is_name = "NAME" in choices and not is_keyword(token.value, self._text, end)
        if is_name:
            token.type = "RESERVED" if token.value in RESERVED else "NAME"
        self._feed(token)
        if token.type == "WITH":
            self._enclosures[-1].in_options = True

    def _take_newline(self, token: Token) -> None:
        start = extent(token)[0]
        if not self._statement or start < self._joined_until:
            return
        upcoming = self._upcoming(start)
        if upcoming[2] == "{" and self._accepts("_OPEN"):
            self._joined_until = upcoming.end()
        else:
            self._end_statement(token_at("_END", "\n", start, start))

    def _take_option_comma(self, token: Token) -> None:
        end = extent(token)[1]
        upcoming = self._upcoming(end)
        if upcoming[2] in ("{", "}"):  # a trailing comma
            return
        if _NEXT_FIELD.match(self._text, end):  # `a: int with min=0, b: str`
            self._enclosures[-1].in_options = False
        else:
            token.type = "_OPTION_COMMA"
            self._joined_until = upcoming.end()
        self._feed(token)

    def _open(self, token: Token) -> None:
        is_block = token == "{" and "NUMBER" not in self._choices()
        if is_block:
            token.type = "_OPEN"
        self._feed(token)
        if is_block:
            self._start_statement()
        self._enclosures.append(_Enclosure(token.value, holds_statements=is_block))

    def _close(self, token: Token) -> None:
        is_block = token == "}" and self._enclosures[-1].holds_statements
        if is_block:
            self._end_statement(token_at("_END", "}", *extent(token)))
            token.type = "_CLOSE"
        self._feed(token)
        self._enclosures.pop()
        if is_block:
            self._look_past_block(extent(token)[1])

    def _look_past_block(self, end: int) -> None:
        """A clause may follow on a later line, and the next statement on this one."""
        upcoming = self._upcoming(end)
        word = upcoming[2]
        if (
            word in _CLAUSES
            and is_keyword(word, self._text, upcoming.end())
            and self._accepts(word.upper())
        ):
            self._joined_until = upcoming.end()
        elif word.isidentifier() and word != "with":
            self._end_statement(token_at("_END", "", end, end))

    def _take_string(self, opener: Token) -> None:
        choices = self._choices()
        if "STRING" not in choices or ("\\" in opener and not self._slots):
            raise self._mistake_at(opener)
        start = extent(opener)[0]
        if "DOC" in choices:
            parts, end = StringReader(self._text, opener, read_slot=None).read()
            if _STATEMENT_ENDS.match(self._text, end):
                self._tokens.offset = end
                self._feed(token_at("DOC", "".join(map(str, parts)), start, end))
                return
        parts, end = StringReader(self._text, opener, self._read_inner_slot).read()
        self._tokens.offset = end
        opener.end_pos = end
        opener.value = Branch(
            "contents",
            [Token("TEXT", part) if isinstance(part, str) else part for part in parts if part],
        )
        self._feed(opener)

    def _read_inner_slot(self, start: int, multiline: bool) -> tuple[Branch, int]:
        if len(self._slots) == _MAX_TEMPLATES:
            raise too_deep(start, start + 1)
        return Reader(self._text, (*self._slots, start)).read_slot(multiline)

    def _end_statement(self, token: Token) -> None:
        if self._statement:
            token.type = "_END"
            self._feed(token)
            self._start_statement()

    def _start_statement(self) -> None:
        self._statement = []
        self._enclosures[-1].in_options = False

    def _feed(self, token: Token) -> None:
        try:
            self._state.feed_token(token)
        except UnexpectedToken:
            raise self._mistake_at(token) from None
        self._statement.append(token)
        if len(self._state.state_stack) > _MAX_STACK:
            raise too_deep(*extent(token))

    def _finish(self, end: Token) -> Branch:
        try:
            tree: Branch = self._parser.feed_token(end)
        except UnexpectedToken:
            raise self._mistake_at(end) from None
        return tree

    def _upcoming(self, offset: int) -> re.Match[str]:
        """The gap after `offset`, and the word or character that follows it."""
        found = _UPCOMING.match(self._text, offset)
        assert found, "the pattern matches anywhere"
        return found

    def _accepts(self, terminal: str) -> bool:
        """Whether the parser would shift the terminal, after whatever it reduces first."""
        stack = list(self._state.state_stack)
        while terminal in self._table[stack[-1]]:
            action, rule = self._table[stack[-1]][terminal]
            if action is Shift:
                return True
            del stack[len(stack) - len(rule.expansion) :]
            stack.append(self._table[stack[-1]][rule.origin.name][1])
        return False

    def _choices(self) -> Container[str]:
        """The terminals that may come next: quick, but after an operand or a `}` too generous."""
        choices: Container[str] = self._table[self._state.state_stack[-1]]
        return choices

    def _expected(self) -> frozenset[str]:
        """Exactly the terminals that may come next, found by trying each."""
        return frozenset(self._parser.accepts())  # type: ignore[no-untyped-call]

    def _mistake_at(self, token: Token) -> Mistake:
        from flowc.dsl.explain import explain
        from flowc.dsl.impasse import Impasse

        enclosure = self._enclosures[-1]
        return explain(
            Impasse(
                text=self._text,
                found=token,
                expected=self._expected(),
                statement=tuple(self._statement),
                bracket="" if enclosure.holds_statements else enclosure.opener,
                at_top_level=len(self._enclosures) == 1,
                slot=self._slots[-1] if self._slots else None,
            )
        )
