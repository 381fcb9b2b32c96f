"""`for` becomes a cycle that walks a list by index."""

from flowc.compiler.ir.macros import BREAK, CONTINUE, For
from flowc.compiler.ir.module import Module
from flowc.compiler.ir.states import OK, Assignment, Set
from flowc.compiler.rewrites.sites import Site, expand


def unroll_for(module: Module) -> Module:
    return expand(module, For, "for", _write)


def _write(site: Site[For]) -> None:
    loop = site.state
    site.let(source=loop.items)
    site.set(site / "start", "items = list(source); index = -1", site.id)
    cap = site.cap("items", "len(items)", since=site / "start")
    more = site.edge(site / "next", "index < len(items)", cap=cap)
    site.set(site.id, "index += 1", more, site.after)
    take = Assignment(target=loop.target, value=site.expr("items[index]"))
    begin = site.edge(site.start_of(loop.body), note="{'event': 'pass', 'count': index + 1}")
    site.add(site / "next", Set(assignments=(take,)), begin)
    site.inline(loop.body, {OK: site.id, CONTINUE: site.id, BREAK: site.after})
