"""`guardrails=` becomes a call of a screen before the step, and of another after it.

An agent's are called from within its conversation, so that a refused answer can go back.
"""

from collections.abc import Iterator, Sequence
from typing import Final

from flowc.compiler.ir.expressions import Const, Fits, Var
from flowc.compiler.ir.guardrails import Guardrail
from flowc.compiler.ir.macros import Ask
from flowc.compiler.ir.module import Graph, Module, State
from flowc.compiler.ir.references import graphs_of, reachable
from flowc.compiler.ir.states import OK, Blocking, Call, Edge, Effect
from flowc.compiler.ir.types import ANY, ListType
from flowc.compiler.rewrites.sites import Site, expand, expand_option, without
from flowc.compiler.rewrites.sketch import Sketch
from flowc.stdlib.agents.stages import Conversation, Stage
from flowc.stdlib.guardrails.screens import QUIET_CELL, VIOLATION, define_screen, retries_in

_SAID: Final = ("prompt", "expect", "context", "attach")
"""The arguments of an agent's call that are its input."""


def wire_guardrails(module: Module) -> Module:
    wired = expand_option(module, "guardrails", _write)
    return wired if wired is module else _quieted(wired)


def _write(site: Site[Blocking]) -> None:
    contract = site.options.guardrails
    assert contract
    screens = {
        phase: define_screen(site, contract.callee, phase, rules, type)
        for phase, type in (("input", contract.parameters), ("output", contract.result))
        if (rules := [rule for rule in contract.guardrails if rule.on == phase])
    }
    step = without(site.state, "guardrails")
    if isinstance(step, Ask):
        bans = list(_bans_among(contract.guardrails))
        if bans and step.settings.keys() & {"memory", "knowledge"}:
            type = contract.parameters
            screens["found"] = define_screen(site, contract.callee, "found", bans, type)
        if "output" not in screens:
            return site.add(site.id, step.but(screens=screens))
        step = step.but(screens=screens, settings=step.settings | {"quiet": Const(value=True)})
        below = [step.conductor] if step.conductor else [tool.body for tool in step.tools]
        return site.add(site.id, _hushed(site, step, below))
    assert isinstance(step, Call | Effect)
    if "input" in screens:
        site.let(given=step.arguments or {})
        at = site / "screen_input"
        site.add(at, _screening(site, screens["input"], "given"), site.id, *_refused(site, at))
        site.fail(f"{at}.raise", "refusal.error", *site.on_error)
        step = step.but(arguments=site.expr("screened"))
    if "output" not in screens:
        return site.add(site.id, step)

    at, is_once = site / "screen_output", site.options.once
    unscreened = _hushed(site, step.but(into=site.var("unscreened")), graphs_of(step))
    site.add(site.id, unscreened, at, *(edge for edge in step.edges if edge.on != OK))
    # A cancellation waits for a `once` step, so that its `undo` is noted. It waits for no person.
    shielded = is_once and all(rule.on_fail != "human" for rule in contract.guardrails)
    screening = _screening(site, screens["output"], "unscreened")
    site.add(at, screening.but(into=step.into, shielded=shielded), site.after, *_refused(site, at))
    asks_anew = isinstance(step, Effect) and not is_once
    return site.fail(f"{at}.raise", "refusal.error", *site.on_error, blames_last=asks_anew)


def _bans_among(rules: Sequence[Guardrail]) -> Iterator[Guardrail]:
    """What of them holds for recalled text too. Their other tests describe a caller's request."""
    for rule in rules:
        tests = {name: rule.tests[name] for name in ("deny", "detect") if name in rule.tests}
        if rule.on == "input" and tests:
            ban = rule.but(tests=tests, json_schema=None, check=None, judge=None)
            has_no_fix = rule.on_fail == "fix" and not rule.fix and rule.processor != "redact"
            yield ban.but(on_fail="raise", processor=None) if has_no_fix else ban


def _screening(sketch: Sketch, screen: str, value: str) -> Call:
    arguments = sketch.expr(f"{{'value': {value}}}")
    return Call(graph=screen, scope="nested", arguments=arguments, into=sketch.var("screened"))


def _refused(site: Site[Blocking], at: str) -> tuple[Edge, ...]:
    return Edge(on=VIOLATION, into=site.var("refusal"), to=f"{at}.raise"), *site.on_error


# Streaming


def _hushed(site: Site[Blocking], step: State, below: Sequence[str]) -> State:
    """The step, in a frame that tells the agents below it not to stream, if it has any."""
    if not _asks_in(site.module, below):
        return step
    assert isinstance(step, Blocking)
    inner = Sketch(prefix="$quiet.")
    placed = step.but(into=inner.var("result"))
    inner.add(site.id, placed, site / "return")
    inner.end(site / "return", "result")
    graph = Graph(cells={QUIET_CELL: Const(value=True)}, states=inner.states)
    name = site.define(f"{site.home}/{site.id}/(quiet)", graph)
    return Call(graph=name, scope="nested", into=step.into, edges=step.edges)


