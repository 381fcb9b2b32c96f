"""A fallback agent takes over from one that fails, or uses up its turns.

start -> attempt -> return
            `---> take_over -> return
"""

from typing import Final

from flowc.compiler.ir.macros import Ask
from flowc.compiler.ir.module import Module
from flowc.compiler.ir.states import ERROR
from flowc.compiler.rewrites.sites import Site, expand
from flowc.stdlib.agents.conducting import Conductor
from flowc.stdlib.memory.wiring import offer_memory_tools
from flowc.stdlib.strategies.records import NEXT_ATTEMPT, REPORT, keep_records, read_record
from flowc.stdlib.strategies.refusals import IS_REFUSAL
from flowc.stdlib.strategies.respact import offer_questions
from flowc.stdlib.strategies.tries import attempt

_AID: Final = "fallback_agent"


def wire_takeovers(module: Module) -> Module:
    # An agent gets all its tools first, so that each try has them and their calls are recorded.
    module = offer_questions(offer_memory_tools(module))
    module = keep_records(module, "takeover", _has_successor)
    return expand(module, Ask, "takeover", _write, _has_successor)


def _has_successor(ask: Ask) -> bool:
    return _AID in ask.aids


def _write(site: Site[Ask]) -> None:
    graph, ask = Conductor(site), site.state
    read_record(graph)
    graph.set("start", NEXT_ATTEMPT, "attempt")
    note = "{'event': 'fallback', 'error': f'{error.kind}: {error.message}'}"
    failed = graph.edge("brief", f"not ({IS_REFUSAL})", note).but(on=ERROR, into="error")
    first = attempt(graph, f"'\\n\\n'.join([prompt] + {REPORT})", without=_AID)
    graph.add("attempt", first, "return", failed)

    graph.let(heading=f"You are taking this task over from {ask.agent}, which could not finish it.")
    why = "f'{heading} {error.kind}: {error.message}'"
    brief = f"'\\n\\n'.join([prompt, {why}] + {REPORT})"
    graph.set("brief", f"{NEXT_ATTEMPT}; said = []; brief = {brief}", "take_over")
    given = "{'arguments': {'task': brief, 'past': past, 'attach': attach}}"
    graph.call("take_over", ask.aids[_AID], given, "answer", "return")
    graph.answer("return", "answer", "said")
    graph.install("takeover")
