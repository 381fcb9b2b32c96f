"""Completion: put an unknown name at the cursor, and see what the checker expected there."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product
from typing import Final

from flowc.compiler.checker.calling import waits
from flowc.compiler.checker.recorder import Recorder
from flowc.compiler.checker.symbols import Callee, Namespace, TypeName
from flowc.compiler.checker.types.inferred import Shape, is_primitive
from flowc.compiler.checker.values import library
from flowc.compiler.ir.spelling import spell_type
from flowc.compiler.ir.types import ANY, Record, Type
from flowc.dsl import syntax
from flowc.dsl.brackets import CLOSERS
from flowc.dsl.source import source_of
from flowc.lsp import python
from flowc.lsp.built_ins import BUILT_INS
from flowc.lsp.checking import Checker
from flowc.lsp.indexing import parts_of
from flowc.lsp.meanings import Declared, spelled
from flowc.lsp.mending import declarations_in, mended_text, mistake_in
from flowc.lsp.messages import Choice, Job, Point

_PROBE: Final = "qq0probe0qq"
DECLARATIONS: Final = (
    "agent flow from guardrail index mcp memory model policy schedule test tool type"
)
STATEMENTS: Final = (
    "assert break case catch continue do elif else fail finally for goto if loop machine match "
    "parallel pass return state try until yield"
)
VALUES: Final = "False None True lambda map not race reduce"
CONNECTIVES: Final = "and as else for if import in is not or with"
_AFTER_AN_OPERAND = re.compile(r"""[\w)\]}"'] +$""")


def choices(checker: Checker, job: Job, cursor: Point) -> list[Choice]:
    text = source_of(job.buffers[job.path], job.path).text
    lines = text.split("\n")
    if cursor.line >= len(lines):
        return []
    line = lines[cursor.line]
    before = line[: cursor.column]
    before = before[: len(before) - len(re.split(r"\W", before)[-1])]
    after = re.sub(r"^\w+", "", line[cursor.column :])
    closers = _closers(before)
    found: dict[str, Choice] = {}
    versions = list(_versions(text, cursor.line, before, after, closers))
    for version in versions:
        lines[cursor.line] = version
        probing = replace(job, buffers={**job.buffers, job.path: "\n".join(lines)})
        for choice in _Expected(checker.check(probing).recorder).choices():
            if choice.word.isidentifier() and choice.word != _PROBE:
                found.setdefault(choice.word, choice)
    if versions or not _AFTER_AN_OPERAND.search(before):
        return list(found.values())
    return list(_keywords(CONNECTIVES))


def _closers(before: str) -> str:
    """What would close all that this line has opened."""
    awaited: list[str] = []
    for token in re.findall(r"""\\.|"{3}|'{3}|[][(){}"']""", before):
        if awaited and awaited[-1][0] in "\"'":
            if token == awaited[-1]:
                awaited.pop()
            elif token == "{":
                awaited.append("}")
        elif token in CLOSERS or token[0] in "\"'":
            awaited.append(CLOSERS.get(token, token))
        elif awaited and token == awaited[-1]:
            awaited.pop()
    return "".join(reversed(awaited))


def _versions(text: str, number: int, before: str, after: str, closers: str) -> Iterator[str]:
    """The line with the probe in it, finished so that it parses: as a value, and as a key."""
    above, declaration = [it for it in declarations_in(text) if it[0] <= number][-1]
    lines = declaration.split("\n")

    def with_line(line: str) -> str:
        return "\n".join([*lines[: number - above], line, *lines[number - above + 1 :]])

    def finished(*words: str) -> str | None:
        ends = [after, closers[:1] + after, after + closers, closers, f"{closers} {{}}"]
        ends += [f"{closers} {{", f"{closers} }}"]
        versions = [before + word + end for end, word in product(dict.fromkeys(ends), words)]
        if whole := next((it for it in versions if not mistake_in(with_line(it))), None):
            return whole
        mended = [(mended_text(with_line(it)), it) for it in versions]
        kept = [(len(mistakes), line) for (rest, mistakes), line in mended if _PROBE in rest]
        return min(kept, key=lambda it: it[0])[1] if kept else None

    key = f"{_PROBE}=0"
    if before.rstrip().endswith(("(", ",")) or (number > above and not before.strip()):
        yield from filter(None, [finished(_PROBE), finished(key)])
    elif version := finished(_PROBE, key):
        yield version


