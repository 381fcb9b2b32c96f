"""Agents and teams as JSON files."""

import json
import os
from pathlib import Path

import pytest
from pydantic import BaseModel

import flowc
from flowc.compiler.checker import rules
from flowc.compiler.checker.coordination import styles
from flowc.compiler.checker.declaring import agent_files
from flowc.testing import FunctionModel

HOST = """
tool search(query: str, limit: int = 3) -> str
type Report { text: str }
guardrail brief { on = "output"; max_length = 99 }
memory notes { kind = "short_term" }
flow pick(task: str) -> str { return "a" }
"""
MEMBERS = """
TONE = "dry"
model fast { name = "openai-chat/small"; temperature = 0.5; fallback = ["ollama/tiny"] }
agent a { role = "A {TONE} {{writer}}"; tools = [search]; model = fast; retry = 2 * 2 }
agent b { role = "B"; guardrails = [brief]; memory = [notes]; timeout = 2m; fallback = "None." }
"""
MAIN = "flow main(task: str) -> Any { return lead(task) }"
TEAMS = [
    'role = "Alone"; output = list[Report] | None; fallback = [Report(text=prompt)]',
    'agents = [a, b]; required = [b]; stages = [[a], [b]]; max_calls = {"a": 2}',
    'agents = [a, b]; team = "sequential"; gate = "STOP" not in str(answer)',
    'agents = [a, b]; team = "parallel"; merge = b("Merge: {answers}") + search(task, limit=1)',
    'agents = [a, b]; team = "router"; router = pick',
    'agents = [a, b]; team = "swarm"; transitions = [[a, b], [b, a]]',
    'agents = [a, b]; team = "round_robin"; until = any("END" in t.text for t in transcript)',
    'agents = [a, b]; team = "triage"; default = "b"',
    'agents = [a, b]; team = "triage"; routes = [{"name": "a"}, {"name": "b"}]; default = b',
    'agents = [a, b]; strategy = "plan_execute"; plan = [{"id": "x", "task": "Go", "use": "a"}]',
    'strategy = "reflexion"; judge = a; fallback_agent = b',
]


class Report(BaseModel):
    text: str


def search(query: str) -> str:
    return f"Found {query}."


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(lead, **others):
    document = {"version": 1, "agents": {"lead": lead, **others}}
    Path("crew.json").write_text(json.dumps(document, indent=2))


def imported(host=HOST):
    return flowc.loads(f'from "crew.json" import lead\n{host}\n{MAIN}')


def only_error(load=imported):
    with pytest.raises(flowc.CompileError) as raised:
        load()
    (error,) = raised.value.diagnostics
    assert error.span.source.name == "crew.json"
    return error


def hash_of(agent):
    @flowc.flow
    def main(f, task: str):
        return agent(task)

    return main.ir.hash()


@pytest.mark.parametrize("team", TEAMS)
def test_a_saved_team_compiles_to_the_same_graph_and_saves_to_the_same_file(team):
    written = flowc.loads(f"{HOST}{MEMBERS}agent lead {{ {team} }}\n{MAIN}")
    written.save_agent("lead", "crew.json")
    assert imported().ir.hash() == written.ir.hash()
    imported().save_agent("lead", "again.json")
    assert Path("again.json").read_text() == Path("crew.json").read_text()


def test_a_python_team_makes_the_round_trip():
    brief = flowc.Guardrail("brief", on="output", max_length=99)
    a = flowc.Agent("a", tools=[search], model={"name": "ollama/tiny", "seed": 1})
    b = flowc.Agent("b", role="Rédacteur", guardrails=[brief], output=Report)
    lead = flowc.Agent("lead", agents=[a, b], team="round_robin", until=lambda turns: turns > 2)
    lead.save("crew.json")
    assert json.loads(Path("crew.json").read_bytes()) == {
        "version": 1,
        "agents": {
            "lead": {
                "agents": ["a", "b"],
                "team": "round_robin",
                "until": {"expression": "turns > 2"},
            },
            "a": {"tools": ["search"], "model": {"name": "ollama/tiny", "seed": 1}},
            "b": {"role": "Rédacteur", "output": "Report", "guardrails": ["brief"]},
        },
    }
    loaded = flowc.Agent.load("crew.json", uses=[search, brief, Report, unused])
    assert hash_of(loaded) == hash_of(lead)
    loaded.save("again.json")
    assert Path("again.json").read_bytes() == Path("crew.json").read_bytes()


def unused() -> int:
    return 0


def test_a_loaded_agent_runs_with_its_type_and_its_text_is_literal():
    write({"instructions": "Keep {task} and {{this}}.", "output": "list[Report]"})
    model = FunctionModel(lambda request: '[{"text": "Done."}]')
    assert flowc.Agent.load("crew.json", uses=[Report]).run("Go", model=model) == [
        Report(text="Done.")
    ]
    assert "Keep {task} and {{this}}." in str(model.requests[0].messages)


