"""Renames a name everywhere, and checks the result before anyone sees it."""

import os
import re
import unicodedata
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from pathlib import Path

from flowc.dsl.grammar import grammar
from flowc.dsl.source import source_of
from flowc.lsp.messages import Analysis, Occurrence, Place

Analyse = Callable[[str, Mapping[str, str]], Awaitable[Analysis]]

_IMPORT = re.compile(r"""\bfrom\s*["']([^"'\n\0]+)["']""")
_NOT_SOURCE = ("node_modules", "site-packages", "__pycache__")


class Unrenamable(Exception):
    """The text is written for the person who asked."""


def origin_of(occurrence: Occurrence | None) -> Place:
    if not occurrence:
        raise Unrenamable("there is no name here to rename")
    meaning = occurrence.meaning
    if meaning.fixed or not meaning.origin:
        reason = meaning.fixed or "this program does not declare it"
        raise Unrenamable(f"`{occurrence.text}` cannot be renamed: {reason}")
    return _real(meaning.origin)


async def renamed(
    occurrence: Occurrence | None,
    new: str,
    buffers: Mapping[str, str],
    roots: Iterable[str],
    analyse: Analyse,
) -> list[Place]:
    """Every place where the new name is to be written."""
    origin = origin_of(occurrence)
    assert occurrence
    if not new.isidentifier() or unicodedata.normalize("NFKC", new) != new:
        raise Unrenamable(f"`{new}` is not a name")
    if any(terminal.pattern.value == new for terminal in grammar().terminals):
        raise Unrenamable(f"`{new}` is a keyword")
    texts = _texts({*roots, str(Path(origin.path).parent)}, buffers)
    concerned = [
        path
        for path in _importers(origin.path, texts)
        if occurrence.text in unicodedata.normalize("NFKC", texts.get(path, ""))
    ]
    before = {path: await analyse(path, buffers) for path in concerned}
    places: list[Place] = []
    after = dict(buffers)
    for path, analysis in before.items():
        if not analysis.is_whole:
            raise Unrenamable(f"{Path(path).name}, or a file that it imports, does not parse")
        own = [it.place for it in analysis.occurrences if _origin(it) == origin]
        after[path] = _rewritten(texts[path], own, new)
        places += own
    for path, old in before.items():
        _require_same(old, await analyse(path, after), new, Path(path).name)
    return places


def _require_same(old: Analysis, now: Analysis, new: str, file: str) -> None:
    if _bonds(old) != _bonds(now):
        raise Unrenamable(f"`{new}` would clash with another `{new}` in {file}")
    known = {(it.code, it.place.start.line) for it in old.problems}
    for problem in now.problems:
        line = problem.place.start.line
        if problem.severity == "error" and (problem.code, line) not in known:
            raise Unrenamable(f"the new name would break {file}:{line + 1}: {problem.message}")


def _bonds(analysis: Analysis) -> list[int]:
    """Which occurrences mean the same thing, whatever it is called."""
    seen: dict[Place | None, int] = {None: 0}
    return [seen.setdefault(it.meaning.origin, len(seen)) for it in analysis.occurrences]


def _origin(occurrence: Occurrence) -> Place | None:
    return occurrence.meaning.origin and _real(occurrence.meaning.origin)


def _real(place: Place) -> Place:
    return place._replace(path=os.path.realpath(place.path))


def _rewritten(text: str, places: Iterable[Place], new: str) -> str:
    lines = text.split("\n")
    for _, (line, start), (_, end) in sorted(places, reverse=True):
        lines[line] = lines[line][:start] + new + lines[line][end:]
    return "\n".join(lines)


def _texts(roots: Iterable[str], buffers: Mapping[str, str]) -> dict[str, str]:
    saved = {os.path.realpath(file) for root in roots for file in _flows_under(root)}
    texts = {path: Path(path).read_text("utf-8", "replace") for path in saved - buffers.keys()}
    return {path: source_of(text, path).text for path, text in {**texts, **buffers}.items()}


def _flows_under(root: str) -> Iterator[Path]:
    for folder, folders, names in os.walk(root):
        folders[:] = [it for it in folders if not it.startswith(".") and it not in _NOT_SOURCE]
        files = (Path(folder, name) for name in names if name.endswith(".flow"))
        yield from (file for file in files if file.is_file() and os.access(file, os.R_OK))


def _importers(path: str, texts: Mapping[str, str]) -> list[str]:
    """The file, and all that may import it, directly or not. No other is checked."""
    imports = {
        file: {os.path.realpath(Path(file).parent / it) for it in _IMPORT.findall(text)}
        for file, text in texts.items()
    }
    found = [path]
    for imported in found:
        found += [file for file in imports if imported in imports[file] and file not in found]
    return found
