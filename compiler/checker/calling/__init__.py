"""Calls, and the steps that they take."""
