"""Reasoning strategies, as rewrites."""
