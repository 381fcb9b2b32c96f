"""What the engine raises to its caller."""

from typing import Any


class Refused(Exception):
    """The request cannot be carried out as it stands. Nothing was changed."""


class StoreError(Refused):
    """The store cannot be read or written. What it already holds is intact."""


class RunLost(Refused):
    """Another owner has taken the run over, so this one's results no longer count."""


class Conflict(Refused):
    """The request is well formed, but the run is not in a state to take it."""


class RunFailed(Exception):
    """The error that a run failed with."""

    def __init__(
        self,
        kind: str,
        message: str,
        step: str | None = None,
        file: str | None = None,
        line: int | None = None,
        violation: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(kind, message, step, file, line, violation)
        self.kind, self.message = kind, message
        self.step, self.file, self.line = step, file, line
        self.violation = violation
        """Of a `Guardrail` error: `{guardrail, phase, fault, callee, details}`."""

    def __str__(self) -> str:
        place = f" (step {self.step}, {self.file}:{self.line})" if self.line else ""
        return f"{self.kind}: {self.message}{place}"


class Transient(Exception):
    """Raise this from a tool to say that another attempt may succeed."""
