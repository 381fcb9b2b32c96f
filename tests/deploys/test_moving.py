"""What a run keeps as it moves, and why it may not."""

import pytest

import flowc
from flowc import recordings
from flowc.deploys import migrating, movable
from flowc.engine import archive, driver
from flowc.engine.stores.sqlite import SqliteStore
from flowc.testing import ToolCall
from tests.support.world import RUN

POST = 'd = ask("Draft"); n = note("a"); t = input("Title?"); return [d, n, t]'


def test_a_finished_prompt_is_edited_and_a_step_is_added(deploy):
    before = deploy.start(POST)
    assert deploy.migrate("Draft", "Draft well") is None
    assert deploy.migrate("return", 'slow("b", 0); return') is None
    assert deploy.migrate("Draft well", "Draft better") is None
    run = deploy.answer("Title?", "T")
    assert (run.output, deploy.ledger) == (["re: Draft", "a", "T"], ["a", "b"])
    assert run.usage.input_tokens == before.usage.input_tokens > 0
    assert len(deploy.model.requests) == 1
    with deploy.engine() as engine:
        assert [it.input for it in engine.get(RUN).steps[:2]] == [
            {"task": {"prompt": "Draft"}},
            {"model": None, "messages": [{"role": "user", "text": "Draft"}], "output": None},
        ]


def test_a_prompt_whose_step_is_named_after_its_text(deploy):
    deploy.start('d = ask("One"); d = ask("Two {d}"); t = input("Title?"); return d')
    assert deploy.migrate("Two", "Second") is None
    assert deploy.migrate("Second", "2nd") is None
    assert deploy.answer("Title?", "T").output == "re: Two re: One"
    with deploy.engine() as engine:
        asked = [it.input["task"]["prompt"] for it in engine.get(RUN).steps if it.kind == "agent"]
    assert asked == ["One", "Two re: One"]


def test_a_new_variable_and_a_new_default_are_worked_out(deploy):
    deploy.start('flow main() -> Any { n = note("a"); t = input("?"); return t }')
    old = '() -> Any { n = note("a"); t = input("?"); return t'
    new = '(k: int = 2) -> Any { n = note("a"); m = n * k; t = input("?"); return m'
    assert deploy.migrate(old, new) is None
    assert deploy.answer("?", "").output == "aa"


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("t =", 'x = slow("x", 0); t =', "`x` (<text>:1) is new, and comes before"),
        ("n =", 'assert approve("Sure?"); n =', "is new, and comes before"),
        ("t =", 'wait("go"); t =', "is new, and comes before"),
        ("t =", 'assert n == "b"; t =', "would have failed"),
        ('note("a")', 'note("a") with approve=True', "is new, and comes before"),
        ('t = input("Title?")', 't = ""', "it waits at `t`, which is gone"),
        ('n = note("a")', 'n = ""', "it has run `n`, which is gone"),
        ('note("a")', 'note("b")', 'which is note({"text": "b"}) in the new graph'),
        ('note("a")', 'crash("a")', "which is crash("),
        ("d =", "d: int =", "does not fit any more"),
        ("t =", "t: int =", "whose terms the new graph changes"),
        ("Title?", "Name?", "whose terms the new graph changes"),
        ('"Title?")', '"Title?") with timeout=1h', "is new"),
        (
            'n = note("a"); t = input("Title?")',
            't = input("Title?"); n = note("a")',
            "not have come",
        ),
    ],
)
def test_it_says_why_a_run_cannot_move(deploy, old, new, reason):
    deploy.start(POST)
    assert reason in deploy.migrate(old, new)
    assert deploy.answer("Title?", "T").output == ["re: Draft", "a", "T"]


def test_values_must_fit_their_new_types(deploy):
    deploy.tools["find"] = lambda: {"a": 1}
    deploy.start(
        'type R { a: int }\ntool find() -> R {}\nflow main(k: int = 1) { r = find(); wait("go") }'
    )
    assert "does not fit its new type" in deploy.migrate("a: int", "a: str")
    assert "lacks a field" in deploy.migrate("a: int", "a: int; b: int = 0")
    assert "inputs do not fit" in deploy.migrate("k: int = 1", "j: int")


