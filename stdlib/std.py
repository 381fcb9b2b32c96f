"""What `from std import ...` offers. Each name is imported when it is first used.

Stored graphs name these tools by this module's path, so it never moves, though their homes may.
"""

from importlib import import_module
from pathlib import Path
from typing import Any

_HOMES = {
    "calculator": "arithmetic",
    "date_time": "dates",
    "DateTime": "dates",
    "json_path": "json_paths",
    "list_files": "files",
    "read_file": "files",
    "write_file": "files",
    "http_request": "web",
    "HttpResponse": "web",
    "scrape_page": "web",
    "WebPage": "web",
    "web_search": "search",
    "SearchResult": "search",
    "run_code": "processes",
    "run_process": "processes",
    "ProcessResult": "children",
}

# The path of a `.flow` file stands for the declaration of the same name in that file.
ask_person = Path(__file__).with_name("standard") / "ask_person.flow"

__all__ = ["ask_person"]
__all__ += _HOMES


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"flowc.stdlib.standard.{_HOMES[name]}"), name)
