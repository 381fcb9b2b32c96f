"""Reads the files that a program imports, each once."""

import os
import posixpath
from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType

from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.recorder import RECORDER
from flowc.compiler.checker.report import Report, did_you_mean
from flowc.compiler.checker.symbols import Namespace
from flowc.dsl import syntax
from flowc.dsl.diagnostics import CompileError
from flowc.dsl.parser import parse
from flowc.dsl.source import read_source


def load_files(
    entry: syntax.File,
    folder: Path,
    report: Report,
    given: Mapping[str, syntax.File] = MappingProxyType({}),
) -> list[Namespace]:
    """Every file of the program, each after those that it imports. The entry comes last."""
    loader = _Loader(folder, posixpath.dirname(entry.source.name), report, given)
    root = Namespace(entry, Path(entry.source.name).name)
    loader.follow(root, Path(os.path.realpath(folder / root.path)))
    if (recorder := RECORDER.get()) and not recorder.namespaces:
        recorder.namespaces = loader.order
    return loader.order


def _read(location: Path, shown: str) -> syntax.File:
    source = read_source(location, shown)
    if not _is_agent_file(shown):
        return parse(source)
    from flowc.compiler.checker.declaring.agent_files import read_agents  # Few programs have one.

    return read_agents(source)


def _is_agent_file(name: str) -> bool:
    return name.lower().endswith(".json")


class _Loader:
    def __init__(
        self, folder: Path, shown_folder: str, report: Report, given: Mapping[str, syntax.File]
    ) -> None:
        self.order: list[Namespace] = []
        self._folder = folder
        self._shown_folder = shown_folder
        self._report = report
        self._given = given
        self._loaded: dict[Path, Namespace | None] = {}
        self._open: dict[Path, str] = {}

    def follow(self, namespace: Namespace, location: Path) -> None:
        self._open[location] = namespace.path
        for declaration in namespace.file.declarations:
            if isinstance(declaration, syntax.Import) and declaration.is_file:
                origin = declaration.origin
                if origin.text in namespace.imported:
                    continue
                if imported := self._load(origin, posixpath.dirname(namespace.path)):
                    namespace.imported[origin.text] = imported
        del self._open[location]
        if not namespace.file.is_data:  # Its names mean what each importer lends it.
            self._loaded[location] = namespace
        self.order.append(namespace)

    def _load(self, origin: syntax.Name, base: str) -> Namespace | None:
        path = posixpath.normpath(posixpath.join(base, origin.text))
        try:
            location = Path(os.path.realpath(self._folder / path))
            if location in self._open:
                self._refuse_cycle(origin, location)
                return None
            if location in self._loaded:
                return self._loaded[location]
            shown = posixpath.normpath(posixpath.join(self._shown_folder, path))
            file = self._given.get(path) or _read(location, shown)
            namespace = Namespace(file, path)
        except CompileError as error:
            self._report.errors += error.diagnostics
            self._loaded[location] = None
            return None
        except (OSError, ValueError) as error:
            self._refuse_unreadable(origin, self._folder / path, error)
            return None
        self.follow(namespace, location)
        return namespace

    def _refuse_cycle(self, origin: syntax.Name, location: Path) -> None:
        paths = list(self._open.values())[list(self._open).index(location) :]
        message = f"files import one another: {' -> '.join([*paths, paths[0]])}"
        help = "move what they share to a third file"
        self._report.error(Code.IMPORT_CYCLE, origin.span, message, help)

    def _refuse_unreadable(self, origin: syntax.Name, location: Path, error: Exception) -> None:
        help = None
        if isinstance(error, FileNotFoundError):
            kin = "*.json" if _is_agent_file(location.name) else "*.flow"
            siblings = (file.name for file in location.parent.glob(kin))
            help = did_you_mean(location.name, siblings) or "the path is relative to this file"
        reason = error.strerror if isinstance(error, OSError) else error
        message = f"cannot read `{origin.text}`: {str(reason).lower()}"
        self._report.error(Code.IMPORT_FAILED, origin.span, message, help)
