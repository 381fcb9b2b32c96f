"""From source text to the syntax tree.

`reader` drives Lark over `grammar.lark` to get a parse tree, and `transformer` turns that into
`syntax` nodes. Parsing stops at the first mistake, which `explain` puts into words.
"""

from flowc.dsl import syntax
from flowc.dsl.codes import Mistake
from flowc.dsl.parse_tree import extent
from flowc.dsl.reader import Reader
from flowc.dsl.source import Locator, Source, refusal, require_text
from flowc.dsl.transformer import Transformer


def parse(source: Source) -> syntax.File:
    """Raises `CompileError`, with one diagnostic, if `source` is not a well-formed program.

    A source has at most `source.MAX_CHARACTERS` characters, and the tree that comes back is at
    most `branches.MAX_DEPTH` nodes deep. A comment's text includes its `#`.
    """
    require_text(source)
    reader, locator = Reader(source.text), Locator(source)
    try:
        parts = Transformer(locator).build(reader.read_file())
    except Mistake as mistake:
        raise refusal(source, mistake) from None
    comments = tuple(
        syntax.Comment(token.rstrip(), span=locator.span(*extent(token)))
        for token in reader.comments
    )
    declarations = tuple(part for part in parts if not isinstance(part, syntax.Test))
    tests = tuple(part for part in parts if isinstance(part, syntax.Test))
    return syntax.File(declarations, comments, source, tests)
