"""Puts a run's calls to its host's governors and hooks, and turns what they say into decisions."""

import inspect
import os
import traceback
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Final

from flowc.binding.terms import Binding, Overseers
from flowc.compiler.ir.effects import REMEMBER_EFFECT, SEARCH_EFFECT
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.faults import Fault
from flowc.compiler.python.imports import ImportFailure, import_function
from flowc.engine.effects import Context, Invocation, NotProvided
from flowc.engine.errors import Refused
from flowc.engine.views import copy_of
from flowc.governance import Allow, Ask, Block, Call, Hook, Replace, Rewrite
from flowc.stdlib.governance.callees import Callee, parts_shown
from flowc.stdlib.governance.changes import changed_arguments, checked_result
from flowc.stdlib.tools.failures import storable
from flowc.stdlib.tools.python import in_thread

_VERDICTS: Final[dict[str, tuple[type, ...]]] = {
    "governor": (Allow, Block, Rewrite, Ask),
    "before": (Allow, Block, Rewrite, Replace),
    "after": (Allow, Block, Replace),
}


def overseers_of(governors: Iterable[Any] | None, hooks: Iterable[Any] | None) -> Overseers:
    found: dict[str, dict[str, Callable[..., Any]]] = {}

    def enrol(point: str, function: Callable[..., Any]) -> None:
        named, name = found.setdefault(point, {}), _name_of(function)
        namesakes = sum(other.partition("#")[0] == name for other in named)
        named[f"{name}#{namesakes + 1}" if namesakes else name] = function

    for governor in _listed(governors, "governors"):
        if isinstance(governor, Hook) or not callable(governor):
            raise TypeError(f"governors= takes functions, and hooks= hooks, not {governor!r:.60}")
        enrol("governor", governor)
    for hook in _listed(hooks, "hooks"):
        if not isinstance(hook, Hook):
            advice = "put it under @before(...) or @after(...), from flowc.governance"
            raise TypeError(f"{_name_of(hook)} is not a hook: {advice}")
        enrol(hook._point, hook._function)
    return found


def _listed(given: Iterable[Any] | None, option: str) -> Iterable[Any]:
    if given is not None:
        if isinstance(given, str) or not isinstance(given, Iterable):
            raise TypeError(f"{option}= takes a list, not {given!r:.60}")
        return given
    variable = f"FLOWC_{option.upper()}"
    names = os.environ.get(variable, "").replace(",", " ").split()
    try:
        functions = [import_function(name, Path.cwd()) for name in names]
    except ImportFailure as failure:
        raise Refused(f"cannot load {variable}: {failure}") from failure
    for name, function in zip(names, functions, strict=True):
        if isinstance(function, Hook) != (option == "hooks"):
            raise Refused(f"{name} is not one of the {option} that {variable} takes")
    return functions


def _name_of(function: object) -> str:
    while isinstance(function, partial):
        function = function.func
    return str(getattr(function, "__name__", type(function).__name__))


async def decide(binding: Binding, asked: dict[str, Json], invocation: Invocation) -> Json:
    """Whatever goes wrong here is a block, and is journaled as one."""
    role, by, callee = asked["role"], asked["by"], Callee(asked["kind"], asked["name"])
    call = _call_for(binding, callee, asked["arguments"], invocation)
    decision = {"role": role, "by": by, "kind": call.kind, "callee": call.callee}
    decision |= {"step": call.step, "agent": call.agent}
    function = binding.overseers[role if role == "governor" else f"{role} {call.kind}"][by]

    result: Json = asked.get("result")
    bill = {}
    if role == "after" and callee.kind == "model":
        result = dict(result)
        bill = {"bill": result.pop("bill")} if "bill" in result else {}
    given = (call, copy_of(result)) if role == "after" else (call,)
    try:
        said = _verdict_of(await _answer_of(function, given), binding, callee, asked)
    except Fault as fault:
        invocation.warn(f"{by} has blocked {call.callee}, because {fault}{_place_of(fault)}")
        return decision | {"verdict": "block", "reason": storable(str(fault))}
    if bill and "result" in said:
        said["result"] |= bill
    return decision | said


def _call_for(
    binding: Binding, callee: Callee, arguments: dict[str, Json], invocation: Invocation
) -> Call:
    name = callee.name
    if callee.kind == "agent":
        name = binding.program.module.graphs[name].title or name
    elif callee.kind == "model":
        name = _model_name(arguments.get("model"), binding.loans.get("model"))
    elif name == SEARCH_EFFECT:
        name = arguments["index"]["name"]
    elif name == REMEMBER_EFFECT:
        name = f"remember_{arguments['memory']['name']}"
    if parts := parts_shown(callee):
        arguments = {key: arguments[key] for key in parts if key in arguments}
    gate = invocation.idempotency_key.split("/")[-2]
    private: Mapping[str, Any] = binding.loans.get("private") or {}
    return Call(
        kind=callee.kind,
        callee=name,
        arguments=copy_of(arguments),
        run_id=invocation.run_id,
        step=gate.rpartition(".gate")[0],
        agent=invocation.agent,
        metadata=copy_of(binding.launch.settings.get("metadata") or {}),
        private=Context(invocation.run_id, "", private=private).private,
    )


def _model_name(model: Json, default: object) -> str:
    name = (model.get("name") or model.get("python")) if isinstance(model, dict) else model
    name = name or default
    return name if isinstance(name, str) else type(name).__name__


async def _answer_of(function: Callable[..., Any], given: tuple[Any, ...]) -> object:
    try:
        if inspect.iscoroutinefunction(function):
            return await function(*given)
        said = await in_thread(partial(function, *given))
        return await said if inspect.isawaitable(said) else said
    except Exception as raised:
        error = raised.__cause__ or raised if isinstance(raised, Fault) else raised
        # An exception's message may quote private data, and a reason is stored and shown to models.
        detail = f": {error}" if isinstance(error, NotProvided) else ""
        raise Fault("Blocked", f"it raised {type(error).__name__}{detail}") from error


def _place_of(fault: Fault) -> str:
    frames = traceback.extract_tb(fault.__cause__.__traceback__) if fault.__cause__ else []
    return "".join(f" ({frame.filename}:{frame.lineno})" for frame in frames[-1:])


def _verdict_of(
    said: object, binding: Binding, callee: Callee, asked: dict[str, Json]
) -> dict[str, Json]:
    role, module = asked["role"], binding.program.module
    if said is None and role != "governor":
        said = Allow()
    if not isinstance(said, _VERDICTS[role]):
        choices = ", ".join(f"{kind.__name__}()" for kind in _VERDICTS[role])
        what = "a class" if isinstance(said, type) else type(said).__name__
        raise Fault("Blocked", f"it returned {what}, which is none of {choices}")
    try:
        match said:
            case Block(reason) | Ask(reason):
                verdict = "block" if isinstance(said, Block) else "ask"
                return {"verdict": verdict, "reason": storable(str(reason))}
            case Replace(result):
                return {"verdict": "replace", "result": checked_result(module, callee, result)}
            case Rewrite(wanted):
                if changes := changed_arguments(module, callee, asked["arguments"], wanted):
                    return {"verdict": "rewrite", "changes": changes}
    except Fault as fault:
        raise Fault("Blocked", f"its {type(said).__name__} does not fit: {fault}") from None
    return {"verdict": "allow"}
