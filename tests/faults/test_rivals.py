"""Processes that want one run at the same time."""

import json
import signal
import time
from functools import partial
from pathlib import Path

import pytest

from flowc.engine.stores.sqlite import owners
from tests.faults.stage import wait_until
from tests.support.soak import SCALE

HELD = "return note('a') + hold('b') + note('c')"
LEASE_SECONDS = 1.2


def together(count, place):
    Path(f"ready-{place}").touch()
    while len(list(Path().glob("ready-*"))) < count:
        time.sleep(0)


def race(stage, *commands):
    return [
        stage.start(*command, under=[partial(together, len(commands), place)])
        for place, command in enumerate(commands)
    ]


def short_lease():
    owners.LEASE_SECONDS = LEASE_SECONDS


@pytest.mark.parametrize("_", range(2 * SCALE))
def test_of_two_that_resume_one_drives_and_the_other_is_refused(stage, _):
    stage.write(HELD)
    first = stage.start_run()
    wait_until(lambda: "b" in stage.texts)
    first.process.kill()
    first.ending()

    rivals = race(stage, ("resume", "r"), ("resume", "r"))
    wait_until(lambda: not all(rival.process.is_alive() for rival in rivals))
    stage.let_go()
    won, lost = sorted((rival.ending() for rival in rivals), key=lambda ending: ending.status)
    assert (won.json["output"], lost.status) == ("abc", 2)
    assert "running now" in lost.err
    assert stage.texts == ["a", "b", "b", "c"]


@pytest.mark.parametrize("_", range(2 * SCALE))
def test_of_two_answers_one_counts_and_the_other_is_refused(stage, _):
    stage.write("x: str = input('Which?'); return note(x)")
    question = stage.start_run().ending().json["waiting"][0]["id"]
    rivals = race(stage, *(("answer", "r", question, json.dumps(text)) for text in "ab"))
    endings = {text: rival.ending() for text, rival in zip("ab", rivals, strict=True)}
    [taken] = stage.texts
    assert endings.pop(taken).json["output"] == taken
    [lost] = endings.values()
    assert lost.status == 2
    assert "has finished" in lost.err or "has been answered" in lost.err


@pytest.mark.parametrize("_", range(2 * SCALE))
def test_those_that_make_one_store_and_start_one_run_share_it(stage, _):
    stage.write("return note('a') + note('b')")
    rivals = race(stage, *[("run", "a.json", "--id", "r")] * 3)
    assert [rival.ending().json["output"] for rival in rivals] == ["ab"] * 3
    assert stage.texts == ["a", "b"]


@pytest.mark.parametrize("thaws_first", [False, True])
def test_a_frozen_owner_is_replaced_and_then_neither_writes_nor_acts(stage, thaws_first):
    stage.write(HELD)
    frozen = stage.start_run(under=[short_lease])
    wait_until(lambda: "b" in stage.texts)
    frozen.send(signal.SIGSTOP)
    assert "running now" in stage.do("resume", "r").err

    time.sleep(LEASE_SECONDS)
    heir = stage.start("resume", "r", under=[short_lease])
    wait_until(lambda: stage.texts.count("b") == 2)
    if thaws_first:  # Its late result is then the very entry that the journal lacks.
        heir.send(signal.SIGSTOP)
    stage.let_go()
    if not thaws_first:
        heir.ending()
    entries, texts = stage.entries, stage.texts
    frozen.send(signal.SIGCONT)
    late = frozen.ending()
    assert (late.status, stage.entries, stage.texts) == (2, entries, texts)
    assert "another process has taken run r over" in late.err

    if thaws_first:
        heir.send(signal.SIGCONT)
    assert (heir.ending().json["output"], stage.texts) == ("abc", ["a", "b", "b", "c"])


def test_a_step_that_outlasts_the_lease_does_not_lose_the_run(stage):
    stage.write(HELD)
    owner = stage.start_run(under=[short_lease])
    wait_until(lambda: "b" in stage.texts)
    time.sleep(1.2 * LEASE_SECONDS)
    assert "running now" in stage.do("resume", "r", under=[short_lease]).err
    stage.let_go()
    assert owner.ending().json["output"] == "abc"
