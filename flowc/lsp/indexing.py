"""Gives each name in a file its meaning, from what the checker recorded."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterable, Iterator
from dataclasses import fields

from flowc.compiler.checker.control.usage import assignments_in, names_in
from flowc.compiler.checker.recorder import Recorder
from flowc.compiler.checker.types.inferred import NEVER
from flowc.compiler.ir.spelling import spell_type
from flowc.compiler.ir.types import ANY
from flowc.dsl import syntax
from flowc.lsp import python
from flowc.lsp.built_ins import BUILT_INS
from flowc.lsp.meanings import IN_PYTHON, Declared, spelled
from flowc.lsp.messages import Meaning, Module, Occurrence, Place


def parts_of(node: syntax.Node) -> Iterator[syntax.Node]:
    """The nodes that stand directly in this one."""
    return _nodes_in(getattr(node, each.name) for each in fields(node))


def _nodes_in(parts: Iterable[object]) -> Iterator[syntax.Node]:
    for part in parts:
        if isinstance(part, syntax.Node):
            yield part
        elif isinstance(part, tuple):
            yield from _nodes_in(part)


def occurrences(recorder: Recorder) -> list[Occurrence]:
    """Those of the entry file, in written order."""
    walk = _Walk(recorder)
    file = recorder.namespaces[-1].file
    walk.visit(*file.declarations, *file.tests)
    return sorted(walk.found.values(), key=lambda it: it.place)


class _Walk:
    """The checker says which names are variables. This adds where each was first bound."""

    def __init__(self, recorder: Recorder) -> None:
        self.found: dict[Place, Occurrence] = {}
        self._recorder = recorder
        self._namespace = recorder.namespaces[-1]
        self._declared = Declared(recorder)
        self._scope: ChainMap[str, Meaning] = ChainMap()
        self._states: ChainMap[str, Meaning] = ChainMap()
        self._machines: dict[str, dict[str, Meaning]] = {}

    def visit(self, *nodes: syntax.Node | None) -> None:
        for node in filter(None, nodes):
            self._visit(node)

    def _visit(self, node: syntax.Node) -> None:
        match node:
            case syntax.Name():
                self._name(node)
            case syntax.Import():
                self._import(node)
            case syntax.Flow() | syntax.Tool():
                self._callee(node)
            case syntax.Record():
                self._symbol(node.name)
                self._fields(node.name, node.fields)
            case syntax.Entity():
                self._symbol(node.name)
                self.visit(*node.properties)
            case syntax.Test():
                self._within(_bound(assignments_in(node.body)), *node.body)
            case syntax.Setting():
                self._setting(node)
            case syntax.Call():
                self._call(node)
            case syntax.Attribute():
                self._attribute(node)
            case syntax.Map() | syntax.Reduce():
                self.visit(node.items, *node.options)
                own = _bound([*names_in(node.target), *assignments_in(node.body)])
                self._within(own, node.target, *node.body)
            case syntax.Lambda():
                self._within(_bound(node.parameters), *node.parameters, node.body)
            case syntax.Comprehension():
                outer = self._scope
                for clause in node.clauses:
                    self.visit(clause.items)
                    self._scope = self._scope.new_child(_bound(names_in(clause.target)))
                    self.visit(clause.target, *clause.conditions)
                self.visit(node.key, node.element)
                self._scope = outer
            case syntax.Catch(name=syntax.Name() as name):
                if name.text not in self._scope:
                    self._scope.update(_bound([name]))
                self.visit(name, *node.body)
            case syntax.Machine():
                self._machine(node)
            case syntax.Goto():
                self._note(node.target, self._states.get(node.target.text))
                self.visit(node.condition)
            case _:
                self.visit(*parts_of(node))

    def _note(self, name: syntax.Name, meaning: Meaning | None) -> None:
        if not name.text.startswith("$"):  # The parser makes these, and nobody wrote them.
            place = Place.of(name.span)
            self.found[place] = Occurrence(name.text, place, meaning or Meaning())

    def _within(self, scope: dict[str, Meaning], *nodes: syntax.Node | None) -> None:
        self._scope = self._scope.new_child(scope)
        self.visit(*nodes)
        self._scope = self._scope.parents

    def _name(self, name: syntax.Name) -> None:
        type_, bound = self._recorder.variables.get(id(name)), self._scope.get(name.text)
        if type_ is None and name.text in self._namespace.symbols:
            self._symbol(name)
        elif type_ is None or type_ == NEVER:
            self._note(name, bound)
        else:
            self._note(name, (bound or Meaning())._replace(header=f"{name.text}: {spelled(type_)}"))

    def _symbol(self, name: syntax.Name) -> None:
        self._note(name, self._declared.meaning(self._namespace, name.text))

    def _import(self, node: syntax.Import) -> None:
        other = self._namespace.imported.get(node.origin.text) if node.is_file else None
        if other:
            self._note(node.origin, Meaning(definition=Place.top_of(other.file.source.name)))
        elif node.origin.text and not node.is_file:
            self._note(node.origin, _in_python(self._module(node.origin.text)))
        for each in node.names:
            self._symbol(each.alias or each.name)
            if each.alias and other:
                self._note(each.name, self._declared.meaning(other, each.name.text))
            elif each.alias:
                meaning = self._declared.meaning(self._namespace, each.alias.text)
                self._note(each.name, meaning._replace(origin=None, fixed=IN_PYTHON))

    def _module(self, name: str) -> Module:
        return python.module_in(self._namespace.file, name)

    def _callee(self, node: syntax.Flow | syntax.Tool) -> None:
        self._symbol(node.name)
        self.visit(node.returns)
        parameters = self._fields(node.name, node.parameters)
        if isinstance(node, syntax.Flow):
            self._within(_bound(assignments_in(node.body)) | parameters, *node.options, *node.body)
            return
        self._within(parameters, *node.properties)
        if (written := python.reference_in(node)) and written.value:
            module, _, function = str(written.value).partition(":")
            name = syntax.Name(function, span=written.span)
            self._note(name, _in_python(self._module(module), function))

    def _fields(self, owner: syntax.Name, nodes: Iterable[syntax.Field]) -> dict[str, Meaning]:
        meanings = {}
        for node in nodes:
            text = node.name.text
            meaning = self._declared.parameter(self._namespace, owner.text, text)
            meanings[text] = meaning or _bound([node.name])[text]
            self._note(node.name, meanings[text])
            self.visit(node.annotation, node.default, *node.options)
        return meanings

    def _setting(self, node: syntax.Setting) -> None:
        if (type_ := self._recorder.settings.get(id(node.name))) is not None:
            header = node.name.text + ("" if type_ == ANY else f": {spell_type(type_)}")
            self._note(node.name, Meaning(header))
        self.visit(node.value)

    def _call(self, node: syntax.Call) -> None:
        callee = node.callee
        self.visit(*node.arguments, *node.keywords)
        if not isinstance(callee, syntax.Name):
            self.visit(callee)
            return
        self._called(callee)
        match callee.text, node.arguments:
            case "mock" | "calls", [syntax.Name() as target, *_] if target.text not in self._scope:
                self._called(target)
        for key in (keyword.name for keyword in node.keywords):
            if meaning := self._declared.parameter(self._namespace, callee.text, key.text):
                self._note(key, meaning)

    def _called(self, name: syntax.Name) -> None:
        if name.text in self._namespace.symbols:
            self._symbol(name)
        else:
            self._note(name, BUILT_INS.get(name.text))

    def _attribute(self, node: syntax.Attribute) -> None:
        self.visit(node.value)
        text = node.name.text
        match node.value:
            case syntax.Attribute(syntax.Name(handle), syntax.Name("visits")):
                if state := self._machines.get(handle, {}).get(text):
                    self._note(node.name, state)
                    return
        if known := self._recorder.fields.get(id(node.name)):
            owner, type_ = known
            self._note(
                node.name, self._declared.field(owner, text, None if type_ == NEVER else type_)
            )

    def _machine(self, node: syntax.Machine) -> None:
        states = _bound((state.name for state in node.states), "state ")
        if node.name:
            self._machines[node.name.text] = states
        self.visit(node.name, *node.options)
        self._states = self._states.new_child(states)
        for state in node.states:
            self._note(state.name, states[state.name.text])
            self.visit(*state.body)
        self._states = self._states.parents


def _bound(names: Iterable[syntax.Name], keyword: str = "") -> dict[str, Meaning]:
    first: dict[str, Meaning] = {}
    for name in names:
        place = Place.of(name.span)
        first.setdefault(name.text, Meaning(keyword + name.text, None, place, place))
    return first


def _in_python(module: Module, name: str = "") -> Meaning:
    return Meaning(definition=python.place_of(module, name), fixed=IN_PYTHON)
