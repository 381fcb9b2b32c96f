"""The declaration of a tool, an agent or a flow, apart from a flow's body."""

from dataclasses import replace
from functools import cached_property, partial
from typing import Final

from flowc.compiler.checker import options, rules, tree
from flowc.compiler.checker.calling import contracts, steps
from flowc.compiler.checker.calling.once import Site
from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.context import Compilation, Context
from flowc.compiler.checker.coordination import styles
from flowc.compiler.checker.declaring import agents, commands, records, requests, servers
from flowc.compiler.checker.declaring.python import PythonImporter
from flowc.compiler.checker.declaring.services import Properties, queue_of
from flowc.compiler.checker.symbols import (
    REFUSED,
    Agent,
    Callee,
    Flow,
    Lazy,
    Namespace,
    Profile,
    Refused,
    Tool,
)
from flowc.compiler.checker.tree import Option
from flowc.compiler.checker.types import annotations
from flowc.compiler.checker.types.relations import is_present
from flowc.compiler.checker.values import names
from flowc.compiler.checker.variables import Binding
from flowc.compiler.ir import module as ir
from flowc.compiler.ir.expressions import Const
from flowc.compiler.ir.types import ANY
from flowc.compiler.mcp.catalog import Listed
from flowc.compiler.python.signatures import Signature
from flowc.dsl import syntax

_WAYS: Final[dict[str, rules.Table]] = {
    "python": {"python": rules.TOOL["python"]},
    "http": requests.PROPERTIES,
    "command": commands.PROPERTIES,
    "mcp": servers.TOOL_PROPERTIES,
}
"""How a tool can be carried out, each with the properties that go with it."""
_OF_ANY_WAY: Final = {name: rule for table in _WAYS.values() for name, rule in table.items()}


