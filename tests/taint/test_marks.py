import json
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

import flowc
from flowc import Untrusted, std
from tests.taint.programs import steered

SERVER = json.dumps([sys.executable, str(Path(__file__).parents[1] / "declared/notes_server.py")])


def marks(text):
    tools = flowc.loads(text).ir.tools
    return {name: (tool.untrusted, tool.sensitive) for name, tool in tools.items()}


def offering(tools, declarations=""):
    return (
        f'{declarations}\nagent a {{ tools = [{tools}] }}\nflow main() -> str {{ return a("Go") }}'
    )


def test_the_standard_tools_are_marked():
    web, acts = ["web_search", "scrape_page", "http_request"], ["run_code", "run_process"]
    names = ", ".join([*web, *acts, "write_file", "read_file"])
    assert marks(offering(names, f"from std import {names}")) == (
        dict.fromkeys(web, (True, False))
        | dict.fromkeys([*acts, "write_file"], (False, True))
        | {"read_file": (False, False)}
    )


@pytest.mark.parametrize(
    ("more", "agents"), [("", {"a"}), ("approve = True", set()), ("sensitive = False", set())]
)
def test_a_declaration_keeps_a_standard_tools_mark_unless_it_gates_or_overrules_it(more, agents):
    run = f'tool run(code: str) {{ python = "std:run_code"\n{more} }}'
    text = offering("web_search, run", f"from std import web_search\n{run}")
    assert steered(flowc.loads(text)) == agents


def test_a_servers_tools_have_its_marks_unless_they_say_otherwise():
    found = marks(
        offering(
            "notes",
            f'mcp notes {{ command = {SERVER}; untrusted = True; only = ["refuse", "pid"] }}\n'
            "tool refuse() -> str { mcp = notes; untrusted = False; sensitive = True }",
        )
    )
    assert found == {"refuse": (False, True), "notes.pid": (True, False)}


def test_a_mark_is_a_constant_bool():
    with pytest.raises(flowc.CompileError, match="`untrusted`"):
        flowc.loads(offering("t", 'tool t() { untrusted = "yes" }'))


@flowc.tool(sensitive=True)
def pay(to: str) -> str:
    return to


@flowc.tool(untrusted=True)
def fetch(url: str) -> str:
    return url


@dataclass
class Mail:
    id: str
    lines: list[Untrusted[str]]


doer = flowc.Agent("doer", tools=[pay])


def test_the_builder_marks_tools_inputs_and_fields():
    @flowc.flow
    def from_a_tool(f) -> str:
        return doer(fetch("u"))

    @flowc.flow
    def from_an_input(f, text: Untrusted[str]) -> str:
        return doer(text)

    @flowc.flow
    def from_a_field(f, mail: Mail) -> str:
        return doer(mail.lines[0])

    @flowc.flow
    def from_another_field(f, mail: Mail) -> str:
        return doer(mail.id)

    for flow in (from_a_tool, from_an_input, from_a_field):
        assert steered(flow) == {"doer"}
    assert steered(from_another_field) == set()


@pytest.mark.parametrize(
    ("run", "agents"),
    [
        (std.run_code, {"a"}),
        (std.configured(std.run_code, languages=["python"])["run_code"], {"a"}),
        (flowc.tool(std.run_code, approve=True), set()),
        (flowc.tool(std.run_code, sensitive=False), set()),
    ],
)
def test_the_builder_keeps_or_overrules_a_standard_tools_mark(run, agents):
    agent = flowc.Agent("a", tools=[std.web_search, run])

    @flowc.flow
    def main(f) -> str:
        return agent("Go")

    assert steered(main) == agents


def test_a_result_cannot_be_annotated_as_untrusted():
    @flowc.tool
    def read() -> Untrusted[str]:
        return ""

    @flowc.flow
    def main(f) -> str:
        return read()

    with pytest.raises(flowc.CompileError, match="untrusted=True"):
        main.text()


@pytest.mark.parametrize("way", ['python = "textwrap:dedent"', 'command = ["echo", text]'])
@pytest.mark.parametrize("mark", ["untrusted", "sensitive"])
def test_a_mark_holds_under_every_name_that_does_not_overrule_it(way, mark):
    stated = {"first": f"{mark} = True", "silent": "", "overruled": f"{mark} = False"}
    tools = (f"tool {name}(text: str) -> str {{ {way}\n{it} }}" for name, it in stated.items())
    assert marks(offering("silent, overruled", "\n".join(tools))) == {
        "silent": (mark == "untrusted", mark == "sensitive"),
        "overruled": (False, False),
    }


@pytest.mark.parametrize("type_", [Untrusted[str], list[Untrusted[str]]])
def test_a_signal_cannot_be_annotated_as_untrusted(type_):
    @flowc.flow
    def main(f) -> str:
        return doer(f"{f.typed(type_, f.wait('mail'))}")

    with pytest.raises(flowc.CompileError, match="only a parameter or a field"):
        main.text()


def test_the_text_of_the_ir_shows_marks():
    tool = "tool t() { untrusted = True; sensitive = True }"
    text = flowc.loads(f"{tool}\nflow main(m: str with untrusted=True) {{ t() }}").text()
    assert "with untrusted=True, sensitive=True" in text
    assert "main(m: str with untrusted=True)" in text
