"""Gives a run its sessions."""

from flowc.binding.terms import Binding
from flowc.compiler.ir.effects import SESSION_EFFECTS


def bind(binding: Binding) -> None:
    if not SESSION_EFFECTS.isdisjoint(binding.functions):
        from flowc.stdlib.sessions.handlers import HANDLERS

        binding.handlers |= HANDLERS
