"""What a member's conversation gains from being able to hand it on.

Its setting `transfers` names those it may pass to. A transfer is a tool call like any other, with a
result. After that turn the member ends as `transfer`, and so passes by all that awaits an answer.
"""

from typing import Final

from flowc.compiler.ir.expressions import Const, Var
from flowc.compiler.ir.macros import TRANSFER_TO
from flowc.compiler.ir.states import End
from flowc.stdlib.agents.stages import Conversation, Stage

TRANSFER: Final = "transfer"
"""An outcome. Its value is the name of the member who takes over."""
SAID: Final = Var(name="@handoff.said")
"""The members' tool calls and results since the prompt."""
TRANSFERS_LEFT: Final = Var(name="@handoff.left")

_SECOND: Final = "Not transferred: only the first transfer of a turn counts."
_CAPPED: Final = "Not transferred: no more transfers are allowed. Answer as well as you can."


def tool_for(member: str) -> str:
    return TRANSFER_TO + member


def shares_conversation(agent: Conversation) -> bool:
    return "transfers" in agent.settings and not agent.ask.conductor


def _takers(agent: Conversation) -> dict[str, str]:
    names = agent.settings.get("transfers")
    return {tool_for(name): name for name in names.value} if isinstance(names, Const) else {}


def _refuse_extra_transfers(agent: Conversation, then: str) -> None:
    agent.let(handoff_takers=_takers(agent), handoff_left=TRANSFERS_LEFT)
    agent.let(handoff_second=_SECOND, handoff_capped=_CAPPED)
    agent.set(
        "transfers",
        "handoff_asked = [c.id for c in reply.calls if c.name in handoff_takers and not c.problem];"
        " handoff_refused = handoff_asked[1:] if handoff_left else handoff_asked;"
        " reply |= {'calls': [c | {'problem': handoff_second if handoff_left else handoff_capped}"
        " if c.id in handoff_refused else c for c in reply.calls]}",
        then,
    )


def _share_turn(agent: Conversation, then: str) -> None:
    """What a provider hides in a reply is bound to this member's system prompt, so it stays."""
    agent.let(handoff_said=SAID)
    sharing = (
        "handoff_results = messages[-len(reply.calls):];"
        " handoff_said += [{'role': 'assistant', 'text': reply.text, 'calls': reply.calls}]"
        " + handoff_results"
    )
    if not _takers(agent):
        agent.set("share", sharing, then)
        return
    made = "[it.name for it in handoff_results if it.name in handoff_takers and not it.failed]"
    leaving = agent.edge("share.transfer", "handoff_made")
    agent.set("share", f"{sharing}; handoff_made = {made}", leaving, then)
    taker = agent.expr("handoff_takers[handoff_made[0]]")
    agent.add("share.transfer", End(outcome=TRANSFER, value=taker))


BEFORE_TOOL_CALLS: Final = (
    Stage("transfers", lambda it: bool(_takers(it)), _refuse_extra_transfers),
)
AFTER_TOOL_CALLS: Final = (Stage("share", shares_conversation, _share_turn),)
