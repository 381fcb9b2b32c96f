"""From a file to a `Flow`, and back."""

from flowc.flows.flow import Flow, load, loads

__all__ = ["Flow", "load", "loads"]
