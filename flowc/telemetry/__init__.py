"""Spans, metrics and exported traces."""
