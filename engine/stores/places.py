"""What a store is called. The command line needs that before it needs any store."""

import re
from typing import Final

DEFAULT_STORE: Final = ".flowc/runs.db"


def without_password(place: str) -> str:
    """A store's place, fit to be shown."""
    if "://" not in place:
        return place
    place = re.sub(r"(?<=[?&])\w*password=[^&]*&?", "", place).rstrip("?&")
    return re.sub(r"(://[^:/]*):.*@", r"\1@", place, flags=re.DOTALL)
