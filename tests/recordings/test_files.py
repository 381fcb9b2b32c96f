import json
from pathlib import Path

import pytest

import flowc
from flowc.recordings import Recording, replay

BODY = "a = note('a'); b = note(a + 'b'); return b"


def test_a_file_holds_no_absolute_path_and_reads_back_the_same(world):
    world.run(BODY)
    text = world.export().read_text()
    assert str(Path.cwd()) not in text
    assert Recording.load(world.export()).text() == text


def test_a_file_of_the_first_version_still_replays(world):
    """It is a fork, so this holds the layout of a snapshot too. Never write the file anew."""
    body = "a = note('a'); parallel { sleep(1s); b = note(a + 'b') }; return b"
    replayed = replay(Path(__file__).with_name("version_1.json"), world.compile(body))
    assert str(replayed) == "Run fork matches: 2 steps."


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda it: it.pop("format"), "is not a recording"),
        (lambda it: it.update(version=99), "upgrade"),
        (lambda it: it.pop("inputs"), "inputs: Field required"),
        (lambda it: it["settings"].update(entry="other"), "no flow called other"),
        (lambda it: it["ir"].update(graphs={}), "a graph that cannot be used"),
        (lambda it: it["journal"].pop(0), "entry 1 of its journal is missing"),
        (lambda it: it["journal"].pop(), "its journal leaves it unfinished"),
        (lambda it: it["journal"][0].update(value="z"), "other arguments"),
        (lambda it: it["journal"][0].update(at="noon"), "journal.0.at"),
        (lambda it: it["journal"][0].update(outcome="error"), "does not fit its graph"),
        (lambda it: it.update(origin={"run": "", "step": "", "state": {}}), "does not fit"),
    ],
)
def test_a_damaged_file_is_refused_with_the_cause(world, damage, cause):
    world.run(BODY)
    path = world.export()
    damage(saved := json.loads(path.read_text()))
    path.write_text(json.dumps(saved))
    with pytest.raises(flowc.Refused, match=cause):
        Recording.load(path)


def test_a_file_that_was_cut_short_is_refused(world):
    world.run(BODY)
    path = world.export()
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(flowc.Refused, match="is damaged: it is not JSON"):
        Recording.load(path)
