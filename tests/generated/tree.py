"""The programs that the tests generate, and their source text.

A construct is a class here, a method in `programs.Author` that draws it, and a case in `oracle`.
Variables hold strings, and every literal is a label that says where in the program it stands.
"""

from dataclasses import dataclass, field
from textwrap import indent

DECLARATIONS = """
tool echo(text: str, chance: Any = None) -> str
tool flaky(text: str) -> str
tool broken(text: str) -> str
tool pay(text: str) -> str
tool guarded(text: str) -> str { approve = len(text) % 2 == 0; retry = 1; backoff = 0.01ms }
type Verdict { note: str }
"""
BACKOFF = 0.00001
MAX_TURNS, REPAIRS = 3, 1


def block(statements):
    return "{\n" + indent("\n".join(map(str, statements)), "  ") + "\n}"


def with_(options):
    settings = ", ".join(f"{name}={_setting(value)}" for name, value in options.items())
    return f" with {settings}" if settings else ""


def _setting(value):
    return repr(value) if isinstance(value, str) else str(value)


class Node:
    def __init_subclass__(cls):
        dataclass(cls, repr=False)

    def __repr__(self):
        return str(self)


# Strings


class Text(Node):
    label: str
    names: list

    def __str__(self):
        return f'"{self.label}:' + "".join(f"{{str({name})[-6:]}}" for name in self.names) + '"'


class Joined(Node):
    left: Node
    right: Node

    def __str__(self):
        return f"({self.left} + {self.right})"


class Choice(Node):
    test: Node
    then: Node
    otherwise: Node

    def __str__(self):
        return f"({self.then} if {self.test} else {self.otherwise})"


class ToolCall(Node):
    tool: str
    text: Node
    chance: str | None = None

    def __str__(self):
        return f"{self.tool}({self.text}{f', {self.chance}()' if self.chance else ''})"


class FlowCall(Node):
    flow: "Flow"
    text: Node

    def __str__(self):
        return f"{self.flow.name}({self.text})"


class Ask(Node):
    agent: "Agent"
    text: Node

    def __str__(self):
        return f"{self.agent.name}({self.text})"


class Input(Node):
    text: Node

    def __str__(self):
        return f"input({self.text})"


class Review(Node):
    text: Node

    def __str__(self):
        return f"review({self.text})"


class Wait(Node):
    def __str__(self):
        return 'wait("go")'


# Conditions


class Divides(Node):
    name: str
    divisor: int

    def __str__(self):
        return f"len(str({self.name})) % {self.divisor} == 0"


class Approve(Node):
    text: Node

    def __str__(self):
        return f"approve({self.text})"


class Logic(Node):
    left: Node
    operator: str
    right: Node

    def __str__(self):
        return f"({self.left} {self.operator} {self.right})"


# Statements


class Let(Node):
    name: str
    value: Node

    def __str__(self):
        return f"{self.name}: str = {self.value}"


class Append(Node):
    name: str
    value: Node

    def __str__(self):
        return f"{self.name} += {self.value}"


class Swap(Node):
    left: str
    right: str

    def __str__(self):
        return f"{self.left}, {self.right} = {self.right}, {self.left}"


class Step(Node):
    name: str
    call: Node
    options: dict

    def __str__(self):
        return f"{self.name}: str = {self.call}{with_(self.options)}"


class TypedAsk(Node):
    name: str
    verdict: str
    call: Ask

    def __str__(self):
        return f"{self.verdict}: Verdict = {self.call}\n{self.name} += {self.verdict}.note"


class Sleep(Node):
    seconds: float

    def __str__(self):
        return f"sleep({self.seconds})"


class Emit(Node):
    text: Node

    def __str__(self):
        return f'emit("news", {self.text})'


class Do(Node):
    options: dict
    body: list

    def __str__(self):
        return f"do{with_(self.options)} {block(self.body)}"


class If(Node):
    arms: list
    otherwise: list = field(default_factory=list)

    def __str__(self):
        arms = " el".join(f"if {test} {block(body)}" for test, body in self.arms)
        return arms + (f" else {block(self.otherwise)}" if self.otherwise else "")


