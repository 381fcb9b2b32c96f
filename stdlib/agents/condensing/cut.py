"""The graph that chooses which messages of a conversation are still sent.

    measure -> clip (again, until the latest turn fits) -> choose -> return
        `--------`---> fail

Messages go by whole *turns*. Before the call's prompt, a turn runs from one user message to the
next; after it, from one reply to the next. So a call keeps its results, and the roles keep their
order. A cut leaves half of the room free, so that many requests after it share one prefix.
"""

from functools import cache
from typing import Final

from flowc.compiler.ir.module import Graph
from flowc.compiler.rewrites.sketch import Sketch
from flowc.stdlib.models.chains import OVERFLOW

_BEFORE_A_LIMIT: Final = ["is", "of", "size", "allowed", ">"]
"""As in "maximum context length is 8192" and "210000 tokens > 200000 maximum"."""

_MEASURE: Final = """
at = last.at if last else max([
    i for i, m in enumerate(window) if m.role == 'user' and m.text == asked
])
prompt = last.prompt if last else window[at]
system = [m for m in window[:1] if m.role == 'system']
fixed = tokens(system + [prompt]) + offered
words = [w.strip('().:;') for w in overflow.message.replace(',', '').split()] if overflow else []
stated = [
    int(w) for before, w in zip(words, words[1:])
    if before in before_a_limit and matches('^[0-9]{4,8}$', w)
]
size = tokens(window) + offered
room = min([size, budget or size] + sorted(stated)[-1:]) - fixed
room = floor(room / 2) if overflow else room
spare = max(floor(room * note_share), 0)
room -= spare
window = [{k: v for k, v in m.items() if k != 'opaque'} for m in window]
starts = [
    i for i, m in enumerate(window)
    if i != at and m.role == ('user' if i < at else 'assistant')
]
starts += [] if starts and starts[-1] > at else [len(window)]
latest = window[starts[-1]:]
cap = 4 * max(room, 0)
"""

_CLIP: Final = """
shown = [
    m | {'text': f'{m.text[:cap]}\\n[clipped: {len(m.text) - cap} more characters]'}
    if len(m.text) > cap + 40 else m
    for m in latest
]
left = room - (tokens(shown) if shown else 0)
exhausted = cap == 0
cap = floor(cap * 0.8)
"""

# The first group of `groups_by_tokens` is as much as fits. Its first item is always in it.
_CHOOSE: Final = """
turns = [window[a:min(b, at) if a < at else b] for a, b in zip(starts, starts[1:])]
early = min(floor(room * early_share), left)
first = len(groups_by_tokens([[]] + turns, max(early, 1))[0]) - 1
recent = len(groups_by_tokens([shown] + reversed(turns), max(floor(room / 2) - early, 1))[0]) - 1
kept = range(starts[0], starts[first]) + range(starts[max(first, len(turns) - recent)], starts[-1])
before = system + [window[i] for i in kept if i < at]
gone = window[len(system):min(starts[0], at)] + sum(turns[first:len(turns) - recent], [])
"""

_CUT: Final = """{
    'head': before + [prompt] + [window[i] for i in kept if i > at] + shown,
    'end': end, 'at': len(before), 'prompt': prompt, 'gone': gone,
    'spare': spare, 'limit': fixed + room + spare, 'forced': bool(overflow),
}"""

_TOO_SMALL: Final = (
    f"{{'kind': 'Model', 'message': f'{OVERFLOW}context_tokens = {{budget}} is too few:"
    " the system prompt, the tools, the prompt and the latest tool calls, which must stay,"
    " take about {budget - left}'}"
)


@cache
def cutter() -> Graph:
    """It is given:

    - `window`, what would be sent, which stands for the first `end` messages;
    - `last`, the cut before this one, if any, and `asked`, the text of the call's prompt;
    - `budget`, if there is one, and `offered`, the tokens of the tools' definitions;
    - `overflow`, the provider's error, if that is the reason to cut;
    - `early_share` and `note_share`: the room for the first turns, and for a note on what is gone.

    It gives a *cut*: `head` is sent in place of the first `end` messages, and has the `prompt`
    `at` that place. `spare` tokens are left for a note on the messages that are `gone`, within
    `limit` tokens in all. It is `forced` if it follows an overflow.
    """
    graph = Sketch()
    graph.let(before_a_limit=_BEFORE_A_LIMIT)
    nothing_to_drop = graph.edge("fail", "overflow and len(window) == len(system) + 1")
    graph.set("measure", _MEASURE, nothing_to_drop, "clip")
    fits, hopeless = graph.edge("choose", "left >= 0"), graph.edge("fail", "exhausted")
    graph.set("clip", _CLIP, fits, hopeless, "clip")
    graph.set("choose", _CHOOSE, "return")
    graph.end("return", _CUT)
    graph.fail("fail", f"overflow or {_TOO_SMALL}")
    return Graph(states=graph.states)
