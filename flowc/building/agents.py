"""Agents, declared in Python."""

from __future__ import annotations

import copy
import inspect
import os
import re
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from pathlib import Path
from types import MethodType
from typing import (
    TYPE_CHECKING,
    Any,
    Generic,
    NoReturn,
    Self,
    TypeVar,
    Unpack,
    cast,
    overload,
)

from flowc.building.declarable import Declarable, current_assembly, name_for
from flowc.building.keywords import Declared, Request
from flowc.building.properties import written
from flowc.building.tools import Tool
from flowc.dsl import syntax as s
from flowc.dsl.python.options import StepOptions
from flowc.dsl.python.places import caller
from flowc.dsl.python.steps import record
from flowc.dsl.python.tracing import active, current
from flowc.dsl.python.values import is_symbolic, lift, setting
from flowc.engine.errors import Refused
from flowc.flows import Flow

if TYPE_CHECKING:
    from flowc.binding.terms import LocalModel
    from flowc.building.assembly import Assembly
    from flowc.building.builder import Builder
    from flowc.building.definitions import BuiltFlow

T = TypeVar("T")
U = TypeVar("U")

PLACEHOLDER = re.compile(r"(?<!\{)\{([^\W\d]\w*)\}(?!\})")
_TEXTS = ("role", "goal", "background", "instructions", "expect")


