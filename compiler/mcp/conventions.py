"""The names that a published flow, its callers and their graphs agree on, beyond MCP's own."""

from typing import Final

KEY: Final = "flowc/idempotency_key"
"""In a call's `_meta`. Calls of one tool with the same key are the same run."""
CANCEL: Final = "flowc/cancel"
"""A request, with a tool's `name` and a call's `key`."""
EXTENSION: Final = "flowc/runs"
"""A server that lists it takes that request, and a call with a key is safe to repeat there."""

# An elicitation is a flat form. These are its fields.
APPROVE: Final = "approve"
REASON: Final = "reason"
EDIT: Final = "edit"
"""As JSON text."""
VALUE: Final = "value"
JSON: Final = "json"
"""A value that no field can hold, as JSON text."""

# Between the states that `relay` writes and their handlers.
NEEDS_ANSWER: Final = "NeedsAnswer"
"""An error that also has `wants`, the name of one of its waits, and the call's `key`."""
REPLY: Final = "$mcp.reply"
"""None, or that error as `asked` and the `answer` to it."""
