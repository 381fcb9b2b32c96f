"""The keywords of an agent and of its calls, for type checkers. The checker judges their values."""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal, TypeAlias, TypedDict

from flowc.building.declarable import Declarable
from flowc.dsl.python.options import Duration, StepOptions
from flowc.flows import Flow

Callee: TypeAlias = Callable[..., object] | Flow
"""An agent, a flow or a function. As a whole property, a `lambda` is an expression."""
Team: TypeAlias = Literal[
    "manager",
    "sequential",
    "parallel",
    "router",
    "handoff",
    "swarm",
    "round_robin",
    "random",
    "manual",
    "triage",
]
Strategy: TypeAlias = Literal["react", "respact", "reflact", "reflexion", "plan_execute", "dynamic"]


class TeamProperties(TypedDict, total=False):
    agents: Sequence[Callee] | Callable[[], Sequence[Callee]]
    team: Team
    peers: bool
    # manager
    required: Sequence[Callee]
    stages: Sequence[Sequence[Callee]]
    max_calls: Mapping[str, int]
    max_delegations: int
    background_tasks: bool
    briefs: bool
    # sequential, parallel and router
    gate: Callee
    merge: Callee
    limit: int
    on_error: Literal["fail", "skip"]
    max_failures: int
    router: Callee
    # handoff and swarm
    transitions: Sequence[Sequence[Callee]]
    max_transfers: int
    # round_robin, random and manual
    until: Callee
    on_max: Literal["fail", "stop"]
    # triage
    routes: str | Sequence[Mapping[str, object]]
    default: str | Callee
    min_confidence: float
    escalate_to: Sequence[Literal["model", "person"]]


class StrategyProperties(TypedDict, total=False):
    strategy: Strategy
    fallback_agent: Callee
    # respact, reflact and reflexion
    max_questions: int
    max_critiques: int
    max_attempts: int
    judge: Callee
    # plan_execute and dynamic
    plan: Sequence[Mapping[str, object]] | None
    review_plan: bool
    max_steps: int
    replans: int
    decider: Callee


class Properties(TeamProperties, StrategyProperties, total=False):
    role: str
    goal: str
    background: str
    instructions: str
    model: str | Mapping[str, object]
    tools: Sequence[Callee]
    max_turns: int
    max_calls_per_turn: int
    repairs: int
    temperature: float
    max_tokens: int
    on_cut_off: Literal["repair", "keep"]
    tool_choice: str
    introduction: str
    on_busy: Literal["queue", "refuse"]
    session_ttl: Duration
    memory: Sequence[Declarable]
    knowledge: Sequence[Declarable]
    context_tokens: int
    condense: Literal["drop_oldest", "drop_middle", "summarize", "offload"]


class Declared(Properties, StepOptions, total=False):
    doc: str
    sequential: bool


class Request(Properties, total=False):
    context: object
    expect: str
    bind: Mapping[str, object]
    attach: object
    session: str
    history: Sequence[Mapping[str, object]]
