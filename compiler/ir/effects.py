"""The built-in effects. Stored graphs call them by these names, with these arguments.

So a handler may learn a new optional argument, or add a field to its result. Any other change
needs a new name. An argument marked `?` may be absent.
"""

from typing import Final

# Steps of the language

NOW_EFFECT: Final = "flowc.now"
RANDOM_EFFECT: Final = "flowc.random"
UUID_EFFECT: Final = "flowc.uuid"
EMIT_EFFECT: Final = "flowc.emit"
"""Takes `{name, value, began_at?}`, and gives it back, so that the journal has it."""
WARN_EFFECT: Final = "flowc.warn"
"""Takes `{messages}`, and gives them back."""
START_EFFECT: Final = "flowc.start"
"""Takes `{flow, inputs, id, scopes}`, stores a run, and gives its id."""
RESTART_EFFECT: Final = "flowc.restart"
"""Takes `{flow, inputs}`, and gives the id that the run's successor will have."""

# Models

MODEL_EFFECT: Final = "flowc.model"
"""Takes `{model, messages}` and the request's other settings, and gives the reply as a message."""
LINEUP_EFFECT: Final = "flowc.lineup"
"""Takes `{model, without}`, and gives the paths of the models to ask, in order. They are paths
because the result is journaled, and a model's settings may hold a password."""
WINDOW_EFFECT: Final = "flowc.window"
"""Takes `{models}`, and gives the smallest of their context windows. It is an effect because the
run's model, and what is known of any model, may be different when the run is replayed."""

# What the host decides

ALLOWANCE_EFFECT: Final = "flowc.allowance"
"""Takes `{budget, raised}`: a name, and the limits granted so far. Gives higher ones, or fails."""
SCOPES_EFFECT: Final = "flowc.scopes"
"""Gives the scopes that the run was started with."""
DECIDE_EFFECT: Final = "flowc.decide"
"""Asks one governor or hook about a call, and gives the fields of a `Decision`."""

# Guardrails. A finding is `{test, path, problem}`.

SCREEN_EFFECT: Final = "flowc.screen"
"""Takes `{tests, fields, value}`, and gives findings."""
VALIDATE_EFFECT: Final = "flowc.validate"
"""Takes `{schema, value}`, and gives findings."""
AMEND_EFFECT: Final = "flowc.amend"
"""Takes `{processor, tests, value}`, and gives `{fixed}`, or `{problem}` if it cannot."""

# Indexes and memories

SEARCH_EFFECT: Final = "flowc.search"
"""Takes `{index, query, limit}`, and gives `[{text, source, score}]`."""
RECALL_EFFECT: Final = "flowc.recall"
"""Takes `{memory, scopes?, query, limit}`, and gives texts. `scopes` is by the memory's name."""
REMEMBER_EFFECT: Final = "flowc.remember"
"""Takes `{memory, scopes?, texts, entity?}`."""

# Sessions

OPEN_SESSION_EFFECT: Final = "flowc.session.open"
"""Takes `{session, known, on_busy?, ttl?}`. Gives `{hold, continues, messages, digest}`, or
`{signal, session, ticket}` to a call that must wait for that signal and try again."""
SAVE_SESSION_EFFECT: Final = "flowc.session.save"
"""Takes `{hold, messages, answer?, result?}`."""
CLOSE_SESSION_EFFECT: Final = "flowc.session.close"
"""Takes `{session, queued, signal?}`, and wakes the call whose turn is next."""
HISTORY_EFFECT: Final = "flowc.history"
"""Takes `{session}`, and gives its messages."""
CHECK_HISTORY_EFFECT: Final = "flowc.history.check"
"""Takes the `{messages}` that a flow gave as `history=`, and gives them checked."""

SESSION_EFFECTS: Final = frozenset(
    (
        OPEN_SESSION_EFFECT,
        SAVE_SESSION_EFFECT,
        CLOSE_SESSION_EFFECT,
        HISTORY_EFFECT,
        CHECK_HISTORY_EFFECT,
    )
)

# MCP

WITHDRAW_EFFECT: Final = "flowc.mcp.withdraw"
"""Takes `{tool, key}`, and cancels the run behind that call of a published flow."""
