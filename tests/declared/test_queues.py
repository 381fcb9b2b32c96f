"""`queue` reaches the IR from every kind of tool. What Temporal makes of it is tested there."""

import pytest

import flowc
from flowc.compiler.analysis.changes import changes
from tests.declared.test_mcp import STDIO


def queues_of(flow):
    return {name: tool.queue for name, tool in flow.ir.tools.items()}


def with_tool(properties):
    return flowc.loads(f"tool t() -> Any {{ {properties} }}\nflow main() -> Any {{ return t() }}")


@pytest.mark.parametrize(
    "way",
    ['doc = "Bound."', 'python = "os:getcwd"', 'http = "GET https://x.test"', 'command = ["ls"]'],
)
def test_any_tool_may_name_a_queue(way):
    flow = with_tool(f'{way}; queue = "gpu-1.a_b"')
    assert queues_of(flow) == {"t": "gpu-1.a_b"}
    assert 'queue="gpu-1.a_b"' in flow.text()
    assert "queue" not in with_tool(way).ir.model_dump_json()


def test_a_servers_queue_is_that_of_each_tool_that_names_none():
    flow = flowc.loads(f"""
        mcp notes {{ {STDIO}; only = ["pid", "refuse", "variable"]; queue = "desk" }}
        tool refuse() -> str {{ mcp = notes }}
        tool variable(name: str) -> str {{ mcp = notes; queue = "own" }}
        agent a {{ tools = [notes] }}
        flow main() -> str {{ return a("Hi") }}
    """)
    assert queues_of(flow) == {"refuse": "desk", "variable": "own", "notes.pid": "desk"}


def test_the_builder_takes_a_queue_and_a_local_run_ignores_it():
    @flowc.tool(queue="gpu")
    def draw() -> int:
        return 7

    @flowc.flow
    def main(f: flowc.Builder) -> int:
        return draw()

    assert queues_of(main) == {"draw": "gpu"}
    with flowc.Engine(None) as engine:
        assert engine.run(main).output == 7


def test_a_diff_shows_a_change_of_queue():
    (change,) = changes(with_tool('queue = "cpu"').ir, with_tool('queue = "gpu"').ir)
    assert (change.subject, change.aspect) == ("tool t", "queue")


@pytest.mark.parametrize("name", ['""', '"a b"', '"gpü"', '"gpu\\n"', '"q" * 101', "1"])
def test_a_bad_name_is_refused(name):
    with pytest.raises(flowc.CompileError, match="`queue`"):
        with_tool(f"queue = {name}")
