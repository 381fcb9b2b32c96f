"""Long-term and entity memories."""

import asyncio
import json
import subprocess
import sys

import pytest

import flowc
from flowc.governance import Allow, Rewrite
from flowc.runtime.memories import StoredMemory
from flowc.stdlib.memory import effects
from flowc.stdlib.retrieval.terms import terms_of
from flowc.testing import ScriptedModel, VirtualClock, tool_call


def program(properties, call="a(text, memory=[kept(user)])"):
    return f"""
memory kept {{ {properties} }}
agent a {{ memory = [kept] }}
agent boss {{ tools = [a] }}
flow main(text: str = "", user: Any = "ada") -> str {{ return {call} }}
"""


LONG, ENTITY = 'kind = "long_term"', 'kind = "entity"'


class Desk:
    """Each thing that it does has an engine of its own."""

    def __init__(self, store, model):
        self.store, self.model, self.clock = store, model, VirtualClock()

    def use(self, *parts):
        self.flow = flowc.loads(program(*parts))

    def engine(self):
        return flowc.Engine(self.store, model=self.model, clock=self.clock)

    def run(self, text, user="ada"):
        with self.engine() as engine:
            return engine.run(self.flow, {"text": text, "user": user})

    def recalled(self, text, user="ada"):
        assert self.run(text, user).status == "completed"
        return self.model.seen[text]

    def host(self, method, *arguments, user="ada", **keywords):
        with self.engine() as engine:
            memory = StoredMemory(engine, self.flow, "kept", user)
            return getattr(memory, method)(*arguments, **keywords)

    def texts(self, user="ada"):
        return [item.text for item in self.host("items", user=user)]


@pytest.fixture
def desk(request, tmp_path, parrot):
    is_shared = getattr(request, "param", None) == "postgres"
    store = request.getfixturevalue("postgres_url") if is_shared else tmp_path / "runs.db"
    return Desk(store, parrot)


ON_BOTH_STORES = pytest.mark.parametrize("desk", ["sqlite", "postgres"], indirect=True)


@ON_BOTH_STORES
def test_an_output_is_recalled_by_a_later_run_in_its_scope_alone(desk):
    desk.use(LONG)
    assert desk.recalled("bees dance") == []
    assert desk.recalled("about bees", user="bob") == []
    assert desk.recalled("why bees") == ["bees dance"]


@pytest.mark.parametrize(("properties", "count"), [(LONG, 5), (f"{LONG}; limit = 2", 2)])
def test_the_most_similar_are_recalled(desk, properties, count):
    desk.use(properties)
    desk.host("add", "bees make honey", *(f"bees {n}" for n in range(9)), "wasps")
    found = desk.recalled("honey bees")
    assert (found[0], len(found)) == ("bees make honey", count)


@ON_BOTH_STORES
def test_duplicates_are_renewed_and_the_oldest_is_evicted(desk):
    desk.use(f"{LONG}; max_items = 3")
    for text in ["one", "two", "three", "ONE ", "four"]:
        desk.run(text)
    assert desk.texts() == ["three", "ONE ", "four"]


@ON_BOTH_STORES
def test_an_item_expires(desk):
    desk.use(f"{LONG}; max_age = 1h")
    desk.run("old bees")
    desk.clock.advance(1800)
    assert desk.recalled("new bees") == ["old bees"]
    desk.clock.advance(1800)
    assert desk.recalled("bees") == ["new bees"]


def test_a_long_text_is_kept_whole_in_pieces(desk):
    desk.use(LONG)
    desk.host("add", text := " ".join(map(str, range(2000))))
    assert ("".join(desk.texts()), len(desk.texts())) == (text, 3)


def test_a_scope_holds_for_the_agents_that_a_call_reaches(desk):
    desk.use(LONG, "boss(text, memory=[kept(user)])")
    desk.run("delegate bees")
    assert (desk.texts(), desk.texts("bob")) == (["bees", "delegate bees"], [])


def test_a_call_that_forgets_the_scope_fails_and_shares_nothing(desk):
    desk.use(LONG, 'a(text) if user == "bob" else a(text, memory=[kept(user)])')
    assert "needs a scope" in desk.run("bees", "bob").error.message
    assert desk.model.requests == []


