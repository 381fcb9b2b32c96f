"""The one style of `.flow` source.

`style` turns the parse tree into a `layout`, placing the `comments` as it goes.
"""

from flowc.dsl import syntax
from flowc.dsl.diagnostics import CompileError
from flowc.dsl.formatting.comments import Comments
from flowc.dsl.formatting.layout import rendered
from flowc.dsl.formatting.style import Style
from flowc.dsl.parser import parse
from flowc.dsl.reader import Reader
from flowc.dsl.source import Source

__all__ = ["Unformattable", "formatted"]


class Unformattable(Exception):
    """The formatted text would not be the same program, so there is none."""


def formatted(source: Source) -> str:
    """The same program and comments, in the one style, with `\\n` line ends.

    Raises `CompileError` for a syntax error, and `Unformattable` rather than change a meaning.
    """
    before = parse(source)
    reader = Reader(source.text)
    tree = reader.read_file()
    text = rendered(Style(source.text, Comments(source.text, reader.comments)).file(tree))
    if text == source.text:
        return text
    try:
        after = parse(Source(source.name, text))
    except CompileError as error:
        reason = error.diagnostics[0].message
        raise Unformattable(f"once formatted, it would not parse: {reason}") from None
    if _content(after) != _content(before):
        raise Unformattable("once formatted, it would be another program")
    return text


def _content(file: syntax.File) -> object:
    return file.declarations, file.tests, [comment.text for comment in file.comments]
