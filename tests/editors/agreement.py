"""Holds a highlighter to the parser. A painting gives each character of a text its kind."""

import re

from flowc.dsl.grammar import grammar
from flowc.dsl.parse_tree import extent
from flowc.dsl.reader import Reader
from tests.support.written_flows import leaves

KEYWORDS = {
    terminal.name: terminal.pattern.value
    for terminal in grammar().terminals
    if terminal.pattern.type == "str" and terminal.pattern.value.isidentifier()
}
KINDS = dict.fromkeys(KEYWORDS, "keyword") | {
    "NAME": "other",
    "RESERVED": "other",
    "NUMBER": "number",
    "COMMENT": "comment",
}


def disagreements(text, painting):
    """The words, numbers, comments and quotes that are not painted as the parser reads them."""
    assert len(painting) == len(text)
    reader, found = Reader(text), []
    for token in [*leaves(reader.read_file(), into_slots=True), *reader.comments]:
        start, end = extent(token)
        if token.type in ("STRING", "DOC"):
            is_right = painting[start] == painting[end - 1] == "string"
        else:
            is_right = token.type not in KINDS or set(painting[start:end]) == {KINDS[token.type]}
        if not is_right:
            found.append((text[start:end], re.match(".*", text[start:])[0]))
    return found