def test_a_loaded_agent_joins_a_python_team():
    write({"role": "Lead"}, aide={"tools": ["look"]})
    aide = flowc.Agent.load("crew.json", "aide", uses={"look": search})
    flowc.Agent("boss", agents=[aide]).save("boss.json")
    saved = json.loads(Path("boss.json").read_text())["agents"]
    assert saved == {"boss": {"agents": ["aide"]}, "aide": {"tools": ["look"]}}


def test_the_hosts_model_is_used_and_saved_by_name():
    write({"model": "local"})
    settings = {"name": "vllm/big", "base_url": "https://models.example/v1"}
    loaded = flowc.Agent.load("crew.json", uses={"local": settings})
    assert hash_of(loaded) == hash_of(flowc.Agent("lead", model=settings))
    loaded.save("again.json")
    assert json.loads(Path("again.json").read_text())["agents"] == {"lead": {"model": "local"}}


def test_each_importer_lends_only_its_own_names():
    write({"tools": ["search"]})
    Path("narrow.flow").write_text('from "crew.json" import lead')
    load = lambda: flowc.loads(f'from "narrow.flow" import lead\n{HOST}')  # noqa: E731
    assert only_error(load).message == "unknown name `search`"
    assert only_error(lambda: flowc.Agent.load("crew.json")).message == "unknown name `search`"


@pytest.mark.parametrize(
    ("lead", "piece", "meant"),
    [
        ({"rol": "x"}, '"rol"', "role"),
        ({"tools": ["serch"]}, '"serch"', "search"),
        ({"agents": ["writter"]}, '"writter"', "writer"),
        ({"output": "list[Reprt]"}, "Reprt", "Report"),
        ({"model": {"name": "a/b", "temprature": 1}}, "temprature", "temperature"),
        ({"agents": ["writer"], "team": "random", "until": {"expression": "turn"}}, "exp", "turns"),
    ],
)
def test_a_misspelt_name_is_shown_on_its_line(lead, piece, meant):
    write(lead, writer={})
    error = only_error()
    assert error.help == f"did you mean `{meant}`?"
    assert piece in Path("crew.json").read_text().splitlines()[error.span.line - 1]


def computing(source):
    return {"fallback": {"expression": source}}


@pytest.mark.parametrize(
    ("lead", "said"),
    [
        ({"model": "python/own:Model"}, "cannot name a `python/` model"),
        ({"model": {"name": "python/own:Model"}}, "cannot name a `python/` model"),
        ({"model": {"round_robin": ["a/b", "python/own:Model"]}}, "cannot name a `python/` model"),
        ({"model": {"name": "a/b", "fallback": [{"base_url": "x"}]}}, "cannot set `base_url`"),
        *(({"model": {key: "x"}}, f"cannot set `{key}`") for key in agent_files.HOSTS_SETTINGS),
        *(({key: "x"}, f"cannot set `{key}`") for key in ("python", "http", "command", "mcp")),
        ({"model": {"expression": "{'name': 'a/b'}"}}, "no property `expression`"),
        ({"model": "PRIVATE"}, "unknown name `PRIVATE`"),
        ({"instructions": {"expression": "PRIVATE"}}, "`instructions`"),
        ({"tools": [{"command": ["true"]}]}, "`tools` takes names"),
        ({"tools": ["own:function"]}, "cannot be a name"),
        ({"agents": ["pick"], "team": "triage", "routes": "x.json"}, "`routes` from another file"),
        (computing("PRIVATE"), "unknown name `PRIVATE`"),
        (computing("local.base_url"), "cannot read `local`"),
        (computing("ask('x', model='python/own:Model')"), "cannot give `ask` a `model`"),
        (computing("aide('x', session='theirs')"), "cannot give `aide` a `session`"),
        (computing("input('Your password?')"), "cannot call `input`"),
        (computing("1\nfrom os import getcwd"), "must be one expression"),
        (computing("1 +"), "expected"),
    ],
)
def test_a_file_is_only_data(lead, said):
    write(lead)
    host = HOST + 'PRIVATE = "a/b"\nagent aide {}\nmodel local { name = "a/b"; base_url = "x" }'
    assert said in only_error(lambda: imported(host)).message


def test_every_property_that_the_checker_reads_for_itself_has_a_form():
    styled = [it for named in styles._choices().values() for it in named.values()]
    tables = [rules.AGENT, rules.STEP, *(it.properties for it in styled + styles._for_any_agent())]
    deferred = {name for table in tables for name, rule in table.items() if rule.deferred}
    assert deferred - agent_files.NAMING - agent_files.COMPUTED <= {"output", "routes", "default"}
    assert rules.MODEL.keys() <= {*agent_files.MODEL_SETTINGS, *agent_files.HOSTS_SETTINGS}


CLEAN = '{\n  "version": 1,\n  "agents": {"lead": {"role": "Café"}}\n}\n'


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode(),
        json.dumps(json.loads(CLEAN)),
    ],
    ids=["bom", "crlf", "escaped"],
)
def test_a_file_as_people_save_it_is_the_same(content):
    Path("crew.json").write_bytes(content.encode() if isinstance(content, str) else content)
    assert hash_of(flowc.Agent.load("crew.json")) == hash_of(flowc.Agent("lead", role="Café"))


