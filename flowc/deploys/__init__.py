"""What a new version of a flow changes, and how waiting runs move to it."""

from flowc.deploys.migrating import Migration, movable

__all__ = ["Migration", "movable"]