@pytest.mark.parametrize("properties", [LONG, f'{LONG}; scope = "team"'])
@pytest.mark.parametrize("user", ["", None, ["ada"], "x" * 257], ids=lambda it: str(it)[:7])
def test_a_bad_scope_fails_the_call(desk, properties, user):
    desk.use(properties)
    assert "scope" in desk.run("bees", user).error.message
    assert desk.model.requests == []


def test_a_declared_scope_needs_no_call_to_give_one(desk):
    desk.use(f'{LONG}; scope = "team"', "a(text)")
    desk.run("bees")
    assert desk.texts("team") == desk.texts(None) == ["bees"]


@ON_BOTH_STORES
def test_facts_are_declared_seeded_or_written_and_recalled_by_name(desk):
    desk.use(ENTITY + '; facts = {"Acme Corp": ["sells anvils"], "Zed": ["is unmentioned"]}')
    desk.host("add", "is a cat", entity="Mö")
    assert desk.run("note Al likes tea").output == "Remembered."
    task = "Is AL's friend mo at acme corp?"
    assert desk.recalled(task) == ["Acme Corp: sells anvils", "Al: likes tea", "Mö: is a cat"]
    assert desk.recalled(task, user="bob") == ["Acme Corp: sells anvils"]
    assert desk.recalled("Also, Acme") == []


def test_the_model_is_told_of_a_fact_with_no_name(desk):
    desk.use(ENTITY)
    assert "needs an entity" in desk.run("note ?! likes tea").output
    assert desk.texts() == []


def test_a_memory_that_is_not_writable_offers_no_tool(desk):
    desk.use(f"{ENTITY}; writable = False")
    desk.run("hello")
    assert desk.model.requests[0].tools == []


@ON_BOTH_STORES
def test_the_host_forgets_an_item_or_a_scope(desk):
    desk.use(LONG)
    desk.host("add", "one", "two")
    desk.host("add", "three", user="bob")
    desk.host("forget", desk.host("items")[0].id)
    assert desk.texts() == ["two"]
    desk.host("clear")
    assert (desk.texts(), desk.texts("bob")) == ([], ["three"])


@pytest.mark.parametrize(
    ("kind", "arguments", "keywords", "complaint"),
    [
        (LONG, ["x"], {"user": None}, "needs a scope"),
        (LONG, ["x"], {"entity": "Al"}, "no entities"),
        (LONG, [["x"]], {}, "holds text"),
        (LONG, ["\ud800"], {}, "the text"),
        (ENTITY, ["x"], {}, "needs an entity"),
        ('kind = "short_term"', ["x"], {}, "no long-term or entity memory kept"),
    ],
)
def test_the_hosts_mistakes_are_refused(desk, kind, arguments, keywords, complaint):
    desk.use(kind)
    with pytest.raises(flowc.Refused, match=complaint):
        desk.host("add", *arguments, **keywords)


def test_a_bad_id_and_a_path_in_place_of_a_flow_are_explained(desk):
    desk.use(LONG)
    desk.host("add", "one")
    with pytest.raises(flowc.Refused, match="the ids"):
        desk.host("forget", "\ud800")
    desk.flow = "desk.flow"
    with pytest.raises(TypeError, match=r"flowc\.load\('desk\.flow'\)"):
        desk.host("items")


def test_a_crash_after_a_write_neither_repeats_it_nor_changes_what_was_recalled(world, monkeypatch):
    text = program(LONG, 'a("bees dance")')
    flow, writes = world.compile(text), []

    def host(method, *arguments):
        with world.engine() as engine:
            return getattr(StoredMemory(engine, flow, "kept"), method)(*arguments)

    async def dying(arguments, invocation, remember=effects.remember):
        await remember(arguments, invocation)
        writes.append(arguments["texts"])
        if len(writes) == 1:
            world._command.cancel()
            await asyncio.Future()

    monkeypatch.setattr(effects, "remember", dying)
    host("add", "bees sting")
    world.run_until_crash(text)
    host("add", "bees swarm")
    assert world.resume().output == "bees dance"  # Another prompt would have halted the replay.
    assert (len(world.model.requests), len(writes)) == (1, 2)
    assert [item.text for item in host("items")] == ["bees sting", "bees swarm", "bees dance"]


