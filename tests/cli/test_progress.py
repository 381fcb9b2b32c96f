from flowc.cli.terminal.channels import styled
from flowc.cli.terminal.progress import Progress
from flowc.engine.events import StepCancelled, StepFinished, StepStarted, TextStreamed


def lines_left_by(*events):
    progress = Progress(ascii_only=True)
    lines = [*filter(None, map(progress.take, events)), *progress.unlisted()]
    return [styled(line).plain for line in lines]


def step(path, function, *between, error=None):
    return StepStarted("r", path, function), *between, StepFinished("r", path, function, 1.5, error)


def test_a_large_map_leaves_a_few_lines_and_hides_no_failure_among_them():
    items = (event for n in range(5000) for event in step(f"xs[{n}]/fetch", "fetch"))
    lines = lines_left_by(*items, *step("xs[5000]/fetch", "fetch", error="Timeout: too\nslow"))
    assert lines[9:] == [
        "+ xs[9]/fetch  1.5s",
        "x xs[5000]/fetch  Timeout: too slow",
        "  xs/fetch: 4,990 more finished",
    ]


def test_concurrent_streams_are_kept_apart():
    (a_starts, a_ends), (b_starts, b_ends) = step("a", "flowc.model"), step("b", "flowc.model")
    pieces = [("a", "one "), ("b", "un "), ("a", "two"), ("b", "deux")]
    streamed = (TextStreamed("r", *piece) for piece in pieces)
    assert lines_left_by(a_starts, b_starts, *streamed, b_ends, a_ends) == [
        "+ b model  1.5s  un deux",
        "+ a model  1.5s  one two",
    ]


def test_a_cancelled_step_is_shown_and_bookkeeping_is_not():
    cut_short = StepStarted("r", "x", "fetch"), StepCancelled("r", "x", "fetch")
    assert lines_left_by(*step("t", "flowc.now"), *cut_short) == ["- x fetch  cut short"]


def test_the_effects_behind_chains_budgets_and_scopes_are_not_steps():
    events = (step("x", f"flowc.{name}") for name in ("lineup", "allowance", "scopes"))
    assert lines_left_by(*(event for each in events for event in each)) == []
