"""Gives a run its host's governors and hooks, and refuses to let it go on under any others."""

from functools import partial

from flowc.binding.terms import Binding
from flowc.compiler.ir.effects import DECIDE_EFFECT
from flowc.engine.errors import Refused


def bind(binding: Binding) -> None:
    roster = binding.launch.settings.get("governance") or {}
    if not (roster or binding.overseers):
        return
    if not binding.cancelling:
        _refuse_newcomers(binding, roster.get("governor", []))
    if DECIDE_EFFECT not in binding.functions:
        return
    for point, names in roster.items():
        if missing := [name for name in names if name not in binding.overseers.get(point, ())]:
            what = "governor" if point == "governor" else "hook"
            raise Refused(
                f"run {binding.launch.id} was started under the {what} {missing[0]}, and cannot go "
                f"on without it: pass Engine({what}s=[...]), or set "
                f"FLOWC_{what.upper()}S=module:{missing[0]}"
            )
    from flowc.binding.overseeing import decide

    binding.handlers[DECIDE_EFFECT] = partial(decide, binding)


def _refuse_newcomers(binding: Binding, known: list[str]) -> None:
    """A run is pinned to its graph, which has no place for them."""
    if new := [name for name in binding.overseers.get("governor", ()) if name not in known]:
        raise Refused(
            f"run {binding.launch.id} was started without the governor {new[0]}, which would never "
            f"be asked about it. Its own governors are: {', '.join(known) or 'none'}"
        )