class Agent(Declarable, Generic[T]):
    """Call it in a flow, give it to another agent as a tool, or `run` it by itself."""

    @overload
    def __init__(self: Agent[str], name: str = "agent", **properties: Unpack[Declared]) -> None: ...
    @overload
    def __init__(
        self, name: str = "agent", *, output: type[T], **properties: Unpack[Declared]
    ) -> None: ...
    @overload
    def __init__(
        self: Agent[Any], name: str = "agent", *, output: object, **properties: Unpack[Declared]
    ) -> None: ...
    def __init__(self, name: str = "agent", **properties: Any) -> None:
        self._wanted = name_for(None, name, name)
        self._properties = properties
        self._function: Callable[..., object] | None = None
        self._instructor: Tool | None = None
        self._at = caller()
        prompt = inspect.Parameter("prompt", inspect.Parameter.POSITIONAL_ONLY)
        self.__signature__ = inspect.Signature([prompt])  # For the body of a `map`.

    @overload
    def __call__(self, prompt: object, /, **request: Unpack[Request]) -> T: ...
    @overload
    def __call__(self, prompt: object, /, *, output: type[U], **request: Unpack[Request]) -> U: ...
    @overload
    def __call__(self, prompt: object, /, *, output: object, **request: Unpack[Request]) -> Any: ...
    def __call__(self, prompt: object, /, **request: Any) -> Any:
        if not active():
            raise TypeError(f"only a flow can call `{self._wanted}`; elsewhere, use its `run`")
        return self._step((prompt,), request, {})

    def run(self, prompt: str, *, model: str | LocalModel | None = None) -> T:
        """The answer, from a run that is not stored. Raises `RunFailed` if there is none."""
        from flowc.runtime.engine import Engine

        if trace := active():
            help = f"in a flow, call the agent itself: `{self._wanted}(prompt)`"
            raise trace.refuse("`run` would ask the model while the flow is being built", help)
        with Engine(None, model=model) as engine:
            return cast(T, engine.run(self._flow, {"task": prompt}).output)

    async def arun(self, prompt: str, *, model: str | LocalModel | None = None) -> T:
        from flowc.runtime.engine import Engine

        async with Engine(None, model=model) as engine:
            return cast(T, (await engine.arun(self._flow, {"task": prompt})).output)

    def then(self, following: Flow | Callable[..., object]) -> Flow:
        """A flow that takes a `task`, and gives this agent's answer to what follows."""
        return self._flow.then(following)

    @staticmethod
    def load(
        path: str | os.PathLike[str],
        name: str | None = None,
        *,
        uses: Iterable[object] | Mapping[str, object] = (),
    ) -> Agent[Any]:
        """The first agent of an agent file, or the one called `name`.

        The file can name only its own agents and what `uses` gives it: tools, flows, types,
        guardrails, memories, indexes, servers and, in a dict by name, the settings of models.
        """
        from flowc.building.loaded import LoadedAgent

        return LoadedAgent(Path(path), name, uses)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes it as JSON, with the agents that it names. Raises `Refused` if it cannot."""
        from flowc.building.assembly import Assembly
        from flowc.flows import agent_files

        refusal = f"cannot save `{self._wanted}`"
        for key in (key for key, value in self._properties.items() if is_symbolic(value)):
            raise Refused(f"{refusal}: its `{key}` is not known until a flow runs")
        assembly = Assembly(Path.cwd())
        file = assembly.file_of([self])
        document, names = agent_files.document_of(
            self._wanted, file, assembly.folder, assembly.provided
        )
        instructed = [self._wanted] if self._instructor else []
        instructed += [agent for flow, agent in assembly.stand_ins.items() if flow in names]
        if instructed:
            raise Refused(f"{refusal}: the instructions of `{instructed[0]}` are a Python function")
        agent_files.write(document, Path(path))

    def __repr__(self) -> str:
        return f"<Agent {self._wanted}>"

    @property
    def _program(self) -> NoReturn:
        """What an engine asks of a flow."""
        raise TypeError("an agent is not a flow: call it in one, or write `agent.run(prompt)`")

    @cached_property
    def _flow(self) -> BuiltFlow[..., Any]:
        from flowc.building.definitions import BuiltFlow

        def ask(f: Builder, task: str) -> Any:
            return self(task)

        ask.__annotations__ = {"task": str, "return": self._properties.get("output", str)}
        ask.__doc__ = self._properties.get("doc") or self._properties.get("role")
        return BuiltFlow(ask, f"ask_{self._wanted}", generated_at=self._at)

    def _bound_to(self, instance: object) -> Self:
        assert self._instructor, "only an agent that was made of a function can be a method"
        bound = copy.copy(self)
        vars(bound).pop("_flow", None)
        method = MethodType(self._instructor._function, instance)
        bound._instructor = Tool(method, self._instructor._wanted, {})
        return bound

    def _declare(self, assembly: Assembly, name: s.Name) -> s.Declaration:
        fixed = {key: value for key, value in self._properties.items() if not is_symbolic(value)}
        options = {key: fixed.pop(key) for key in StepOptions.__annotations__ if key in fixed}
        with assembly.declaring(self._at):
            properties = written(fixed) + assembly.declared_options(options, self._at)
        return s.Entity(s.Name("agent", span=self._at), name, properties, span=self._at)

    def _offered(self) -> Declarable:
        if any(map(is_symbolic, self._properties.values())):
            message = f"`{self._wanted}` works for another agent, so its properties must be fixed"
            raise current().refuse(message, "offer a flow that calls it, and `bind` the values")
        return self._flow if self._instructor else self

    def _name(self) -> str:
        return current_assembly().name_of(self)

    def _step(
        self, arguments: tuple[object, ...], keywords: dict[str, Any], options: Mapping[str, object]
    ) -> Any:
        at, name = current().here(), self._name()
        # A declaration cannot read a flow's variables, so such properties go with each call.
        varying = {key: value for key, value in self._properties.items() if is_symbolic(value)}
        given = written(varying | keywords)
        texts = self._properties | keywords
        _refuse_unfilled(*arguments, *(texts.get(key) for key in _TEXTS))
        if self._instructor and "instructions" not in keywords:
            variable = f"{name}_instructions"
            current_assembly().instructions[variable] = current_assembly().name_of(self._instructor)
            given += (setting("instructions", s.Name(variable, span=at)),)
        call = s.Call(s.Name(name, span=at), tuple(map(lift, arguments)), given, span=at)
        return record(call, name, options)


class Ask(Agent[str]):
    """The built-in agent, which needs no declaration."""

    def _name(self) -> str:
        return current_assembly().built_in("ask", current().here()).text


@overload
def agent(function: Callable[..., object], /) -> Agent[str]: ...
@overload
def agent(
    *, name: str | None = None, **properties: Unpack[Declared]
) -> Callable[[Callable[..., object]], Agent[str]]: ...
@overload
def agent(
    *, name: str | None = None, output: type[T], **properties: Unpack[Declared]
) -> Callable[[Callable[..., object]], Agent[T]]: ...
def agent(
    function: Callable[..., object] | None = None, /, *, name: str | None = None, **properties: Any
) -> Any:
    """Makes an agent of a function or a method that returns its instructions.

    The function is a step at the start of each run, so a resumed run keeps what it returned.
    """
    if "instructions" in properties:
        raise TypeError("the function gives the instructions, so leave out `instructions=`")

    def decorate(function: Callable[..., object]) -> Agent[Any]:
        doc: dict[str, Any] = {"doc": text} if (text := inspect.getdoc(function)) else {}
        made: Agent[Any] = Agent(name_for(function, name, "agent"), **doc | properties)
        made._instructor = Tool(function, f"instruct_{made._wanted}", {})
        made._function = function
        return made

    return decorate if function is None else decorate(function)


def _refuse_unfilled(*texts: object) -> None:
    """`"About {topic}"` would reach the model as it stands."""
    trace = current()
    names = (name for it in texts if isinstance(it, str) for name in PLACEHOLDER.findall(it))
    for name in names:
        if name in trace.variables and not (trace.pinned and name == "task"):
            raise trace.refuse(
                f"nothing fills in `{{{name}}}` in this agent's text",
                "write an f-string inside a flow, or `f.str(text)` if the braces are meant",
            )
