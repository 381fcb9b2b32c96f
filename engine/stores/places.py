"""What a store is called. The command line needs that before it needs any store."""

import re
from typing import Final
from urllib.parse import unquote

DEFAULT_STORE: Final = ".flowc/runs.db"
_OPTION: Final = r"(?<=[?&])([\w%]+)=.*?(?:&(?=[\w%]+=)|$)"
"""It runs on past an & that starts no other option, as one in a password may not."""


def without_password(place: str) -> str:
    """A store's place, fit to be shown."""
    if "://" not in place:
        return place
    place = re.sub(_OPTION, _unless_secret, place, flags=re.DOTALL).rstrip("?&")
    return re.sub(r"(://[^:/]*):.*@", r"\1@", place, flags=re.DOTALL)


def _unless_secret(option: re.Match[str]) -> str:
    is_secret = re.search("password|secret|_key", unquote(option[1]), re.IGNORECASE)
    return "" if is_secret else option[0]
