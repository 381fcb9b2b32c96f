"""The object that a flow's function is given to say things with."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar, Unpack, cast, overload

from flowc.building.agents import Agent, Ask
from flowc.building.declarable import Declarable, call, current_assembly, name_for
from flowc.building.tools import name_of_callee
from flowc.dsl import syntax as s
from flowc.dsl.python.concurrency import Concurrency
from flowc.dsl.python.control import Control
from flowc.dsl.python.expressions import Expressions
from flowc.dsl.python.functions import Functions
from flowc.dsl.python.options import BranchOptions, Duration
from flowc.dsl.python.steps import record
from flowc.dsl.python.tracing import current
from flowc.dsl.python.values import Value, built_in_call, is_symbolic, lift, settings
from flowc.dsl.python.variables import Variables
from flowc.flows import Flow

P = ParamSpec("P")
T = TypeVar("T")


class BuiltInSteps:
    """People, time and chance. `f.step(f.approve, timeout=60)` gives one of them options."""

    def approve(self, prompt: object) -> bool:
        return cast(bool, _built_in("approve", prompt))

    def input(self, prompt: object) -> Any:
        """A person's answer: a `str`, unless `f.typed` asks for another type."""
        return _built_in("input", prompt)

    def review(self, value: T) -> T:
        return cast(T, _built_in("review", value))

    def wait(self, name: str) -> Any:
        return _built_in("wait", name)

    def sleep(self, duration: Duration) -> None:
        _built_in("sleep", duration)

    def now(self) -> float:
        return cast(float, _built_in("now"))

    def random(self) -> float:
        return cast(float, _built_in("random"))

    def uuid(self) -> str:
        return cast(str, _built_in("uuid"))

    def history(self, session: str) -> list[dict[str, Any]]:
        return cast(list[dict[str, Any]], _built_in("history", session))

    def emit(self, name: str, value: object = None) -> None:
        _built_in("emit", name, *[] if value is None else [value])

    def start(self, flow: object, inputs: object = None, *, id: str | None = None) -> str:
        """Starts a separate run of the flow, and gives its id."""
        return cast(str, _start(flow, inputs, id=id))

    def restart(self, inputs: object = None) -> None:
        """Ends this run, and starts its successor. Nothing may follow it."""
        node = built_in_call("restart", () if inputs is None else (inputs,), {})
        current().block.append(s.Evaluate(node, (), span=node.span))


class Builder(Control, Concurrency, Expressions, BuiltInSteps, Functions):
    """The first argument of a `@flowc.flow` function, called `f` by convention."""

    def __init__(self) -> None:
        self.vars = Variables()
        """The flow's variables: for a value that a branch or a loop decides."""
        self.ask: Agent[str] = Ask()
        """The agent with no properties."""

    if not TYPE_CHECKING:

        def __setattr__(self, name: str, value: object) -> None:
            if name in vars(self) or name not in ("vars", "ask"):
                help = f"for a variable of the flow, write `f.vars.{name}`"
                raise current().refuse("the builder keeps no values", help)
            super().__setattr__(name, value)

    @overload
    def step(self, callee: Agent[T], /, **options: Unpack[BranchOptions]) -> Agent[T]: ...  # type: ignore[overload-overlap]
    @overload
    def step(
        self, callee: Callable[P, Awaitable[T]], /, **options: Unpack[BranchOptions]
    ) -> Callable[P, T]: ...
    @overload
    def step(
        self, callee: Callable[P, T], /, **options: Unpack[BranchOptions]
    ) -> Callable[P, T]: ...
    @overload
    def step(self, callee: Flow, /, **options: Unpack[BranchOptions]) -> Callable[..., Any]: ...
    def step(self, callee: Any, /, *misplaced: object, **options: Unpack[BranchOptions]) -> Any:
        """Any function, agent or flow as a step with options: `f.step(fetch, retry=2)(url)`."""
        if misplaced or is_symbolic(callee):
            help = "write `f.step(function, option=...)(arguments)`"
            raise current().refuse("`step` takes a function, and its arguments come after", help)

        def take(*arguments: object, **keywords: object) -> Any:
            if isinstance(callee, Declarable):
                return callee._step(arguments, keywords, options)
            if callee == self.start:
                return _start(*arguments, options=options, **keywords)
            if getattr(callee, "__self__", None) is self and hasattr(BuiltInSteps, callee.__name__):
                return _built_in(callee.__name__, *arguments, options=options, **keywords)
            return call(name_of_callee(current_assembly(), callee), arguments, keywords, options)

        return take

    def new(self, model: Callable[P, T], /) -> Callable[P, T]:
        """A record of symbolic values, which pydantic would refuse: `f.new(Bug)(title=title)`."""

        def construct(*arguments: P.args, **fields: P.kwargs) -> T:
            at = current().here()
            name = current_assembly().annotation(model, at)
            return cast(
                T, Value(s.Call(name, tuple(map(lift, arguments)), settings(fields), span=at))
            )

        return construct

    def constant(self, name: str, value: T) -> T:
        """`NAME = value`. A plain Python value does the same, but has no name in the tree."""
        declared = current_assembly().constant(name_for(None, name, name), lift(value))
        return cast(T, Value(replace(declared, span=current().here())))


def _built_in(
    step: str,
    /,
    *arguments: object,
    options: Mapping[str, object] | None = None,
    **keywords: object,
) -> Any:
    return record(built_in_call(step, arguments, keywords), step, options)


def _start(
    flow: object,
    inputs: object = None,
    *,
    id: object = None,
    options: Mapping[str, object] | None = None,
) -> Any:
    name = s.Name(name_of_callee(current_assembly(), flow), span=current().here())
    given = () if inputs is None else (inputs,)
    node = built_in_call("start", given, {} if id is None else {"id": id})
    return record(replace(node, arguments=(name, *node.arguments)), "start", options)