def test_timers_deadlines_and_queued_signals_are_kept(deploy):
    deploy.start('sleep(1h); s: int = wait("go"); return s', timeout=7200)
    deploy.signal("go", 4)
    deploy.pass_time(3000)
    assert "terms" in deploy.migrate("1h", "2h")
    assert "queued signal" in deploy.migrate("s: int", "s: str")
    assert deploy.migrate('sleep(1h); s: int = wait("go")', 's: int = wait("go"); sleep(1h)')
    assert deploy.migrate("return s", "sleep(2h); return s") is None
    deploy.pass_time(600)
    deploy.resume()
    deploy.pass_time(3600)
    assert deploy.resume().error.kind == "Timeout"


def test_a_retry_keeps_its_key(deploy):
    deploy.start('flaky("x", 1) with retry=1, backoff=5m; return 0')
    assert deploy.migrate('"x"', '"y"')
    assert deploy.migrate("return 0", 'flaky("z", 0); return 0') is None
    deploy.pass_time(600)
    assert deploy.resume().status == "completed"
    assert deploy.ledger == ["x", "x", "z"]
    assert deploy.keys[0] == deploy.keys[1] != deploy.keys[2]


def test_a_budget_remembers_what_was_spent(deploy):
    deploy.start('do with max_total_tokens=1 { a = ask("Draft"); wait("go") }; return 0')
    assert deploy.migrate('Draft"); wait("go")', 'Draft it"); wait("go"); b = ask("More")') is None
    assert deploy.signal("go").error.kind == "Budget"


def test_a_conversation_that_is_under_way_keeps_its_session(deploy):
    deploy.reply = lambda request: ToolCall("pay", {}) if request.turn == 1 else "done"
    deploy.start(
        'flow pay() -> str { return input("How?") }\nagent a { role = "Clerk"; tools = [pay] }\n'
        'flow main() -> str { return a("Go", session="s") }'
    )
    assert deploy.migrate("Clerk", "Teller") is None
    assert deploy.answer("How?", "so").output == "done"
    assert "Teller" in deploy.model.requests[-1].messages[0]["text"]
    with deploy.engine() as engine:
        assert [it["role"] for it in engine.session("s")] == [
            "user",
            "assistant",
            "tool",
            "assistant",
        ]


def test_a_guardrail_cannot_be_added_or_changed_behind_the_run(deploy):
    deploy.start(
        'guardrail g { on = "input"; deny = r"secret" }\nagent a { guardrails = [g] }\n'
        'agent b { }\nflow main() { x = a("Draft"); y = b("More"); wait("go") }'
    )
    assert "screen(" in deploy.migrate("secret", "Draft")
    assert "is new" in deploy.migrate("agent b { }", "agent b { guardrails = [g] }")
    assert deploy.migrate("Draft", "Draft well") is None


def test_it_can_fail_be_resumed_move_again_be_forked_replayed_and_pruned(deploy, tmp_path):
    deploy.start('d = ask("Draft"); wait("a"); f = flaky(d, 1); wait("b"); return f')
    assert deploy.migrate("Draft", "Draft well") is None
    assert deploy.signal("a").status == "failed"
    assert deploy.resume().status == "waiting"
    assert deploy.migrate("Draft well", "Draft better") is None
    assert deploy.migrate("return f", "return [f]") is None
    assert deploy.signal("b").output == ["re: Draft"]
    assert len(deploy.model.requests) == 1

    fork = deploy.call("afork", RUN, "f", {"d": "other"}, id="fork")
    assert fork.error.message == "lost other"
    with deploy.engine() as engine:
        engine.export(RUN).save(tmp_path / "run.json")
        assert recordings.replay(tmp_path / "run.json", deploy.compile(deploy.text)).matches
        deploy.pass_time(10)
        assert sorted(engine.prune(0)) == ["fork", RUN]
        assert not engine._core.store._read("SELECT 1 FROM programs")


