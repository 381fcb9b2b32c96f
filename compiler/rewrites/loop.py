"""`loop` becomes a cycle that counts its passes.

loop r with max=3 { BODY } until done

r.start: r = {count: 0}
r:       r.count += 1; BODY; if done -> after; if r.count < 3 -> r
r.capped
"""

from flowc.compiler.ir.expressions import Expr, Var
from flowc.compiler.ir.macros import BREAK, CONTINUE, Loop
from flowc.compiler.ir.module import Module
from flowc.compiler.ir.states import OK, Edge, Set
from flowc.compiler.rewrites.caps import add_cap
from flowc.compiler.rewrites.sites import Site, expand


def unroll_loops(module: Module) -> Module:
    return expand(module, Loop, "loop", _write)


def _write(site: Site[Loop]) -> None:
    loop = site.state
    site.let(handle=Var(name=loop.handle))
    site.pin(max=loop.max)
    site.begin(site / "start", "handle = {'count': 0, 'capped': False}", site.id)
    begin = site.edge(site.start_of(loop.body), note="{'event': 'pass', 'count': handle.count}")
    cap = site.cap("passes", "max", since=site / "start")
    site.set(site.id, "handle |= {'count': handle.count + 1}", begin.but(cap=cap))
    test = site.start_of(loop.until) if loop.until else site / "next"
    site.inline(loop.body, {OK: test, CONTINUE: test, BREAK: site.after})

    onward = site.edge(site.id, "handle.count < max"), site.edge(site / "capped")

    def leave_if(done: Expr) -> Set:
        return Set(edges=(Edge(to=site.after, when=done), *onward))

    if loop.until:
        site.inline(loop.until, {OK: leave_if})
    else:
        site.set(site / "next", "", *onward)
    add_cap(site, "passes")
