"""`machine` becomes its states' bodies, joined by edges that count each entry."""

from functools import partial

from flowc.compiler.ir.expressions import Expr, Var
from flowc.compiler.ir.macros import GOTO_END, Machine, goto
from flowc.compiler.ir.module import Module
from flowc.compiler.ir.states import Edge, Set
from flowc.compiler.rewrites.caps import add_cap
from flowc.compiler.rewrites.sites import Exit, Site, expand


def unroll_machines(module: Module) -> Module:
    return expand(module, Machine, "machine", _write)


def _write(site: Site[Machine]) -> None:
    machine = site.state
    doors = {name: f"{site.id}:{name}" for name in machine.states}
    site.let(handle=Var(name=machine.handle), no_visits=dict.fromkeys(machine.states, 0))
    site.pin(max=machine.max)
    first = next(iter(doors.values()))
    site.begin(site.id, "handle = {'count': 0, 'capped': False, 'visits': no_visits}", first)

    def go_through(door: str, _: Expr) -> Set:
        return Set(edges=(site.edge(door, "handle.count < max"), Edge(to=site / "capped")))

    exits: dict[str, Exit] = {goto(name): partial(go_through, door) for name, door in doors.items()}
    exits[GOTO_END] = site.after
    for name, body in machine.states.items():
        site.let(name=name)
        site.set(
            doors[name],
            "handle |= {'count': handle.count + 1,"
            " 'visits': handle.visits | {name: handle.visits[name] + 1}}",
            site.edge(
                site.start_of(body),
                note="{'event': 'pass', 'count': handle.count, 'state': name}",
                cap=site.cap("states", "max", since=site.id),
            ),
        )
        site.inline(body, exits)
    add_cap(site, "states")
