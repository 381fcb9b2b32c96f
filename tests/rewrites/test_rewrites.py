"""Each rewrite, before and after. `pytest --snapshot-update` records a deliberate change."""

import difflib
from pathlib import Path

import pytest

import flowc
from flowc.compiler.printers.text import to_text
from flowc.flows.pipeline import REWRITES, STAGES

BODIES = {
    "for": "for x in xs { if x == 'stop' { break }; work(x) }",
    "loop": "loop rounds with max=3 { draft = work('draft') } until draft == 'good'",
    "machine": """machine desk with max=5 {
        state draft { text = work('draft'); goto check }
        state check { goto end if text == 'good'; goto draft }
    }""",
    "try": "try { return work('a') } catch e { work(e.message) } finally { work('tidy') }",
    "parallel": "parallel with on_error='continue' { b = work(a); a = work('a') }",
    "map": "return map x in xs with on_error='skip', max_failures=2 { yield work(x) }",
    "reduce": "return reduce group in xs with tokens=100 { yield work(str(group)) }",
    "race": "return race { work('a'); work('b') }",
    "undo": "order = work('order') with undo=work('cancel {order}')",
    "approve": "work('publish') with approve=len(xs) > 3",
    "review": "draft = work('draft') with review=True",
    "fallback": "text = work('a') with fallback=work('b')",
    "budget": "work('a') with max_total_tokens=100",
    "scopes": "clerk('Go') with scopes=['read']",
    "failover": "ask('Go', model={'name': 'a/b', 'fallback': ['c/d']})",
    "meter": "ask('Go') with max_cost=1",
    "guardrail": "work('a') with guardrails=[polite]",
    "memory": "ask('Go', memory=[pad])",
    "session": "ask('Go', session='s')",
    "agent": "return clerk('Go', context=xs)",
    "repair": "count: int = ask('How many?')",
    "retry": "work('a') with retry=2",
    "once": "receipt = work('charge') with once=True, timeout=5s",
    "timeout": "work('a') with timeout=5s",
    "relay": "far()",
}
REMOTE = """
    mcp desk { command = ["desk"]; pin = "desk.tools.json" }
    tool far() { mcp = desk }"""

COORDINATION = ("peers", "takeover", "team", "strategy", "delegation")
"""These have their snapshots in tests/teams."""
WRAPPING = ("failover", "meter", "relay")
"""These wrap a state that stays, and so would find it again."""


def compiled(body):
    source = f"""
        tool work(text: str) -> str {{ doc = "Do some work." }}
        agent clerk {{ role = "Clerk"; tools = [work] }}
        guardrail polite {{ on = "output"; deny = "rude" }}
        memory pad {{ kind = "short_term" }}
        flow main(xs: list[str]) -> Any {{
          {body}
          {"" if body.startswith("return") else "return None"}
        }}"""
    return flowc.loads(source + (REMOTE if "far()" in body else ""), folder=Path(__file__).parent)


@pytest.mark.parametrize("name", [it for it in REWRITES if it not in COORDINATION])
def test_before_and_after(name, snapshot):
    flow = compiled(BODIES[name])
    before, after = flow.stage(STAGES[STAGES.index(name) - 1]), flow.stage(name)
    assert before != after
    assert to_text(before) == snapshot(name="before")
    assert to_text(after) == snapshot(name="after")


@pytest.mark.parametrize("name", [it for it in REWRITES if it not in COORDINATION])
def test_a_rewrite_leaves_its_input_alone_and_nothing_for_itself_to_do(name):
    before = compiled(BODIES[name]).stage(STAGES[STAGES.index(name) - 1])
    as_it_was = before.model_dump_json()
    after = REWRITES[name](before)
    assert before.model_dump_json() == as_it_was
    assert name in WRAPPING or REWRITES[name](after) == after


def test_comments_and_layout_change_neither_the_text_nor_the_hash():
    body = "\n".join(body for body in BODIES.values() if "return" not in body)
    plain, spaced = compiled(body).ir, compiled(body.replace("\n", "  # why\n\n")).ir
    assert plain != spaced
    assert (to_text(plain), plain.hash()) == (to_text(spaced), spaced.hash())


def test_one_new_step_changes_a_few_lines():
    steps = [f"work('step {n}') with retry=1" for n in range(20)]
    before = to_text(compiled("\n".join(steps)).ir).splitlines()
    after = to_text(compiled("\n".join([*steps[:5], "work('new')", *steps[5:]])).ir).splitlines()
    assert 1 <= sum(line[0] in "+-" for line in difflib.ndiff(before, after)) <= 4
