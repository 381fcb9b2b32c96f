"""Expressions, and the statements that run one thing at a time."""

import json

from tests.generated import tree
from tests.generated.oracle.state import Cancelled, Error, Jump, Stopped
from tests.generated.oracle.steps import Steps


def _spelled(value):
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


class Statements(Steps):
    def read(self, name, here):
        first, *fields = name.split(".")
        value = here.variables[first]
        for each in fields:
            value = value[each]
        return _spelled(value)

    def value(self, node, here):
        self.reach(type(node).__name__)
        match node:
            case tree.Text(label, names):
                return f"{label}:" + "".join(self.read(name, here)[-6:] for name in names)
            case tree.Whole(names):
                return " ".join(self.read(name, here) for name in names)
            case tree.Joined(left, right):
                return (yield from self.value(left, here)) + (yield from self.value(right, here))
            case tree.Choice(test, then, otherwise):
                chosen = then if (yield from self.value(test, here)) else otherwise
                return (yield from self.value(chosen, here))
            case tree.Divides(name, divisor):
                return len(self.read(name, here)) % divisor == 0
            case tree.Approve(text):
                return (
                    yield from self.outside("approve", (yield from self.value(text, here)), here)
                )
            case tree.Logic(left, operator, right):
                if (yield from self.value(left, here)) == (operator == "or"):
                    return operator == "or"
                return (yield from self.value(right, here))
        return (yield from self.call(node, {}, here))

    def values(self, nodes, here):
        values = []
        for node in nodes:
            values.append((yield from self.value(node, here)))
        return values

    # Statements

    def block(self, statements, here):
        for statement in statements:
            self.reach(type(statement).__name__)
            yield from self.statement(statement, here)

    def statement(self, node, here):
        variables = here.variables
        match node:
            case tree.Pass():
                pass
            case tree.Let(name, value):
                variables[name] = yield from self.value(value, here)
            case tree.Append(name, value):
                variables[name] += yield from self.value(value, here)
            case tree.Swap(left, right):
                variables[left], variables[right] = variables[right], variables[left]
            case tree.Step(name, call, options):
                variables[name] = yield from self.call(call, options, here)
                self.note_undo(options, here)
            case tree.TypedAsk(name, _, tree.Ask(agent, text)):
                work, _ = self.asking(agent, True, {})
                variables[name] += (yield from work((yield from self.value(text, here)), here))[
                    "note"
                ]
            case tree.Sleep(seconds):
                yield from self.sleep(seconds, here)
            case tree.Emit():
                yield from self.sleep(0, here)
            case tree.Do(options, body) if options:
                work = lambda _, h: self.whole(self.block(body, h), h)  # noqa: E731
                yield from self.step(node, None, options, work, here)
                self.note_undo(options, here)
            case tree.Do(_, body):
                yield from self.block(body, here)
            case tree.If(arms, otherwise):
                for test, body in arms:
                    if (yield from self.value(test, here)):
                        return (yield from self.block(body, here))
                yield from self.block(otherwise, here)
            case tree.Match(name, cases):
                yield from self.block(cases[(0, 0, 1, 2)[len(self.read(name, here)) % 4]], here)
            case tree.For(name, items, body):
                for variables[name] in (yield from self.values(items, here)):
                    if (yield from self.one_pass(body, here)) == "break":
                        break
            case tree.Goto(state, test):
                if test is None or (yield from self.value(test, here)):
                    raise Jump("goto", state)
            case tree.Break() | tree.Continue():
                raise Jump(str(node))
            case tree.Return(value) | tree.Yield(value):
                raise Jump("leave", (yield from self.value(value, here)))
            case tree.Fail(kind):
                raise Error(kind or "Failed")
            case tree.FailAgain(error):
                raise Error(variables[error]["kind"])
            case tree.Assert(test):
                if not (yield from self.value(test, here)):
                    raise Error("AssertionError")
            case _:
                yield from getattr(self, f"{type(node).__name__.lower()}_")(node, here)
        return None

    def one_pass(self, body, here):
        try:
            yield from self.block(body, here)
        except Jump as jump:
            if jump.how not in ("break", "continue"):
                raise
            return jump.how

    def cap(self, handle, on_max):
        self.reach(f"on_max={on_max}")
        handle["capped"] = True
        if on_max == "fail":
            raise Error("Limit")

    def loop_(self, node, here):
        handle = here.variables[node.name] = {"count": 0, "capped": False}
        while handle["count"] < node.options["max"]:
            handle["count"] += 1
            if (yield from self.one_pass(node.body, here)) == "break":
                return
            if node.until and (yield from self.value(node.until, here)):
                return
        default = "fail" if node.until or node.has_break else "stop"
        self.cap(handle, node.options.get("on_max", default))

    def machine_(self, node, here):
        visits, state = dict.fromkeys(node.states, 0), next(iter(node.states))
        handle = here.variables[node.name] = {"count": 0, "capped": False, "visits": visits}
        while state != "end":
            if handle["count"] == node.options["max"]:
                return self.cap(handle, node.options.get("on_max", "fail"))
            handle["count"] += 1
            visits[state] += 1
            try:
                yield from self.block(node.states[state], here)
            except Jump as jump:
                if jump.how != "goto":
                    raise
                state = jump.value
        return None

    def try_(self, node, here):
        """As in Python, a cancellation that is already on its way is met inside the body."""
        leaving = None
        try:
            try:
                yield from self.whole(self.block(node.body, here), here)
            except Error as error:
                if not node.catch:
                    raise
                self.reach("caught")
                here.variables[node.error] = {"kind": error.kind}
                yield from self.whole(self.block(node.catch, here), here)
        except (Error, Jump, Cancelled, Stopped) as exception:
            leaving = exception
        if node.final:
            self.reach(f"finally, after {type(leaving).__name__ if leaving else 'success'}")
        try:
            yield from self.block(node.final, here.shielded())
        except (Error, Jump):
            if not isinstance(leaving, Cancelled | Stopped):
                raise
        if leaving:
            raise leaving