def test_a_snapshot_of_the_old_graph_is_not_used(deploy):
    deploy.start('k = 1; for i in range(30) { note("a") }; wait("go"); return k')
    assert deploy.migrate("k = 1", "k = 2") is None
    assert deploy.signal("go").output == 2


def test_a_fork_and_a_finished_run_stay(deploy):
    deploy.start(POST)
    deploy.call("afork", RUN, "n", id="fork")
    deploy.answer("Title?", "T")
    with deploy.engine() as engine:
        new = deploy.compile(deploy.edited("[d, n, t]", "d"))
        finished, fork = engine.migrate(new, [RUN, "fork"])
        with pytest.raises(flowc.Refused, match="no run nobody"):
            engine.migrate(new, ["nobody"])
    assert "it is completed" in finished.reason
    assert "it is a fork" in fork.reason


def test_without_a_store_and_with_media():
    text = 'flow main(m: Media) -> Any { wait("go"); return 1 }'
    old, new = flowc.loads(text), flowc.loads(text.replace("return 1", "return m"))
    picture = flowc.Media(b"\x89PNG\r\n\x1a\n", type="image/png")
    with flowc.Engine(None) as engine:
        engine.run(old, {"m": picture}, id=RUN)
        assert movable(engine, old.ir, new) == [(RUN, None)]
        assert movable(engine, new.ir, new) == []
        assert [it.status for it in engine.migrate(new) + engine.migrate(new)] == [
            "moved",
            "current",
        ]
        assert engine.signal(RUN, "go").artifacts[0].data == picture.data


# Races and crashes

NEW = POST.replace("return [d, n, t]", 'return slow("new", 0)')


def once(monkeypatch, owner, name, then):
    """Have something happen just after the first call of a function."""
    original = getattr(owner, name)

    def wrapper(*arguments):
        monkeypatch.setattr(owner, name, original)
        result = original(*arguments)
        then()
        return result

    monkeypatch.setattr(owner, name, wrapper)


def move(deploy, text=NEW):
    with deploy.engine() as engine:
        return engine.migrate(deploy.compile(text), [RUN])[0]


def test_an_answer_that_comes_during_the_proof_wins(deploy, monkeypatch):
    deploy.start(POST)
    once(monkeypatch, migrating, "plan", lambda: deploy.answer("Title?", "T"))
    assert "it is completed" in move(deploy).reason
    assert deploy.get().output == ["re: Draft", "a", "T"]


def test_of_two_migrators_one_writes(deploy, monkeypatch):
    deploy.start(POST)
    once(monkeypatch, migrating, "plan", lambda: move(deploy))
    assert move(deploy).status == "current"
    with deploy.engine() as engine:
        assert [it.kind for it in engine.history(RUN).entries].count("migration") == 1


def test_an_owner_is_not_disturbed(deploy, monkeypatch):
    deploy.start(POST)
    owner = SqliteStore(deploy.store)

    def claim():
        with owner.transaction():
            assert owner.claim(RUN)

    once(monkeypatch, migrating, "plan", claim)
    assert "it is running" in move(deploy).reason
    owner.close()


def test_an_answer_on_its_way_gets_the_new_graph_and_its_tools(deploy, monkeypatch):
    deploy.start(POST)
    once(monkeypatch, driver, "_host_of", lambda: move(deploy))
    assert deploy.answer("Title?", "T").output == "new"


def test_a_reader_sees_one_graph_or_the_other(deploy, monkeypatch):
    deploy.start(POST)
    once(monkeypatch, archive.Archive, "program", lambda: move(deploy, NEW.replace("Draft", "D")))
    assert deploy.get().waiting[0].shows == "Title?"


@pytest.mark.parametrize("write", ["claim", "repin", "append", "release"])
def test_a_failed_write_leaves_the_run_wholly_old(deploy, monkeypatch, write):
    def die():
        raise KeyboardInterrupt

    deploy.start(POST)
    once(monkeypatch, SqliteStore, write, die)
    with pytest.raises(KeyboardInterrupt):
        move(deploy)
    assert deploy.get().status == "waiting"
    assert deploy.answer("Title?", "T").output == ["re: Draft", "a", "T"]
