"""The options of steps and constructs, as keyword arguments. The checker judges their values."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Literal, TypeAlias, TypedDict

Duration: TypeAlias = float | timedelta


class StepOptions(TypedDict, total=False):
    timeout: Duration | Callable[..., float]
    retry: int | Callable[..., int]
    retry_on: Sequence[str] | Literal["any"]
    backoff: Duration
    fallback: object
    approve: bool | Callable[..., object]
    review: bool | Callable[..., object]
    once: bool
    undo: Callable[..., object]
    max_cost: float | Callable[..., float]
    max_total_tokens: int | Callable[..., int]
    scopes: Sequence[str]
    guardrails: Sequence[object]


class BranchOptions(StepOptions, total=False):
    after: Sequence[object]


class CapOptions(TypedDict, total=False):
    max: int
    on_max: Literal["fail", "stop"]


class ParallelOptions(TypedDict, total=False):
    limit: int
    on_error: Literal["fail", "continue"]


class MapOptions(TypedDict, total=False):
    limit: int
    first: int
    on_error: Literal["fail", "skip"]
    max_failures: int
    after: Sequence[object]


class ReduceOptions(TypedDict, total=False):
    size: int
    tokens: int
    window: float
    limit: int
    max_levels: int
    after: Sequence[object]