def _quieted(module: Module) -> Module:
    hushed = [name for name, graph in module.graphs.items() if QUIET_CELL in graph.cells]
    asks = {id(ask) for ask in _asks_in(module, hushed) if "quiet" not in ask.settings}

    def write(site: Site[Ask]) -> None:
        settings = site.state.settings | {"quiet": Var(name=QUIET_CELL)}
        site.add(site.id, site.state.but(settings=settings))

    return expand(module, Ask, "guardrail", write, lambda ask: id(ask) in asks)


def _asks_in(module: Module, graphs: Sequence[str]) -> list[Ask]:
    below = (module.graphs[name] for name in reachable(module, *graphs))
    return [state for graph in below for state in graph.states.values() if isinstance(state, Ask)]


# Within an agent's conversation


def _open(agent: Conversation, then: str) -> None:
    """It also prepares what the output's screen needs, since that comes after the requests."""
    if "quiet" in agent.settings:
        agent.request["quiet"] = "quiet"
    screens = agent.ask.screens
    start = "screen_retried = {}" if "output" in screens else ""
    if "input" not in screens:
        agent.set("screen_input", start, then)
        return
    agent.let(screen_keys=[key for key in _SAID if key in agent.given])
    agent.set("screen_input", start, "screen_input.call")
    said = "{key: task[key] for key in screen_keys if key in task}"
    refused = Edge(on=VIOLATION, into="screen_refusal", to="screen_input.raise")
    screening = _screening(agent, screens["input"], said)
    agent.add("screen_input.call", screening, "screen_input.keep", refused)
    agent.fail("screen_input.raise", "screen_refusal.error")
    agent.let(screen_is_list=Fits(value=agent.expr("task.context"), type=ListType(item=ANY)))
    own = "task.context if screen_is_list else [task.context]"
    noting = f"; screen_own = [] if task.get('context') is None else {own}"
    agent.set(
        "screen_input.keep",
        "task = {key: part for key, part in task.items() if key not in screen_keys}"
        " | {key: part for key, part in screened.items() if key in screen_keys}"
        + (noting if "found" in screens else ""),
        then,
    )


def _screen_found(agent: Conversation, then: str) -> None:
    """Memories and passages have been put in the context, before what the call itself gave."""
    found = "{'prompt': '', 'context': task.context[:len(task.context) - len(screen_own)]}"
    refused = Edge(on=VIOLATION, into="screen_refusal", to="screen_input.raise")
    screening = _screening(agent, agent.ask.screens["found"], found)
    agent.add("screen_found", screening, "screen_found.keep", refused)
    agent.set("screen_found.keep", "task |= {'context': screened.context + screen_own}", then)


def _close(agent: Conversation, then: str) -> None:
    refused = Edge(on=VIOLATION, into="screen_refusal", to="screen_output.refused")
    changed = agent.edge("screen_output.keep", "screened != answer")
    screening = _screening(agent, agent.ask.screens["output"], "answer")
    agent.add("screen_output", screening, changed, then, refused)
    # What keeps the conversation must not keep what was taken out.
    agent.set(
        "screen_output.keep",
        "answer = screened;"
        " reply = {k: v for k, v in reply.items() if k != 'opaque'} | {'text': str(answer)}",
        then,
    )
    note = (
        "{'event': 'retry', 'failures': screen_failures,"
        " 'error': f'Guardrail: {screen_refusal.error.message}'}"
    )
    retries = retries_in(agent.site.module.graphs[agent.ask.screens["output"]])
    cap = agent.cap("refused answers", str(retries))
    agent.set(
        "screen_output.refused",
        "screen_failures = screen_retried.get(screen_refusal.key, 0) + 1",
        agent.edge("screen_output.retry", "screen_failures <= screen_refusal.retries", note, cap),
        "screen_output.raise",
    )
    agent.set(
        "screen_output.retry",
        "screen_retried |= {screen_refusal.key: screen_failures};"
        " messages += [reply | {'calls': []}, {'role': 'user', 'text': screen_refusal.feedback}]",
        agent.ask_again,
    )
    agent.fail("screen_output.raise", "screen_refusal.error", blames_last=True)


SCREEN_INPUT: Final = Stage(
    "screen_input", lambda agent: bool(agent.ask.screens) or "quiet" in agent.settings, _open
)
SCREEN_FOUND: Final = Stage("screen_found", lambda it: "found" in it.ask.screens, _screen_found)
SCREEN_OUTPUT: Final = Stage("screen_output", lambda agent: "output" in agent.ask.screens, _close)
