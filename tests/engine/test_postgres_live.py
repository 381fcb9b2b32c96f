"""Word among replicas, on a real server."""

from contextlib import ExitStack, closing
from functools import partial
from queue import SimpleQueue

import psycopg
import pytest

from flowc.engine.stores.postgres.live import LONGEST_NOTE, NOTES_KEPT, PostgresLive
from tests.server.served import until


@pytest.fixture
def live_on():
    with ExitStack() as stack:
        yield lambda url, **options: stack.enter_context(
            closing(PostgresLive(partial(psycopg.connect, url, **options)))
        )


def hearing(live):
    heard = SimpleQueue()
    live.listen(lambda *word: heard.put(word))
    until(lambda: live.tells_of_commits)
    return partial(heard.get, timeout=20)


def test_notes_of_any_length_and_text_arrive_whole_in_order_and_once(postgres_url, live_on):
    one, other = live_on(postgres_url), live_on(postgres_url)
    here, there = hearing(one), hearing(other)
    notes = ["same", "same", "a" * 50_000, "é😀 \0 ' \\" * 3000, {"value": [1.5, None]}, None]
    for note in notes:
        one.say("a run's id", note)
    for hear in (here, there):
        assert [hear() for _ in notes] == [("a run's id", note) for note in notes]
    other.say("last")
    assert here() == there() == ("last", None)


def test_what_is_too_long_or_not_ours_is_passed_over(postgres_url, live_on):
    hear, sayer = hearing(live_on(postgres_url)), live_on(postgres_url)
    with psycopg.connect(postgres_url, autocommit=True) as stranger:
        stranger.execute("CREATE SCHEMA apart")
        for payload in ("", "x 1 1 {", "x 1 1 7"):
            stranger.execute("SELECT pg_notify('flowc_' || md5(current_schema()), %s)", [payload])
    with closing(live_on(postgres_url, options="-c search_path=apart")) as neighbour:
        neighbour.say("theirs")
    sayer.say("r", "a" * LONGEST_NOTE)
    sayer.say("r", "short")
    assert hear() == ("r", "short")


def test_it_connects_only_for_what_it_does_and_flushes_as_it_closes(postgres_url, live_on):
    hear, made = hearing(live_on(postgres_url)), []

    def connect():
        made.append(psycopg.connect(postgres_url))
        return made[-1]

    PostgresLive(connect).close()
    assert not made
    with closing(PostgresLive(connect)) as brief:
        brief.say("r", "bye")
    assert [connection.closed for connection in made] == [True]
    assert hear() == ("r", "bye")


def test_saying_goes_on_while_the_database_hangs_and_the_newest_is_kept(postgres_url, live_on):
    hear, asked, allowed = hearing(live_on(postgres_url)), SimpleQueue(), SimpleQueue()

    def connect():
        asked.put(True)
        allowed.get(timeout=20)
        return psycopg.connect(postgres_url)

    with closing(PostgresLive(connect)) as live:
        live.say("r", "first")
        asked.get(timeout=20)
        for count in range(NOTES_KEPT + 5):
            live.say("r", count)
            live.say("r")
        allowed.put(True)
        live.say("last")
        notes = [note for _, note in iter(hear, ("last", None))]
    assert notes == ["first", *range(5, NOTES_KEPT + 5), None]
