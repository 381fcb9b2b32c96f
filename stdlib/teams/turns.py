"""`round_robin`, `random` and `manual`: the members take turns, over one transcript.

    start -> pick -> MEMBER -> record -> until -> more -> pick ...
                                           `-> finish <-'

The three differ only in `pick`.
"""

from collections.abc import Callable
from typing import Final

from flowc.compiler.ir.effects import RANDOM_EFFECT
from flowc.compiler.ir.expressions import Const, Var
from flowc.compiler.ir.module import Graph
from flowc.compiler.ir.options import StepOptions
from flowc.compiler.ir.references import reachable
from flowc.compiler.ir.states import Call, Effect, Wait
from flowc.compiler.ir.types import STR, Exactly, union
from flowc.compiler.ir.walk import nodes
from flowc.stdlib.agents.conducting import Conductor
from flowc.stdlib.budgets import tokens_used

MAX_TURNS: Final = 25

_NO_LIMIT: Final = Const(value=10**15)
_DISCUSSION: Final = (
    "prompt + ('\\n\\nThe discussion so far, a turn to a line:\\n' if transcript else '')"
    " + '\\n'.join([str(it) for it in transcript])"
)
"""Each turn is a line of JSON, so that no speaker's words can pass for another's."""
_OUTCOME: Final = f"{_DISCUSSION} + '\\n\\nThe discussion is over. Give its outcome.'"
_IS_OVER: Final = f"{_DISCUSSION} + '\\n\\nShould the discussion end now?'"
_CUE: Final = "f'\\n\\nYou are {speaker}, in a discussion among {company}. Give your next turn.'"


def conduct(graph: Conductor) -> None:
    ask = graph.ask
    names = [member.name for member in ask.members]
    graph.let(names=names, company=", ".join(names))
    graph.let(max_turns=graph.settings.get("max_turns", MAX_TURNS))
    graph.set("start", "transcript = []", "pick")
    _PICKERS[ask.constant("team")](graph)
    choices = (graph.edge(f"member.{name}", f"speaker == {name!r}") for name in names[:-1])
    graph.set("floor", f"cue = {_DISCUSSION} + {_CUE}", *choices, f"member.{names[-1]}")
    for member in ask.members:
        graph.task(f"member.{member.name}", member, "cue", "spoken", "record")
    recording = "transcript += [{'speaker': speaker, 'text': str(spoken)}]"
    graph.set("record", recording, "until" if "until" in ask.aids else "more")
    counts_tokens = _reads_tokens(graph)
    _add_ending(graph, counts_tokens)
    _add_finish(graph)
    if counts_tokens:
        _open_account(graph)


def _pick_in_order(graph: Conductor) -> None:
    following = "(names + names)[names.index(speaker) + 1]"
    graph.set("pick", f"speaker = {following} if transcript else names[0]", "floor")


def _pick_by_chance(graph: Conductor) -> None:
    graph.add("pick", Effect(function=RANDOM_EFFECT, into="chance"), "pick.draw")
    graph.set("pick.draw", "speaker = names[int(chance * len(names))]", "floor")


def _pick_by_person(graph: Conductor) -> None:
    words = (*(member.name for member in graph.ask.members), "end")
    latest = "f'{transcript[-1].speaker}: {transcript[-1].text}' if transcript else prompt"
    question = Wait(
        until="answer",
        question="input",
        subject=graph.expr(f"({latest}) + f'\\n\\nWho speaks next: {{company}}? Or end.'"),
        type=union(*(Exactly(value=word) for word in words)),
        into="speaker",
    )
    graph.add("pick", question, graph.edge("finish", "speaker == 'end'"), "floor")


_PICKERS: Final[dict[str, Callable[[Conductor], None]]] = {
    "round_robin": _pick_in_order,
    "random": _pick_by_chance,
    "manual": _pick_by_person,
}


def _add_ending(graph: Conductor, counts_tokens: bool) -> None:
    until = graph.ask.aids.get("until")
    if until:
        graph.let(tokens=tokens_used())
        used = ", 'tokens': tokens" if counts_tokens else ""
        known = f"{{'transcript': transcript, 'turns': len(transcript){used}, 'brief': {_IS_OVER}}}"
        graph.call("until", until, known, "is_over", graph.edge("finish", "is_over"), "more")
    fails = (graph.ask.constant("on_max") or ("fail" if until else "stop")) == "fail"
    going_on = graph.edge(
        "pick", "len(transcript) < max_turns", cap=graph.cap("turns", "max_turns - 1")
    )
    graph.set("more", "", going_on, "limit" if fails else "finish")
    if fails:
        message = f"f'the team {graph.ask.agent} reached its max of {{max_turns}} turns'"
        graph.fail("limit", f"{{'kind': 'Limit', 'message': {message}}}")


def _add_finish(graph: Conductor) -> None:
    ask = graph.ask
    if merge := ask.aids.get("merge"):
        known = f"{{'transcript': transcript, 'task': prompt, 'brief': {_OUTCOME}}}"
        graph.call("finish", merge, known, "answer", "answer")
    elif ask.output == STR:
        graph.set("finish", "answer = transcript[-1].text if transcript else ''", "answer")
    else:
        asking = f"{{'prompt': {_OUTCOME}}}"
        graph.add("finish", graph.own_request(asking, ask.output, "answer"), "answer")
    graph.answer("answer", "answer")


def _reads_tokens(graph: Conductor) -> bool:
    module, until = graph.site.module, graph.ask.aids.get("until")
    below = reachable(module, until) if until else ()
    return any(Var(name="tokens") in nodes(module.graphs[name]) for name in below)


def _open_account(graph: Conductor) -> None:
    """Moves the discussion into a budget that is never spent, which counts what each reply used."""
    turns = graph.site.define(f"turns:{graph.ask.agent}", Graph(states=graph.states))
    graph.states = {}
    options = StepOptions(max_total_tokens=_NO_LIMIT)
    graph.add("turns", Call(graph=turns, scope="nested", into="outcome", options=options), "return")
    graph.end("return", "outcome")
