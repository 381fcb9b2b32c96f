"""An agent's call becomes a call of a graph that holds the whole conversation.

    start -> turn -> request -> route -> calls -> turn ...
                                   `---> answer -> return
                                            `---> repair -> turn ...

Each request and each tool call is a state of its own, so each is journaled, and any can wait.
"""

from typing import Final

from flowc.compiler.ir.effects import MODEL_EFFECT
from flowc.compiler.ir.expressions import Const, DictOf, Expr, Var, dict_of
from flowc.compiler.ir.macros import AgentTool, Answer, Ask
from flowc.compiler.ir.models import MODEL_CELL
from flowc.compiler.ir.module import Graph, Module, State
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.options import Retry, StepOptions
from flowc.compiler.ir.semantics.json_schema import json_schema
from flowc.compiler.ir.states import Blocking, Branch, Call, Cap, Each, Edge, Effect, Fork
from flowc.compiler.ir.types import MEDIA, STR, Named, Types
from flowc.compiler.rewrites.map_items import DEFAULT_LIMIT
from flowc.compiler.rewrites.sites import Site, expand, without
from flowc.compiler.rewrites.sketch import Sketch
from flowc.stdlib.agents.condensing import CONDENSE
from flowc.stdlib.agents.conducted import add_conducting
from flowc.stdlib.agents.dispatch import OFFER_WITHOUT_BOUND, ON_UNKNOWN, dispatcher
from flowc.stdlib.agents.prompts import system_text, user_message
from flowc.stdlib.agents.repair import REPAIR
from flowc.stdlib.agents.stages import Conversation, add_stages, entry_of
from flowc.stdlib.guardrails.wiring import SCREEN_FOUND, SCREEN_INPUT, SCREEN_OUTPUT
from flowc.stdlib.memory.wiring import RECALL, REMEMBER
from flowc.stdlib.retrieval.wiring import RETRIEVE
from flowc.stdlib.sessions.stages import (
    NOTE_QUESTION,
    READ_HISTORY,
    SAVE_ANSWER,
    SAVE_CALLS,
    first_messages,
    is_kept,
    saving_results,
)
from flowc.stdlib.strategies import reflecting
from flowc.stdlib.teams import delegating, handoff

_DEFAULTS: Final = {"max_turns": 25, "repairs": 3, "retry": 3, "on_cut_off": "repair"}
_REQUEST_SETTINGS: Final = ("temperature", "max_tokens", "tool_choice")

_OPENING: Final = (
    *(READ_HISTORY, SCREEN_INPUT, NOTE_QUESTION, RECALL, RETRIEVE, SCREEN_FOUND),
    *(*delegating.OPENING, *reflecting.OPENING),
)
_BEFORE_EACH_REQUEST: Final = (*delegating.BEFORE_EACH_REQUEST, CONDENSE)
_BEFORE_TOOL_CALLS: Final = (*handoff.BEFORE_TOOL_CALLS, SAVE_CALLS)
_AFTER_TOOL_CALLS: Final = (*handoff.AFTER_TOOL_CALLS, *reflecting.AFTER_TOOL_CALLS)
_BEFORE_ANSWERING: Final = (*delegating.BEFORE_ANSWERING, *reflecting.BEFORE_ANSWERING)
_CLOSING: Final = (SCREEN_OUTPUT, REMEMBER, SAVE_ANSWER)


def expand_agents(module: Module) -> Module:
    return expand(module, Ask, "agent", _write)


def _write(site: Site[Ask]) -> None:
    ask = site.state
    settings = _settings_of(ask)
    # Constants go into the graph, which calls that are alike then share. The rest is passed in.
    passed = {name: value for name, value in settings.items() if not isinstance(value, Const)}
    settings |= {name: Var(name=name) for name in passed}
    name = f"agent:{ask.agent}" + (f":{ask.output.name}" if isinstance(ask.output, Named) else "")
    given = _keys_of(ask.arguments, site.module.types)
    tools = (
        ask.tools
        and not ask.conductor
        and site.define(
            f"{name}/call", dispatcher(ask.tools, "bind" in given, ask.aids.get(ON_UNKNOWN))
        )
    )
    agent = Conversation(site, settings, given)
    if tools and is_kept(agent):
        tools = site.define(f"{name}/save", saving_results(tools))
    graph = _conversation(agent, tools or None)
    remaining = without(ask, "retry")
    assert isinstance(remaining, Blocking)
    call = Call(
        graph=site.define(name, graph),
        arguments=dict_of(task=ask.arguments, **passed),
        into=ask.into,
        options=remaining.options,
    )
    site.add(site.id, call, *ask.edges)


