"""The Lark parser for `grammar.lark`: built on first use, and cached between processes."""

import os
import pickle
import re
import sys
import threading
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import lark
from lark.lark import PostLex
from lark.parsers.lalr_analysis import Reduce, Shift

from flowc.dsl.parse_tree import Branch

LEXEMES = ("STRING", "NAME", "NUMBER", "COMMENT", "NEWLINE", "SYMBOL")
"""The terminals that text is cut into, in the order in which they are tried."""

_OPTIONS: dict[str, Any] = {
    "parser": "lalr",
    "lexer": "basic",  # The quickest to load. `lexer.py` takes its place.
    "start": ["file", "slot"],
    "tree_class": Branch,
    "keep_all_tokens": True,
}

_SHARED = (Shift, Reduce, re)
"""What a parser refers to that must stay the same object."""

_building = threading.Lock()


class _EveryTerminal(PostLex):
    """Keeps Lark from dropping the terminals that no rule mentions."""

    always_accept = LEXEMES

    def process(self, stream: Iterator[lark.Token]) -> Iterator[lark.Token]:
        return stream


class _Pickler(pickle.Pickler):
    """Lark's own `save` takes the tables apart, and `load` is slow to put them together again."""

    def persistent_id(self, part: object) -> int | None:
        return next((index for index, shared in enumerate(_SHARED) if part is shared), None)


class _Unpickler(pickle.Unpickler):
    persistent_load = _SHARED.__getitem__


def grammar() -> lark.Lark:
    with _building:
        return _build()


@cache
def _build() -> lark.Lark:
    text = Path(__file__).with_suffix(".lark").read_text(encoding="utf-8")
    folder = _private_cache_folder()
    if folder is None:
        return _compile(text)
    inputs = zlib.crc32(repr((text, _OPTIONS, LEXEMES)).encode())
    path = folder / f"parser-{sys.implementation.cache_tag}-{lark.__version__}-{inputs:08x}.pickle"
    # A damaged pickle can raise anything, and is no worse than a missing one.
    with suppress(Exception), path.open("rb") as file:
        if isinstance(parser := _Unpickler(file).load(), lark.Lark):
            return parser
    parser = _compile(text)
    _save(parser, path)
    return parser


def _compile(text: str) -> lark.Lark:
    return lark.Lark(text, postlex=_EveryTerminal(), **_OPTIONS)


def _save(parser: lark.Lark, path: Path) -> None:
    # Lark's `cache=` writes in place, where two first runs at once could mix their tables.
    draft = path.with_suffix(f".{os.getpid()}")
    with suppress(OSError, pickle.PicklingError):
        try:
            with draft.open("wb") as file:
                _Pickler(file).dump(parser)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def _private_cache_folder() -> Path | None:
    """A folder that only this user can write to, since loading a pickle runs it."""
    configured = Path(os.environ.get("LOCALAPPDATA" if os.name == "nt" else "XDG_CACHE_HOME", ""))
    try:
        folder = (configured if configured.is_absolute() else Path.home() / ".cache") / "flowc"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = folder.stat()
    except (OSError, RuntimeError):  # RuntimeError: the user has no home
        return None
    if sys.platform != "win32" and (status.st_uid != os.geteuid() or status.st_mode & 0o022):
        return None
    return folder
