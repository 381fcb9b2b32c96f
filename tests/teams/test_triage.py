import json
import unicodedata

import pytest

import flowc
from flowc.engine.events import Emitted
from flowc.testing import ScriptedModel, ToolCall

ROUTES = [
    {
        "name": "money",
        "target": "billing",
        "keywords": ["refund", "money back", "c++", "Straße", "возврат", "退款", "café", "iade"],
    },
    {"name": "bug", "target": "tech", "keywords": ["crash", "can't"], "description": "Faults"},
    {"name": "other", "target": "tech"},
]
INLINE = json.dumps(ROUTES, ensure_ascii=False)
MEMBERS = """
flow billing(task: str) -> str { "Pays people"; return "billing" }
flow tech(task: str) -> str { return "tech" }
"""


def desk(more="", routes=INLINE, default='default = "other"', call="desk(task)"):
    return f"""{MEMBERS}
    agent desk {{
      team = "triage"; agents = [billing, tech]
      {f"routes = {routes}" if routes else ""}
      {default}
      {more}
    }}
    flow main(task: str = "Hello") -> str {{ return {call} }}
    """


def decision(crew):
    (told,) = (it.value for it in crew.events if isinstance(it, Emitted) and it.name == "triage")
    return told


def guessing(route, confidence):
    return lambda _: {"route": route, "confidence": confidence}


@pytest.mark.parametrize(
    ("task", "route"),
    [
        ("REFUND", "money"),
        ("refunds, or one (refund)?", "money"),
        ("my Money\r\n  back!", "money"),
        ("I use C++.", "money"),
        ("STRASSE 5", "money"),
        ("Нужен ВОЗВРАТ", "money"),
        ("我要退款谢谢", "money"),
        ("我要refund谢谢", "money"),
        (unicodedata.normalize("NFD", "the CAFÉ"), "money"),
        ("İADE", "money"),
        ("I can\u2019t", "bug"),
        ("a crash, so a refund", "money"),
        ("refunded", "other"),
        ("refundrefund prefund refund_id refund2", "other"),
        ("невозвратный", "other"),
        ("cafés", "other"),
        ("", "other"),
    ],
)
def test_keywords_are_whole_words_in_any_case_and_script(crew, task, route):
    run = crew.run(desk("escalate_to = []"), {"task": task})
    assert run.output == ("billing" if route == "money" else "tech")
    tier = "default" if route == "other" else "keywords"
    assert (decision(crew)["route"], decision(crew)["tier"]) == (route, tier)


def test_a_keyword_costs_no_request(crew):
    crew.replying(guessing("bug", 1)).run(desk(), {"task": "Refund me"})
    assert (crew.model.requests, decision(crew)["keyword"]) == ([], "refund")


def test_a_model_that_is_just_sure_enough_decides(crew):
    assert crew.replying(guessing("money", 0.7)).run(desk()).output == "billing"
    assert decision(crew) == {
        "team": "desk",
        "route": "money",
        "tier": "model",
        "keyword": None,
        "guess": "money",
        "confidence": 0.7,
    }
    asked = str(crew.model.requests[0].messages)
    assert all(part in asked for part in ("money: Pays people", "bug: Faults", "Hello"))


def test_an_unsure_model_leaves_it_to_a_person(crew):
    run = crew.replying(guessing("bug", 0.8)).run(desk("min_confidence = 0.9"))
    assert "suggests bug, with confidence 0.8" in run.waiting[0].shows
    with pytest.raises(flowc.Refused):
        crew.answer("Hello", "nowhere")
    assert crew.answer("Hello", "money").output == "billing"
    assert (decision(crew)["tier"], decision(crew)["guess"]) == ("person", "bug")


def test_with_no_person_an_unsure_model_gives_the_default(crew):
    run = crew.replying(guessing("money", 0.2)).run(desk('escalate_to = ["model"]'))
    assert (run.output, decision(crew)["tier"]) == ("tech", "default")


def test_with_no_model_a_person_is_asked_at_once(crew):
    crew.run(desk('escalate_to = ["person"]'))
    assert crew.answer("Hello", "money").output == "billing"


def unreachable(_):
    raise flowc.Transient("down")


@pytest.mark.parametrize(
    "reply", [unreachable, guessing("nowhere", 1), guessing("money", 95), lambda _: "money"]
)
def test_a_failing_model_escalates(crew, reply):
    run = crew.replying(reply).run(desk())
    assert "suggests" not in run.waiting[0].shows
    assert any("could not pick a route" in warning for warning in crew.warnings)


def test_with_no_table_each_member_is_a_route(crew):
    run = crew.replying(guessing("billing", 1)).run(desk(routes=None, default="default = tech"))
    assert run.output == "billing"


