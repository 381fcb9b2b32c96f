import pytest

from flowc.compiler.checker.coordination import styles
from flowc.compiler.printers.drawing import draw
from flowc.compiler.printers.mermaid import to_mermaid
from flowc.dsl.parser import parse
from flowc.dsl.source import Source
from flowc.flows.pipeline import compile_file, rewrite

CAST = """
from std import calculator
agent a { role = "A" }
agent b { role = "B" }
flow c(task: str, tone: str = "dry") -> str { return task }
agent pair { team = "sequential", agents = [a, b] }
agent outer { agents = [pair] }
flow main(x: str) -> str { return t(x) }
"""
ALL = "agents = [a, b, c]"
STYLES = {
    "manager": f"{ALL}; peers = True",
    "sequential": f'{ALL}; gate = "ok" in answer',
    "parallel": "agents = [a, c]; merge = b",
    "router": f'{ALL}; router = "a" if len(task) > 9 else "c"',
    "triage": f'{ALL}; default = "rest"; routes = [{{"name": "rest", "target": c}},'
    ' {"name": "bug", "target": a, "keywords": ["crash"]}, {"name": "slow", "target": a}]',
    "handoff": "agents = [a, b, c]",
    "swarm": f"{ALL}; transitions = [[a, b], [b, c]]",
    "round_robin": "agents = [a, b]; until = turns > 3; merge = c(task)",
    "random": "agents = [a, b]",
    "manual": "agents = [a, b]; until = b",
    "react": "fallback_agent = pair",
    "respact": "agents = [a]",
    "reflact": "tools = [calculator]",
    "reflexion": 'judge = c(task) == "x" and c(str(answer)) == "y"',
    "plan_execute": "agents = [a]; review_plan = True",
    "dynamic": "tools = [calculator]; agents = [a]; decider = b",
}
CHOOSERS = {name: chooser for chooser, named in styles._choices().items() for name in named}


@pytest.fixture
def lowered(tmp_path):
    def lower(properties):
        file = parse(Source("t.flow", f"{CAST}agent t {{ {properties} }}\n"))
        return compile_file(file, tmp_path).lowered

    return lower


def arrows(module):
    picture = draw(module, "main")
    texts = {
        box.id: " / ".join((*box.caption.title, *box.caption.notes)) for box in picture.root.boxes()
    }
    titles = {box.id: box.caption.title[0] for box in picture.root.boxes()}
    return [f"{titles[it.source]} -{it.label}-> {texts[it.target]}" for it in picture.arrows]


@pytest.mark.parametrize("name", CHOOSERS)
def test_each_team_and_strategy_is_drawn_as_it_was(name, lowered, snapshot):
    module = lowered(f'{CHOOSERS[name]} = "{name}"; {STYLES[name]}')
    assert "\n".join(arrows(module)) == snapshot
    for stage in ("peers", "takeover", "team", "strategy", "delegation", "core"):
        assert draw(rewrite(module, stage)).arrows


def test_only_the_transfers_that_are_allowed_are_drawn(lowered):
    drawn = arrows(lowered(f'team = "swarm"; {STYLES["swarm"]}'))
    assert [it for it in drawn if "transfer" in it] == ["a -transfer-> b", "b -transfer-> c(task)"]


def test_a_plain_member_is_drawn_in_each_team_and_an_inner_team_once(lowered):
    picture = to_mermaid(lowered("agents = [a, pair, outer]"), "main")
    assert (picture.count('("a")'), picture.count('("b")')) == (2, 1)
    assert picture.count("pair<br><small>drawn above") == 1


def test_a_supplied_plan_skips_the_planner(lowered):
    drawn = arrows(lowered('strategy = "plan_execute"; plan = [{"id": "a", "task": "Think"}]'))
    assert "t -given plan-> run the steps" in drawn
    assert [it for it in drawn if it.endswith("-> plan")] == ["run the steps -a step fails-> plan"]
