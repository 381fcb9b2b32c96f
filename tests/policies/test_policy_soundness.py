"""Generated programs whose policy is proved are run, to see that it holds."""

import random

import pytest

import flowc

PRELUDE = """
tool refund() -> str
tool look() -> bool
tool verify() -> bool
"""


class Writer:
    """`check` is the step whose answer the policy rests on."""

    def __init__(self, seed, check):
        self.random, self.check = random.Random(seed), check

    def pick(self, *choices):
        return self.random.choice(choices)

    def test(self, depth=0):
        if depth < 2 and self.random.random() < 0.3:
            left, right = self.test(depth + 1), self.test(depth + 1)
            joined = f"({left} and {right})", f"({left} and {right})", f"({left} or {right})"
            return self.pick(*joined, f"(not {left})", f"({left} == {right})")
        return self.pick("a", "a", "b", self.check, self.check, "look()", "n > 0", self.helper)

    def block(self, depth, pure=False):
        statements = (self.statement(depth + 1, pure) for _ in range(self.pick(1, 1, 2)))
        return "{\n" + "\n".join(statements) + "\n}"

    def statement(self, depth, pure=False):
        """A `pure` one neither assigns nor jumps, so it may stand in a concurrent body."""
        name, test, check = self.pick("a", "b"), self.test, self.check

        def block(pure=pure):
            return self.block(depth, pure)

        ways = [
            lambda: f"if {test()} {{ refund() }}",
            lambda: f"assert {test()}",
            lambda: (
                self.pick("refund()", "look()", "review(n)")
                + self.pick("", " with approve=True", " with approve=a", " with review=b", "")
            ),
            lambda: f"look() with {self.pick('undo=refund()', 'fallback=bool(refund())')}",
        ]
        if not pure:
            ways += [
                lambda: f"{name} = {test()}",
                lambda: f"{name} = {check} with fallback={self.pick('True', 'False', 'b')}",
                lambda: f"{name} = race {{ {check}, {self.pick(check, 'look()')} }}",
                lambda: f"if not {test()} {{ return {self.pick('a', 'b', 'False')} }}",
                lambda: (
                    f"parallel{self.pick('', ' with limit=1')} {{\n"
                    f"{name} = {test()}\ndo {block(True)}\n}}"
                ),
            ]
        if depth < 3:
            ways += [
                lambda: f"if {test()} {block()}",
                lambda: f"if {test()} {block()} else {block()}",
                lambda: f"try {block()} catch {block()}",
                lambda: f"try {block()} finally {block(True)}",
                lambda: f"for _i in range(n) {block()}",
                lambda: f'loop with max=2, on_max="stop" {block()} until {test()}',
                lambda: f"do with {self.pick('retry=1, backoff=0', 'approve=True')} {block()}",
                lambda: (
                    f"_r = map _k in range(n) {{\ndo {block(True)}\nyield 1\n}}"
                    if not pure
                    else "look()"
                ),
                lambda: (
                    f'parallel with on_error="continue" {{\ndo {block(True)}\ndo {block(True)}\n}}'
                ),
            ]
        return self.pick(*ways)()

    def program(self):
        self.helper = "(n > 0 and helper(n - 1, b))"
        helper = f"b = False\n{self.statement(2)}\nreturn {self.test()}"
        self.helper = "helper(n, a)"
        body = "\n".join(self.statement(1) for _ in range(self.pick(2, 3, 4)))
        return (
            f"{PRELUDE}flow helper(n: int, a: bool) -> bool {{\n{helper}\n}}\n"
            f"flow main(n: int) {{\na = False\nb = False\n{body}\nif a {{ refund() }}\n}}\n"
        )


def refunds(engine, flow, seed, agree):
    """Whether a run calls `refund`. Tools fail at random, and `verify` never succeeds."""
    chance, called = random.Random(seed), []

    def unreliably(value):
        if chance.random() < 0.25:
            raise flowc.Transient("down")
        return value

    tools = {
        "refund": lambda: called.append(True) or "paid",
        "look": lambda: unreliably(chance.random() < 0.5),
        "verify": lambda: unreliably(False),
    }
    run = engine.run(flow, {"n": seed % 3}, tools=tools)
    while run.waiting:
        answer = agree or chance.choice([False, {"reject": "no"}])
        run = engine.answer(run.id, run.waiting[0].id, answer, tools=tools)
    return bool(called)


@pytest.mark.parametrize(
    ("rule", "check", "code"),
    [
        ("gated = [refund]", 'approve("?")', "E0600"),
        ("order = [verify, refund]", "verify()", "E0603"),
    ],
)
def test_no_run_breaks_a_policy_that_is_proved(rule, check, code):
    proved = caught = 0
    with flowc.Engine(None) as engine:
        for seed in range(40):
            text = Writer(seed, check).program()
            try:
                flow = flowc.loads(f"{text}policy p {{ flows = [main]; {rule} }}", flow="main")
                is_proved = True
            except flowc.CompileError as error:
                if {each.code for each in error.diagnostics} != {code}:
                    continue
                flow, is_proved = flowc.loads(text, flow="main"), False
            is_broken = any(refunds(engine, flow, run, code == "E0603") for run in range(4))
            assert not (is_proved and is_broken), text
            proved, caught = proved + is_proved, caught + is_broken
    assert proved >= 8  # The proof does not refuse everything,
    assert caught >= 8  # and these runs do find the faults that there are.