def test_the_member_gives_the_type_that_the_caller_expects(crew):
    text = """
    agent counter {}
    agent desk { team = "triage"; agents = [counter]; default = counter; escalate_to = [] }
    flow main() -> int { return desk("Count") }
    """
    assert crew.replying(lambda _: "3").run(text).output == 3


def test_a_spent_budget_is_not_escalated(crew):
    run = crew.replying(guessing("money", 1)).run(desk(call="desk(task) with max_total_tokens=0"))
    assert (run.error.kind, run.waiting, crew.model.requests) == ("Budget", [], [])


@pytest.mark.parametrize(("granted", "paid"), [([], []), (["pay"], ["paid"])])
def test_a_member_has_only_its_callers_scopes(crew, granted, paid):
    flow = crew.compile(f"""
    tool pay(text: str) -> str {{ scopes = ["pay"] }}
    agent payer {{ tools = [pay] }}
    agent desk {{ team = "triage"; agents = [payer]; default = payer; escalate_to = [] }}
    flow main() -> str {{ return desk("Pay") with scopes={granted} }}
    """)
    model, ledger = ScriptedModel(ToolCall("pay", {"text": "paid"}), "done"), []
    tools = {"pay": lambda text: ledger.append(text) or text}
    with flowc.Engine(None, model=model, tools=tools) as engine:
        assert (engine.run(flow, scopes=["pay"]).output, ledger) == ("done", paid)


def mistake(text, folder="."):
    with pytest.raises(flowc.CompileError) as caught:
        flowc.loads(text, folder=folder)
    (only,) = caught.value.diagnostics
    return f"{only.span.source.name}:{only.span.line}: {only.message} {only.help}"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (desk(default=""), "needs a `default`"),
        (desk(default='default = "othr"'), "did you mean `other`?"),
        (desk(routes='[{"name": "other", "target": "biling"}]'), "did you mean `billing`?"),
        (desk(routes='[{"name": "other", "target": biling}]'), "did you mean `billing`?"),
        (desk(routes="[]"), "at least one route"),
        (desk("min_confidence = 70"), "min_confidence"),
        (desk('escalate_to = ["human"]'), "escalate_to"),
    ],
)
def test_a_mistake_is_one_compile_error(text, said):
    assert said in mistake(text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_file_however_saved_is_the_same_graph_as_the_table_in_place(tmp_path, encoding):
    text = json.dumps(ROUTES, ensure_ascii=False, indent=2).replace("\n", "\r\n")
    (tmp_path / "routes.json").write_bytes(text.encode(encoding))
    from_file = flowc.loads(desk(routes='"routes.json"'), folder=tmp_path)
    assert from_file.ir.hash() == flowc.loads(desk()).ir.hash()


def test_a_file_is_beside_its_declaration_and_is_read_only_once(tmp_path):
    (tmp_path / "desks").mkdir()
    (table := tmp_path / "desks/routes.json").write_text(json.dumps(ROUTES))
    (tmp_path / "desks/desk.flow").write_text(desk("escalate_to = []", routes='"routes.json"'))
    main = 'from "desks/desk.flow" import desk\nflow main() -> str { return desk("refund") }'
    flow = flowc.loads(main, folder=tmp_path)
    table.unlink()
    with flowc.Engine(None) as engine:
        assert engine.run(flow).output == "billing"


@pytest.mark.parametrize(
    ("saved", "said"),
    [
        (b'[{"name": "tech"},\n]', ":2: this is not JSON: a trailing comma"),
        ("[]".encode("utf-16"), "UTF-16"),
        (b"", "empty"),
        ('[{"name": "café"}]'.encode("cp1252"), "UTF-8"),
        (b'[{"name": "\\ud800"}]', "surrogate"),
        (b'[{"name": "tech", "name": "billing"}]', "twice"),
        (b'[{"name": "tech"},\n{"name": "tech"}]', ":2: two routes have the name `tech`"),
        (
            b'[{"name": "tech", "keywords": ["A"]}, {"name": "billing", "keywords": ["a"]}]',
            'keyword "a"',
        ),
        (b'[{"name": "tech", "keyword": ["a"]}]', "did you mean `keywords`?"),
        (b'[{"name": "tech", "keywords": "a, b"}]', "keywords"),
        (b'[{"name": "tech", "keywords": [" "]}]', "blank"),
        (b'{"routes": []}', "must be a list"),
        pytest.param(b"[" * 100_000, "deep", id="deep"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, saved, said):
    (tmp_path / "routes.json").write_bytes(saved)
    message = mistake(desk(routes='"routes.json"'), tmp_path)
    assert message.startswith("routes.json:")
    assert said in message


def test_a_misspelt_file(tmp_path):
    (tmp_path / "routes.json").touch()
    assert "did you mean `routes.json`?" in mistake(desk(routes='"rotes.json"'), tmp_path)
