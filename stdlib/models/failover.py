"""A request whose model may be a chain becomes a loop that asks one model after another.

    failover -> lineup -> next -> pick -> request -> (what followed it)
                           ^                 |---> passed: its breaker is open, so it goes last
                           |                 `---> missed -> exhausted -> (the surrounding retry)
                           `-------------------------'

Each request is an effect of its own. So is the line-up, since a round robin's order depends on
other runs. The line holds paths into the chain, and `pick` follows the first to its model.
"""

from typing import Final

from flowc.compiler.ir.effects import LINEUP_EFFECT, MODEL_EFFECT
from flowc.compiler.ir.expressions import Const, DictOf
from flowc.compiler.ir.models import MODEL_CELL, MODEL_LISTS
from flowc.compiler.ir.module import Module
from flowc.compiler.ir.references import reachable
from flowc.compiler.ir.states import ERROR, Effect
from flowc.compiler.rewrites.sites import Site, expand
from flowc.stdlib.models.chains import CIRCUIT_OPEN, HAS_FALLBACK, OVERFLOW, is_chain

_NOTE: Final = "{'event': 'fallback', 'error': f'{miss.kind}: {miss.message}'}"
# A shorter prompt may get an answer if any model overflowed, so that is what the whole chain says.
_ALL_FAILED: Final = """{
    'kind': 'Model',
    'message': (overflow if any([it.message.startswith(overflow) for it in misses]) else '')
        + f'all {len(misses)} models failed: ' + '; '.join([it.message for it in misses]),
    'transient': any([it.get('transient') for it in misses]),
    'retry_after': max([it.get('retry_after', 0) for it in misses]),
    'causes': misses + passes,
}"""
_LISTS_OTHERS: Final = " or ".join(f"{key!r} in model" for key in MODEL_LISTS)


def wire_failover(module: Module) -> Module:
    requests = {
        id(state)
        for name in _graphs_under_chains(module)
        for state in module.graphs[name].states.values()
        if isinstance(state, Effect) and state.function == MODEL_EFFECT
    }
    if not requests:
        return module
    return expand(module, Effect, "failover", _write, lambda state: id(state) in requests)


def _graphs_under_chains(module: Module) -> set[str]:
    """Those whose model, their own or an inherited one, is a chain or is computed."""
    found: set[str] = set()
    for name, graph in module.graphs.items():
        cell = graph.cells.get(MODEL_CELL)
        if cell and (not isinstance(cell, Const) or is_chain(cell.value)):
            found.update(reachable(module, name, enter=lambda below: MODEL_CELL not in below.cells))
    return found


def _write(site: Site[Effect]) -> None:
    request = site.state
    assert isinstance(request.arguments, DictOf)
    arguments = dict(request.arguments.entries)
    site.let(model=arguments[Const(value="model")], overflow=OVERFLOW)

    # `failures` is the retry's own variable, and is empty on a request's first attempt. Models that
    # have failed for good are left out of later ones, unless `retry_on` asks for more of them all.
    site.set(
        site / "failover",
        "lost = lost if failures and failures[-1].get('transient') else [];"
        "misses = [it.miss for it in lost]; line = [[]]; passed = []; passes = []",
        site.edge(site / "lineup", f"model and ({_LISTS_OTHERS})"),
        site / "next",
    )
    wanted = site.expr("{'model': model, 'without': [it.model for it in lost]}")
    lineup = Effect(function=LINEUP_EFFECT, arguments=wanted, into=site.var("line"))
    site.add(site / "lineup", lineup, site / "next", *site.on_error)
    onward = site.edge(site / "pick", "path"), site.id
    site.set(site / "next", "asked = model; path = line[0]", *onward)
    site.set(site / "pick", "asked = asked[path[0]]; path = path[1:]", *onward)

    arguments[Const(value="model")] = site.expr("asked")
    arguments[Const(value=HAS_FALLBACK)] = site.expr("len(line) > 1 and line[0] not in passed")
    site.add(
        site.id,
        request.but(arguments=DictOf(entries=tuple(arguments.items()))),
        *(edge for edge in request.edges if edge.on != ERROR),
        site.edge(site / "passed", f"miss.kind == {CIRCUIT_OPEN!r}", _NOTE).but(
            on=ERROR, into=site.var("miss")
        ),
        site.edge(site / "missed").but(on=ERROR, into=site.var("miss")),
    )
    site.set(
        site / "passed",
        "passes += [miss]; passed += line[:1]; line = line[1:] + line[:1]",
        site.edge(site / "next", cap=site.cap("requests sent", "0")),
    )
    others = site.cap("models_in_chain", "model", site / "failover").but(measure="fallbacks")
    site.set(
        site / "missed",
        "misses += [miss];"
        "lost += [] if miss.get('transient') else [{'model': asked, 'miss': miss}];"
        "line = line[1:]",
        site.edge(site / "raise", "miss.kind != 'Model' or len(misses + line) == 1"),
        site.edge(site / "next", "line", _NOTE, others),
        site / "exhausted",
    )
    site.fail(site / "raise", "miss | {'causes': misses + passes}", *site.on_error)
    site.fail(site / "exhausted", _ALL_FAILED, *site.on_error)
