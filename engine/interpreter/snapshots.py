"""The interpreter's state as plain data, and back.

The fields of `Operation`, `Join` and `Entry` are part of this format. A snapshot of another version
can be rebuilt from the journal, but a fork has nothing else to start from: whoever changes the
format must go on reading the old one here.
"""

from collections import deque
from dataclasses import fields
from typing import Any, Final

from flowc.compiler.ir.node import Json
from flowc.engine.errors import StoreError
from flowc.engine.interpreter.core import Interpreter
from flowc.engine.interpreter.frames import Frame, Operation
from flowc.engine.interpreter.joins import Join
from flowc.engine.interpreter.program import Program
from flowc.engine.journal import Entry

SNAPSHOT_VERSION: Final = 1

_PLAIN_FRAME_FIELDS = (
    "path",
    "slot",
    "started",
    "cancelled",
    "again",
    "visits",
    "last_seq",
    "blocked_at",
)


def capture(interpreter: Interpreter) -> dict[str, Json]:
    """The result shares values with the interpreter: encode it before the next entry."""
    frames = [interpreter.root]
    for frame in frames:
        frames += frame.children.values()
    number = {frame: index for index, frame in enumerate(frames)}
    return {
        "version": SNAPSHOT_VERSION,
        "now": interpreter.now,
        "seq": interpreter.seq,
        "outcome": interpreter.outcome and list(interpreter.outcome),
        "frames": [_capture_frame(frame, number) for frame in frames],
        "runnable": [number[frame] for frame in interpreter.runnable],
        "watchers": [number[frame] for frame in interpreter.watchers],
        "pending": [
            _fields_of(operation) | {"frame": number[operation.frame]}
            for operation in interpreter.pending.values()
        ],
        "signals": [_fields_of(entry) for queue in interpreter.signals.values() for entry in queue],
        "spares": [_fields_of(entry) for entry in interpreter.spares.values()],
    }


def restore(program: Program, state: dict[str, Json]) -> Interpreter:
    if (version := state["version"]) != SNAPSHOT_VERSION:
        raise StoreError(
            f"the run's saved state has version {version}, and this flowc reads up to "
            f"{SNAPSHOT_VERSION}. If a newer flowc wrote it, upgrade."
        )
    interpreter = Interpreter(program, state["frames"][0]["graph"], state["now"])
    interpreter.seq = state["seq"]
    interpreter.outcome = state["outcome"] and tuple(state["outcome"])
    frames: list[Frame] = []
    for saved in state["frames"]:
        routine = program.routine(saved["graph"])
        frame = frames[saved["parent"]].adopt(routine, slot=saved["slot"]) if frames else None
        frames.append(_restore_frame(frame or interpreter.root, saved))
    interpreter.runnable += (frames[index] for index in state["runnable"])
    interpreter.watchers = [frames[index] for index in state["watchers"]]
    for frame in interpreter.watchers:
        frame.watching = True
    for saved in state["pending"]:
        operation = Operation(**saved | {"frame": frames[saved["frame"]]})
        interpreter.pending[operation.id] = operation
        if operation.kind == "deadline":
            operation.frame.deadline = operation
        elif operation.kind != "pause":
            operation.frame.operation = operation
    for saved in state["signals"]:
        interpreter.signals.setdefault(saved["subject"], deque()).append(Entry(**saved))
    interpreter.spares = {saved["subject"]: Entry(**saved) for saved in state["spares"]}
    return interpreter


def _capture_frame(frame: Frame, number: dict[Frame, int]) -> dict[str, Json]:
    shares_scope = frame.parent is not None and frame.scope is frame.parent.scope
    return {name: getattr(frame, name) for name in _PLAIN_FRAME_FIELDS} | {
        "graph": frame.routine.name,
        "state": frame.step.id,
        "parent": frame.parent and number[frame.parent],
        "variables": {} if shares_scope else dict(frame.scope),
        "join": frame.join and _fields_of(frame.join),
        "verdict": frame.verdict and list(frame.verdict),
    }


def _restore_frame(frame: Frame, saved: dict[str, Json]) -> Frame:
    for name in _PLAIN_FRAME_FIELDS:
        setattr(frame, name, saved[name])
    frame.step = frame.routine.steps[saved["state"]]
    frame.scope.update(saved["variables"])
    frame.join = saved["join"] and Join(**saved["join"])
    frame.verdict = saved["verdict"] and tuple(saved["verdict"])
    return frame


def _fields_of(instance: Any) -> dict[str, Json]:
    return {field.name: getattr(instance, field.name) for field in fields(instance)}
