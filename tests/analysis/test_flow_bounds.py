"""The bounds of flows made by hand, and adversaries that reach them."""

from fractions import Fraction
from itertools import count

import pytest

import flowc
from flowc.compiler.analysis.bounds import bounds_of
from flowc.compiler.ir.loading import load_module
from flowc.compiler.ir.semantics.faults import Fault
from flowc.stdlib.models.chains import OVERFLOW
from flowc.testing import ToolCall
from tests.teams.kit import Crew

PRELUDE = """
tool work(text: str) -> str
tool search() -> list[str]
type Few { names: list[str] with max=5 }
type Doc { pages: list[str] }
"""
ONCE = "with retry=0, repairs=0"


def bounds(source):
    return bounds_of(flowc.loads(source + PRELUDE).stage("core"), "main")


def flow(body, parameters=""):
    return bounds(f"flow main({parameters}) -> Any {{\n{body}\nreturn None\n}}")


@pytest.mark.parametrize(
    ("parameters", "body", "calls"),
    [
        ("", 'work("a"); work("b") with retry=2', "4"),
        ("", 'work("a") with retry=1, fallback=work("b")', "3"),
        ("", 'work("a") with once=True', "1"),
        ("a: bool", 'if a { work("a"); work("b") } else { work("c") }', "2"),
        (
            "docs: list[str]",
            'work("a")\nout = map d in docs { yield work(d) with retry=1 }',
            "1 + 2·len(docs)",
        ),
        ("n: int", 'loop with max=n { work("a") }', "n"),
        ("n: int", 'for i in range(2 * n + 1) { work("a") }', "1 + 2·n"),
        (
            "a: list[str], b: list[str]",
            "for x in a { for y in b { work(x + y) } }",
            "len(a)·len(b)",
        ),
        ("a: list[str]", "for p in [x + y for x in a for y in a] { work(p) }", "len(a)^2"),
        ("a: list[Doc]", "for d in a { for p in d.pages { work(p) } }", "len(a)·len(a[*].pages)"),
        ("a: Few", "for x in a.names { work(x) }", "5"),
        ("", "for x in search()[:7] { work(x) }", "8"),
        ("a: list[str], k: int", "for x in a[:k] { work(x) }", "len(a)"),
        (
            "few: Few, b: bool",
            'a = few.names\nif b { a = ["x"] }\nfor x in a + a { work(x) }',
            "10",
        ),
        ("", 'found: Few = ask("Name some")\nout = map x in found.names { yield work(x) }', "5"),
        ("a: list[str]", "b = map x in a { yield x }\nfor x in b { work(x) }", "len(a)"),
        ("", 'a = ["x"]\ntry { a = ["x", "y"] } catch e { pass }\nfor x in a { work(x) }', "2"),
        ("a: list[str]", 'for x in a { work(x) with undo=work("back") }', "2·len(a)"),
        (
            "a: list[str]",
            "out = reduce g in a with size=4 { yield work(g[0]) }",
            "groups(len(a), 4)",
        ),
        ("a: Few", "out = reduce g in a.names with size=2 { yield work(g[0]) }", "6"),
        (
            "a: list[str]",
            "out = reduce g in a with tokens=9, max_levels=2 { yield work(g[0]) }",
            "1 + 2·len(a)",
        ),
        ("", 'machine with max=6 { state a { work("a"); goto b }\nstate b { goto a } }', "6"),
    ],
)
def test_tool_calls(parameters, body, calls):
    assert str(flow(body, parameters).tool_calls) == calls


@pytest.mark.parametrize(
    ("body", "why", "line"),
    [
        ("found = search()\nfor x in found { work(x) }", "the number of items", 3),
        (
            'a = ["x"]\nloop with max=9 {\na += a\nfor x in a { work(x) } }',
            "the number of items",
            5,
        ),
        ('work("a") with once=True, timeout=1', "a person", 2),
        ("main()\nwork('a')", "recursion", 2),
    ],
)
def test_what_cannot_be_known_is_unbounded_and_says_why(body, why, line):
    calls = flow(body).tool_calls
    assert (str(calls), calls.constant, calls.at({})) == ("unbounded", None, None)
    assert why in calls.why.text
    assert calls.why.position.line == line


@pytest.mark.parametrize("items", ["range(1 // zero)", "[1][zero + 5]", "range(10 ** (zero + 17))"])
def test_an_expression_that_would_raise_has_no_known_size(items):
    assert flow(f"zero = 0\nn: Any = {items}\nfor x in n {{ work('a') }}").tool_calls.why