def test_flowc_test_neither_reads_nor_writes_the_real_memory(desk, tmp_path):
    test = """test "t" {
      mock(a, "bees dance")
      main("bees")
      main("bees")
      assert "bees dance" in str(calls(a)[1]) and "sting" not in str(calls(a))
    }"""
    (tmp_path / "it.flow").write_text(program(LONG) + test)
    desk.store = tmp_path / ".flowc" / "runs.db"
    desk.use(LONG)
    desk.host("add", "bees sting")
    command = [sys.executable, "-m", "flowc", "test", "it.flow"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert desk.texts() == ["bees sting"]


IN_A_PROCESS = """
import json, sys, flowc
from flowc.testing import FunctionModel

model = FunctionModel(lambda request: request.prompt.partition("\\n")[0])
for store, text, prompts in json.loads(sys.argv[1]):
    with flowc.Engine(store, model=model) as engine:
        for prompt in prompts:
            engine.run(flowc.loads(text), {"text": prompt}).output
    print(json.dumps(model.requests[-1].prompt))
"""


def test_another_process_recalls_a_paraphrase_with_the_embedder_and_not_without(tmp_path):
    fact, paraphrase = "My physician forbids peanuts.", "Which foods did the doctor ban?"
    others = ["Our train leaves at noon.", "Violins have four strings.", "Rust never sleeps."]
    assert not set(terms_of(fact)) & set(terms_of(paraphrase))
    plain = f"{LONG}; limit = 1"
    kinds = {"plain": plain, "meaning": f'{plain}; embedder = "local/Xenova/all-MiniLM-L6-v2"'}

    def in_a_process(*prompts):
        jobs = [[str(tmp_path / name), program(it), prompts] for name, it in kinds.items()]
        command = [sys.executable, "-c", IN_A_PROCESS, json.dumps(jobs)]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return map(json.loads, done.stdout.splitlines())

    in_a_process(others[0], fact, *others[1:])
    by_words, by_meaning = in_a_process(paraphrase)
    assert by_words == paraphrase
    assert json.dumps([fact]) in by_meaning


def test_what_is_offloaded_stays_in_the_calls_scope():
    flow = flowc.loads("""
    memory kept { kind = "long_term" }
    tool read(page: int) -> str {}
    flow main(user: str) -> str {
      return ask("go", tools=[read], memory=[kept(user)], context_tokens=400, condense="offload")
    }""")
    model = ScriptedModel(*(tool_call("read", page=n) for n in range(5)), "done")
    tools = {"read": lambda page: f"page{page} " * 80}
    with flowc.Engine(None, model=model, tools=tools) as engine:
        assert engine.run(flow, {"user": "ada"}).output == "done"
        assert any("page0" in it.text for it in StoredMemory(engine, flow, "kept", "ada").items())
        assert StoredMemory(engine, flow, "kept", "default").items() == []


def test_an_answer_that_a_guardrail_refuses_is_not_remembered():
    flow = flowc.loads("""
    memory kept { kind = "long_term" }
    guardrail kind { on = "output"; deny = "rude"; on_fail = "retry" }
    flow main(user: str) -> str { return ask("go", memory=[kept(user)]) with guardrails=[kind] }""")
    with flowc.Engine(None, model=ScriptedModel("rude", "polite")) as engine:
        assert engine.run(flow, {"user": "ada"}).output == "polite"
        assert [it.text for it in StoredMemory(engine, flow, "kept", "ada").items()] == ["polite"]


def test_a_governor_may_change_a_fact_which_stays_in_its_scope(parrot):
    def censor(call):
        return Rewrite({"texts": ["has a secret"]}) if call.callee == "remember_kept" else Allow()

    flow = flowc.loads(program(ENTITY))
    with flowc.Engine(None, model=parrot, governors=[censor]) as engine:
        assert engine.run(flow, {"text": "note Al is a spy"}).output == "Remembered."
        (fact,) = StoredMemory(engine, flow, "kept", "ada").items()
    assert (fact.entity, fact.text) == ("Al", "has a secret")
