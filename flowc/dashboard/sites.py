"""A site is a path less its counts: `notes[2]/ask/request#3~1` is a visit to `notes/ask/request`.

A picture has one box for a site, however often a run comes to it.
"""

import re
from typing import TypeAlias

Fact: TypeAlias = str | tuple[str, str, int]
"""A site that a run has come to, or an edge that it took: its frame's site, state and index."""

_COUNTS = re.compile(r"[#~]\d+|\[\d+\]")
# A `finally` and an `undo` are called once for each way in which their steps can end.
_ENDINGS = re.compile(r"(?<=\.finally):[^/]*|(?<=undo):(?:error|unwind)\b")


def site_of(path: str) -> str:
    return _ENDINGS.sub("", _COUNTS.sub("", path))
