"""What a conversation gains from having a past, and from being kept.

`past` is the messages that come before the call's own. `session_turn` is what the session gets: the
question, the tool calls and their results. Replies that were sent back, and why, are not in it.
Nor is what was recalled or retrieved for the question: the next call finds its own.
"""

from typing import Final

from flowc.compiler.ir.effects import CHECK_HISTORY_EFFECT, SAVE_SESSION_EFFECT
from flowc.compiler.ir.module import Graph
from flowc.compiler.ir.states import Call, Effect
from flowc.compiler.rewrites.sketch import Sketch
from flowc.stdlib.agents.prompts import user_message
from flowc.stdlib.agents.stages import Conversation, Stage
from flowc.stdlib.teams.handoff import SAID, shares_conversation

_GREETING: Final = {"role": "user", "text": "Hello."}
"""Some providers refuse a conversation that the assistant begins."""
_TURN: Final = "'hold': session_hold, 'messages': session_turn"


def is_kept(agent: Conversation) -> bool:
    return "session_hold" in agent.settings


def first_messages(agent: Conversation, system: str) -> str:
    """Source that sets `messages`. `system` is that of its first item and a comma, or is empty."""
    settings = agent.settings
    has_past = "past" in settings or "history" in settings
    if not has_past and "introduction" not in settings:
        return f"messages = [{system}user]"
    past = "past" if has_past else "[]"
    opening = "[]"
    if "introduction" in settings:
        said = "{'role': 'assistant', 'text': introduction, 'calls': []}"
        opening = f"[] if {past} or not introduction else [{said}]"
    agent.let(session_greeting=_GREETING)
    greeting = "[session_greeting] if messages[0].role == 'assistant' else []"
    turn = f"; session_turn = ({opening}) + [session_asked]" if is_kept(agent) else ""
    agent.let(handoff_said=SAID)
    handed = " + handoff_said" if shares_conversation(agent) else ""
    return (
        f"messages = {past} + ({opening}) + [user]{handed};"
        f" messages = [{system}] + ({greeting}) + messages{turn}"
    )


def saving_results(dispatch: str) -> Graph:
    """Runs one tool call, and saves its result at once: the others may never finish."""
    graph = Sketch()
    graph.add("call", Call(graph=dispatch, scope="nested", into="result"), "save")
    arguments = graph.expr(f"{{{_TURN}, 'result': result}}")
    graph.add(
        "save", Effect(function=SAVE_SESSION_EFFECT, arguments=arguments, shielded=True), "return"
    )
    graph.end("return", "result")
    return Graph(states=graph.states)


def saving_so_far(conductor: Sketch, said: str) -> Effect:
    """Lets a conductor, which reads its agent's variables, save a turn that has no answer."""
    return Effect(function=SAVE_SESSION_EFFECT, arguments=conductor.expr(f"{{{_TURN} + {said}}}"))


def _check_history(agent: Conversation, then: str) -> None:
    arguments = agent.expr("{'messages': history}")
    agent.add(
        "history", Effect(function=CHECK_HISTORY_EFFECT, arguments=arguments, into="past"), then
    )


def _note_question(agent: Conversation, then: str) -> None:
    agent.let(session_question=user_message(agent, agent.given))
    agent.set("question", "session_asked = session_question", then)


def _save_calls(agent: Conversation, then: str) -> None:
    agent.set("save_calls", "session_turn += [reply]", "save_calls.write")
    agent.add(
        "save_calls.write",
        Effect(function=SAVE_SESSION_EFFECT, arguments=agent.expr(f"{{{_TURN}}}")),
        then,
    )


def _save_answer(agent: Conversation, then: str) -> None:
    arguments = agent.expr(f"{{{_TURN}, 'answer': answer}}")
    agent.add("save", Effect(function=SAVE_SESSION_EFFECT, arguments=arguments), then)


READ_HISTORY: Final = Stage("history", lambda agent: "history" in agent.settings, _check_history)
NOTE_QUESTION: Final = Stage("question", is_kept, _note_question)
SAVE_CALLS: Final = Stage("save_calls", is_kept, _save_calls)
SAVE_ANSWER: Final = Stage("save", is_kept, _save_answer)
