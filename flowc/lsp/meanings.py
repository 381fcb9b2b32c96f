"""What the declarations of a checked program mean: their types, their docs and their homes."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from flowc.compiler.checker.recorder import Recorder
from flowc.compiler.checker.symbols import Agent, Callee, Constant, Namespace, Refused, TypeName
from flowc.compiler.checker.types.inferred import widened
from flowc.compiler.ir.spelling import spell_type
from flowc.compiler.ir.types import ANY, Record, Type
from flowc.dsl import syntax
from flowc.lsp import python
from flowc.lsp.messages import Meaning, Place

_FIELD = "it is a field, whose name is part of the data"
IN_PYTHON = "it is defined in Python"


def spelled(type_: Type) -> str:
    return spell_type(widened(type_))


class _Home(NamedTuple):
    """Where a name at the top of a file comes from, at the end of all its imports."""

    namespace: Namespace
    node: syntax.Declaration
    name: syntax.Name
    origin: syntax.Name


class Declared:
    """The meanings of what is declared at the top of a program's files."""

    def __init__(self, recorder: Recorder) -> None:
        assert recorder.compilation
        self.types = recorder.compilation.types
        self._namespaces = recorder.namespaces
        self._names = {id(it): dict(_names_of(it.file)) for it in recorder.namespaces}
        self._meanings: dict[tuple[int, str], Meaning] = {}

    def home(self, namespace: Namespace, text: str) -> _Home | None:
        node, entry = self._names[id(namespace)].get(text, (None, None))
        if not node:
            return None
        if not isinstance(node, syntax.Import):
            return _Home(namespace, node, node.name, node.name)
        assert entry
        home: _Home | None = _Home(namespace, node, entry.name, entry.name)
        if node.is_file:
            other = namespace.imported.get(node.origin.text)
            home = self.home(other, entry.name.text) if other else None
        return home._replace(origin=entry.alias) if home and entry.alias else home

    def meaning(self, namespace: Namespace, text: str) -> Meaning:
        key = id(namespace), text
        if key not in self._meanings:
            home = self.home(namespace, text)
            self._meanings[key] = self._meaning(namespace, text, home) if home else Meaning()
        return self._meanings[key]

    def parameter(self, namespace: Namespace, callee: str, text: str) -> Meaning | None:
        """A parameter of a flow or a tool, or a field of a record that is being built."""
        symbol, home = namespace.symbols.get(callee), self.home(namespace, callee)
        if isinstance(symbol, TypeName):
            return self.field(symbol.type, text)
        if not home or not isinstance(symbol, Callee) or isinstance(symbol, Agent):
            return None
        if not (field := symbol.signature.get().parameters.fields.get(text)):
            return None
        header = f"{text}: {spelled(field.type)}"
        if not isinstance(home.node, syntax.Flow | syntax.Tool):
            return Meaning(
                header, field.doc, self.meaning(namespace, callee).definition, None, IN_PYTHON
            )
        place = next(Place.of(it.name.span) for it in home.node.parameters if it.name.text == text)
        properties = home.node.properties if isinstance(home.node, syntax.Tool) else ()
        is_foreign = any(it.name.text in ("python", "mcp") for it in properties)
        fixed = "the function behind the tool has this parameter too" if is_foreign else None
        return Meaning(header, field.doc, place, place, fixed)

    def field(self, owner: Type, text: str, type_: Type | None = None) -> Meaning | None:
        for form in self.types.forms(owner):
            if isinstance(form, Record) and (field := form.fields.get(text)):
                header = f"{text}: {spelled(type_ or field.type)}"
                return Meaning(header, field.doc, self._place_of(form, text), fixed=_FIELD)
        return Meaning(f"{text}: {spelled(type_)}", fixed=_FIELD) if type_ else None

    def _place_of(self, record: Record, text: str) -> Place | None:
        for namespace in self._namespaces:
            for name, symbol in namespace.symbols.items():
                if isinstance(symbol, TypeName) and self.types.resolve(symbol.type) is record:
                    match self.home(namespace, name):
                        case _Home(node=syntax.Record(fields=written)):
                            return next(
                                Place.of(it.name.span) for it in written if it.name.text == text
                            )
                        case _Home(node=syntax.Import()):
                            return self.meaning(namespace, name).definition
        return None

    def _meaning(self, namespace: Namespace, text: str, home: _Home) -> Meaning:
        symbol, node, origin = namespace.symbols.get(text), home.node, Place.of(home.origin.span)
        doc = _comment_above(home.namespace.file, node)
        header = f"{node.kind.text} {text}" if isinstance(node, syntax.Entity) else text
        match symbol:
            case Agent():
                profile = symbol.profile.get()
                header += f" -> {spelled(profile.output)}" if profile.output else ""
                doc = profile.doc or doc
            case Callee():
                signature = symbol.signature.get()
                kind = "flow" if isinstance(node, syntax.Flow) else "tool"
                header = f"{kind} {text}({', '.join(_listed(signature.parameters))})"
                header += "" if signature.returns == ANY else f" -> {spelled(signature.returns)}"
                doc = signature.doc or doc
            case TypeName():
                form = self.types.resolve(symbol.type)
                header = f"type {text} = {spell_type(form)}"
                if isinstance(form, Record):
                    header = "\n  ".join([f"type {text} {{", *_listed(form)]) + "\n}"
            case Constant() if isinstance(node, syntax.Constant):
                header = f"{text}: {spelled(symbol.value.get().type)}"
        if not isinstance(node, syntax.Import):
            fixed = "it is declared in an agent file" if home.namespace.file.is_data else None
            return Meaning(header, doc, Place.of(home.name.span), origin, fixed)
        fixed = IN_PYTHON if home.origin is home.name else None
        if not node.origin.text or isinstance(symbol, Refused):
            return Meaning(header, None, None, origin, fixed)
        module = python.module_in(home.namespace.file, node.origin.text)
        if isinstance(symbol, TypeName):
            found = python.find(module, home.name.text)
            doc = inspect.cleandoc(found.__doc__ or "") if isinstance(found, type) else None
        return Meaning(header, doc, python.place_of(module, home.name.text), origin, fixed)


def _names_of(
    file: syntax.File,
) -> Iterator[tuple[str, tuple[syntax.Declaration, syntax.Imported | None]]]:
    for node in reversed(file.declarations):  # Of two with one name, the first counts.
        if isinstance(node, syntax.Import):
            yield from (((it.alias or it.name).text, (node, it)) for it in node.names)
        else:
            yield node.name.text, (node, None)


def _listed(record: Record) -> Iterator[str]:
    for name, field in record.fields.items():
        yield f"{name}: {spell_type(field.type)}{'' if field.required else ' = ...'}"


def _comment_above(file: syntax.File, node: syntax.Declaration) -> str | None:
    if isinstance(node, syntax.Import):
        return None
    comments = {it.span.line: it.text for it in file.comments if it.span.column == 1}
    above = list(takewhile(comments.__contains__, range(node.span.line - 1, 0, -1)))
    return "\n".join(comments[line].lstrip("#").strip() for line in reversed(above)) or None
