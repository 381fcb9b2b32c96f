"""What is known at the point where the parser can go no further."""

from dataclasses import dataclass

from lark import Token

from flowc.dsl.parse_tree import extent

_NEARBY = 200


@dataclass(frozen=True, slots=True)
class Impasse:
    text: str
    found: Token
    expected: frozenset[str]  # the terminals that would have done
    statement: tuple[Token, ...]  # the tokens taken since the statement began
    bracket: str  # the innermost open bracket, unless that is a block's
    at_top_level: bool  # outside every block and bracket
    slot: int | None  # the offset of the `{`, inside a template's slot

    @property
    def first(self) -> Token:
        return self.statement[0] if self.statement else self.found

    @property
    def previous(self) -> str:
        return self.statement[-1] if self.statement else ""

    @property
    def wants_expression(self) -> bool:
        return "NUMBER" in self.expected

    def line_from(self, token: Token) -> str:
        """The text from `token` to the end of its line, within reason."""
        start = extent(token)[0]
        return self.text[start : start + _NEARBY].partition("\n")[0]
