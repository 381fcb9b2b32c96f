"""Which states count as steps to someone who watches a run, and what to call them."""

from flowc.compiler.ir.effects import MODEL_EFFECT
from flowc.compiler.ir.module import Module
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.states import Call, Effect, Fork, Wait
from flowc.engine.events import StepKind
from flowc.engine.interpreter.program import Step


def describe(step: Step, module: Module) -> tuple[StepKind, str] | None:
    """Its kind and its function, or None for a state that only serves another."""
    match state := step.state:
        case Effect(function=function) if function in module.tools:
            return "tool", function
        case Effect(function=function) if function == MODEL_EFFECT:
            return "model", function
        case Wait(until="answer"):
            return "question", state.question or "answer"
        case Wait(until="condition"):
            return None
        case _ if state.step is not None or state.position is None:
            return None
        case Effect(function=function):
            return "builtin", function
        case Wait():
            return "timer" if state.until == "timer" else "signal", f"flowc.{state.until}"
        case Call(scope="fresh", graph=name):
            title = module.graphs[name].title
            return ("agent", title) if title else ("flow", name)
        case Fork():
            return "fork", state.origin or "fork"
    return None


def summary_of(error: dict[str, Json]) -> str:
    return f"{error['kind']}: {error['message']}"
