"""Gives each name at the top of a file its symbol.

Nothing is worked out here. Each declaration leaves a task, and what one declaration needs of
another is computed when it is asked for, so that their order does not matter.
"""

from collections.abc import Callable
from functools import partial
from pathlib import PurePosixPath

from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.context import Compilation, Context, unique
from flowc.compiler.checker.declaring import (
    callees,
    constants,
    guardrails,
    indexes,
    memories,
    policies,
    records,
    routines,
    schedules,
    servers,
)
from flowc.compiler.checker.declaring.python import PythonImporter
from flowc.compiler.checker.report import choose_from, did_you_mean
from flowc.compiler.checker.symbols import Callee, Constant, Namespace, Refused, Symbol, TypeName
from flowc.compiler.ir.types import Named
from flowc.dsl import syntax

Task = Callable[[], object]

_KINDS = {"guardrail": guardrails.declare, "memory": memories.declare, "index": indexes.declare}


class Declarations:
    def __init__(self, compilation: Compilation, python: PythonImporter) -> None:
        self.callees: list[Callee] = []
        self.entry: Namespace | None = None
        self._compilation = compilation
        self._report = compilation.report
        self._python = python
        self._tasks: list[Task] = []
        self._declared: list[callees.Declared] = []
        self._homes: dict[int, tuple[syntax.Declaration, Namespace]] = {}

    def declare(self, namespace: Namespace) -> None:
        """The entry file comes first."""
        self.entry = self.entry or namespace
        for node in namespace.file.declarations:
            if not isinstance(node, syntax.Import):
                symbol = namespace.symbols.setdefault(node.name.text, self._symbol(node, namespace))
                self._homes.setdefault(id(symbol), (node, namespace))

    def home_of(self, symbol: Symbol) -> tuple[syntax.Declaration, Namespace]:
        return self._homes[id(symbol)]

    def is_constant(self, symbol: Symbol) -> bool:
        """As opposed to a model or a memory, which are constants too."""
        return id(symbol) in self._homes and isinstance(self.home_of(symbol)[0], syntax.Constant)

    def link(self, namespace: Namespace) -> None:
        """Adds what the file imports. The files that it imports must have been linked."""
        seen: dict[str, Symbol | None] = {}
        for node in namespace.file.declarations:
            named: list[tuple[syntax.Name, Symbol | None]]
            if isinstance(node, syntax.Import):
                names = (each.alias or each.name for each in node.names)
                named = list(zip(names, self._imported(node, namespace), strict=True))
            else:
                named = [(node.name, None)]
            for name, symbol in named:
                if name.text not in seen:
                    seen[name.text] = symbol
                    if symbol:
                        namespace.symbols[name.text] = symbol
                elif symbol is None or symbol != seen[name.text]:
                    message = f"`{name.text}` is declared twice in this file"
                    help = "rename one; an import takes `as NEW_NAME`"
                    self._report.error(Code.DUPLICATE, name.span, message, help)
                    namespace.symbols[name.text] = Refused()
        imports = (it for it in namespace.file.declarations if isinstance(it, syntax.Import))
        for origin, lends in {it.origin.text: it.lends for it in imports if it.is_file}.items():
            if (other := namespace.imported.get(origin)) and other.file.is_data:
                self._lend(other, namespace, lends)

    def _lend(self, borrower: Namespace, lender: Namespace, lends: syntax.Options | None) -> None:
        from flowc.compiler.checker.declaring.lending import (
            lend,  # Few programs have an agent file.
        )

        lent = {name: it for name, it in lender.symbols.items() if not self.is_constant(it)}
        if lends is not None:
            pairs = ((it.name, it.value) for it in lends)
            lent = {key.text: lent[own.text] for key, own in pairs if isinstance(own, syntax.Name)}
        lend(borrower, lent, self._report)

    def complete(self) -> None:
        """Works everything out, so that even what nothing uses is checked."""
        for declared in self._declared:
            declared.join_server()
        for task in self._tasks:
            task()
        policies.note_functions(self._compilation)
        if self.entry:
            routines.check_tests(self._compilation, self.entry)

    def _imported(self, node: syntax.Import, namespace: Namespace) -> list[Symbol]:
        if not node.is_file:
            return self._python.symbols(node, namespace)
        other = namespace.imported.get(node.origin.text)
        offered = other.symbols if other else {}
        for name in (each.name for each in node.names):
            if other and name.text not in offered:
                message = f"`{node.origin.text}` does not declare `{name.text}`"
                self._report.error(
                    Code.NOT_IMPORTABLE, name.span, message, did_you_mean(name.text, offered)
                )
        return [offered.get(each.name.text, Refused()) for each in node.names]

    def _symbol(self, node: syntax.Declaration, namespace: Namespace) -> Symbol:
        context = partial(Context, self._compilation, namespace)
        stem = PurePosixPath(namespace.path).stem
        match node:
            case syntax.Record() | syntax.Alias():
                return self._type(node, context(), stem)
            case syntax.Constant():
                return self._constant(constants.constant(context(), node))
            case syntax.Entity(kind=syntax.Name(text="model")):
                return self._constant(constants.model(context(), node))
            case syntax.Entity(kind=syntax.Name(text="policy")):
                return self._constant(policies.declare(context(), node))
            case syntax.Entity(kind=syntax.Name(text="schedule")):
                return self._constant(schedules.declare(context(), node, namespace is self.entry))
            case syntax.Flow() | syntax.Tool() | syntax.Entity(kind=syntax.Name(text="agent")):
                key = self._compilation.claim_key(node.name.text, stem)
                declared = callees.Declared(self._compilation, namespace, self._python, node, key)
                self._tasks.append(declared.complete)
                self._declared.append(declared)
                self.callees.append(declared.callee)
                return declared.callee
            case syntax.Entity(kind=syntax.Name(text="mcp")):
                folder = self._python.folder
                server = servers.DeclaredServer(self._compilation, namespace, folder, node)
                self._tasks.append(server.complete)
                return server
            case syntax.Entity(kind=kind) if kind.text in _KINDS:
                symbol, task = _KINDS[kind.text](context(), node, self._python)
                self._tasks.append(task)
                return symbol
            case syntax.Entity(kind=kind):
                kinds = ["agent", "model", "mcp", *_KINDS, "policy", "schedule"]
                help = choose_from(kind.text, [*kinds, "tool", "type", "flow"])
                message = f"`{kind.text}` is not a kind of declaration"
                self._report.error(Code.UNKNOWN_KIND, kind.span, message, help)
        return Refused()

    def _constant(self, constant: Constant) -> Symbol:
        self._tasks.append(constant.value.get)
        return constant

    def _type(self, node: syntax.Record | syntax.Alias, cx: Context, stem: str) -> Symbol:
        types, name = cx.types, node.name.text
        key = unique(name, f"{stem}_{name}", types.definitions)
        if isinstance(node, syntax.Record):
            types.reserve(key, partial(records.define_record, cx, key, node))
        else:
            types.reserve(key, partial(records.define_alias, cx, key, node))
        self._tasks.append(partial(types.__getitem__, key))
        return TypeName(Named(name=key))
