import pytest

import flowc
from flowc.compiler.analysis.taint import holdings
from flowc.stdlib.agents.dispatch import dispatcher
from tests.taint.programs import CLEAN, LEAKS, PAGE, exposures, program, steered


@pytest.mark.parametrize("name", LEAKS)
def test_a_leak_is_found(name):
    agent, text = LEAKS[name]
    assert agent in steered(flowc.loads(text))


@pytest.mark.parametrize("name", CLEAN)
def test_a_clean_program_is_left_alone(name):
    assert steered(flowc.loads(CLEAN[name])) == set()


def test_the_path_goes_by_the_call_that_leaks_and_not_by_another_of_the_same_helper():
    text = program(
        f"same({PAGE})\ntext = same(mail)\nreturn doer(text)",
        parameters="mail: str with untrusted=True",
    )
    (warning,) = exposures(flowc.loads(text))
    *path, fixes = warning.help.splitlines()[1:]
    assert [line.split(maxsplit=1)[1] for line in path] == [
        "`main` takes the untrusted `mail`",
        "it is given to `same`",
        "it is in the result of `same`",
        "it is given to `doer`",
        "having read it, `doer` can have `pay` called, and nobody is asked",
    ]
    assert warning.span.line == text.splitlines().index("return doer(text)") + 1
    assert all(fix in fixes for fix in ("approve = True", "closed type", "split `doer`"))


def test_each_leaking_call_is_reported():
    text = program(f'p = {PAGE}\ndoer(p)\ndoer("a")\nreturn doer(p)')
    assert len(exposures(flowc.loads(text))) == 2


def test_a_policy_makes_it_an_error_in_the_flows_that_it_covers():
    flows = f"flow other() -> str {{ return doer({PAGE}) }}\n"
    policy = "policy p { contain_untrusted = True; flows = [%s] }"
    assert steered(flowc.loads(program("return 1", flows + policy % "main"))) == {"doer"}
    with pytest.raises(flowc.CompileError, match="E0604"):
        flowc.loads(program("return other()", flows + policy % "main"))


def test_calls_may_be_deeper_than_pythons_stack():
    flows = "\n".join(f"flow f{n}(t: str) -> str {{ return f{n + 1}(t) }}" for n in range(400))
    flows += "\nflow f400(t: str) -> str { return t }"
    assert steered(flowc.loads(program(f"return doer(f0({PAGE}))", flows))) == {"doer"}


def test_a_value_that_nests_in_a_loop_is_followed_to_an_end():
    body = f'p: Any = {PAGE}\nfor _i in [1] {{ p = {{"a": p, "b": [p]}} }}\nreturn doer("{{p}}")'
    assert steered(flowc.loads(program(body))) == {"doer"}


def test_a_helper_with_more_ways_in_than_are_kept_apart_still_leaks():
    names = "abcdefg"
    helper = f"flow h({', '.join(f'{n}: str' for n in names)}) -> str {{ return g }}"
    calls = [
        ", ".join("p" if way >> at & 1 else '"a"' for at in range(len(names))) for way in range(128)
    ]
    body = "\n".join([f"p = {PAGE}", *(f"x = h({it})" for it in calls), "return doer(x)"])
    assert steered(flowc.loads(program(body, helper))) == {"doer"}


def test_the_analysis_knows_the_standard_librarys_dispatcher():
    assert holdings.is_dispatcher(dispatcher((), binds=False))
