"""Deployments, and the keeper that recovers, wakes and drains a store's runs."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Final

if TYPE_CHECKING:
    from flowc.serving.keeper import Keeper

__all__ = ["Keeper"]

MAX_RUNS: Final = 100
GRACE_SECONDS: Final = 25.0
"""Within the 30 seconds that Kubernetes allows by default."""
STALL_SECONDS: Final = 600.0


def __getattr__(name: str) -> Any:
    """Late, since the command line reads the defaults above whatever it is asked to do."""
    if name != "Keeper":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from flowc.serving.keeper import Keeper

    return Keeper