def test_the_order_of_keys_makes_no_difference():
    write({"max_turns": 3, "role": "Lead"})
    in_order = flowc.Agent("lead", role="Lead", max_turns=3)
    assert hash_of(flowc.Agent.load("crew.json")) == hash_of(in_order)


UNUSABLE = {
    "UTF-16": CLEAN.encode("utf-16"),
    "not UTF-8": CLEAN.encode("cp1252"),
    "empty": " \n",
    "no comments": "// Ours\n" + CLEAN,
    "trailing comma": CLEAN.replace('"Café"', '"Café",'),
    "given twice": CLEAN.replace('"role"', '"role": "", "role"'),
    "line break": CLEAN.replace("Café", "Ca\nfé"),
    "lone surrogate": CLEAN.replace("é", "\\ud800"),
    "finite float": CLEAN.replace('"Café"', "NaN"),
    "64-bit": CLEAN.replace('"Café"', "9" * 5000),
    "more than 32 deep": CLEAN.replace('"Café"', "[" * 40 + "]" * 40),
    "nests": "[" * 100_000,
    "too large": CLEAN + " " * 2_000_000,
    "must be a JSON object": "[]",
    "is the number 1": CLEAN.replace("1", "2"),
    "needs `version`": '{"agents": {}}',
    "has no agent": '{"version": 1, "agents": {}}',
    "at most 200": json.dumps({"version": 1, "agents": {f"a{n}": {} for n in range(201)}}),
    "4,000 names": CLEAN.replace('"role": "Café"', f'"tools": {json.dumps(["a"] * 4000)}'),
    "cannot be a name": CLEAN.replace("lead", "a\u00b7b"),
    "has no `tools`": '{"version": 1, "tools": {}}',
}


@pytest.mark.parametrize("cause", UNUSABLE)
def test_an_unusable_file_gets_a_message_that_names_the_cause(cause):
    content = UNUSABLE[cause]
    Path("crew.json").write_bytes(content.encode() if isinstance(content, str) else content)
    assert cause in only_error().message


def test_an_agent_file_is_not_taken_for_a_flow():
    write({})
    with pytest.raises(flowc.Refused, match=r'from "crew\.json" import'):
        flowc.load("crew.json")


def test_a_missing_file_or_agent_is_refused():
    with pytest.raises(flowc.Refused, match=r"cannot read crew\.json"):
        flowc.Agent.load("crew.json")
    write({})
    with pytest.raises(flowc.Refused, match="did you mean `lead`"):
        flowc.Agent.load("crew.json", "leed")
    with pytest.raises(flowc.Refused, match="did you mean `lead`"):
        imported().save_agent("leed", "again.json")


@flowc.agent
def moody() -> str:
    return "Be brief."


@pytest.mark.parametrize(
    ("agent", "cause"),
    [
        (flowc.Agent(model={"name": "a/b", "base_url": "https://models.example"}), "`base_url`"),
        (flowc.Agent(model={"name": "a/b", "api_key_env": "OURS"}), "`api_key_env`"),
        (flowc.Agent(model="python/own:Model"), "`python/` model"),
        (flowc.Agent(goal="Read postgres://ann:hunter2@db/x"), "`goal` .* URL with a password"),
        (flowc.Agent(goal="Get https://api.example/?api_key=hunter2hunter2"), "URL with a key"),
        (flowc.Agent(goal="Use sk-" + "hunter2" * 4), "looks like a key"),
        (flowc.Agent(agents=[flowc.Agent("a", role="hunter2-hunter2")]), "`a` .* of OUR_TOKEN"),
        (moody, "instructions of `moody` are a Python function"),
        (flowc.Agent(agents=[moody]), "instructions of `moody` are a Python function"),
    ],
)
def test_what_cannot_be_saved_is_refused_and_the_old_file_stays(agent, cause, monkeypatch):
    monkeypatch.setenv("OUR_TOKEN", "hunter2-hunter2")
    Path("crew.json").write_text("old")
    with pytest.raises(flowc.Refused, match=cause) as raised:
        agent.save("crew.json")
    assert "hunter2" not in str(raised.value)
    assert Path("crew.json").read_text() == "old"


@pytest.mark.parametrize(
    ("properties", "cause"),
    [
        ('memory = [notes("ann")]', "where an agent file has a name"),
        ("fallback = prompt + TONE", "cannot read `TONE` in an expression"),
        ('fallback = ask(prompt, model="a/b")', "cannot give `ask` a `model`"),
    ],
)
def test_an_expression_that_a_file_may_not_hold_is_not_saved(properties, cause):
    flow = flowc.loads(f"{HOST}{MEMBERS}agent lead {{ {properties} }}")
    with pytest.raises(flowc.Refused, match=cause):
        flow.save_agent("lead", "crew.json")


def test_a_failed_write_leaves_the_old_file_and_no_other(monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    Path("crew.json").write_text("old")
    agent = flowc.Agent("lead")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(flowc.Refused, match="No space left"):
        agent.save("crew.json")
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"crew.json": "old"}
