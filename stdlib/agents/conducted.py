"""The states of a conversation that ask its conductor, in place of a model."""

from typing import Final

from flowc.compiler.ir.expressions import Var
from flowc.compiler.ir.states import Call
from flowc.compiler.ir.types import STR
from flowc.stdlib.agents.conducting import CONDUCTED
from flowc.stdlib.agents.stages import Conversation
from flowc.stdlib.sessions.stages import is_kept

_TASK: Final = (
    "{'prompt': messages[-1].text, 'attach': messages[-1].get('media', []),"
    " 'past': [it for it in messages[:-1] if it.role != 'system']}"
)
_AGAIN: Final = r"""
refusal = f'\n\n<refused_answer>\n{reply.text}\n</refused_answer>\n\n{messages[-1].text}'
again = messages[-3] | {'text': messages[-3].text + refusal}
messages = (messages[:-2] + conducted.said if conducted.said else messages[:-3]) + [again]
"""
"""The last messages are the question, the refused answer and the reason. They become one, because
all is done anew, perhaps by a flow that sees no past."""


def add_conducting(agent: Conversation, conductor: str, then: str) -> None:
    """They begin at `conduct`."""
    call = Call(graph=conductor, scope="nested", arguments=agent.expr(_TASK), into=CONDUCTED)
    agent.add("conduct", call, "conduct.done")
    if "output" in agent.ask.screens:
        agent.let(refusal=Var(name="conduct_refusal"), again=Var(name="conduct_again"))
        agent.set("conduct.again", _AGAIN, "conduct")
        agent.ask_again = "conduct.again"
    answer = "str(conducted.answer)" if agent.ask.output == STR else "conducted.answer"
    reply = "{'role': 'assistant', 'text': str(answer), 'calls': [], 'finish': 'stop'}"
    kept = "; session_turn += conducted.said" if is_kept(agent) else ""
    agent.set("conduct.done", f"answer = {answer}; reply = {reply}{kept}", then)
