"""What a caller says about a run, checked and made ready to store."""

from __future__ import annotations

import secrets
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache, lru_cache
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final, Literal, TypeAlias, TypedDict, get_args

from flowc.compiler.ir.module import Module
from flowc.compiler.ir.node import Json, frozen
from flowc.compiler.ir.semantics.conform import build_check
from flowc.compiler.ir.semantics.faults import Fault
from flowc.compiler.ir.types import ANY, FLOAT, INT, NONE, STR, Bounded, DictType, record, union
from flowc.engine.errors import Refused
from flowc.engine.holdings import Parcel
from flowc.engine.interpreter.program import Program
from flowc.engine.media import Media
from flowc.stdlib.tools.results import build_writer

if TYPE_CHECKING:
    from flowc.flows import Flow

MAX_ID_LENGTH: Final = 200

Review: TypeAlias = Literal["never", "each", "last"]


class Settings(TypedDict, total=False):
    """What stays with a run for good."""

    id: str | None
    """The same id with the same inputs is the same run."""
    temperature: float | None
    max_tokens: int | None
    """Like `temperature`, for the requests whose call, agent and model set none."""
    timeout: float | None
    """Seconds for the whole run, waits included."""
    metadata: Mapping[str, Any] | None
    scopes: Collection[str] | None
    review: Review | None
    """Whose work a person reviews: nobody's, each agent's answer, or the run's output."""


@frozen
class Request:
    id: str
    program: Program
    flow: str
    inputs: dict[str, Json] | Parcel
    settings: dict[str, Json]


def request_for(
    flow: Flow,
    inputs: Mapping[str, Any] | None,
    model: str | None,
    given: Mapping[str, Any],
    policy: Mapping[str, Json],
) -> Request:
    """`policy` is the engine's, from `policy_of`."""
    if isinstance(flow, str | PathLike):
        raise TypeError(f"a run needs a Flow: pass flowc.load({str(flow)!r})")
    if not hasattr(type(flow), "_program"):
        advice = "one from `flowc.load`, or a function under `@flowc.flow`"
        raise TypeError(f"a run needs a Flow, not {flow!r:.60}: pass {advice}")
    program, name, id = flow._program, flow.name, given.get("id")
    checked = as_json({} if inputs is None else inputs, "the input", program.input_check(name))
    chosen = {key: given.get(key) for key in ("temperature", "max_tokens", "timeout", "metadata")}
    chosen |= {"folder": str(flow.folder), "model": model}
    settings = as_json(chosen, "the run's settings", _settings_check())
    if type(settings) is Parcel:
        raise Refused("a run's metadata cannot hold Media; pass it as an input")
    settings["entry"] = name
    settings["scopes"] = _scopes_in(given.get("scopes"))
    settings["built"] = bool(flow.tools or flow._read_output)
    settings |= {**policy, **policy_of(given.get("review"), {})}
    final, listed = program_for(program, name, settings), name_of(program.module, name)
    return Request(run_id_for(id), final, listed, checked, settings)


def name_of(module: Module, flow: str) -> str:
    """What a flow is deployed as, and its runs go by: its own name, or for `main` its file's."""
    return (flow == "main" and stem_of(module, flow)) or flow


def stem_of(module: Module, flow: str) -> str | None:
    states = module.graphs[module.flows[flow].graph].states.values()
    files = (Path(state.position.file) for state in states if state.position)
    return next((file.stem for file in files if file.suffix.lower() == ".flow"), None)


def policy_of(review: Review | None, overseers: Mapping[str, Iterable[str]]) -> dict[str, Json]:
    """The settings that say who oversees a run."""
    if review not in (None, *get_args(Review)):
        raise Refused(f"review is one of {', '.join(get_args(Review))}, not {review!r:.60}")
    roster = {point: list(names) for point, names in overseers.items()}
    return {key: value for key, value in (("review", review), ("governance", roster)) if value}


def program_for(program: Program, flow: str, settings: Mapping[str, Json]) -> Program:
    """The flow as a run with these settings goes through it."""
    review, roster = settings.get("review", "never"), settings.get("governance", {})
    if roster or review != "never":
        points = tuple((point, tuple(names)) for point, names in roster.items())
        program = _overseen(program, flow, review, points)
    seconds = settings.get("timeout")
    return program if seconds is None else _timed(program, flow, seconds)


def run_id_for(chosen: str | None) -> str:
    return secrets.token_hex(6) if chosen is None else valid(chosen)


def as_json(value: Any, subject: str, check: Callable[[Json], Json] = lambda it: it) -> Json:
    """Plain JSON, in a `Parcel` if the value holds any `Media`."""
    media: list[Media] = []
    try:
        checked = check(build_writer(Any, subject)(value, media))
    except Fault as fault:
        raise Refused(str(fault)) from None
    return Parcel(checked, media) if media else checked


def valid(name: str) -> str:
    if not (isinstance(name, str) and 0 < len(name) <= MAX_ID_LENGTH and name.isprintable()):
        raise Refused(f"an id or a name is 1 to {MAX_ID_LENGTH} printable characters: {name!r:.60}")
    return name


def _scopes_in(given: Collection[str] | None) -> list[str]:
    is_collection = isinstance(given, Collection) and not isinstance(given, str)
    if given is not None and not (is_collection and all(isinstance(it, str) for it in given)):
        raise Refused(f'scopes are a list of names, such as ["billing"], not {given!r:.60}')
    return sorted(set(map(valid, given or ())))


@cache
def _settings_check() -> Callable[[Json], Json]:
    settings = record(
        folder=STR,
        model=union(STR, NONE),
        temperature=union(Bounded(base=FLOAT, min=0), NONE),
        max_tokens=union(Bounded(base=INT, min=1), NONE),
        timeout=union(Bounded(base=FLOAT, min=0), NONE),
        metadata=union(DictType(item=ANY), NONE),
    )
    return build_check(settings, {}, "the run's settings")


@lru_cache(maxsize=64)
def _overseen(
    program: Program, flow: str, review: Review, roster: tuple[tuple[str, tuple[str, ...]], ...]
) -> Program:
    from flowc.compiler.ir.verify import verify
    from flowc.stdlib.governance import reviews, wiring

    module = program.module
    origins = {state.origin for graph in module.graphs.values() for state in graph.states.values()}
    if origins & {reviews.ORIGIN, wiring.ORIGIN}:
        raise Refused("this graph is governed already; run the flow that it was made from")
    if review != "never":
        is_each = review == "each"
        module = reviews.review_each(module) if is_each else reviews.review_last(module, flow)
    if roster:
        module = wiring.govern(module, dict(roster))
    verify(module, runnable=True)
    return Program(module)


@lru_cache(maxsize=64)
def _timed(program: Program, flow: str, seconds: float) -> Program:
    from flowc.compiler.rewrites.run_timeout import with_timeout

    return Program(with_timeout(program.module, flow, seconds))
