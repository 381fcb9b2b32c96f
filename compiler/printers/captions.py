"""What a box says: the statement as its author wrote it, near enough, and short."""

import re
from collections import defaultdict
from typing import assert_never

from flowc.compiler.ir import macros
from flowc.compiler.ir.expressions import Apply, Check, Const, Expr, Target, Var
from flowc.compiler.ir.module import Flow, Graph, Module, State
from flowc.compiler.ir.spelling import spell, spell_target
from flowc.compiler.ir.states import (
    ERROR,
    BaseState,
    Blocking,
    Call,
    Each,
    Effect,
    End,
    Fork,
    Set,
    Wait,
)
from flowc.compiler.ir.walk import free_variables
from flowc.compiler.printers.calls import keywords_of
from flowc.compiler.printers.picture import Caption, Look

_LONGEST_LINE = 44
_A_MEMBERS_TASK = Apply(function="field", arguments=(Var(name="arguments"), Const(value="task")))
_WAITS = {"timer": "sleep", "condition": "until"}
_UNITS = {"d": 86400, "h": 3600, "m": 60}
_MOST_ASSIGNMENTS = 4
_DEEPEST_SUBSTITUTION = 3
_INVENTED = re.compile(r'"(?:[^"\\{]|\\.)*"|\$[\w.]*\w')
"""An invented variable, or a plain string to pass over."""


def start_caption(name: str, flow: Flow) -> Caption:
    return Caption(Look.START, (line(f"{name}({', '.join(flow.parameters.fields)})"),))


def line(text: str) -> str:
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    if len(text) <= _LONGEST_LINE:
        return text
    closing = text[len(text.rstrip('")]}')) :][-2:]
    return text[: _LONGEST_LINE - 1 - len(closing)].rstrip() + "…" + closing


def unchecked(expr: Expr) -> Expr:
    return unchecked(expr.value) if isinstance(expr, Check) else expr


def is_invented(expr: Expr) -> bool:
    """Whether it only hands on a value that the compiler put aside."""
    return isinstance(inner := unchecked(expr), Var) and inner.name.startswith("$")


