"""Frames that wait on cells. No statement spells these, so the graphs are written by hand."""

import pytest

import flowc
from flowc.compiler.ir.expressions import Const, Var
from flowc.compiler.ir.module import Graph
from flowc.compiler.ir.states import Branch, Each, Effect, Fork, Wait
from flowc.compiler.rewrites.sketch import Sketch


def graph(*steps, cells=None):
    """A str assigns, a state stands as it is, and a function makes one with the sketch."""
    sketch = Sketch()
    sketch.let(jobs=Var(name="@jobs"), closed=Var(name="@closed"), busy=Var(name="@busy"))
    for number, step in enumerate(steps):
        if isinstance(step, str):
            sketch.set(f"s{number}", step, f"s{number + 1}")
        else:
            sketch.add(f"s{number}", step(sketch) if callable(step) else step, f"s{number + 1}")
    sketch.end(f"s{len(steps)}", "None")
    return Graph(cells={k: Const(value=v) for k, v in (cells or {}).items()}, states=sketch.states)


def until(condition, **fields):
    return lambda sketch: Wait(until="condition", subject=sketch.expr(condition), **fields)


def tool(name, arguments):
    return lambda sketch: Effect(function=name, arguments=sketch.expr(arguments))


def slow(text, seconds):
    return tool("slow", f"{{'text': {text}, 'seconds': {seconds}}}")


def together(*names, **fields):
    return Fork(branches=tuple(Branch(name=name, graph=name) for name in names), **fields)


def each_job(**fields):
    each = Each(target="job", items=Var(name="@jobs"), graph="job")
    return Fork(each=each, until=Var(name="@closed"), **fields)


@pytest.fixture
def play(world, tmp_path):
    def play(**graphs):
        module = world.compile('slow("", 0); broken(""); crash("")').stage("core")
        (path := tmp_path / "ir.json").write_text(module.but(graphs=graphs).model_dump_json())
        return world._do("arun", flowc.load(path), id="run")

    return play


def test_a_frame_goes_on_as_soon_as_its_condition_holds(world, play):
    play(
        main=graph(together("waiter", "setter"), cells={"@closed": False}),
        waiter=graph(until("closed"), slow("'woken'", 0)),
        setter=graph(slow("'first'", 5), "closed = True", slow("'last'", 5)),
    )
    assert (world.ledger, world.times) == (["first", "woken", "last"], pytest.approx([5, 5, 10]))


def test_nothing_comes_between_a_wait_and_what_follows_it(world, play):
    lock = graph(until("not busy"), "busy = True", slow("job", 1), "busy = False")
    main = graph(each_job(), cells={"@jobs": list("abcd"), "@closed": True, "@busy": False})
    play(main=main, job=lock)
    assert (world.ledger, world.times) == (list("abcd"), pytest.approx([1, 2, 3, 4]))


@pytest.mark.parametrize(("limit", "times"), [(None, [1, 10, 11]), (Const(value=1), [1, 10, 20])])
def test_a_fork_takes_on_items_until_it_is_closed(world, play, limit, times):
    run = play(
        main=graph(together("jobs", "boss"), cells={"@jobs": [], "@closed": False}),
        jobs=graph(each_job(limit=limit)),
        boss=graph("jobs += ['a']", slow("'boss'", 1), "jobs += ['b']; closed = True"),
        job=graph(slow("job", 10)),
    )
    assert (run.status, world.ledger) == ("completed", ["boss", "a", "b"])
    assert world.times == pytest.approx(times)


def test_a_failure_beside_them_cancels_frames_that_wait(world, play):
    run = play(
        main=graph(together("jobs", "waiter", "boss"), cells={"@jobs": ["a"], "@closed": False}),
        jobs=graph(each_job()),
        waiter=graph(until("closed")),
        boss=graph(tool("broken", "{'text': 'boss', 'seconds': 1}")),
        job=graph(slow("job", 10)),
    )
    assert (run.error.kind, world.ledger) == ("ValueError", ["boss"])


@pytest.mark.parametrize("stuck", [until("closed"), each_job()])
def test_a_wait_that_nothing_can_end_fails_the_run(play, stuck):
    main = graph(slow("'a'", 1), stuck, cells={"@jobs": [], "@closed": False})
    run = play(main=main, job=graph())
    assert (run.status, run.error.kind) == ("failed", "Invalid")
    assert "nothing can bring about" in run.error.message


def test_a_condition_that_comes_to_fail_raises_where_it_waits(play):
    run = play(
        main=graph(together("waiter", "setter"), cells={"@busy": 1}),
        waiter=graph(until("1 / busy > 5")),
        setter=graph("busy = 0", slow("'a'", 1)),
    )
    assert run.error.kind == "ZeroDivisionError"


@pytest.mark.parametrize("change", ["jobs = [1]", "jobs += [1]"])
def test_each_way_of_assigning_a_cell_wakes_those_who_wait(world, play, change):
    play(
        main=graph(together("waiter", "setter"), cells={"@jobs": []}),
        waiter=graph(until("jobs"), slow("'woken'", 0)),
        setter=graph(slow("'first'", 5), change),
    )
    assert world.ledger == ["first", "woken"]