def test_what_a_recursion_leaves_to_undo_is_unbounded_too():
    source = """
    tool book(text: str) -> str { undo = work(text) }
    agent helper { tools = [book, helper]; max_calls_per_turn = 1 }
    flow main() { helper("a") }"""
    assert "recursion" in bounds(source).by_tool["work"].why.text


def test_an_unbounded_loop_leaves_the_other_counts_alone():
    found = flow("ask('a')\nfor x in search() { work(x) }")
    assert (found.model_calls.constant, found.by_tool["search"].constant) == (16, 1)


@pytest.mark.parametrize(
    ("depth", "calls"), [("3", "15"), ("100", "unbounded"), ("n", "unbounded")]
)
def test_a_recursion_is_followed_while_its_end_is_in_sight(depth, calls):
    source = f"""
    flow down(n: int) {{ work("a"); if n > 0 {{ down(n - 1); down(n - 1) }} }}
    flow main(n: int) {{ down({depth}) }}"""
    assert str(bounds(source).tool_calls) == calls


def test_a_formula_is_worked_out_from_inputs_and_their_defaults():
    body = "for d in a { for p in d.pages { loop with max=n { work(p) } } }"
    calls = flow(body, "a: list[Doc], n: int = 2").tool_calls
    docs = [{"pages": ["a"]}, {"pages": ["a", "b", "c"]}]
    assert [calls.at(it) for it in ({"a": docs}, {"a": docs, "n": 5}, {})] == [12, 30, None]


def test_output_is_bounded_where_it_is_capped_and_costed_where_it_is_priced():
    model = 'model m { name = "openai/x"; max_tokens = 500; price = {"input": 1, "output": 2.5} }\n'
    calls = f"ask('a') {ONCE}, model=m\nfor x in a {{ ask(x) {ONCE}, model=m, max_tokens=100 }}"
    found = bounds(f"{model}flow main(a: list[str]) {{ {calls} }}")
    assert str(found.output_tokens) == "500 + 100·len(a)"
    assert str(found.output_cost()) == "0.00125 + 0.00025·len(a)"
    assert found.output_cost().at({"a": ["x"]}) == Fraction(15, 10_000)
    assert "max_tokens" in flow("ask('a')").output_tokens.why.text
    assert "no price" in flow("ask('a') with max_tokens=5").output_cost().why.text


def test_the_critical_path_takes_the_longest_branch_and_one_item_of_a_map():
    body = f"""parallel {{
      x = work("quick")
      y = work("slow") with retry=2
    }}
    out = map it in a {{ yield ask(it) {ONCE} }}
    for it in a {{ approve(it) }}"""
    found = flow(body, "a: list[str]")
    path = [(it.position.line, it.kind, str(it.times)) for it in found.critical_path]
    assert path == [(4, "tool", "3"), (6, "model", "1"), (7, "person", "len(a)")]
    assert str(found.critical_length) == "4 + len(a)"


def test_compiled_ir_has_the_same_bounds():
    source = "flow main(a: list[str]) { out = reduce g in a with size=3 { yield ask(g[0]) } }"
    stored = load_module(flowc.loads(source).stage("core").model_dump_json())
    assert str(bounds_of(stored, "main").model_calls) == "16·groups(len(a), 3)"


def test_a_graph_is_counted_once_however_many_paths_lead_to_it():
    flows = "".join(f"flow f{n}() {{ f{n + 1}(); f{n + 1}() }}\n" for n in range(40))
    source = flows + "flow f40() { work('a') }\nflow main() { f0() }"
    assert bounds(source).tool_calls.constant == 2**40


def stubborn(attempts=1, width=1):
    """Fails all but the last attempt, calls every turn's tools, and never fits a schema."""
    numbers = count()

    def reply(request):
        if next(numbers) % attempts < attempts - 1:
            return Fault("Model", "down", transient=True)
        name = next(iter(request.tools), None)
        given = {"text" if name == "note" else "task": "more"}
        return [ToolCall(name, given)] * width if name else "unusable"

    return reply


CHAIN = 'model m { name = "openai/a"; fallback = ["openai/b", "openai/c"] }\n'
BRIEF = 'guardrail brief { on = "output"; max_length = 2; on_fail = "retry"; retries = 2 }\n'


