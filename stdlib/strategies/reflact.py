"""`reflact`: after a turn that went wrong the agent critiques itself, and goes on from there.

(tool calls) -> reflact -> (the next turn)
                   `---> reflact.critique -> reflact.heed -> (the next turn)
"""

from typing import Final

from flowc.compiler.ir.effects import MODEL_EFFECT
from flowc.compiler.ir.expressions import Const, Var
from flowc.compiler.ir.models import MODEL_CELL
from flowc.compiler.ir.states import ERROR, Effect
from flowc.stdlib.agents.stages import Conversation, Stage
from flowc.stdlib.strategies.refusals import REFUSALS

CRITIQUE_REQUEST: Final = "reflact.critique"

_MAX_CRITIQUES: Final = Const(value=3)
_TURNS_COMPARED: Final = 3
_WORDS: Final = {
    "failed": "A tool call has just failed.",
    "stalled": "You have repeated the same tool calls, and got the same results.",
    "ask": " Call no tool now. In a few sentences, critique your approach: what went wrong, and"
    " what will you do differently? Whatever was refused stays refused.",
    "before": "This is your own critique of your work so far:\n",
    "after": "\n\nKeep what has worked, and go on with the task.",
}
_ASSESS: Final = f"""
reflact_results = [m for m in messages if m.role == 'tool'][-len(reply.calls):]
reflact_turn = [[[c.name, c.arguments] for c in reply.calls], [m.text for m in reflact_results]]
reflact_errors = [m.text.split(':')[0] for m in reflact_results if m.failed]
reflact_stalled = reflact_turn in reflact_turns
reflact_turns = (reflact_turns + [reflact_turn])[-{_TURNS_COMPARED}:]
"""
_IS_DUE: Final = (
    "(reflact_errors or reflact_stalled) and reflact_left > 0 and turn + 1 < max_turns"
    " and not any([kind in reflact_refusals for kind in reflact_errors])"
)


def _applies(agent: Conversation) -> bool:
    return agent.ask.constant("strategy") == "reflact" and not agent.ask.conductor


def _start(agent: Conversation, then: str) -> None:
    agent.let(reflact_cap=agent.settings.get("max_critiques", _MAX_CRITIQUES))
    agent.set("reflact.start", "reflact_left = reflact_cap; reflact_turns = []", then)


def _critique(agent: Conversation, then: str) -> None:
    agent.let(**{f"reflact_{name}_text": words for name, words in _WORDS.items()})
    agent.let(reflact_refusals=list(REFUSALS), reflact_model=Var(name=MODEL_CELL))
    due = agent.edge("reflact.begin", _IS_DUE, cap=agent.cap("critiques", "reflact_cap"))
    agent.set("reflact", _ASSESS, due, then)
    agent.set(
        "reflact.begin",
        "reflact_left -= 1;"
        " reflact_why = reflact_failed_text if reflact_errors else reflact_stalled_text",
        CRITIQUE_REQUEST,
    )
    asking = "{'role': 'user', 'text': reflact_why + reflact_ask_text}"
    tuning = [name for name in ("temperature", "max_tokens") if name in agent.settings]
    arguments = agent.expr(
        f"{{'model': reflact_model, 'messages': {agent.request['messages']} + [{asking}],"
        f" 'quiet': True, 'tools': []{''.join(f', {name!r}: {name}' for name in tuning)}}}"
    )
    turn = agent.states["request"]
    assert isinstance(turn, Effect)
    request = Effect(
        function=MODEL_EFFECT, arguments=arguments, into="reflact_reply", options=turn.options
    )
    # The work can go on without it. If the conversation is too long, the next turn condenses it.
    lost = agent.edge("reflact.warn", "reflact_error.kind == 'Model'")
    heed = agent.edge("reflact.heed", "reflact_reply.text")
    agent.add(CRITIQUE_REQUEST, request, heed, then, lost.but(on=ERROR, into="reflact_error"))
    agent.let(reflact_warning=f"{agent.ask.agent} goes on without a critique: ")
    agent.warn("reflact.warn", "[reflact_warning + reflact_error.message]", then)
    heeded = "reflact_before_text + reflact_reply.text + reflact_after_text"
    agent.set("reflact.heed", f"messages += [{{'role': 'user', 'text': {heeded}}}]", then)


START_CRITIQUES: Final = Stage("reflact.start", _applies, _start)
CRITIQUE: Final = Stage("reflact", _applies, _critique)
