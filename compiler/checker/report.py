"""Collects diagnostics, and words them."""

import difflib
from collections.abc import Iterable, Iterator

from flowc.compiler.checker.codes import Code
from flowc.dsl import syntax
from flowc.dsl.diagnostics import Diagnostic
from flowc.dsl.source import Span

_MOST_LISTED = 12


class Report:
    def __init__(self) -> None:
        self.errors: list[Diagnostic] = []
        self.warnings: list[Diagnostic] = []
        self.meant: set[str] = set()
        """Names that a warning says were meant to be read, so that none calls them unused too."""

    def error(self, code: Code, at: Span, message: str, help: str | None = None) -> None:
        self.errors.append(Diagnostic(code.number, message, at, help))

    def warn(self, code: Code, at: Span, message: str, help: str | None = None) -> None:
        self.warnings.append(Diagnostic(code.number, message, at, help, "warning"))

    def distinct(self, settings: Iterable[syntax.Setting]) -> Iterator[syntax.Setting]:
        """The settings, without those that repeat a name."""
        seen = set()
        for setting in settings:
            name = setting.name
            if name.text in seen:
                self.error(Code.DUPLICATE, name.span, f"`{name.text}` is given twice")
            else:
                seen.add(name.text)
                yield setting


def in_source_order(diagnostics: Iterable[Diagnostic]) -> tuple[Diagnostic, ...]:
    def place(diagnostic: Diagnostic) -> tuple[str, int, int]:
        return diagnostic.span.source.name, diagnostic.span.line, diagnostic.span.column

    return tuple(sorted(dict.fromkeys(diagnostics), key=place))


def closest(word: str, candidates: Iterable[str]) -> str | None:
    by_folded = {candidate.casefold(): candidate for candidate in candidates if candidate != word}
    matches = difflib.get_close_matches(word.casefold(), by_folded, n=1)
    return by_folded[matches[0]] if matches else None


def did_you_mean(word: str, candidates: Iterable[str]) -> str | None:
    match = closest(word, candidates)
    return f"did you mean `{match}`?" if match else None


def choose_from(word: str, candidates: Iterable[str]) -> str | None:
    """The likeliest of a closed set of names, or else the whole set."""
    choices = list(candidates)
    return did_you_mean(word, choices) or (f"choose from {listed(choices)}" if choices else None)


def listed(names: Iterable[str]) -> str:
    quoted = [f"`{name}`" for name in names]
    if len(quoted) > _MOST_LISTED:
        quoted[_MOST_LISTED - 1 :] = [f"{len(quoted) - _MOST_LISTED + 1} more"]
    return f"{', '.join(quoted[:-1])} and {quoted[-1]}" if len(quoted) > 1 else "".join(quoted)
