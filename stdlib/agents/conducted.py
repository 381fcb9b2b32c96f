"""The states of a conversation that ask its conductor, in place of a model."""

from typing import Final

from flowc.compiler.ir.expressions import Var
from flowc.compiler.ir.states import Call
from flowc.compiler.ir.types import STR
from flowc.stdlib.agents.conducting import CONDUCTED
from flowc.stdlib.agents.stages import Conversation
from flowc.stdlib.sessions.stages import is_kept

_BEGIN: Final = """
asked = messages[-1]; prompt = asked.text
before = [it for it in messages[:-1] if it.role != 'system']
"""
_AGAIN: Final = r"""
before += [asked] + conducted.said if conducted.said else []
prompt += '\n\n<refused_answer>\n' + reply.text + '\n</refused_answer>\n\n' + messages[-1].text
"""
"""All is done anew, perhaps by a flow that sees no past, so the prompt must say everything."""


def add_conducting(agent: Conversation, conductor: str, then: str) -> None:
    """They begin at `conduct`."""
    agent.let(**{name: Var(name=f"conducted_{name}") for name in ("asked", "prompt", "before")})
    agent.set("conduct", _BEGIN, "conduct.call")
    if "output" in agent.ask.screens:
        agent.set("conduct.again", _AGAIN, "conduct.call")
        agent.ask_again = "conduct.again"
    arguments = agent.expr("{'prompt': prompt, 'attach': asked.get('media', []), 'past': before}")
    call = Call(graph=conductor, scope="nested", arguments=arguments, into=CONDUCTED)
    agent.add("conduct.call", call, "conduct.done")
    answer = "str(conducted.answer)" if agent.ask.output == STR else "conducted.answer"
    reply = "{'role': 'assistant', 'text': str(answer), 'calls': [], 'finish': 'stop'}"
    kept = "; session_turn += conducted.said" if is_kept(agent) else ""
    agent.set("conduct.done", f"answer = {answer}; reply = {reply}{kept}", then)