class Declared:
    """Makes the `callee` at once, and each part of it when that part is first needed."""

    def __init__(
        self,
        compilation: Compilation,
        namespace: Namespace,
        python: PythonImporter,
        node: syntax.Flow | syntax.Tool | syntax.Entity,
        key: str,
    ) -> None:
        self._context = partial(Context, compilation, namespace)
        self._namespace = namespace
        self._python = python
        self._node = node
        self._written = _written(self._context(), node)
        self._server: servers.DeclaredServer | None = None
        self.callee = self._callee(key)
        self.callee.sequential = Lazy(self._is_sequential)
        self.callee.options = {
            name: Lazy(partial(self._option, name, value), partial(self._refuse_cycle, name, value))
            for name, value in self._written.items()
            if value and name in rules.STEP
        }

    def join_server(self) -> None:
        """Makes a tool with `mcp = NAME` one of that server's, once every name has its symbol."""
        if not (isinstance(self.callee, Tool) and (node := self._written.get("mcp"))):
            return
        cx = self._context()
        symbol = cx.symbols.get(node.text) if isinstance(node, syntax.Name) else None
        if isinstance(symbol, servers.DeclaredServer):
            self._server = symbol
            self.callee.options = symbol.options | self.callee.options
            symbol.declared.append((self.callee, lambda: self._listed))
        elif symbol is None and isinstance(node, syntax.Name):
            known = (n for n, s in cx.symbols.items() if isinstance(s, servers.DeclaredServer))
            names.unknown(cx, node, known)
        elif not isinstance(symbol, Refused):
            help = "declare `mcp NAME { ... }`, and write `mcp = NAME`"
            cx.error(Code.WRONG_TYPE, node.span, "`mcp` takes the name of a server", help)

    def complete(self) -> None:
        callee, cx = self.callee, self._context()
        callee.signature.get()
        callee.sequential.get()
        read = {name: option.get() for name, option in callee.options.items()}
        if isinstance(callee, Agent):
            callee.profile.get()
            return
        if isinstance(callee, Tool):
            self._register(cx, callee)
        if (retry := steps.retry_in(read)) and options.constant_in(read, "once"):
            cx.compilation.sites.append(
                Site("", callee.name, read["once"].span, True, (), retry.span)
            )

    def _callee(self, key: str) -> Callee:
        node = self._node
        name, span = node.name.text, node.name.span
        if isinstance(node, syntax.Entity):
            signature = Lazy(lambda: agents.SIGNATURE)
            profile = Lazy(self._profile)
            return Agent(name=name, key=key, span=span, signature=signature, profile=profile)
        signature = Lazy(partial(self._signature, node))
        if isinstance(node, syntax.Tool):
            function = key if self._written.keys() & _WAYS.keys() else name
            return Tool(name=name, key=key, span=span, signature=signature, function=function)
        return Flow(
            name=name,
            key=key,
            span=span,
            signature=signature,
            declaration=node,
            namespace=self._namespace,
        )

    @cached_property
    def _fixed(self) -> dict[str, Option]:
        written = {name: value for name, value in self._written.items() if name in rules.TOOL}
        return options.values(self._context(), written, rules.TOOL)

    @cached_property
    def _listed(self) -> Listed | None:
        """The server's tool that this one stands for."""
        if not self._server:
            return None
        if node := self._written.get("mcp_name"):
            name = options.value(self._context(), "mcp_name", node, rules.FIXED_TEXT).value
            return self._server.find(name.value, node.span) if isinstance(name, Const) else None
        return self._server.find(self.callee.name, self.callee.span)

    def _is_sequential(self) -> bool:
        if self._server and "sequential" not in self._fixed:
            return bool(self._server.shared.get("sequential"))
        return bool(options.constant_in(self._fixed, "sequential"))

    def _signature(self, node: syntax.Flow | syntax.Tool) -> Signature:
        cx = self._context()
        parameters = records.parameters(cx, node.parameters)
        returns = annotations.type_of(cx, node.returns) if node.returns else ANY
        doc = node.doc if isinstance(node, syntax.Flow) else options.constant_in(self._fixed, "doc")
        signature = Signature(parameters, returns, doc, len(parameters.fields))
        return servers.described(signature, self._listed) if self._listed else signature

    def _profile(self) -> Profile:
        cx = self._context(self.callee.key)
        with cx.pure("an agent's property"):
            profile = agents.profile(cx, self._written, Profile())
        about = [profile.settings.get(name) for name in ("role", "goal")]
        summary = ". ".join(term.value.rstrip(".") for term in about if isinstance(term, Const))
        return replace(profile, doc=options.constant_in(self._fixed, "doc") or summary or None)

    def _option(self, name: str, node: syntax.Expr) -> Option:
        signature = self.callee.signature.get()
        cx = self._context(steps.fallback_routine(self.callee) if name == "fallback" else "")
        cx.variables.set(tree.ARGUMENTS, Binding(signature.parameters))
        cx.arguments = [
            key for key, field in signature.parameters.fields.items() if is_present(field)
        ]
        if name == "fallback":
            callee = self.callee
            returns = (
                callee.profile.get().output if isinstance(callee, Agent) else signature.returns
            )
            option = steps.fallback(cx, node, returns)
        elif name == "guardrails":
            option = contracts.listed(cx, node, isinstance(self.callee, Agent))
        elif name == "undo":
            option = steps.undo(cx, node)
        else:
            with cx.pure(f"a declared `{name}`"):
                option = options.value(cx, name, node, rules.STEP[name])
        return replace(option, declared=True)

    def _refuse_cycle(self, name: str, node: syntax.Expr) -> Option:
        message = f"the `{name}` of `{self.callee.name}` leads back to `{self.callee.name}`"
        help = "write the option at the call instead"
        self._context().error(Code.CIRCULAR, node.span, message, help)
        return Option(REFUSED, ANY, node.span, declared=True)

    def _register(self, cx: Context, tool: Tool) -> None:
        signature = tool.signature.get()
        entry = ir.Tool(
            credentials=tuple(options.constant_in(self._fixed, "credentials") or ()),
            concurrency=options.constant_in(self._fixed, "concurrency"),
            rate=options.constant_in(self._fixed, "rate"),
            queue=queue_of(cx, self._written),
            parameters=signature.parameters,
            returns=signature.returns,
        )
        if (written := options.constant_in(self._fixed, "python")) is not None:
            at = self._fixed["python"].span
            reference, folder = self._python.reference(written, signature, self._namespace, at)
            entry = entry.but(python=reference, folder=folder)
        elif self._written.keys() & _WAYS.keys():
            entry = self._with_service(cx, entry)
        stated = (name for name in rules.MARKS if name in self._fixed)
        marks = {name: bool(options.constant_in(self._fixed, name)) for name in stated}
        marks = self._python.marks.get(tool, {}) | marks
        entry = entry.but(**marks)
        cx.compilation.program.stated_marks[tool.function] = set(marks)
        if cx.compilation.program.tools.setdefault(tool.function, entry) != entry:
            message = f"another file declares a different `{tool.name}` for the host to bind"
            help = "declare it in one file, and import it in the other"
            cx.error(Code.DUPLICATE, tool.span, message, help)

    def _with_service(self, cx: Context, entry: ir.Tool) -> ir.Tool:
        properties = Properties(cx, self._written, entry.parameters, entry.credentials)
        if "http" in self._written:
            return entry.but(http=requests.request(properties))
        if "command" in self._written:
            return entry.but(command=commands.command(properties, self._namespace.path))
        if not (self._server and self._listed):
            return entry
        if entry.credentials:
            message = "a server's tools share its connection, and so its `credentials`"
            help = f"declare them in `mcp {self._server.name}`"
            cx.error(Code.MISPLACED_OPTION, properties.span("credentials"), message, help)
        servers.compare(cx, entry.parameters, self._listed, self.callee.span)
        return self._server.entry(self._listed, entry, properties.caps())


def _of_tool(cx: Context, node: syntax.Tool) -> steps.Written:
    table = rules.TOOL | rules.STEP | _OF_ANY_WAY
    written = options.known(cx, node.properties, table, "a tool", "property")
    way = next((name for name in written if name in _WAYS), "")
    for key in (setting.name for setting in node.properties):
        if key.text in _OF_ANY_WAY and key.text not in _WAYS.get(way, ()) and key.text in written:
            owners = " or ".join(f"`{name}`" for name in _WAYS if key.text in _WAYS[name])
            message = f"`{key.text}` is for a tool with {owners}"
            if key.text in _WAYS:
                message = f"a tool has `{way}` or `{key.text}`, not both"
            cx.error(Code.MISPLACED_OPTION, key.span, message)
            del written[key.text]
    return written


def _written(cx: Context, node: syntax.Flow | syntax.Tool | syntax.Entity) -> steps.Written:
    if isinstance(node, syntax.Flow):
        return options.known(cx, node.options, rules.STEP, "a flow")
    if isinstance(node, syntax.Tool):
        return _of_tool(cx, node)
    table = rules.AGENT | rules.OFFERED | rules.STEP | styles.properties()
    return options.known(cx, node.properties, table, "an agent", "property")
