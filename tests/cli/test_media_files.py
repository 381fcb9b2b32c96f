import json

import pytest
from click.testing import CliRunner

import flowc as library
from flowc.cli.actions.artifacts import save_artifacts
from flowc.cli.commands.past import artifacts
from tests.media.samples import CAT, PDF, PNG, REPORT


@pytest.fixture
def echo(flowc, write, tmp_path):
    for name, data in {"cat.png": PNG, "report.pdf": PDF, "empty.png": b"", "a.png": b"hi"}.items():
        (tmp_path / name).write_bytes(data)

    def echo(type, *arguments):
        write(f"flow main(x: {type}) -> Any {{ return x }}")
        return flowc("run", "a.flow", *arguments, "--json")

    return echo


@pytest.mark.parametrize("type", ["Media", "Media | None"])
def test_a_file_is_given_by_its_path(echo, type):
    printed = echo(type, "x=@cat.png").json
    assert [printed["output"]] == printed["artifacts"] == [CAT.to_json()]


def test_a_list_is_given_a_file_at_a_time(echo):
    output = echo("list[Media]", "x=@cat.png", "x=@report.pdf").json["output"]
    assert output == [CAT.to_json(), REPORT.to_json()]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["x=@empty.png"], "the input x: empty.png is empty"),
        (["x=@a.png"], "does not begin like a PDF or an image"),
        (["x=@missing.png"], "there is no file missing.png"),
        (["x=@."], "cannot read .: Is a directory"),
        (["x=cat.png"], "Expected @PATH of an image or a PDF"),
        (["x=@cat.png", "x=@cat.png"], "given twice"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(echo, arguments, cause):
    ending = echo("Media", *arguments)
    assert ending.status == 2
    assert cause in ending.out + ending.err


def test_a_file_answers_a_question(echo, flowc, write):
    write('flow main() -> Media { return input("A photo?") }')
    parked = flowc("run", "a.flow", "--json").json
    answered = flowc("answer", parked["id"], parked["waiting"][0]["id"], "@cat.png", "--json")
    assert answered.json["artifacts"] == [CAT.to_json()]


def test_artifacts_are_saved_inside_the_folder_whatever_their_names(tmp_path):
    media = [library.Media(PNG, name="../../my cat.exe"), library.Media(PDF)]
    with library.Engine(None) as engine:
        run = engine.run(library.loads("flow main(x: Any) -> Any { return x }"), {"x": media})
    assert {path: path.read_bytes() for path in save_artifacts(run, tmp_path / "out")} == {
        tmp_path / "out" / f"my-cat-{CAT.id[6:18]}.png": PNG,
        tmp_path / "out" / f"media-{REPORT.id[6:18]}.pdf": PDF,
    }
    with pytest.raises(library.Refused, match="cannot save the artifacts"):
        save_artifacts(run, tmp_path / "kit.py")


def test_the_command_that_a_run_suggests_saves_its_artifacts(echo, flowc, tmp_path):
    ran = echo("Media", "x=@cat.png", "--store", "my runs.db").json
    for ending in (
        flowc("show", ran["id"], "--store", "my runs.db"),
        flowc("run", "a.flow", "x=@cat.png", "--store", "my runs.db"),
    ):
        ((_, *arguments),) = ending.suggested("artifacts")
        assert (
            tmp_path / CliRunner().invoke(artifacts, arguments).stdout.strip()
        ).read_bytes() == PNG
    (saved,) = json.loads(CliRunner().invoke(artifacts, [*arguments, "-o", "a/b", "--json"]).stdout)
    assert saved == CAT.to_json() | {"path": f"a/b/cat-{CAT.id[6:18]}.png"}


def test_a_run_with_no_artifacts_says_so_and_an_unknown_run_is_refused(echo, tmp_path):
    ending = CliRunner().invoke(artifacts, [echo("int", "x=1").json["id"], "-o", "out"])
    assert (ending.exit_code, ending.stdout, (tmp_path / "out").exists()) == (0, "", False)
    assert "has no artifacts" in ending.stderr
    assert CliRunner().invoke(artifacts, ["nothing"]).exit_code == 2
