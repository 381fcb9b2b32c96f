"""What becomes of the messages that a cut leaves out: a summary, or long-term memories.

Either way a note comes of it, which follows the call's prompt in the same message. It changes only
with a cut. These states start from the cut in `condense_next`, and end by putting it in force.
"""

from typing import Final

from flowc.compiler.ir.effects import MODEL_EFFECT, RECALL_EFFECT, REMEMBER_EFFECT
from flowc.compiler.ir.expressions import Const, Var
from flowc.compiler.ir.models import MODEL_CELL
from flowc.compiler.ir.options import Retry, StepOptions
from flowc.compiler.ir.states import Cap, Edge, Effect
from flowc.stdlib.agents.needs import SUMMARY_REQUEST
from flowc.stdlib.agents.stages import Conversation
from flowc.stdlib.models.chains import OVERFLOW

NOTE: Final = "condense.note"
"""The first state."""

_INSTRUCTIONS: Final = (
    "Update the summary of a conversation with its next part. Keep the facts, names, numbers and "
    "decisions, and what each tool found. Reply with the new summary alone."
)
_WRAPPING: Final = 100
"""The tokens of a summary's request, besides the summary so far and the next part."""
_SMALLEST_PART: Final = 40
_LONGEST_MEMORY: Final = 1000
_RECALLED: Final = 5

_ESCAPED: Final = r".replace('</', '<\\/')"
"""So that a note cannot close the tag that holds it."""
_LINES: Final = """[
    f"{m.get('name') or m.role}: {m.text}"
    + ''.join([f' [calls {c.name} {c.arguments}]' for c in m.get('calls') or []])
    for m in condense_next.gone
]"""
_PIECES: Final = f"""sum([
    [line[i:i + condense_width] for i in range(0, len(line), condense_width)] for line in {_LINES}
], [])"""
# As a list, a text is measured with the escapes that it has in a message.
_SHORTEN: Final = """condense_note = condense_note[:max([0] + [
    n for n in [floor(4 * condense_next.spare * 0.8 ** k) for k in range(16)]
    if tokens([condense_opening + condense_note[:n] + condense_closing]) <= condense_next.spare
])]"""
_ENACT: Final = """condense_cut = condense_next | {'gone': [], 'head': [
    m | {'text': m.text + condense_opening + condense_note + condense_closing}
    if i == condense_next.at and condense_note else m
    for i, m in enumerate(condense_next.head)
]}"""


def add_summary(agent: Conversation, on_overflow: Edge, then: str) -> None:
    """Folds what is gone into the summary, a part at a time, so that each request fits too."""
    agent.let(
        condense_opening="\n\n<summary of messages left out>\n",
        condense_closing="\n</summary>",
        condense_instructions=_INSTRUCTIONS,
        condense_model=Var(name=MODEL_CELL),
    )
    agent.set(
        NOTE,
        f"condense_room = condense_next.limit - condense_next.spare - {_WRAPPING};"
        # No character takes two tokens, so any piece fits in a part.
        "condense_width = max(floor(condense_room / 2), 1);"
        f"condense_parts = groups_by_tokens([[it] for it in {_PIECES}], max(condense_room, 1))",
        agent.edge("condense.cramped", f"condense_parts and condense_room < {_SMALLEST_PART}"),
        "condense.shorten",
    )
    message = f"{OVERFLOW}{{condense_next.limit}} tokens are too few to write a summary in"
    agent.fail("condense.cramped", f"{{'kind': 'Model', 'message': f'{message}'}}")
    more = agent.edge(
        SUMMARY_REQUEST, "condense_parts", cap=Cap(counts="summary_parts", since=NOTE)
    )
    agent.set("condense.shorten", _SHORTEN, more, "condense.enact")

    arguments = """{'model': condense_model, 'quiet': True, 'messages': [
        {'role': 'system', 'text':
            f'{condense_instructions} Use at most {ceil(condense_next.spare / 2)} words.'},
        {'role': 'user', 'text': f'Summary so far:\\n{condense_note}\\n\\nNext part:\\n'
            + '\\n'.join(sum(condense_parts[0], []))},
    ]}"""
    settings = agent.settings
    retry = Retry(
        times=settings["retry"], backoff=settings.get("backoff"), on=settings.get("retry_on")
    )
    request = Effect(
        function=MODEL_EFFECT,
        arguments=agent.expr(arguments),
        into="condense_reply",
        options=StepOptions(retry=retry),
    )
    agent.add(SUMMARY_REQUEST, request, "condense.summarized", on_overflow)
    agent.set(
        "condense.summarized",
        f"condense_note = condense_reply.text{_ESCAPED} or condense_note;"
        "condense_parts = condense_parts[1:]",
        "condense.shorten",
    )
    agent.set("condense.enact", _ENACT, then)


def add_offloading(agent: Conversation, then: str) -> None:
    """Stores what is gone, and recalls what is most like the prompt and the latest message."""
    listed = agent.settings.get("memory")
    memories = listed.value if isinstance(listed, Const) else []
    memory = next((each for each in memories if each["kind"] == "long_term"), None)
    if memory is None:
        problem = '`condense = "offload"` needs a long_term memory in the agent\'s `memory`'
        agent.fail(NOTE, repr({"kind": "Invalid", "message": problem}))
        return
    agent.let(
        condense_opening="\n\n<recalled from messages left out>\n",
        condense_closing="\n</recalled>",
        condense_memory=memory,
    )
    width = f"condense_width = min(max(2 * condense_next.spare, 200), {_LONGEST_MEMORY})"
    agent.set(NOTE, width, agent.edge("condense.offload", "condense_next.gone"), "condense.recall")
    gone = agent.expr(f"{{'memory': condense_memory, 'texts': {_PIECES}}}")
    offload = Effect(function=REMEMBER_EFFECT, arguments=gone)
    agent.add("condense.offload", offload, "condense.recall")
    query = (
        f"condense_next.prompt.text[:{_LONGEST_MEMORY}] + '\\n'"
        f" + messages[-1].text[:{_LONGEST_MEMORY}]"
    )
    wanted = agent.expr(f"{{'memory': condense_memory, 'query': {query}, 'limit': {_RECALLED}}}")
    recall = Effect(function=RECALL_EFFECT, arguments=wanted, into="condense_recalled")
    agent.add("condense.recall", recall, "condense.enact")
    joined = f"condense_note = '\\n'.join(condense_recalled){_ESCAPED}"
    agent.set("condense.enact", f"{joined}\n{_SHORTEN}\n{_ENACT}", then)
