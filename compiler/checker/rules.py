"""The options of each construct and the properties of each declaration. A feature adds a row."""

from collections.abc import Mapping
from typing import Final

from flowc.compiler.ir.types import (
    ANY,
    BOOL,
    FLOAT,
    INT,
    STR,
    Bounded,
    DictType,
    Exactly,
    Field,
    ListType,
    Record,
    Type,
    union,
)
from flowc.dsl.nodes import frozen


@frozen
class Rule:
    type: Type = ANY
    constant: bool = False
    deferred: bool = False
    """The construct reads it for itself, later or in another way."""


Table = Mapping[str, Rule]


def at_least(least: int) -> Type:
    return Bounded(base=INT, min=least)


def one_of(*words: str) -> Type:
    return union(*(Exactly(value=word) for word in words))


SECONDS: Final = Bounded(base=FLOAT, min=0)
DEFERRED: Final = Rule(deferred=True)
_POSITIVE: Final = Rule(at_least(1))

STEP: Final = {
    "retry": Rule(at_least(0)),
    "backoff": Rule(SECONDS),
    "retry_on": Rule(union(Exactly(value="any"), ListType(item=STR))),
    "timeout": Rule(SECONDS),
    "fallback": DEFERRED,
    "approve": Rule(BOOL),
    "review": Rule(BOOL),
    "once": Rule(BOOL, constant=True),
    "undo": DEFERRED,
    "max_cost": Rule(Bounded(base=FLOAT, min=0)),
    "max_total_tokens": Rule(at_least(0)),
    "scopes": Rule(ListType(item=STR), constant=True),
    "guardrails": DEFERRED,
}
CAP: Final = {"max": _POSITIVE, "on_max": Rule(one_of("fail", "stop"), constant=True)}
PARALLEL: Final = {"limit": _POSITIVE, "on_error": Rule(one_of("fail", "continue"), constant=True)}
MAP: Final = {
    "limit": _POSITIVE,
    "first": _POSITIVE,
    "on_error": Rule(one_of("fail", "skip"), constant=True),
    "max_failures": Rule(at_least(0)),
}
REDUCE: Final = {
    "size": Rule(at_least(2)),
    "tokens": _POSITIVE,
    "window": Rule(Bounded(base=FLOAT, min=0.001, max=1)),
    "limit": _POSITIVE,
    "max_levels": _POSITIVE,
}
FAIL: Final = {"kind": Rule(STR)}

_TEXT: Final = Rule(STR)
FIXED_TEXT: Final = Rule(STR, constant=True)
_TEMPERATURE: Final = Bounded(base=FLOAT, min=0)
TOOL_CHOICES: Final = ("auto", "required", "none")

FIELD: Final = {
    "doc": FIXED_TEXT,
    "min": Rule(FLOAT, constant=True),
    "max": Rule(FLOAT, constant=True),
    "pattern": FIXED_TEXT,
    "untrusted": Rule(BOOL, constant=True),
}
AGENT: Final = {
    "role": _TEXT,
    "goal": _TEXT,
    "background": _TEXT,
    "instructions": _TEXT,
    "model": Rule(union(STR, DictType(item=ANY))),
    "tools": DEFERRED,
    "output": DEFERRED,
    "max_turns": _POSITIVE,
    "max_calls_per_turn": _POSITIVE,
    "temperature": Rule(_TEMPERATURE),
    "max_tokens": _POSITIVE,
    "repairs": Rule(at_least(0)),
    "tool_choice": _TEXT,
    "on_cut_off": Rule(one_of("repair", "keep")),
    "introduction": _TEXT,
    "on_busy": Rule(one_of("queue", "refuse")),
    "session_ttl": Rule(SECONDS),
    "memory": DEFERRED,
    "knowledge": DEFERRED,
    "context_tokens": _POSITIVE,
    "condense": Rule(one_of("drop_oldest", "drop_middle", "summarize", "offload"), constant=True),
}
"""These may be declared, or given at a call."""
CALL_ARGUMENTS: Final = dict.fromkeys(["prompt", "expect", "context", "bind", "attach"], DEFERRED)
MESSAGES: Final = ListType(item=DictType(item=ANY))
PAST: Final = {"session": _TEXT, "history": Rule(MESSAGES)}
"""Where a call finds what was said before it."""
ASK: Final = CALL_ARGUMENTS | PAST | AGENT
OFFERED: Final = {"doc": FIXED_TEXT, "sequential": Rule(BOOL, constant=True)}
"""What a tool or an agent says of itself to an agent that may call it."""
LIMITS: Final = {
    "concurrency": Rule(at_least(1), constant=True),
    "rate": Rule(Bounded(base=FLOAT, min=0), constant=True),
}
"""Shared by all the runs of an engine. A rate is in calls a second, as in `60 / 1m`."""
MARKS: Final = dict.fromkeys(["untrusted", "sensitive"], Rule(BOOL, constant=True))
TOOL: Final = {
    **OFFERED,
    **MARKS,
    **LIMITS,
    "python": FIXED_TEXT,
    "credentials": Rule(ListType(item=STR), constant=True),
    "queue": Rule(STR, constant=True, deferred=True),
}
_DOLLARS: Final = Bounded(base=FLOAT, min=0)
_PRICE: Final = Record(
    fields=dict.fromkeys(["input", "output"], Field(type=_DOLLARS))
    | dict.fromkeys(["cache_read", "cache_write"], Field(type=_DOLLARS, required=False))
)
_MODELS: Final = Rule(ListType(item=union(STR, DictType(item=ANY))))
MODEL: Final = LIMITS | {
    "name": _TEXT,
    "base_url": _TEXT,
    "api_key_env": _TEXT,
    "stream": Rule(BOOL),
    "temperature": Rule(_TEMPERATURE),
    "max_tokens": _POSITIVE,
    "context_window": _POSITIVE,
    "top_p": Rule(Bounded(base=FLOAT, min=0, max=1)),
    "seed": Rule(INT),
    "stop": Rule(union(STR, ListType(item=STR))),
    "reasoning_effort": _TEXT,
    "reasoning_budget": Rule(at_least(0)),
    "cache": Rule(BOOL),
    "accepts": Rule(ListType(item=STR)),
    "price": Rule(_PRICE),
    "fallback": _MODELS,
    "round_robin": _MODELS,
    "tool_choice": _TEXT,
    "request_timeout": Rule(SECONDS),
    "extra": Rule(DictType(item=ANY)),
}

POLICY: Final = {
    **dict.fromkeys(["flows", "gated", "never", "order"], DEFERRED),
    "max_model_calls": Rule(at_least(0), constant=True),
    "contain_untrusted": Rule(BOOL, constant=True),
}
BANNED_MODEL: Final = Rule(AGENT["model"].type, constant=True)

_RUN_OR_SKIP: Final = Rule(one_of("run", "skip"), constant=True)
SCHEDULE: Final = {
    "flow": DEFERRED,
    "every": Rule(FLOAT, constant=True),
    "cron": FIXED_TEXT,
    "timezone": FIXED_TEXT,
    "inputs": DEFERRED,
    "on_missed": _RUN_OR_SKIP,
    "on_overlap": _RUN_OR_SKIP,
}
SCHEDULED_INPUTS: Final = Rule(DictType(item=ANY), constant=True)
