"""An `mcp` declaration, and the tools that its server lists."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Final

from flowc.compiler.checker import options, rules
from flowc.compiler.checker.calling import contracts, once, steps
from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.context import Compilation, Context, unique
from flowc.compiler.checker.declaring import commands, requests
from flowc.compiler.checker.declaring.services import CAPS, Properties, queue_of
from flowc.compiler.checker.report import choose_from
from flowc.compiler.checker.rules import DEFERRED, FIXED_TEXT, Rule
from flowc.compiler.checker.symbols import Lazy, Namespace, Offered, Server, Tool
from flowc.compiler.checker.tree import Option
from flowc.compiler.checker.types.fitting import spelled
from flowc.compiler.checker.types.relations import Fit
from flowc.compiler.ir import module as ir
from flowc.compiler.ir import services
from flowc.compiler.ir.expressions import Const
from flowc.compiler.ir.semantics.codec import text_of
from flowc.compiler.ir.types import ANY, STR, ListType, Record, record
from flowc.compiler.mcp.catalog import Listed, Unlisted, plain_name, tools_of
from flowc.compiler.python.signatures import Signature
from flowc.dsl import syntax
from flowc.dsl.source import Span

TOOL_PROPERTIES: Final = {"mcp": DEFERRED, "mcp_name": FIXED_TEXT} | CAPS

_NAMES: Final = Rule(ListType(item=STR), constant=True)
_TRANSPORTS: Final = {"command": ("env", "cwd"), "url": ("headers",)}
_CHOICE: Final = {"only": _NAMES, "exclude": _NAMES, "prefix": FIXED_TEXT}
_OF_EACH_TOOL: Final = {"sequential": rules.TOOL["sequential"]} | rules.MARKS
# The other two are written in terms of one tool's arguments and result.
_STEP: Final = {name: rule for name, rule in rules.STEP.items() if name not in ("fallback", "undo")}
_PROPERTIES: Final = {
    **dict.fromkeys(["command", "env", "cwd", "url", "headers", "pin"], DEFERRED),
    "credentials": _NAMES,
    "queue": rules.TOOL["queue"],
    **_CHOICE,
    **_OF_EACH_TOOL,
    **rules.LIMITS,
    **CAPS,
    **_STEP,
}


class DeclaredServer(Server):
    """The server is asked for its tools when the first of them is needed."""

    def __init__(
        self, compilation: Compilation, namespace: Namespace, folder: Path, node: syntax.Entity
    ) -> None:
        self.name = node.name.text
        self._context = partial(Context, compilation, namespace)
        self._file, self._folder, self._node = namespace.path, folder, node
        self._cx = self._context()
        self._written = options.known(
            self._cx, node.properties, _PROPERTIES, "a server", "property"
        )
        self.options = {
            name: Lazy(partial(self._option, name, value))
            for name, value in self._written.items()
            if value and name in _STEP
        }
        self.declared: list[tuple[Tool, Callable[[], Listed | None]]] = []
        """The tools that are declared with `mcp = NAME`, each with the one that it stands for."""

    def complete(self) -> None:
        _ = self._address, self._choice, self.shared, self._caps, self._pin, self._queue
        read = {name: option.get() for name, option in self.options.items()}
        if (retry := steps.retry_in(read)) and options.constant_in(read, "once"):
            site = once.Site("", self.name, read["once"].span, True, (), retry.span)
            self._cx.compilation.sites.append(site)

    @cached_property
    def shared(self) -> dict[str, Any]:
        """The constant properties that each of its tools has, unless it says otherwise."""
        return self._properties.constants(_OF_EACH_TOOL)

    @cached_property
    def offered(self) -> tuple[Offered, ...] | None:
        if self._listed is None:
            return None
        offered: list[Offered] = []
        taken = {tool.name for tool, _ in self.declared}
        for listed in self._chosen():
            own = [tool for tool, stands_for in self.declared if stands_for() == listed]
            if not own:
                wanted = plain_name(self._choice.get("prefix", "") + listed.name)
                taken.add(name := unique(wanted, wanted, taken))
                own = [self._discovered(name, listed)]
            offered += (Offered(tool.name, tool) for tool in own)
        return tuple(offered)

    def find(self, name: str, at: Span) -> Listed | None:
        """By the server's name for it, or else by the name that a model sees."""
        if self._listed is None:
            return None
        prefix = self._choice.get("prefix", "")
        by_name = {plain_name(tool.name): tool for tool in self._listed}
        by_name |= {plain_name(prefix + tool.name): tool for tool in self._listed}
        by_name |= {tool.name: tool for tool in self._listed}
        if name not in by_name:
            help = choose_from(name, (tool.name for tool in self._listed))
            self._cx.error(Code.UNKNOWN_NAME, at, f"`{self.name}` has no tool `{name}`", help)
        return by_name.get(name)

    def entry(self, listed: Listed, tool: ir.Tool, caps: dict[str, Any]) -> ir.Tool:
        """The tool, as one of this server's."""
        assert self._address
        return tool.but(
            mcp=services.Mcp(server=self._address, name=listed.name, **(self._caps | caps)),
            credentials=self._credentials,
            queue=tool.queue or self._queue,
            **{name: bool(self.shared.get(name)) for name in rules.MARKS},
        )

    def _option(self, name: str, node: syntax.Expr) -> Option:
        cx = self._context()
        if name == "guardrails":
            return replace(contracts.listed(cx, node, of_agent=False), declared=True)
        with cx.pure(f"a declared `{name}`"):
            return replace(options.value(cx, name, node, _STEP[name]), declared=True)

    @cached_property
    def _credentials(self) -> tuple[str, ...]:
        plain = Properties(self._context(), self._written, record(), ())
        return tuple(plain.constants({"credentials": _NAMES}).get("credentials", ()))

    @cached_property
    def _properties(self) -> Properties:
        return Properties(self._context(), self._written, record(), self._credentials)

    @cached_property
    def _choice(self) -> dict[str, Any]:
        return self._properties.constants(_CHOICE)

    @cached_property
    def _caps(self) -> dict[str, Any]:
        return self._properties.caps()

    @cached_property
    def _queue(self) -> str | None:
        return queue_of(self._context(), self._written)

    @cached_property
    def _pin(self) -> str | None:
        return self._properties.path("pin", self._file)

    @cached_property
    def _address(self) -> services.Server | None:
        """`None` if anything is wrong with it, so that no server is started by mistake."""
        cx, errors = self._cx, len(self._cx.report.errors)
        if not options.are_known(self._node.properties, _PROPERTIES):
            return None
        given = [name for name in _TRANSPORTS if name in self._written]
        if len(given) != 1:
            message = f"the server `{self.name}` needs either a `command` or a `url`"
            cx.error(Code.MISSING_OPTION, self._node.name.span, message)
            return None
        for transport in _TRANSPORTS.keys() - given:
            for name in self._written.keys() & _TRANSPORTS[transport]:
                message = f"`{name}` is for a server with a `{transport}`"
                cx.error(Code.MISPLACED_OPTION, self._properties.span(name), message)
        server = self._over_http() if given == ["url"] else self._over_stdio()
        limits = self._properties.constants(rules.LIMITS)
        return server.but(**limits) if server and len(cx.report.errors) == errors else None

    def _over_http(self) -> services.Server | None:
        properties = self._properties
        url, headers = properties.constants({"url": FIXED_TEXT}).get("url"), properties.headers()
        if url is None or not requests.check_url(self._cx, url, properties.span("url")):
            return None
        return services.Server(name=self.name, url=url, headers=headers)

    def _over_stdio(self) -> services.Server | None:
        properties = self._properties
        env, cwd = properties.environment(), properties.folder(self._file)
        if not (words := commands.words_of(properties)):
            return None
        program, arguments = words
        texts = (text_of(word.value) for word in arguments if isinstance(word, Const))
        return services.Server(name=self.name, command=(program, *texts), env=env, cwd=cwd)

    @cached_property
    def _listed(self) -> list[Listed] | None:
        if not self._address:
            return None
        pin = self._folder / self._pin if self._pin else None
        seconds = self._caps.get("request_timeout") or services.REQUEST_TIMEOUT
        try:
            return tools_of(self._address, self._folder, self._credentials, pin, seconds)
        except Unlisted as reason:
            message = f"cannot list the tools of `{self.name}`: {reason}"
            self._cx.error(Code.UNLISTED, self._node.name.span, message)
            return None

    def _chosen(self) -> list[Listed]:
        only, excluded = (
            [self.find(name, self._properties.span(key)) for name in self._choice.get(key, ())]
            for key in ("only", "exclude")
        )
        wanted = (tool for tool in self._listed or () if tool in only or "only" not in self._choice)
        return [tool for tool in wanted if tool not in excluded]

    def _discovered(self, name: str, listed: Listed) -> Tool:
        compilation = self._cx.compilation
        key = compilation.claim_key(f"{self.name}.{name}", "mcp")
        entry = ir.Tool(parameters=listed.parameters, returns=ANY)
        compilation.program.tools[key] = self.entry(listed, entry, {})
        return Tool(
            name=name,
            key=key,
            function=key,
            span=self._node.name.span,
            signature=Lazy(lambda: Signature(listed.parameters, ANY, listed.doc, 0)),
            options=self.options,
            sequential=Lazy(lambda: bool(self.shared.get("sequential"))),
        )


