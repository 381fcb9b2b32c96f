"""Refuses a `once` step that a `retry` could start again, however many calls lie between."""

from collections.abc import Sequence

from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.report import Report
from flowc.dsl.nodes import frozen
from flowc.dsl.source import Span


@frozen
class Site:
    """A step, as far as `once` and `retry` are concerned."""

    owner: str
    """The routine that it stands in."""
    name: str
    span: Span
    once: bool
    enters: tuple[str, ...]
    """The routines that it may run."""
    retry: Span | None
    """The option that would start it again."""


def refuse_retried_once(sites: Sequence[Site], report: Report) -> None:
    retried = [site for site in sites if site.retry]
    holders = {site.owner: site for site in sites if site.once}
    if not (retried and holders):
        return
    import networkx as nx

    callers: nx.DiGraph[str] = nx.DiGraph()
    callers.add_nodes_from(holders)
    callers.add_edges_from((callee, site.owner) for site in sites for callee in site.enters)
    for callee, caller in nx.edge_bfs(callers, list(holders)):
        holders.setdefault(caller, holders[callee])

    for site in retried:
        assert site.retry
        culprits = [site] if site.once else [holders[r] for r in site.enters if r in holders]
        if not culprits:
            continue
        through = "" if site.once else f", which `{site.name}` calls,"
        report.error(
            Code.ONCE_RETRIED,
            site.span,
            f"`{culprits[0].name}`{through} is marked `once`, "
            f"but the `retry` on line {site.retry.line} could start it again",
            "drop one of the two, or retry only the steps that are safe to repeat",
        )
