"""The user's Python, as the worker meets it: imported with warning, and watched for edits."""

import inspect
import os
import sys
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import cache, reduce
from pathlib import Path
from typing import Any

from flowc.compiler.python.imports import ImportFailure, import_module
from flowc.dsl import syntax
from flowc.dsl.source import Span
from flowc.flows.pipeline import MODULES
from flowc.lsp.messages import Importing, Module, Place


class Imports:
    """Standard output must be a file, from which this reads what an import prints."""

    def __init__(self, announce: Callable[[Importing], None]) -> None:
        self.printed: dict[Module, str] = {}
        self._announce = announce
        self._seen = set(sys.modules)
        self._stamps: dict[str, tuple[int, int] | None] = {}

    def failure_of(self, module: Module) -> str | None:
        self._announce(Importing(module))
        sys.stdout.flush()
        os.ftruncate(1, os.lseek(1, 0, os.SEEK_SET))
        try:
            import_module(module.name, Path(module.folder))
        except ImportFailure as failure:
            return str(failure)
        finally:
            self.note_files()
            self._announce(Importing(None))
        sys.stdout.flush()
        os.lseek(1, 0, os.SEEK_SET)
        if text := os.read(1, 200).decode(errors="replace").strip():
            self.printed[module] = text.splitlines()[0]
        return None

    def note_files(self) -> None:
        """Remembers the state of each file that has been loaded since the call before."""
        modules = sys.modules.copy()
        for name in modules.keys() - self._seen:
            file = inspect.getattr_static(modules[name], "__file__", None)
            if isinstance(file, str) and name.partition(".")[0] != "flowc":
                self._stamps[file] = _stamp(file)
        self._seen.update(modules)

    def are_outdated(self) -> bool:
        return any(_stamp(file) != stamp for file, stamp in self._stamps.items())


def _stamp(file: str) -> tuple[int, int] | None:
    try:
        status = Path(file).stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


def module_in(file: syntax.File, name: str) -> Module:
    return Module(MODULES.get(name, name), str(Path(file.source.name).parent))


def modules_of(file: syntax.File) -> Iterator[tuple[Module, Span]]:
    for node in file.declarations:
        if isinstance(node, syntax.Import) and not node.is_file:
            yield module_in(file, node.origin.text), node.origin.span
        elif written := reference_in(node):
            yield module_in(file, str(written.value).partition(":")[0]), written.span


def reference_in(node: syntax.Declaration) -> syntax.Literal | None:
    """The `"module:function"` of a tool."""
    for setting in node.properties if isinstance(node, syntax.Tool) else ():
        match setting:
            case syntax.Setting(syntax.Name("python"), syntax.Literal(str()) as written):
                return written
    return None


def without(file: syntax.File, failed: Collection[Span]) -> syntax.File:
    """Empties these names of modules, so that the checker refuses them and imports nothing."""

    def setting(node: syntax.Setting) -> syntax.Setting:
        at = node.value.span
        return replace(node, value=syntax.Literal("", span=at)) if at in failed else node

    def declaration(node: syntax.Declaration) -> syntax.Declaration:
        if isinstance(node, syntax.Import) and node.origin.span in failed:
            return replace(node, origin=replace(node.origin, text=""))
        if isinstance(node, syntax.Tool):
            return replace(node, properties=tuple(map(setting, node.properties)))
        return node

    return replace(file, declarations=tuple(map(declaration, file.declarations)))


def find(module: Module, name: str = "") -> Any:
    """A module that has been imported already, or something in it; `None` if there is none."""
    try:
        found = import_module(module.name, Path(module.folder))
        return reduce(getattr, filter(None, name.split(".")), found)
    except (ImportFailure, AttributeError):
        return None


@cache
def place_of(module: Module, name: str = "") -> Place | None:
    found = find(module, name)
    if isinstance(found, Path):
        return Place.top_of(str(found))
    try:
        found = inspect.unwrap(found)
        lines, first = inspect.getsourcelines(found)
        path = inspect.getfile(found)
    except (OSError, TypeError, ValueError):  # It is built in, or is no function and no class.
        return place_of(module) if name else None
    if not name:
        return Place.top_of(path)
    headers = ("def ", "async def ", "class ")
    below = next((n for n, line in enumerate(lines) if line.lstrip().startswith(headers)), 0)
    return Place.top_of(path, first - 1 + below)