class Match(Node):
    name: str
    cases: list

    def __str__(self):
        heads = ('case "a" | "b"', 'case "c"', "case _")
        cases = (f"{head} {block(body)}" for head, body in zip(heads, self.cases, strict=True))
        return f'match "abcd"[len(str({self.name})) % 4] {block(cases)}'


class For(Node):
    name: str
    items: list
    body: list

    def __str__(self):
        return f"for {self.name} in {self.items} {block(self.body)}"


class Loop(Node):
    name: str
    options: dict
    body: list
    until: Node | None
    has_break: bool

    def __str__(self):
        until = f" until {self.until}" if self.until else ""
        return f"loop {self.name}{with_(self.options)} {block(self.body)}{until}"


class Machine(Node):
    name: str
    options: dict
    states: dict

    def __str__(self):
        states = (f"state {name} {block(body)}" for name, body in self.states.items())
        return f"machine {self.name}{with_(self.options)} {block(states)}"


class Goto(Node):
    state: str
    test: Node | None = None

    def __str__(self):
        return f"goto {self.state}" + (f" if {self.test}" if self.test else "")


class Pass(Node):
    def __str__(self):
        return "pass"


class Break(Node):
    def __str__(self):
        return "break"


class Continue(Node):
    def __str__(self):
        return "continue"


class Return(Node):
    value: Node

    def __str__(self):
        return f"return {self.value}"


class Yield(Node):
    value: Node

    def __str__(self):
        return f"yield {self.value}"


class Fail(Node):
    kind: str | None

    def __str__(self):
        return 'fail "no"' + with_({"kind": self.kind} if self.kind else {})


class FailAgain(Node):
    error: str

    def __str__(self):
        return f"fail {self.error}"


class Assert(Node):
    test: Node

    def __str__(self):
        return f"assert {self.test}"


class Try(Node):
    body: list
    error: str
    catch: list
    final: list

    def __str__(self):
        catch = f" catch {self.error} {block(self.catch)}" if self.catch else ""
        final = f" finally {block(self.final)}" if self.final else ""
        return f"try {block(self.body)}{catch}{final}"


@dataclass
class Branch:
    name: str
    needs: list
    statement: Node


class Parallel(Node):
    options: dict
    branches: list

    def __str__(self):
        return f"parallel{with_(self.options)} {block(each.statement for each in self.branches)}"


class Name(Node):
    """What `after=` lists."""

    name: str

    def __str__(self):
        return self.name


class Map(Node):
    name: str
    item: str
    items: list
    options: dict
    body: list

    keyword = "map"

    def __str__(self):
        head = f"{self.name} = {self.keyword} {self.item} in {self.items}"
        return f"{head}{with_(self.options)} {block(self.body)}"


class Reduce(Map):
    keyword = "reduce"


class Race(Node):
    name: str
    entrants: list

    def __str__(self):
        return f"{self.name} = race {block(f'{e}{with_(options)}' for e, options in self.entrants)}"


class Whole(Node):
    """Variables in full, where a `Text` takes only their ends."""

    names: list

    def __str__(self):
        return '"' + " ".join(f"{{{name}}}" for name in self.names) + '"'


# Declarations


@dataclass
class Flow:
    name: str
    options: dict
    body: list
    has_once: bool

    def __str__(self):
        return f"flow {self.name}(text: str) -> str{with_(self.options)} {block(self.body)}"


@dataclass
class Agent:
    name: str
    tools: list
    flows: list

    def __str__(self):
        tools = ", ".join([*self.tools, *(flow.name for flow in self.flows)])
        limits = f"max_turns = {MAX_TURNS}; repairs = {REPAIRS}; backoff = {BACKOFF}"
        return f"agent {self.name} {{ tools = [{tools}]; {limits} }}"


@dataclass(repr=False)
class Program:
    declarations: list
    main: Flow

    def __repr__(self):
        return "\n".join(map(str, [DECLARATIONS, *self.declarations, self.main]))
