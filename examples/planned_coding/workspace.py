"""The files that a coder may touch: those in the folder `workspace`, under the current one."""

import ast
from pathlib import Path


def _file(name: str) -> Path:
    if Path(name).name != name or not name.endswith(".py"):
        raise ValueError(f"{name!r} is not a plain file name that ends in .py")
    return Path("workspace", name)


def read_file(name: str) -> str:
    """Gives the text of a Python file."""
    return _file(name).read_text(encoding="utf-8-sig")


def write_file(name: str, code: str) -> str:
    """Creates or replaces a Python file, such as `shapes.py`."""
    path = _file(name)
    path.parent.mkdir(exist_ok=True)
    path.write_text(code, encoding="utf-8")
    return f"wrote {name}"


def check_syntax(name: str) -> str:
    """Fails if a Python file has a syntax error. It runs none of the code."""
    ast.parse(read_file(name), name)
    return f"{name} parses"
