"""Meters a run's model requests for its budgets, and answers them when they ask for more."""

from __future__ import annotations

import os
from functools import lru_cache, partial

from flowc.binding.allowances import Grant
from flowc.binding.terms import Binding, LocalModel, StandIn
from flowc.compiler.ir.effects import ALLOWANCE_EFFECT, MODEL_EFFECT
from flowc.compiler.ir.models import MODEL_CELL
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.references import reachable
from flowc.engine.errors import Refused
from flowc.engine.interpreter.program import Program
from flowc.engine.replay import recover
from flowc.stdlib.agents.needs import models_needed
from flowc.stdlib.budgets import budgeted_graphs
from flowc.stdlib.models.interface import Model
from flowc.stdlib.models.metering import metered
from flowc.stdlib.models.prices import Price, Tariff, load_tariff, require_price
from flowc.stdlib.models.providers import resolve


def bind(binding: Binding) -> None:
    has_budgets = ALLOWANCE_EFFECT in binding.functions
    if has_budgets or any(limit is not None for limit in binding.allowance.values()):
        binding.handlers[ALLOWANCE_EFFECT] = grant_for(binding)
    if MODEL_EFFECT not in binding.functions:
        return
    capped = _models_under_money_caps(binding.program, binding.launch.entry)
    if has_budgets:
        model = binding.loans.get("model")
        for each in () if binding.cancelling else capped:
            _require_price(model, each)
        ask = binding.handlers[MODEL_EFFECT]
        binding.handlers[MODEL_EFFECT] = partial(metered, ask, partial(_tariff, model))


def _has_failed(binding: Binding) -> bool:
    info = binding.resources.store.info(binding.launch.id)
    return info is not None and info.status == "failed"


def grant_for(binding: Binding) -> Grant:
    store, launch = binding.resources.store, binding.launch
    limits = {kind: limit for kind, limit in binding.allowance.items() if limit is not None}
    if limits and "started_by" in launch.settings and not _has_failed(binding):
        limits = {}  # They were meant for the run that has started this one.
    if limits or _has_failed(binding):
        return Grant.to(launch.id, recover(store, binding.program, launch).interpreter, limits)
    return Grant({})


@lru_cache(maxsize=64)
def _models_under_money_caps(program: Program, flow: str) -> list[Json]:
    """As far as is known before the run. It also refuses any declared price that is malformed."""
    module = program.module
    entry = module.flows[flow].graph
    for model in models_needed(module, entry):
        if isinstance(model, dict) and model.get("price") is not None:
            Price.of(model["price"])
    below = set(reachable(module, entry))
    # Below an agent that has a model, one that names none does not get the run's.
    unlent = set(reachable(module, entry, enter=lambda graph: MODEL_CELL not in graph.cells))
    return [
        model
        for graph in budgeted_graphs(module, "max_cost")
        if graph in below
        for model in models_needed(module, graph)
        if model is not None or graph in unlent
    ]


def _require_price(lent: str | LocalModel | None, model: Json) -> None:
    if lent is None or isinstance(lent, str | Model):
        require_price(resolve(model, os.environ, lent))
    else:
        _own_price(lent)


async def _tariff(lent: str | LocalModel | None, model: Json) -> Tariff | None:
    if not (lent is None or isinstance(lent, str | Model)):
        return _own_price(lent)
    endpoint = resolve(model, os.environ, lent)
    if (tariff := await load_tariff(endpoint)) is None:
        require_price(endpoint)
    return tariff


def _own_price(model: StandIn) -> Price:
    if (price := getattr(model, "price", None)) is None:
        raise Refused(
            f"`max_cost` needs a price for the model {type(model).__name__}: give it an attribute "
            'such as `price = {"input": 0.25, "output": 2}` (dollars a million tokens)'
        )
    return Price.of(price)
