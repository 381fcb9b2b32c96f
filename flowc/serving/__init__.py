"""Deployments, and the keeper that recovers, wakes and drains a store's runs."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from flowc import _late

if TYPE_CHECKING:
    from flowc.serving.folders import deploy
    from flowc.serving.keeper import Keeper

__all__ = ["Keeper", "deploy"]

MAX_RUNS: Final = 100
GRACE_SECONDS: Final = 25.0
"""Within the 30 seconds that Kubernetes allows by default."""
STALL_SECONDS: Final = 600.0

if not TYPE_CHECKING:  # The command line reads the defaults above whatever it is asked to do.
    __getattr__ = _late(
        globals(), {"flowc.serving.folders": ("deploy",), "flowc.serving.keeper": ("Keeper",)}
    )
