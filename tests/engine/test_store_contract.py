"""What every store must do, and then what those that several processes share must do too."""

from contextlib import ExitStack, closing
from dataclasses import replace

import pytest

from flowc.engine.errors import RunLost
from flowc.engine.journal import Entry
from flowc.engine.stores.opening import open_store
from flowc.engine.stores.protocol import Launch, Message, Origin, Receipt

AWKWARD = "a\0b\1\1\2 '\"\\u0000 \\ ? $1 %s é 🙂"
PICTURE = {"id": "media:1", "type": "image/png", "name": None, "size": 3}
shared = pytest.mark.parametrize("place", ["sqlite", "postgres"], indirect=True)


@pytest.fixture(params=["memory", "sqlite", "postgres"])
def place(request, tmp_path):
    if request.param == "postgres":
        return request.getfixturevalue("postgres_url")
    return tmp_path / "runs.db" if request.param == "sqlite" else None


@pytest.fixture
def opened(place):
    with ExitStack() as stack:
        yield lambda: stack.enter_context(closing(open_store(place)))


@pytest.fixture
def store(opened):
    return opened()


def do(store, method, *arguments):
    with store.transaction():
        return method(*arguments)


def add(store, id, status=None, wake_at=None, flow="main", graph="graph"):
    with store.transaction():
        assert store.create(Launch(id, graph, flow, {}, {}, 5), graph.encode())
        if status:
            assert store.release(id, status, wake_at)


def entry(seq):
    return Entry(seq, 10 + seq, "signal", "go")


def ids(runs):
    return [run.id for run in runs]


def test_a_launch_comes_back_as_it_went_in(store):
    inputs = {"z": AWKWARD, "a": [1, 1.0, True, None]}
    launch = Launch(AWKWARD, "graph", AWKWARD, inputs, {"b": 1}, 0.1 + 0.2, Origin("r", "s", {}))
    assert do(store, store.create, launch, b"\0\xff")
    assert not do(store, store.create, replace(launch, program="other"), b"other")
    assert repr(store.launch(AWKWARD)) == repr(launch)
    assert (store.pinned(AWKWARD), store.program("graph")) == ("graph", b"\0\xff")
    assert [store.launch("a"), store.info("a"), store.pinned("a")] == [None] * 3


@pytest.mark.parametrize("by_commit", [False, True])
def test_entries_come_back_as_they_went_in(store, by_commit):
    value = {"z": AWKWARD, "a": [2**62, 1e-300]}
    full = Entry(2, 1798596683.1234567, "result", AWKWARD, "ok", value, AWKWARD, "d", 1e-7, True)
    full.spent, full.by = {"tokens": 3}, AWKWARD
    add(store, AWKWARD)
    append, more = (store.append_by_commit, [pytest.fail]) if by_commit else (store.append, [])
    do(store, append, AWKWARD, [entry(1), full], b"old", *more)
    do(store, append, AWKWARD, [], b"\0new" * 50, *more)
    do(store, append, AWKWARD, [entry(3)], None, *more)
    assert store.entries(AWKWARD) == [entry(1), full, entry(3)]
    assert store.entries(AWKWARD, after=2) == [entry(3)]
    assert store.snapshot(AWKWARD) == b"\0new" * 50


def test_a_listing_is_newest_first_and_filtered_before_it_is_limited(store):
    add(store, "a", "failed")
    add(store, "b", flow="other")
    add(store, "c")
    add(store, "d", "completed")
    store.abandon("c")
    assert ids(store.runs(10**30)) == ["d", "c", "b", "a"]
    assert ids(store.runs(2, before="d")) == ["c", "b"]
    assert store.runs(2, before="none") == []
    assert ids(store.runs(1, "running")) == ids(store.runs(1, flow="other")) == ["b"]
    assert ids(store.runs(1, "interrupted")) == ["c"]


def test_waiting_runs_fall_due_in_order(store):
    for id, wake_at in {"late": 30, "second": 20, "first": 10, "never": None}.items():
        add(store, id, "waiting", wake_at)
    assert (store.due(20, 9), store.due(99, 1)) == (["first", "second"], ["first"])


def test_the_last_entry_of_each_waiting_run_is_known(store):
    add(store, "empty", "waiting")
    add(store, "running")
    add(store, "r")
    do(store, store.append, "r", [entry(1), entry(2)], None)
    do(store, store.release, "r", "waiting", None)
    assert store.waiting_seqs() == {"empty": 0, "r": 2}


def test_a_run_finishes_at_its_last_entry(store):
    add(store, "empty", "completed")
    add(store, "r")
    do(store, store.append, "r", [entry(1), entry(2)], None)
    assert store.finished_at("r") is None
    do(store, store.release, "r", "failed", None)
    assert (store.finished_at("r"), store.finished_at("empty")) == (12, 5)


def test_a_run_with_mail_is_not_let_go(store):
    add(store, "r")
    messages = [Message("answer", AWKWARD, [AWKWARD], AWKWARD), Message("cancel")]
    first, second = (do(store, store.post, "r", message) for message in messages)
    assert list(store.mail("r").items()) == [(first, messages[0]), (second, messages[1])]
    assert (store.runs_with_mail(), store.receipt(first)) == ({"r"}, None)
    assert not do(store, store.release, "r", "waiting", None)
    do(store, store.settle, first, Receipt(AWKWARD))
    do(store, store.discard, second)
    assert (store.runs_with_mail(), store.receipt(first)) == (set(), Receipt(AWKWARD))
    assert do(store, store.release, "r", "waiting", None)
    assert do(store, store.post, "r", messages[1]) > second


