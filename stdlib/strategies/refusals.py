"""The errors that are somebody's decision. No strategy looks for a way round one."""

from typing import Final

REFUSALS: Final = ["Rejected", "Blocked", "Denied", "Guardrail", "Budget"]
"""By a person, a governor, a scope, a guardrail and a budget."""
IS_REFUSAL: Final = f"any([it.kind in {REFUSALS} for it in [error] + (error.get('errors') or [])])"
"""Source, over `error`. It looks into one that gathers others."""