class Captioner:
    """Writes for one graph, putting back together what the compiler took apart into variables."""

    def __init__(self, module: Module, graph: Graph) -> None:
        self.module = module
        self.graph = graph
        writers: defaultdict[str, list[Expr | State]] = defaultdict(list)
        self.targets: dict[str, Target] = {}
        """The author's name for an invented variable that a helper state only checks or unpacks."""
        for state in graph.states.values():
            if into := getattr(state, "into", None):
                writers[into].append(state)
            for assignment in state.assignments if isinstance(state, Set) else ():
                target, read = assignment.target, free_variables(assignment.value)
                if isinstance(target, str):
                    writers[target].append(assignment.value)
                if f"${state.step}" in read and not spell_target(target).startswith(("$", "@")):
                    self.targets[f"${state.step}"] = target
        self.sources = {
            name: found[0] for name, found in writers.items() if name[0] == "$" and len(found) == 1
        }
        """What gives each invented variable its value, where only one thing does."""

    def phrase(self, expr: Expr, depth: int = _DEEPEST_SUBSTITUTION) -> str:
        def restore(found: re.Match[str]) -> str:
            name = found[0]
            while name and name not in self.sources:
                name = name.rpartition(".")[0]
            if not name or not depth:
                return found[0]
            source, fields = self.sources[name], found[0].removeprefix(name)
            if isinstance(source, BaseState):
                return f"{self._callee(source)}(…){fields}"
            text = self.phrase(source, depth - 1)
            return (f"({text})" if " " in text and found[0] != found.string else text) + fields

        return _INVENTED.sub(restore, spell(unchecked(expr)))

    def result(self) -> str:
        """What the graph of one expression gives. If that is in pieces, the calls that it makes."""
        states = self.graph.states.values()
        values = [state.value for state in states if isinstance(state, End) and state.value]
        text = " or ".join(map(self.phrase, values))
        if any(found.startswith("$") for found in _INVENTED.findall(text)):
            calls = (f"{self._callee(state)}(…)" for state in states if isinstance(state, Blocking))
            text = " ".join([*calls, "…"])
        return line(text)

    def says_nothing(self, state: Set) -> bool:
        """Whether its assignments serve another state, whose caption covers them."""
        return state.step is not None or all(
            each.target in self.sources
            or (isinstance(each.value, Apply) and each.value.function == "public_error")
            for each in state.assignments
        )

    def _keywords(self, arguments: Expr | None) -> dict[str, Expr] | None:
        if isinstance(arguments, Var):
            source = self.sources.get(arguments.name, arguments)
            arguments = arguments if isinstance(source, BaseState) else source
        keywords = keywords_of(arguments and unchecked(arguments))
        return None if keywords is None else dict(keywords)

    def ending(self, state: End, verb: str) -> Caption:
        value = state.value
        if state.outcome == ERROR:
            value = (self._keywords(value) or {}).get("message", value)
        text = verb if value is None or is_invented(value) else f"{verb} {self.phrase(value)}"
        look = {"fail": Look.FAILURE, "yield": Look.VALUE}.get(verb, Look.END)
        return Caption(look, (line(text),))

    def of(self, state: State) -> Caption:
        if isinstance(state, Set):
            return self._set(state)
        look, title, notes = self._describe(state)
        into = getattr(state, "into", None) or ""
        into = spell_target(self.targets.get(into, into))
        if into and not into.startswith("$"):
            title = f"{into} = {title}"
        notes.append(", ".join(self._options(state)))
        return Caption(look, (line(title),), tuple(line(note) for note in notes if note))

    def _set(self, state: Set) -> Caption:
        if not state.assignments:
            return Caption(Look.CHOICE, (line(state.origin or "if"),))
        texts = [f"{spell_target(a.target)} = {self.phrase(a.value)}" for a in state.assignments]
        if len(texts) > _MOST_ASSIGNMENTS:
            texts[_MOST_ASSIGNMENTS - 1 :] = ["…"]
        return Caption(Look.VALUE, tuple(map(line, texts)))

    def _describe(self, state: State) -> tuple[Look, str, list[str]]:
        match state:
            case Effect():
                return Look.TOOL, self._call(state, state.arguments), []
            case Wait():
                return Look.WAIT, f"{self._callee(state)}({self.phrase(state.subject)})", []
            case macros.Ask():
                return Look.AGENT, state.agent, self._task(state.arguments, [state])
            case Call():
                graph = self.module.graphs[state.graph]
                if graph.role == "agent":
                    asks = [s for s in graph.states.values() if isinstance(s, macros.Ask)]
                    return Look.AGENT, self._callee(state), self._task(state.arguments, asks)
                if graph.role == "flow":
                    return Look.FLOW, self._call(state, state.arguments), []
                return Look.CONSTRUCT, state.origin or "do", []
            case macros.Review():
                return Look.WAIT, f"review({self.phrase(state.value)})", []
            case macros.Answer():
                return Look.VALUE, f"answer({self.phrase(state.reply)})", []
            case macros.For():
                each = Each(target=state.target, items=state.items, graph=state.body)
                return Look.CONSTRUCT, f"for {self._each(each)}", []
            case macros.Map() | macros.Reduce() | Fork():
                over = f" {self._each(state.each)}" if state.each else ""
                return Look.CONSTRUCT, state.kind + over, []
            case macros.Loop() | macros.Machine():
                name = "" if state.handle.startswith("$") else f" {state.handle}"
                return Look.CONSTRUCT, state.kind + name, []
            case macros.Parallel() | macros.Race() | macros.Try() | macros.Undo() | Set() | End():
                return Look.CONSTRUCT, state.kind, []
            case _:
                assert_never(state)

    def _callee(self, state: State) -> str:
        match state:
            case Effect():
                return state.function.removeprefix("flowc.")
            case Wait():
                return state.question or _WAITS.get(state.until, "wait")
            case macros.Ask():
                return state.agent
            case Call():
                # An agent's graph is `agent:NAME`, then whatever tells its variants apart.
                return state.graph.removeprefix("agent:").partition(":")[0]
            case _:
                return state.kind

    def _call(self, state: Effect | Call, arguments: Expr | None) -> str:
        keywords = self._keywords(arguments)
        values = ["…"] if keywords is None else map(self.phrase, keywords.values())
        if keywords and _A_MEMBERS_TASK in map(unchecked, keywords.values()):
            values = ["task"]
        return f"{self._callee(state)}({', '.join(values)})"

    def _task(self, arguments: Expr | None, asks: list[macros.Ask]) -> list[str]:
        given = self._keywords(arguments) or {}
        prompt = (self._keywords(given.get("task")) or given).get("prompt")
        tools = ", ".join(tool.name for ask in asks for tool in ask.tools)
        styles = [
            f"{name}: {setting.value}"
            for ask in asks
            for name in ("team", "strategy")
            if isinstance(setting := ask.settings.get(name), Const)
        ]
        styles += ["peers" for ask in asks if ask.settings.get("peers") == Const(value=True)]
        said = "" if prompt is None or prompt == _A_MEMBERS_TASK else self.phrase(prompt)
        return [said, *styles, f"tools: {tools}" if tools else ""]

    def _each(self, each: Each) -> str:
        return f"{spell_target(each.target)} in {self.phrase(each.items)}"

    def _options(self, state: State) -> list[str]:
        given: dict[str, Expr | None] = {}
        if isinstance(state, macros.Reduce):
            given[state.by] = state.amount
        given |= {name: getattr(state, name, None) for name in ("max", "limit", "first", "timeout")}
        if isinstance(state, (macros.Map, macros.Parallel)) and state.on_error != "fail":
            given["on_error"] = Const(value=state.on_error)
        if isinstance(state, Blocking):
            if options := state.options:
                given["approve"] = options.approve.when if options.approve else None
                given["review"] = options.review
                given["retry"] = options.retry.times if options.retry else None
                given["timeout"] = options.timeout or state.timeout
            if options and options.guardrails:
                names = [guardrail.name for guardrail in options.guardrails.guardrails]
                given["guardrails"] = Const(value=names)
            if state.once or (options and options.once):
                given["once"] = Const(value=True)
        return [self._option(name, value) for name, value in given.items() if value]

    def _option(self, name: str, value: Expr) -> str:
        match value:
            case Const(value=True):
                return name
            case Const(value=int(seconds) | float(seconds)) if name == "timeout":
                unit = next((u for u, length in _UNITS.items() if seconds % length == 0), "s")
                return f"{name}={seconds / _UNITS.get(unit, 1):g}{unit}"
        return f"{name}={self.phrase(value)}"
