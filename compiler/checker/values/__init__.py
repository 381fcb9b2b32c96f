"""Expressions that take no step."""