def test_a_claim_clears_the_flag_and_may_pin_another_graph(store):
    add(store, "r", "waiting")
    do(store, store.flag, "r", AWKWARD)
    assert store.info("r").stalled == AWKWARD
    assert [do(store, store.claim, id) for id in ("r", "r", "none")] == [True, False, False]
    do(store, store.append, "r", [entry(1)], b"snapshot")
    do(store, store.repin, replace(store.launch("r"), program="new"), b"ir")
    assert (store.info("r").stalled, store.snapshot("r")) == (None, None)
    assert (store.program(store.pinned("r")), store.entries("r")) == (b"ir", [entry(1)])


def test_media_are_read_only_by_their_holders_and_outlive_all_but_the_last(store):
    for id in "abc":
        add(store, id, "completed")
    do(store, store.add_media, "a", PICTURE, b"\0\1\2")
    do(store, store.share_media, "a", "b")
    assert (store.media("b"), store.media_content("c", "media:1")) == ([PICTURE], None)
    do(store, store.sessions.append, "s", "turn", {0: {}}, 1, None)
    do(store, store.sessions.keep_media, "s", "b", ["media:1"])
    do(store, store.delete, ["a", "b"])
    do(store, store.sessions.lend_media, "s", "c")
    assert do(store, store.sessions.delete, "s")
    assert store.media_content("c", "media:1") == ("image/png", b"\0\1\2")
    assert (ids(store.runs(9)), store.program("graph")) == (["c"], b"graph")


def test_a_session_keeps_its_order_its_first_words_and_its_ttl(store):
    sessions = store.sessions
    do(store, sessions.append, AWKWARD, "z", {0: {"text": AWKWARD}}, 1, 10)
    do(store, sessions.append, AWKWARD, "a", {0: {"text": "b"}}, 2, None)
    do(store, sessions.append, AWKWARD, "z", {0: {"text": "again"}, 1: {"text": "c"}}, 3, None)
    assert [it.message["text"] for it in sessions.log(AWKWARD)] == [AWKWARD, "b", "c"]
    assert sessions.expires_at(AWKWARD) == 13
    assert (sessions.expired(12), sessions.expired(13)) == ([], [AWKWARD])
    assert [do(store, sessions.delete, AWKWARD) for _ in range(2)] == [True, False]


def test_calls_queue_for_a_session_in_order(store):
    sessions = store.sessions
    add(store, "a")
    add(store, "b")
    first, second, again = (do(store, sessions.enqueue, "s", id, "path") for id in "bab")
    do(store, sessions.grant, first.ticket)
    assert (again, sessions.queue("s")) == (first, [first._replace(granted=True), second])
    do(store, sessions.withdraw, first.ticket)
    assert (sessions.claims_of("a"), sessions.claims_of("b")) == ([second], [])


def test_records_are_found_in_order_by_the_start_of_their_key(store):
    add(store, "r", "completed")
    keys = ["x", "x\0", "x\0\0", "x\1", "x\2", "x%", "xB", "xa", "x🙂"]
    with store.transaction():
        for key in ["w", "y", *reversed(keys)]:
            store.records.put("kind", key, [key], "r" if key == "y" else None)
    assert list(store.records.all("kind", "x").items()) == [(key, [key]) for key in keys]
    assert list(store.records.all("kind", "x\0")) == ["x\0", "x\0\0"]
    do(store, store.delete, ["r"])
    assert (store.records.get("kind", "w"), store.records.get("kind", "y")) == (["w"], None)


@shared
def test_a_transaction_that_fails_leaves_nothing(store):
    def fail():
        store.append_by_commit("old", [entry(1)], None, pytest.fail)
        store.create(Launch("new", "graph", "main", {}, {}, 0), b"")
        raise ZeroDivisionError

    add(store, "old")
    with pytest.raises(ZeroDivisionError):
        do(store, fail)
    add(store, "new")
    assert store.entries("old") == []


@shared
@pytest.mark.parametrize("leave", [lambda it: it.close(), lambda it: it.abandon("r")])
def test_a_run_is_its_owners_until_that_one_leaves(store, opened, leave):
    add(owner := opened(), "r")
    do(store, store.flag, "r", "slow")
    assert (store.info("r").status, store.info("r").stalled) == ("running", None)
    assert not do(store, store.claim, "r")
    leave(owner)
    assert store.info("r").status == "interrupted"
    assert do(store, store.claim, "r")


@shared
def test_a_run_that_was_handed_over_outlives_its_owner(store, opened):
    add(owner := opened(), "r")
    assert not store.is_handed_over("r")
    do(owner, owner.hand_over, "r")
    owner.close()
    assert store.is_handed_over("r")
    assert store.info("r").status == "running"
    assert [do(store, store.claim, "r", take_back) for take_back in (False, True)] == [False, True]
    assert not store.is_handed_over("r")


@shared
def test_a_former_owner_writes_nothing_and_spoils_nothing(store, opened):
    add(store, "lost", "waiting")
    add(store, "kept")
    rival = opened()
    assert do(rival, rival.claim, "lost")
    losses = []
    with store.transaction():
        for write in (
            lambda: store.append("lost", [entry(1)], b"snapshot"),
            lambda: store.append("lost", [], b"snapshot"),
            lambda: store.release("lost", "failed", None),
            lambda: store.hand_over("lost"),
            lambda: store.repin(replace(store.launch("lost"), program="new"), b""),
        ):
            with pytest.raises(RunLost):
                write()
    with store.transaction():
        for id in ("lost", "kept"):
            try:
                store.append_by_commit(id, [entry(1)], b"snapshot", losses.append)
            except RunLost as loss:
                losses.append(loss)
    assert ["run lost" in str(loss) for loss in losses] == [True]
    assert (store.entries("lost"), store.snapshot("lost")) == ([], None)
    assert (store.info("lost").status, store.entries("kept")) == ("running", [entry(1)])
