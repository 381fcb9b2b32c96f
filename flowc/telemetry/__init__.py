"""Spans, metrics and exported traces: listeners, and views of the journal."""

from flowc.telemetry.capture import Capture
from flowc.telemetry.exporters import Exporter, JsonFiles
from flowc.telemetry.metrics import Metrics

__all__ = ["Capture", "Exporter", "JsonFiles", "Metrics"]
