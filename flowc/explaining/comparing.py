"""Two versions of a program: what was edited, and what follows for its reach and its bounds."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from flowc.compiler.analysis.bounds import bounds_of
from flowc.compiler.analysis.changes import Change, changes
from flowc.compiler.ir.module import Module
from flowc.compiler.ir.states import Position
from flowc.dsl import syntax
from flowc.explaining.explanations import totals
from flowc.explaining.reaching import KINDS, UNKNOWN, Reach, reach_of
from flowc.explaining.text import BOUND_NAMES
from flowc.flows import Flow

_Declarations = dict[str, syntax.Node]


class Comparison(NamedTuple):
    edits: dict[Change, list[Position]]
    """Each once, with every line at which it shows."""
    consequences: list[tuple[str, Change]]
    """With the flow that each holds for."""


def compare(old: Flow, new: Flow) -> Comparison:
    # Options and an agent's properties are still whole in the lowered IR, where both sides have it.
    stages = (old._lowered, new._lowered) if old._lowered and new._lowered else (old.ir, new.ir)
    before, after = _declarations(old), _declarations(new)
    edits: dict[Change, list[Position]] = {}
    for change in changes(*stages):
        places = edits.setdefault(change._replace(position=None, declaration=None), [])
        if (position := _position(change, before, after)) and position not in places:
            places.append(position)
    edits = dict(sorted(edits.items(), key=lambda edit: edit[1][0].line if edit[1] else 0))
    flows = [name for name in new.ir.flows if edits]
    return Comparison(
        edits, [(name, it) for name in flows for it in _follows(old.ir, new.ir, name)]
    )


def _declarations(flow: Flow) -> _Declarations:
    """The IR knows where things are used. Only the source knows where they are declared."""
    if flow._source is None:
        return {}
    from flowc.dsl.parser import parse

    found: _Declarations = {}
    for declaration in parse(flow._source).declarations:
        if isinstance(declaration, syntax.Import):
            found |= {(each.alias or each.name).text: each for each in declaration.names}
            continue
        found[name := declaration.name.text] = declaration
        for kind in ("properties", "options", "parameters", "fields"):
            word = {"parameters": "parameter ", "fields": "field "}.get(kind, "")
            found |= {f"{name}.{word}{it.name.text}": it for it in getattr(declaration, kind, ())}
    return found


def _position(change: Change, before: _Declarations, after: _Declarations) -> Position | None:
    """The line of the property that was edited, if one was, rather than that of each use."""
    name, keys = change.declaration or "", (change.aspect or "").split(".")
    match after.get(f"{name}.{keys[0]}"), keys:
        case syntax.Setting(value=syntax.Name(text=named)), [_, *rest] if rest and named in after:
            name, keys = named, rest  # As in `model = small`.
    key = f"{name}.{keys[0]}"
    if before.get(key) != after.get(key) and (before or not change.position):
        node = after.get(key) or after.get(name)
    elif change.position:
        return change.position
    else:
        node = after.get(name) or before.get(name)
    return Position(file=Path(node.span.source.name).name, line=node.span.line) if node else None


def _follows(old: Module, new: Module, flow: str) -> Iterator[Change]:
    model = os.environ.get("FLOWC_MODEL") or None
    was = reach_of(old, flow, model, os.environ) if flow in old.flows else Reach()
    now = reach_of(new, flow, model, os.environ)
    for kind in KINDS:
        for name in was.routes[kind]:
            if name not in now.routes[kind] and name != UNKNOWN:
                yield Change("removed", f"{kind} {name}", "reach")
        for name, routes in now.routes[kind].items():
            users = {route.chain[-1:] for route in was.routes[kind].get(name, ())}
            # A tool that another agent gains is news. A host that it gains by that tool is not.
            fresh = [it for it in routes if it.chain[-1:] not in users]
            if fresh and name != UNKNOWN and (kind == "tool" or not users):
                chain = " → ".join(filter(None, [*fresh[0].chain, fresh[0].through]))
                yield Change(
                    "added", f"{kind} {name}", "reach", None, chain, False, fresh[0].position
                )
    if flow in old.flows:
        limits = totals(bounds_of(old, flow))
        for name, amount in totals(bounds_of(new, flow)).items():
            if (limit := str(limits[name])) != str(amount):
                yield Change("changed", BOUND_NAMES[name], "bound", limit, str(amount))