def _settings_of(ask: Ask) -> dict[str, Expr]:
    retry = (ask.options or StepOptions()).retry or Retry()
    policy = {"retry": retry.times, "backoff": retry.backoff, "retry_on": retry.on}
    defaults: dict[str, Expr] = {name: Const(value=value) for name, value in _DEFAULTS.items()}
    return defaults | ask.settings | {name: value for name, value in policy.items() if value}


def _keys_of(arguments: Expr, types: Types) -> set[str]:
    """The arguments that the call may have."""
    if not isinstance(arguments, DictOf):
        attach = ["attach"] if MEDIA.name in types else []
        return {"prompt", "expect", "context", "bind", *attach}
    return {key.value for key, _ in arguments.entries if isinstance(key, Const)}


def _conversation(agent: Conversation, dispatch: str | None) -> Graph:
    ask, settings, given, types = agent.ask, agent.settings, agent.given, agent.site.module.types
    request = entry_of(agent, _BEFORE_EACH_REQUEST, "request")
    agent.ask_again = "conduct" if ask.conductor else "turn" if dispatch else request
    answering = entry_of(agent, _BEFORE_ANSWERING, "answer")
    accepted = entry_of(agent, _CLOSING, "return")
    add_stages(agent, _OPENING, "start")
    schema = None if ask.output == STR else json_schema(ask.output, types)
    system = system_text(settings, schema)
    agent.let(system=system, user=user_message(agent, given), schema=schema)
    opening = "{'role': 'system', 'text': system}, " if system else ""
    start = f"{first_messages(agent, opening)}; repaired = 0"

    if ask.conductor:
        agent.set("start", start, "conduct")
        add_conducting(agent, ask.conductor, accepted)
        _add_closing(agent)
        return _graph_of(agent)
    if dispatch:
        agent.let(described=[_describe(tool, types) for tool in ask.tools])
        offer = OFFER_WITHOUT_BOUND if "bind" in given else "tools = described"
        may_call = "tools"
        if "withheld" in settings:
            offer += "; tools = [tool for tool in tools if tool.name not in withheld]"
            may_call = f"(tools or len(withheld) == {len(ask.tools)} and turn < max_turns)"
            if "tool_choice" in settings:
                agent.let(
                    tool_choice=agent.expr("None if tool_choice in withheld else tool_choice")
                )
        agent.set("start", f"{start}; turn = 0; {offer}", "turn")
        agent.set("turn", "turn += 1; tools = tools if turn < max_turns else []", request)
        _add_request(agent, "'tools': tools, 'output': None if tools else schema", "route")
        wants_tools = f"{may_call} and reply.calls and reply.finish != 'length'"
        act = entry_of(agent, _BEFORE_TOOL_CALLS, "act")
        agent.set("route", "", agent.edge(act, wants_tools, cap=agent.another_turn), answering)
        add_stages(agent, _BEFORE_TOOL_CALLS, "act")
        _add_tool_calls(agent, ask, dispatch)
        add_stages(agent, _AFTER_TOOL_CALLS, "turn")
    else:
        agent.set("start", start, request)
        _add_request(agent, "'output': schema", answering)

    add_stages(agent, _BEFORE_ANSWERING, "answer")
    answer = Answer(
        reply=agent.expr("reply"),
        type=ask.output,
        repairs=agent.expr("repairs"),
        repaired=agent.expr("repaired"),
        keep_cut_off=_equals(settings["on_cut_off"], "keep", agent),
        into="answer",
    )
    agent.add("answer", answer, accepted, Edge(on=REPAIR, into="feedback", to="repair"))
    _add_closing(agent)
    repair = (
        "messages += [reply | {'calls': []}, {'role': 'user', 'text': feedback}]; repaired += 1"
    )
    if dispatch:
        # The last repair offers no tools, so that the provider can enforce the schema.
        agent.set(
            "repair",
            f"{repair}; tools = tools if repaired < repairs or reply.calls else []",
            "turn",
        )
    else:
        agent.set("repair", repair, request)
    return _graph_of(agent)


