import flowc as library

PROGRAM = """tool fetch(url: str) -> str
model small { name = "openai/mini"; max_tokens = 100; price = {"input": 1, "output": 2} }
agent reader { model = small; repairs = 0 }
flow main(docs: list[str]) -> list[str] {
  approve("Start?")
  return map doc in docs { yield reader(fetch(doc)) }
}
"""


def test_it_says_what_a_flow_can_spend_and_reach(flowc, write, folder):
    write(PROGRAM)
    ending = flowc("explain", "a.flow")
    lines = {" ".join(line.split()) for line in ending.out.splitlines()}
    assert ending.status == 0
    assert lines >= {
        "flow main(docs: list[str]) -> list[str]",
        "tool calls len(docs)",
        "fetch up to len(docs) main a.flow:6",
        "OPENAI_API_KEY openai/mini for reader",
        "api.openai.com openai/mini for reader",
        "for a yes or no always main a.flow:5",
    }
    assert not (folder / ".flowc").exists()
    assert ending.out == f"{library.load('a.flow').explain()}\n"


def test_inputs_turn_formulas_into_numbers(flowc, write):
    write(PROGRAM)
    bounds = flowc("explain", "a.flow", 'docs=["a", "b", "c"]', "--json").json["bounds"]
    assert (bounds["tool_calls"]["formula"], bounds["tool_calls"]["value"]) == ("len(docs)", 3)
    assert bounds["output_tokens"]["value"] == 100 * bounds["model_calls"]["value"]
    assert bounds["output_cost"]["value"] == 2 * bounds["output_tokens"]["value"] / 10**6


def test_compiled_ir_is_explained_as_its_source_is(flowc, write):
    write(PROGRAM)
    flowc("compile", "a.flow", "-o", "a.json")
    assert flowc("explain", "a.json").out == flowc("explain", "a.flow").out


def test_the_model_option_names_the_runs_model(flowc, write):
    write('flow main() -> str { return ask("Hi") }')
    assert [it["name"] for it in flowc("explain", "a.flow", "--json").json["hosts"]] == ["unknown"]
    report = flowc("explain", "a.flow", "--model", "groq/x", "--json").json
    assert [it["name"] for it in report["hosts"]] == ["api.groq.com"]
    assert report["models"][0]["calls"] == report["bounds"]["model_calls"]


def test_bad_inputs_are_refused(flowc, write):
    write(PROGRAM)
    for word, cause in (("dogs=1", "no input dogs"), ("docs=[1]", "docs")):
        ending = flowc("explain", "a.flow", word)
        assert (ending.status, ending.out) == (2, "")
        assert cause in ending.err


def test_a_built_flow_explains_itself():
    @library.tool
    def double(n: int) -> int:
        return 2 * n

    @library.flow
    def twice(f: library.Builder, n: int) -> int:
        return double(double(n))

    assert twice.explain().to_json()["bounds"]["tool_calls"]["value"] == 2
