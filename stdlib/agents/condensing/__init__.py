"""Working memory: what an agent sends stays within `context_tokens`, and within its model's reach.

    condense -> request -> (the rest of the turn)
       |           `--(overflow)--> harder -> warn --.
       `---> cut ------------------------------------`--> (summarize, or offload) -> request

`messages` stays whole. The cut in `condense_cut` says what is sent in place of its beginning.
"""

from typing import Final

from flowc.compiler.ir.expressions import Const
from flowc.compiler.ir.states import ERROR, Assignment, Call, Set
from flowc.stdlib.agents.condensing.cut import cutter
from flowc.stdlib.agents.condensing.notes import NOTE, add_offloading, add_summary
from flowc.stdlib.agents.stages import Conversation, Stage
from flowc.stdlib.models.chains import OVERFLOW

_ENTRY: Final = "condense"
_WINDOW: Final = "(condense_cut.head + messages[condense_cut.end:] if condense_cut else messages)"
_SHARE: Final = 0.25
"""Of the room: for the first turns under `drop_middle`, or else for a note."""
_WARNING: Final = "the conversation is too long for the model, so part of it is left out"


def _applies(agent: Conversation) -> bool:
    reasons = ("context_tokens", "past", "history")
    return bool(agent.ask.tools) or any(name in agent.settings for name in reasons)


def _write(agent: Conversation, request: str) -> None:
    chosen = agent.settings.get("condense")
    strategy = chosen.value if isinstance(chosen, Const) else "drop_oldest"
    takes_notes = strategy in ("summarize", "offload")
    latest_cut, onward = ("condense_next", NOTE) if takes_notes else ("condense_cut", request)
    _start_empty(agent, "condense_cut", *(["condense_next"] if takes_notes else []))
    if takes_notes:
        _start_empty(agent, "condense_note", value="")
    agent.request["messages"] = _WINDOW
    offered = "tokens(tools)" if agent.ask.tools else "0"
    budget = "context_tokens" if "context_tokens" in agent.settings else "None"

    def cut(overflow: str) -> Call:
        arguments = f"""{{
            'window': {_WINDOW}, 'end': len(messages), 'last': condense_cut, 'asked': user.text,
            'budget': {budget}, 'offered': {offered}, 'overflow': {overflow},
            'early_share': {_SHARE if strategy == "drop_middle" else 0},
            'note_share': {_SHARE if takes_notes else 0},
        }}"""
        graph = agent.site.define("(condense)", cutter())
        return Call(graph=graph, arguments=agent.expr(arguments), into=latest_cut)

    if "context_tokens" in agent.settings:
        is_over = f"tokens({_WINDOW}) + {offered} > context_tokens"
        agent.set(_ENTRY, "", agent.edge("condense.cut", is_over), request)
        agent.add("condense.cut", cut("None"), onward)
    else:
        _pass_by(agent, request)

    is_second = f"{latest_cut} and {latest_cut}.forced and {latest_cut}.end == len(messages)"
    is_first = f"condense_error.message.startswith({OVERFLOW!r}) and not ({is_second})"
    each_turn = _ENTRY if "context_tokens" in agent.settings else agent.ask_again
    harder = agent.edge("condense.harder", is_first, cap=agent.cap("overflows", "1", each_turn))
    on_overflow = harder.but(on=ERROR, into="condense_error")
    agent.on_failure.append(on_overflow)
    agent.add("condense.harder", cut("condense_error"), "condense.warn")
    agent.warn("condense.warn", repr([f"{agent.ask.agent}: {_WARNING}"]), onward)

    if strategy == "summarize":
        add_summary(agent, on_overflow, request)
    elif strategy == "offload":
        add_offloading(agent, request)


def _start_empty(agent: Conversation, *variables: str, value: str | None = None) -> None:
    start = agent.states["start"]
    assert isinstance(start, Set)
    empty = (Assignment(target=name, value=Const(value=value)) for name in variables)
    agent.states["start"] = start.but(assignments=(*start.assignments, *empty))


def _pass_by(agent: Conversation, request: str) -> None:
    """With no budget there is nothing to check, so a turn goes straight to its request."""
    if agent.ask_again == _ENTRY:
        agent.set(_ENTRY, "", request)
        return
    for id, state in agent.states.items():
        edges = (edge.but(to=request) if edge.to == _ENTRY else edge for edge in state.edges)
        agent.states[id] = state.but(edges=tuple(edges))


CONDENSE: Final = Stage(_ENTRY, _applies, _write)
