"""Statements: blocks, and the constructs that branch, repeat, fork, leave or recover."""
