import json
import subprocess
import sys
from pathlib import Path

import pytest

import flowc
from flowc.serving import deploy as deploy_from_python
from flowc.serving.deployments import Deployments
from flowc.serving.folders import flows_in

FLOWC = Path(sys.executable).with_name("flowc")


def returning(number, name="main"):
    return f"flow {name}() -> int {{ return {number} }}\n"


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "flows").mkdir()
    return folder


@pytest.fixture(params=["sqlite", "memory"])
def engine(request, tmp_path):
    with flowc.Engine(tmp_path / "runs.db" if request.param == "sqlite" else None) as engine:
        yield engine


def deploy(engine, folder, now=0, **files):
    for stem, text in files.items():
        (folder / f"{stem}.flow").write_text(text)
    deployed = Deployments(engine._core.store).deploy(flows_in(folder).values(), now)
    return {it.name: it.version for it in deployed}


def output_of(engine, name):
    return engine.run(Deployments(engine._core.store).newest(name)).output


def test_main_is_known_by_its_file_and_other_flows_by_their_names(engine, folder):
    deployed = deploy(
        engine,
        folder,
        billing=returning(1) + returning(2, "refund") + returning(0, "_step"),
        shipping=returning(3) + returning(0, "_step"),
        support=returning(4, "triage"),
        shapes="type Count = int\n",
        checks='from "support.flow" import triage\ntest "four" { assert triage() == 4 }\n',
    )
    assert deployed == {"billing": 1, "refund": 1, "shipping": 1, "triage": 1}
    names = ("billing", "refund", "shipping", "triage", "support")
    assert [output_of(engine, name) for name in names] == [1, 2, 3, 4, 4]
    assert Deployments(engine._core.store).newest("main") is None


def test_a_graph_keeps_its_version_and_the_last_deployed_is_the_newest(engine, folder):
    assert deploy(engine, folder, 10, a=returning(1)) == {"a": 1}
    assert deploy(engine, folder, 20, a="# A comment.\n\n" + returning(1)) == {"a": 1}
    assert Deployments(engine._core.store).get("a").deployed_at == 10
    assert deploy(engine, folder, a=returning(2)) == {"a": 2}
    assert output_of(engine, "a") == 2
    assert deploy(engine, folder, a=returning(1)) == {"a": 1}
    assert output_of(engine, "a") == 1
    assert deploy(engine, folder, a=returning(3)) == {"a": 3}


def test_a_clash_or_a_mistake_deploys_nothing(engine, folder):
    with pytest.raises(flowc.Refused, match=r"a\.flow and .*b\.flow would both be deployed as a"):
        deploy(engine, folder, a=returning(1), b=returning(2, "a"))
    with pytest.raises(flowc.CompileError) as raised:
        deploy(engine, folder, b=returning("x"), c=returning("y"))
    assert len(raised.value.diagnostics) == 2
    assert Deployments(engine._core.store).all() == []


def test_nothing_to_deploy_is_refused(engine, folder):
    with pytest.raises(flowc.Refused, match="no flow to deploy"):
        deploy(engine, folder)
    with pytest.raises(flowc.Refused, match="cannot read"):
        deploy(engine, folder / "missing")


def test_another_process_sees_each_deploy_and_needs_no_source(folder, tmp_path):
    with flowc.Engine(tmp_path / "runs.db") as engine:
        for version in (1, 2):
            (folder / "a.flow").write_text(returning(version))
            command = [FLOWC, "deploy", folder, "--json", "--store", tmp_path / "runs.db"]
            (printed,) = json.loads(subprocess.check_output(command))
            (folder / "a.flow").unlink()
            assert printed["version"] == output_of(engine, "a") == version


def test_runs_are_paged_by_the_last_one_seen(engine):
    flow = flowc.loads(returning(1))
    for id in "abcd":
        engine.run(flow, id=id)
    assert [run.id for run in engine._core.store.runs(2, before="d")] == ["c", "b"]
    assert (
        engine._core.store.runs(2, before="a") == engine._core.store.runs(2, before="unknown") == []
    )


def test_a_program_deploys_a_folder_or_a_flow(engine, folder):
    (folder / "a.flow").write_text(returning(1))
    sources = (folder, flowc.loads(returning(2, "a")))
    deployed = [it for source in sources for it in deploy_from_python(engine, source)]
    assert [(it.name, it.version) for it in deployed] == [("a", 1), ("a", 2)]
    assert engine.run(Deployments(engine._core.store).newest("a")).output == 2


def test_the_main_of_a_file_goes_by_the_file_and_the_runs_it_starts_by_their_own(engine, folder):
    text = 'flow main() { start(child, id="c") }\n' + returning(1, "child")
    for name in "ab":
        (folder / f"{name}.flow").write_text(text)
    assert engine.run(flowc.load(folder / "a.flow"), id="r").flow == "a"
    child = engine.handle("c").wait()
    assert (child.flow, child.output) == ("child", 1)
    assert [(it.id, it.flow) for it in engine.list(flow="a")] == [("r", "a")]
    assert engine.list(flow="main") == []
    with pytest.raises(flowc.Refused, match="another flow"):
        engine.run(flowc.load(folder / "b.flow"), id="r")
