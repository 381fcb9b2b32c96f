"""`reflexion`: an agent that fails critiques its attempt, and starts again with its critiques.

start -> attempt -> judge -> return
   ^        `---------`---> failed -> raise
   `------- critique <--------'
"""

from typing import Final

from flowc.compiler.ir.expressions import Const
from flowc.compiler.ir.states import ERROR
from flowc.compiler.ir.types import STR
from flowc.stdlib.agents.conducting import Conductor
from flowc.stdlib.strategies.records import NEXT_ATTEMPT, REPORT, read_record
from flowc.stdlib.strategies.refusals import IS_REFUSAL
from flowc.stdlib.strategies.tries import attempt

_MAX_ATTEMPTS: Final = Const(value=3)
_ASK_FOR_CRITIQUE: Final = (
    "Do not do the task now. In a few sentences, critique that attempt: what went wrong, and what"
    " should the next one do differently?"
)
_QUESTION: Final = (
    "f'Is this a correct and complete answer to the task?\\n\\n"
    "<task>\\n{prompt}\\n</task>\\n\\n<answer>\\n{answer}\\n</answer>'"
)


def conduct(graph: Conductor) -> None:
    read_record(graph)
    graph.let(cap=graph.settings.get("max_attempts", _MAX_ATTEMPTS), ask_for=_ASK_FOR_CRITIQUE)
    graph.set("start", "failures = 0; critiques = []", "begin")
    graph.set("begin", f"{NEXT_ATTEMPT}; refused = []", "attempt")

    work = attempt(graph, f"'\\n\\n'.join([prompt] + critiques + {REPORT})", without="judge")
    work = work.but(settings={k: value for k, value in work.settings.items() if k != "strategy"})
    failed = graph.edge("failed", f"not ({IS_REFUSAL})").but(on=ERROR, into="error")
    judge = graph.ask.aids.get("judge")
    graph.add("attempt", work, "judge" if judge else "return", failed)
    if judge:
        _add_judging(graph, judge)
    graph.answer("return", "answer", "said")

    note = "{'event': 'retry', 'failures': failures, 'error': why}"
    graph.set(
        "failed",
        "failures += 1; why = f'{error.kind}: {error.message}'",
        graph.edge("critique", "failures < cap", note, graph.cap("attempts", "cap - 1")),
        "raise",
    )
    graph.fail("raise", "error")
    account = (
        f"[prompt] + critiques + {REPORT} + refused + [f'Your attempt failed. {{why}}', ask_for]"
    )
    request = graph.own_request(f"{{'prompt': '\\n\\n'.join({account})}}", STR, "critique")
    own = {
        "past": graph.expr("past"),
        "quiet": Const(value=True),
        "on_cut_off": Const(value="keep"),
    }
    graph.add("critique", request.but(settings=request.settings | own), "heed")
    lesson = "f'Attempt {failures} failed. {why}\\nYour critique of it: {critique}'"
    graph.set("heed", f"critiques += [{lesson}]", "begin")


def _add_judging(graph: Conductor, judge: str) -> None:
    """A judge gives its reason by `fail` or `assert`. Any other error is a fault of the judge."""
    known = f"{{'task': prompt, 'answer': answer, 'question': {_QUESTION}}}"
    reasoned = graph.edge("judge.why", "error.kind in ['Failed', 'AssertionError']")
    edges = graph.edge("return", "accepted"), "judge.no", reasoned.but(on=ERROR, into="error")
    graph.call("judge", judge, known, "accepted", *edges)
    graph.let(no=f"the judge did not accept the answer of {graph.ask.agent}")
    for id, message in (("judge.no", "no"), ("judge.why", "f'{no}: {error.message}'")):
        refusal = f"error = {{'kind': 'InvalidOutput', 'message': {message}}}"
        graph.set(id, f"{refusal}; refused = [f'You answered: {{answer}}']", "failed")