def _keywords(words: str) -> Iterator[Choice]:
    return (Choice(word, "keyword") for word in words.split())


def _built_in(word: str) -> Choice:
    return Choice(word, "function", BUILT_INS[word].header, BUILT_INS[word].doc)


def _path_to_probe(nodes: Iterable[syntax.Node]) -> list[syntax.Node]:
    for node in nodes:
        if isinstance(node, syntax.Name) and node.text == _PROBE:
            return [node]
        if path := _path_to_probe(parts_of(node)):
            return [node, *path]
    return []


class _Expected:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._namespace = recorder.namespaces[-1]
        self._declared = Declared(recorder)

    def choices(self) -> Iterator[Choice]:
        file = self._namespace.file
        path = _path_to_probe([*file.declarations, *file.tests])
        if not path:
            return
        *_, parent, probe = path
        offered = self._recorder.choices.get(id(probe), {})
        written = {it.name.text for it in parts_of(path[-3:][0]) if isinstance(it, syntax.Setting)}
        for word, (kind, type_) in offered.items():
            if kind in ("name", "type") and word in self._namespace.symbols:
                yield self._symbol(self._namespace, word)
            elif kind == "function":
                yield _built_in(word)
            elif not (
                isinstance(parent, syntax.Setting) and parent.name is probe and word in written
            ):
                spell = spelled if kind == "variable" else spell_type
                yield Choice(word, kind, spell(type_) if type_ and type_ != ANY else None)
        if any(kind == "function" for kind, _ in offered.values()):
            yield from map(_built_in, (*waits.BUILT_IN, "ask", "isinstance"))
            if isinstance(path[0], syntax.Test):
                yield from map(_built_in, ("mock", "calls", "failure", "tool_call"))
            yield from _keywords(VALUES)
        if known := self._recorder.fields.get(id(probe)):
            yield from self._members(known[0])
        match parent:
            case syntax.Evaluate():
                yield from _keywords(STATEMENTS)
            case syntax.Constant() if parent.name is probe:
                yield from _keywords(DECLARATIONS)
            case syntax.Entity() if parent.kind is probe:
                yield from _keywords(DECLARATIONS)
            case syntax.Imported() if parent.name is probe and isinstance(path[0], syntax.Import):
                yield from self._importable(path[0])
            case syntax.Setting() if parent.value is probe and not offered:
                yield from (self._symbol(self._namespace, it) for it in self._namespace.symbols)

    def _symbol(self, namespace: Namespace, word: str) -> Choice:
        symbol, meaning = namespace.symbols[word], self._declared.meaning(namespace, word)
        kind = "type" if isinstance(symbol, TypeName) else "constant"
        kind = "function" if isinstance(symbol, Callee) else kind
        return Choice(word, kind, " ".join(meaning.header.split()), meaning.doc)

    def _members(self, owner: Type) -> Iterator[Choice]:
        forms = self._declared.types.forms(owner)
        for form in forms:
            if isinstance(form, Record):
                for word, field in form.fields.items():
                    yield Choice(word, "field", spelled(field.type), field.doc)
            elif isinstance(form, Shape):
                yield from (Choice(word, "field", spelled(it)) for word, it in form.entries.items())
        for form in forms:
            if not (isinstance(form, Record) or is_primitive(form, "Any")):
                yield from (Choice(word, "method") for word in library.methods_of(form))

    def _importable(self, node: syntax.Import) -> Iterator[Choice]:
        if node.is_file:
            if other := self._namespace.imported.get(node.origin.text):
                yield from (self._symbol(other, word) for word in other.symbols)
        elif module := python.find(python.module_in(self._namespace.file, node.origin.text)):
            public = [key for key, it in vars(module).items() if callable(it) and key[0] != "_"]
            yield from (Choice(word, "function") for word in getattr(module, "__all__", public))
