import json
import sys
from datetime import timedelta

import pytest

import flowc
from flowc.compiler.ir.schedules import Schedule

FLOW = 'flow report(team: str = "ops", n: int = 1) -> str { return team * n }\n'


def declared(properties, more=""):
    return flowc.loads(f"{FLOW}{more}\nschedule s {{ {properties} }}")


def mistake(properties, more=""):
    with pytest.raises(flowc.CompileError) as caught:
        declared(properties, more)
    (diagnostic,) = caught.value.diagnostics
    return str(diagnostic)


def test_a_schedule_is_compiled_and_survives_as_json(tmp_path):
    flow = declared('flow = report; every = 2 * HOUR; inputs = {"n": 2}', "HOUR = 1h")
    assert flow.ir.schedules == {"s": Schedule(flow="report", every=7200, inputs={"n": 2})}
    (tmp_path / "a.json").write_text(flow.ir.model_dump_json())
    assert flowc.load(tmp_path / "a.json").ir.schedules == flow.ir.schedules


@pytest.mark.parametrize(
    ("properties", "words"),
    [
        ("every = 1h", "needs a `flow`"),
        ("flow = report", "needs `every` or `cron`"),
        ("flow = reprot; every = 1h", "did you mean `report`"),
        ("flow = report(); every = 1h", "by its name alone"),
        ("flow = s; every = 1h", "starts a flow of its own file"),
        ("flow = report; evry = 1h", "did you mean `every`"),
        ("flow = report; every = 1500ms", "whole number of seconds"),
        ("flow = report; every = 400d", "whole number of seconds"),
        ('flow = report; every = "1h"', "E0200"),
        ('flow = report; every = 1h; cron = "* * * * *"', "not both"),
        ('flow = report; every = 1d; timezone = "UTC"', "has no `timezone`"),
        ('flow = report; cron = "@daily"', "five fields"),
        ('flow = report; cron = ""', "five fields"),
        ('flow = report; cron = "0 25 * * *"', "bad hour"),
        ('flow = report; cron = "0 0 31 2 *"', "bad day-of-month"),
        ('flow = report; cron = "0 0 */20 * 1#2"', "no date matches"),
        ('flow = report; cron = "0 9 * * *"; timezone = "Europe/Pari"', "mean `Europe/Paris`"),
        ('flow = report; cron = "0 9 * * *"; timezone = "Paris"', "mean `Europe/Paris`"),
        ('flow = report; cron = "0 9 * * *"; timezone = "Europe"', "no time zone"),
        ('flow = report; cron = "0 9 * * *"; timezone = ""', "no time zone"),
        ('flow = report; every = 1h; inputs = {"teem": "a"}', "did you mean `team`"),
        ('flow = report; every = 1h; inputs = {"n": "a"}', "E0200"),
        ("flow = report; every = 1h; inputs = [1]", "E0200"),
        ('flow = report; every = 1h; on_overlap = "queue"', "E0200"),
    ],
)
def test_a_mistake_is_reported_once(properties, words):
    assert words in mistake(properties)


def test_a_required_input_must_be_given():
    assert "`other` needs `a`" in mistake("flow = other; every = 1h", "flow other(a: int) { }")


def test_cron_says_what_to_install_and_an_interval_needs_nothing(monkeypatch):
    monkeypatch.setitem(sys.modules, "cronsim", None)
    assert "pip install 'flowc[schedules]'" in mistake('flow = report; cron = "0 9 * * *"')
    assert declared("flow = report; every = 1m").ir.schedules["s"].every == 60


def test_an_import_brings_no_schedule_and_cannot_be_scheduled(tmp_path):
    (tmp_path / "lib.flow").write_text(FLOW + "schedule s { flow = report; every = 1h }")
    text = 'from "lib.flow" import report\nflow main() { report() }\n'
    assert flowc.loads(text, folder=tmp_path).ir.schedules == {}
    with pytest.raises(flowc.CompileError, match="a flow of another file"):
        flowc.loads(text + "schedule t { flow = report; every = 1h }", folder=tmp_path)


@pytest.mark.parametrize("edit", [{"flow": "gone"}, {"every": -1}, {"cron": "* * * * *"}])
def test_edited_ir_is_refused(edit, tmp_path):
    document = declared("flow = report; every = 1h").ir.model_dump()
    document["schedules"]["s"] |= edit
    (tmp_path / "a.json").write_text(json.dumps(document))
    with pytest.raises(flowc.Refused, match="schedule s"):
        flowc.load(tmp_path / "a.json")


def test_python_declares_the_same_schedule_and_is_checked_alike():
    def built(**options):
        @flowc.flow(schedules=[flowc.Schedule("s", **options)])
        def report(f: flowc.Builder, n: int) -> int:
            return n

        return report.ir.schedules

    written = declared('flow = report; every = 1h; inputs = {"n": 2}').ir.schedules
    assert built(every=timedelta(hours=1), inputs={"n": 2}) == written
    with pytest.raises(flowc.CompileError, match="bad minute"):
        built(cron="61 * * * *", inputs={"n": 2})