def _add_closing(agent: Conversation) -> None:
    add_stages(agent, _CLOSING, "return")
    agent.end("return", "answer")


def _graph_of(agent: Conversation) -> Graph:
    lent = {MODEL_CELL: agent.settings["model"]} if "model" in agent.settings else {}
    cells = lent | agent.cells
    states = _alongside(agent, agent.beside) if agent.beside else agent.states
    return Graph(role="agent", title=agent.ask.agent, cells=cells, states=states)


def _alongside(agent: Conversation, work: str) -> dict[str, State]:
    talk = agent.site.define(f"agent:{agent.ask.agent}/talk", Graph(states=agent.states))
    branches = Branch(name="talk", graph=talk), Branch(name="work", graph=work)
    outer = Sketch()
    outer.add("both", Fork(branches=branches, first=Const(value=1), into="answers"), "return")
    outer.end("return", "answers[0]")
    return outer.states


_REFUSED_IF_WITHHELD: Final = (
    "[c | {{'problem': withheld[c.name]}} if c.name in withheld else c for c in {calls}]"
)
"""The setting `withheld` names the tools not to offer, each with the answer to a call of it."""
_REFUSED_PAST_THE_CAP: Final = """reply.calls[:max_calls_per_turn] + [
    c | {'problem': f'Not run: only the first {max_calls_per_turn} calls of a turn are.'}
    for c in reply.calls[max_calls_per_turn:]
]"""


def _add_request(agent: Conversation, offer: str, then: str) -> None:
    add_stages(agent, _BEFORE_EACH_REQUEST, "request")
    settings = agent.settings
    sent = "".join(f"{name!r}: {source}, " for name, source in agent.request.items())
    agent.let(current_model=Var(name=MODEL_CELL))
    tuning = "".join(f", {name!r}: {name}" for name in _REQUEST_SETTINGS if name in settings)
    retry = Retry(
        times=settings["retry"], backoff=settings.get("backoff"), on=settings.get("retry_on")
    )
    request = Effect(
        function=MODEL_EFFECT,
        arguments=agent.expr(f"{{'model': current_model, {sent}{offer}{tuning}}}"),
        into="reply",
        options=StepOptions(retry=retry),
    )
    agent.add("request", request, then, *agent.on_failure)


def _add_tool_calls(agent: Conversation, ask: Ask, dispatch: str) -> None:
    wanted, cap = "reply.calls", Cap(counts="calls_per_turn", since="act")
    if "max_calls_per_turn" in agent.settings:
        wanted, cap = _REFUSED_PAST_THE_CAP, cap.but(most=agent.expr("max_calls_per_turn"))

    def fork(calls: str) -> Fork:
        if "withheld" in ask.settings:
            calls = _REFUSED_IF_WITHHELD.format(calls=calls)
        each = Each(target="call", items=agent.expr(calls), graph=dispatch)
        return Fork(each=each, limit=DEFAULT_LIMIT, into="results", caps=(cap,))

    record = "messages += results" + ("; session_turn += results" if is_kept(agent) else "")
    after = entry_of(agent, _AFTER_TOOL_CALLS, "turn")
    if not (alone := [tool.name for tool in ask.tools if tool.sequential]):
        agent.set("act", "messages += [reply]", "calls")
        agent.add("calls", fork(wanted), "record", *agent.on_calls_failure)
        agent.set("record", record, after)
        return
    agent.let(alone=alone)
    agent.set("act", f"messages += [reply]; left = {wanted}", "batch")
    first_alone = "min([i for i, c in enumerate(left) if c.name in alone] + [len(left)])"
    agent.set("batch", f"size = max({first_alone}, 1)", "calls")
    agent.add("calls", fork("left[:size]"), "record", *agent.on_calls_failure)
    more = agent.edge("batch", "left", cap=cap)
    agent.set("record", f"{record}; left = left[size:]", more, after)


def _describe(tool: AgentTool, types: Types) -> dict[str, Json]:
    schema = json_schema(tool.parameters, types)
    return {"name": tool.name, "description": tool.doc or "", "parameters": schema}


def _equals(setting: Expr, value: str, agent: Sketch) -> Expr:
    if isinstance(setting, Const):
        return Const(value=setting.value == value)
    agent.let(setting=setting)
    return agent.expr(f"setting == {value!r}")
