"""The syrupy extension that stores a flow as its readable IR."""

from typing import Any

from syrupy.extensions.amber import AmberSnapshotExtension

from flowc.compiler.ir.module import Module
from flowc.compiler.printers.text import to_text
from flowc.flows import Flow

__all__ = ["FlowSnapshotExtension"]


class FlowSnapshotExtension(AmberSnapshotExtension):
    """Anything but a flow is stored just as syrupy stores it."""

    def serialize(self, data: Any, **options: Any) -> str:
        theirs = options.get("matcher")

        def readable(*, data: Any, path: Any) -> Any:
            """Syrupy shows it every value, so it also finds a flow inside a list or a dict."""
            data = theirs(data=data, path=path) if theirs else data
            data = data.ir if isinstance(data, Flow) else data
            return to_text(data) if isinstance(data, Module) else data

        return super().serialize(data, **options | {"matcher": readable})
