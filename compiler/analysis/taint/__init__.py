"""Untrusted text may not reach an agent that holds an ungated sensitive tool."""

from collections.abc import Collection
from itertools import groupby

from flowc.compiler.analysis.findings import Finding, Hop
from flowc.compiler.analysis.taint.tracing import Leak, Tracer
from flowc.compiler.checker.codes import Code
from flowc.compiler.ir.module import Module

__all__ = ["findings"]


def findings(module: Module, enforced: Collection[str] = ()) -> list[Finding]:
    """Of a core module: errors for what the `enforced` flows can do, and warnings for the rest."""
    flows = sorted(module.flows, key=lambda name: name not in enforced)
    return [_finding(leak, leak.flow in enforced) for leak in Tracer(module).leaks(flows)]


def _finding(leak: Leak, is_enforced: bool) -> Finding:
    agent, tools = leak.agent, ", ".join(f"`{held.tool}`" for held in leak.held)
    links = list(leak.trail)
    hops = [link.hop for link in reversed(links)]
    route = leak.held[0].path[:-1]
    if route:
        hops += Hop(leak.at, f"`{agent}` reads it"), *route
    hops.append(
        Hop(leak.at, f"having read it, `{agent}` can have {tools} called, and nobody is asked")
    )
    fixes = (
        f"gate {tools} with `approve = True`; or pass on only a closed type (an enum of literals,"
        f" a number, a bool); or split `{agent}` into an agent that reads and one that acts"
    )
    if any(link.is_error for link in links):
        fixes += "; an error stops at a `fallback`, or at a `catch` that leaves its message unused"
    return Finding(
        Code.UNTRUSTED if is_enforced else Code.EXPOSED,
        f"untrusted text can steer `{agent}`, which holds {tools}",
        tuple(hop for hop, _ in groupby(hops)),
        fixes,
    )