@pytest.mark.parametrize(
    ("declared", "body", "reply", "requests", "calls"),
    [
        ("", "n: int = ask('a')", stubborn(4), 16, 0),
        ("", "n: int = ask('a') with retry=1, repairs=2", stubborn(2), 6, 0),
        ("", "n: int = ask('a') with max_total_tokens=100000", stubborn(4), 16, 0),
        (CHAIN, "n: int = ask('a') with model=m, retry=1, repairs=1", stubborn(6), 12, 0),
        (BRIEF, f"ask('a') {ONCE}, guardrails=[brief]", stubborn(), 3, 0),
        (
            "",
            f"out = reduce g in list('abcdefg') with size=2 {{ yield ask(g[0]) {ONCE} }}",
            stubborn(),
            7,
            0,
        ),
    ],
)
def test_an_adversary_reaches_the_bound(declared, body, reply, requests, calls, tmp_path):
    crew, source = Crew(tmp_path).replying(reply), f"{declared}flow main() {{ {body} }}"
    crew.run(source)
    found = bounds_of(crew.compile(source).stage("core"), "main")
    assert (found.model_calls.constant, found.tool_calls.constant) == (requests, calls)
    assert (len(crew.model.requests), len(crew.ledger)) == (requests, calls)


@pytest.mark.parametrize("sequential", [False, True])
def test_calls_past_the_cap_of_a_turn_go_back_refused(sequential, tmp_path):
    crew = Crew(tmp_path).replying(stubborn(width=5))
    crew.tools["jot"] = lambda task: crew.ledger.append(task) or task
    source = f"""
    tool jot(task: str) -> str {{ sequential = {sequential} }}
    agent worker {{ tools = [jot]; max_turns = 3; max_calls_per_turn = 2 }}
    flow main() -> str {{ return worker("a") }}"""
    assert crew.run(source).output == "unusable"
    results = [it for it in crew.model.requests[1].messages if it["role"] == "tool"]
    assert [it["failed"] for it in results] == [False, False, True, True, True]
    assert "only the first 2 calls" in results[-1]["text"]
    found = bounds_of(crew.compile(source).stage("core"), "main")
    assert len(crew.ledger) == found.tool_calls.constant == 4


@pytest.mark.parametrize("overflows", [1, 99])
def test_a_turn_may_overflow_once(overflows, tmp_path):
    down, long = Fault("Model", "down", transient=True), Fault("Model", OVERFLOW + "too long")
    replies = iter([down, long] * overflows + [down, "done"])
    crew = Crew(tmp_path).replying(lambda _: next(replies))
    said = "[{'role': 'user', 'text': 'b ' * 900}, {'role': 'assistant', 'text': 'c'}]"
    source = f"flow main() {{ ask('a') with retry=1, repairs=0, history={said} * 20 }}"
    crew.run(source)
    found = bounds_of(crew.compile(source).stage("core"), "main")
    assert len(crew.model.requests) == found.model_calls.constant == 4


@pytest.mark.parametrize(
    ("limits", "delegations"),
    [
        ("", "2·calls_per_turn"),
        ("max_calls_per_turn = 3", "6"),
        ("max_delegations = 4", "4"),
        ("max_delegations = 4; background_tasks = True", "4"),
        ("max_calls = {'a': 1, 'b': 2}", "3"),
        ("max_calls = {'a': 1, 'b': 9}; max_delegations = 5", "5"),
    ],
)
def test_a_manager_is_bounded_by_its_limits(limits, delegations):
    members = "".join(f"flow {it}(task: str) -> str {{ return work(task) }}\n" for it in "ab")
    lead = f"agent lead {{ agents = [a, b]; max_turns = 3; {limits} }}\n"
    calls = bounds(members + lead + "flow main() { lead('a') }").tool_calls
    assert str(calls) == delegations
    assert ("max_calls_per_turn" in str(calls.legend)) == (calls.constant is None)


def test_waiting_for_a_session_is_not_on_the_critical_path():
    found = flow('ask("Hi", session="s")')
    assert found.critical_length == found.model_calls


def test_the_critical_path_is_no_longer_than_all_the_steps():
    found = bounds("""
        agent member { instructions = "Help." }
        agent lead { agents = [member]; max_delegations = 2 }
        flow main() -> str { return lead("Go") }
    """)
    assert found.critical_length == found.model_calls
    assert all(it.times.constant <= found.model_calls.constant for it in found.critical_path)
