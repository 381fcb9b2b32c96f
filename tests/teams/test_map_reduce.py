import subprocess
import sys

import pytest

import flowc
from flowc.cli.wording.levels import levels
from flowc.models import Model
from flowc.stdlib.models.windows import window_of

PAGES = {"pages": ["word" * 100] * 8}
"""A hundred tokens each."""
DECLARED = """
model small { name = "ollama/small"; context_window = 400 }
model large { name = "ollama/large"; context_window = 4000 }
model either { name = "ollama/large"; context_window = 4000; fallback = [small] }
agent terse { model = small }
agent desk { team = "triage"; agents = [terse]; default = terse; escalate_to = [] }
"""


def digest(body='ask("Sum up", context=group)'):
    return f"""{DECLARED}
    flow main(pages: list[str]) -> str {{
      summary = reduce group in pages with window=0.5 {{ yield {body} }}
      return summary
    }}"""


@pytest.fixture
def reader(crew):
    crew.replying(lambda _: "note")
    crew.model.context_window = 800
    return crew


@pytest.mark.parametrize(
    ("body", "requests"),
    [
        ('ask("Sum up", context=group)', 2 + 1),
        ('ask("Sum up", context=group, model=large)', 1),
        ('terse("Sum up", context=group)', 4 + 1),
        ('ask("Sum up", context=group, model=either)', 4 + 1),
        ('desk("Sum up", context=group)', 4 + 1),
        ('ask(terse("Sum up", context=group), model=large)', 2 * (4 + 1)),
    ],
)
def test_groups_fit_the_smallest_model_that_the_body_asks(reader, body, requests):
    assert reader.run(digest(body), PAGES).usage.model_calls == requests


def test_a_resumed_run_keeps_the_window_that_it_had(reader):
    reader.run(digest('review(ask("Sum up", context=group)) if len(group) > 2 else "end"'), PAGES)
    reader.model.context_window = 10
    with reader.engine() as engine:
        for question in reader.get().waiting:
            run = engine.answer("run", question.id, True)
    assert (run.output, len(reader.model.requests)) == ("end", 2)


def test_each_level_is_in_the_trace(reader):
    run = reader.run(digest('terse("Sum up", context=group)'), PAGES)
    assert [each.count for each in run.loops["summary"]] == [1, 2]
    assert [row[:5] for row in levels(run)] == [
        ["summary", "1", "8", "4", "4"],
        ["summary", "2", "4", "1", "1"],
    ]


def test_levels_start_again_each_time_a_reduce_is_reached(crew):
    run = crew.run(
        "for n in [3, 4] { s = reduce g in range(n) with size=2 { yield sum(g) } }; return 0"
    )
    assert [row[1:3] for row in levels(run)] == [["1", "3"], ["2", "2"], ["1", "4"], ["2", "2"]]


class Unmeasured(Model):
    def answer(self, request):
        return "note"


@pytest.mark.parametrize(
    ("model", "body", "said"),
    [
        ("ollama/mine", 'ask("Sum up")', "context window of the model `ollama/mine`"),
        (Unmeasured(), 'ask("Sum up")', "give it an attribute"),
        ("ollama/mine", '"".join(group)', "must ask a model"),
        ("ollama/mine", 'ask("Sum up", model=group[0])', "computed `model`"),
    ],
)
def test_an_unknown_window_is_refused_before_the_run(model, body, said):
    with flowc.Engine(None, model=model) as engine, pytest.raises(flowc.Refused, match=said):
        engine.run(flowc.loads(digest(body)), PAGES)


def test_a_listed_model_needs_no_declaration(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    assert window_of(None, "openai/gpt-4o") == 128_000
    with pytest.raises(flowc.Refused, match="context_window"):
        window_of(None, "openai/unheard-of")


@pytest.mark.parametrize("options", ["window=50", "window=0", "window=0.5, tokens=10"])
def test_a_window_is_a_share_and_stands_alone(options):
    with pytest.raises(flowc.CompileError, match="window"):
        flowc.loads(digest().replace("window=0.5", options))


def test_a_test_block_needs_no_window(tmp_path):
    (file := tmp_path / "digest.flow").write_text(
        digest() + '\ntest "one request" { mock(ask, "note"); assert main(["a", "b"]) == "note" }'
    )
    done = subprocess.run([sys.executable, "-m", "flowc", "test", file], capture_output=True)
    assert (done.returncode, b"1 passed" in done.stdout) == (0, True), done