def described(signature: Signature, listed: Listed) -> Signature:
    """A declared signature, with the server's descriptions where it has none."""
    theirs = listed.parameters.fields
    fields = {
        name: field.but(doc=field.doc or theirs[name].doc) if name in theirs else field
        for name, field in signature.parameters.fields.items()
    }
    return replace(signature, parameters=Record(fields=fields), doc=signature.doc or listed.doc)


def compare(cx: Context, declared: Record, listed: Listed, at: Span) -> None:
    """Reports the ways in which the server is sure to refuse a call."""
    theirs, subject = listed.parameters.fields, f"the server's `{listed.name}`"
    unknown = [name for name in declared.fields if theirs and name not in theirs]
    for name in unknown:
        message = f"{subject} has no parameter `{name}`"
        cx.error(Code.WRONG_ARGUMENT, at, message, choose_from(name, theirs))
    for name, field in theirs.items():
        if name in declared.fields:
            if cx.types.fit(ours := declared.fields[name].type, field.type) is Fit.NO:
                message = f"{subject} takes {spelled(field.type)} for `{name}`, not {spelled(ours)}"
                cx.error(Code.WRONG_TYPE, at, message)
        elif field.required and not unknown:
            cx.error(Code.MISSING_ARGUMENT, at, f"{subject} needs the parameter `{name}`")
