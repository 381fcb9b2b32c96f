"""`reduce` becomes a cycle around a fork: group the items, run the body on each group, repeat."""

from typing import Final

from flowc.compiler.ir.effects import WINDOW_EFFECT
from flowc.compiler.ir.expressions import Const
from flowc.compiler.ir.macros import Reduce
from flowc.compiler.ir.module import Module
from flowc.compiler.ir.states import Cap, Effect, Fork
from flowc.compiler.rewrites.map_items import DEFAULT_LIMIT
from flowc.compiler.rewrites.reduce_window import window_arguments
from flowc.compiler.rewrites.sites import Site, expand

DEFAULT_MAX_LEVELS: Final = Const(value=10)
_GROUPS: Final = {
    "size": "groups_by_size(items, amount)",
    "tokens": "groups_by_tokens(items, amount)",
    "window": "groups_by_tokens(items, max(floor(window * amount), 1))",
}


def fork_reduces(module: Module) -> Module:
    return expand(module, Reduce, "reduce", _write)


def _write(site: Site[Reduce]) -> None:
    reduce = site.state
    # Groups of two or more always shrink the list. Groups cut by tokens may not.
    max_levels = reduce.max_levels or (None if reduce.by == "size" else DEFAULT_MAX_LEVELS)
    site.let(source=reduce.each.items, step=site.id)
    site.pin(amount=reduce.amount, **({"max_levels": max_levels} if max_levels else {}))
    site.begin(
        site / "start",
        "items = list(source); level = 0",
        site.edge(site / "level.empty", "not items"),
        site / ("window" if reduce.by == "window" else "level"),
    )
    if reduce.by == "window":
        models = window_arguments(site.module, reduce.each.graph)
        look_up = Effect(function=WINDOW_EFFECT, arguments=models, into=site.var("window"))
        site.add(site / "window", look_up, site / "level", *site.on_error)
    levels, groups = _caps(site)
    descend = site.edge(site.id, note="{'event': 'pass', 'count': level}", cap=levels)
    site.set(site / "level", f"level += 1; groups = {_GROUPS[reduce.by]}", descend)
    each = reduce.each.but(items=site.expr("groups"))
    site.add(
        site.id,
        Fork(
            each=each, limit=reduce.limit or DEFAULT_LIMIT, into=site.var("items"), caps=(groups,)
        ),
        site.edge(site / "done", "len(items) == 1"),
        *([site.edge(site / "warn", "level >= max_levels")] if max_levels else []),
        site / "level",
    )
    warning = "[f'{step} has {len(items)} values left after {level} levels; one group takes all']"
    site.warn(site / "warn", warning, site / "level.last")
    site.set(site / "level.last", "level += 1; groups = [items]", descend)
    site.fail(site / "level.empty", "{'kind': 'ValueError', 'message': 'reduce of an empty list'}")
    site.deliver(site / "done", reduce.into, "items[0]")


def _caps(site: Site[Reduce]) -> tuple[Cap, Cap]:
    """On its levels, and on the groups in all of them."""
    start = site / "start"
    if site.state.by != "size":
        levels = site.cap("levels", "max_levels + 1", start)
        return levels, site.cap("items", "max_levels * len(source) + 1", start)
    tree = site.cap("items", "len(source)", start).but(size=site.expr("amount"))
    return tree.but(measure="levels"), tree.but(measure="groups")
