"""A step's path as people are shown it, without the frames through which a team reaches a member.

`desk/conduct/members[billing]/billing/billing/request` is shown as `desk/billing/request`.
"""

import re
from collections.abc import Iterable
from typing import Final

_SEAT: Final = re.compile(
    r"(?P<team>/conduct(?:#\d+)?/)(?:turns\.budget/turns/)?(?:members\[\w+\]/)?"
    r"(?:member\.|to\.)?(?P<name>\w+)(?P<visit>#\d+)?/(?P=name)\b"
)
_DELEGATION: Final = re.compile(r"/(\w+)/attempt/member/\1\b")


def shown_path(path: str) -> str:
    path = _DELEGATION.sub(r"/\1", _SEAT.sub(r"\g<team>\g<name>\g<visit>", path))
    return path.replace("/conduct/", "/")


def paths_shown_as(shown: str, paths: Iterable[str]) -> list[str]:
    """Among these paths and the steps around them. One that is spelt so in full stands alone."""
    known = {path[: end.start()] for path in paths for end in re.finditer("/|$", path)}
    if shown in known:
        return [shown]
    alike = {path for path in known if shown_path(path) == shown}
    return sorted(it for it in alike if not any(inner.startswith(f"{it}/") for inner in alike))
