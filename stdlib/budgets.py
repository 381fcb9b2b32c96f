"""`max_cost=` and `max_total_tokens=` become accounts in cells, which each request checks and pays.

    budget.open -> budget (the step, in a frame of its own) -> budget.close
    meter -> request -> meter.pay
      |         `---> meter, if the budget was spent while it waited for its turn
      `---> meter.spent -> meter ...

A request that finds a budget spent asks the host for more. That is an effect, so the answer is in
the journal: a grant lasts, and resuming a failed run takes a refusal back and asks again. After a
refusal the frames unwind, as for a cancellation, up to the step whose budget it is, which raises.
"""

from collections.abc import Iterator
from functools import cache
from typing import Final

from flowc.compiler.ir.effects import ALLOWANCE_EFFECT, MODEL_EFFECT
from flowc.compiler.ir.expressions import Const, Expr, Var, dict_of
from flowc.compiler.ir.module import Graph, Module
from flowc.compiler.ir.references import reachable
from flowc.compiler.ir.semantics.evaluate import build
from flowc.compiler.ir.semantics.scope import Evaluator, Scope
from flowc.compiler.ir.states import ERROR, OK, UNWIND, Blocking, Call, Edge, Effect, End
from flowc.compiler.ir.walk import nodes
from flowc.compiler.rewrites.sites import Site, expand, without
from flowc.compiler.rewrites.sketch import Sketch
from flowc.engine.effects import Invocation

LIMITS: Final = ("max_cost", "max_total_tokens")
RAISED_CELL: Final = "@raised"
"""The limits that have been granted, by a budget's name."""
NOT_SENT: Final = "NotSent"
"""The kind of error that sends a request back to be checked again. No flow ever sees it."""

_OPEN: Final = "@budgets"
"""The budgets around a frame, outermost first, each `{name, limits, account}`."""
_CELLS: Final = {
    "budgets": Var(name=_OPEN),
    # No graph declares the rest, so each is the whole run's.
    "accounts": Var(name="@accounts"),  # Each is `{tokens, picodollars, refusals}`.
    "vacant": Var(name="@accounts.vacant"),  # The keys of closed accounts, to be used again.
    "raised": Var(name=RAISED_CELL),
}

# Of the budget `b`. A division rounds correctly, so 0.1 and 0.2 reach a limit of 0.3 and no more.
_USED: Final = (
    "{'max_cost': accounts[b.account].picodollars / 1000000000000,"
    " 'max_total_tokens': accounts[b.account].tokens}"
)
_LIMIT: Final = "max(b.limits[kind], raised.get(b.name, {}).get(kind, 0))"
_REACHED: Final = f"[kind for kind in b.limits if {_USED}[kind] >= {_LIMIT}]"
_SPENT: Final = f"[b for b in budgets or [] if {_REACHED}]"


def open_budgets(module: Module) -> Module:
    opened = expand(module, Blocking, "budget", _write_budget, _limits_of)
    return module if opened is module else _sparing_cleanups(opened)


def meter_requests(module: Module) -> Module:
    if not (inside := list(budgeted_graphs(module))):
        return module
    graphs = (module.graphs[name] for name in reachable(module, *inside))
    covered = {id(state) for graph in graphs for state in graph.states.values()}

    def is_covered_request(effect: Effect) -> bool:
        return effect.function == MODEL_EFFECT and id(effect) in covered

    return expand(module, Effect, "meter", _write_meter, is_covered_request)


def budgeted_graphs(module: Module, limit: str | None = None) -> Iterator[str]:
    """Those that open a budget, or one with this kind of limit."""
    for name, graph in module.graphs.items():
        opening = graph.cells.get(_OPEN)
        if opening and (limit is None or Const(value=limit) in nodes(opening)):
            yield name


def tokens_used() -> Expr:
    """Of the innermost budget around the state that reads it."""
    return _over_cells("accounts[budgets[-1].account].tokens")


async def is_spent(call: Invocation) -> bool:
    """Whether a request that the graph let through would be stopped if it came now."""
    scope = Scope()
    scope.update(await call.read_cells(cell.name for cell in _CELLS.values()))
    return bool(_spent_budgets()(scope))


@cache
def _spent_budgets() -> Evaluator:
    return build(_over_cells(_SPENT), {})


def _over_cells(source: str) -> Expr:
    sketch = Sketch()
    sketch.let(**_CELLS)
    return sketch.expr(source)


def _limits_of(state: Blocking) -> dict[str, Expr]:
    if state.options is None:
        return {}
    return {kind: limit for kind in LIMITS if (limit := getattr(state.options, kind))}


# The step that carries the option


def _write_budget(site: Site[Blocking]) -> None:
    step, limits = site.state, _limits_of(site.state)
    name = f"{site.home}/{site.id}.budget"
    site.pin(**limits)
    site.let(**_CELLS, name=name)
    site.let(limits=dict_of(**{kind: site.expr(kind) for kind in limits}))
    site.begin(
        site / "budget.open",
        "outer = budgets or []; accounts = accounts or {}; raised = raised or {};"
        " account = vacant[-1] if vacant else str(len(accounts)); vacant = (vacant or [])[:-1];"
        " accounts |= {account: {'tokens': 0, 'picodollars': 0, 'refusals': []}}",
        site / "budget",
        *site.on_error,
    )

    inner = Sketch()
    inner.add(site.id, without(step, *LIMITS), site / "budget.kept")
    inner.add(site / "budget.kept", End(step=step.step or site.id, origin="budget"))
    opened = "outer + [{'name': name, 'limits': limits, 'account': account}]"
    graph = site.define(name, Graph(cells={_OPEN: site.expr(opened)}, states=inner.states))

    def closing(word: str, *onward: Edge | str) -> str:
        """The cell is in a scope that the step shares, so every way out must put it back."""
        site.set(site / f"budget.{word}", "budgets = outer; vacant += [account]", *onward)
        return site / f"budget.{word}"

    jumps = [edge for edge in site.exits if edge.on != UNWIND]
    unwinding = Edge(on=UNWIND, into=site.var("ending"), to=site / "budget.spent")
    site.add(
        site / "budget",
        Call(graph=graph, scope="shared", shielded=step.shielded),
        closing("close", *[edge for edge in step.edges if edge.on == OK] or [Edge(to=site.after)]),
        *(edge.but(to=closing(f"close:{n}", edge.to)) for n, edge in enumerate(jumps)),
        Edge(on=ERROR, into=site.var("error"), to=closing("close:error", site / "budget.raise")),
        unwinding.but(when=site.expr("ending.get('account') == account")),
        unwinding.but(to=closing("close:unwind", site / "budget.unwind")),
    )
    site.set(
        site / "budget.spent",
        "error = ending.error | {'causes': accounts[account].refusals}",
        site / "budget.close:error",
    )
    site.fail(site / "budget.raise", "error", *site.on_error)
    ending = End(outcome=UNWIND, value=site.expr("ending"))
    site.add(site / "budget.unwind", ending, *(edge for edge in site.exits if edge.on == UNWIND))


def _sparing_cleanups(module: Module) -> Module:
    """A cleanup that is refused a request has failed, and no more than that.

    So the other undos still run, and a `finally` does not turn a cancellation into a `Budget`.
    """
    states = [state for graph in module.graphs.values() for state in graph.states.values()]
    cleanups = [s for s in states if isinstance(s, Call) and s.shielded and s.cleanup]
    undo_stacks = [module.graphs[call.graph] for call in cleanups if call.origin == "undo"]
    cleanups += [s for g in undo_stacks for s in g.states.values() if isinstance(s, Call)]
    guarded = {id(call) for call in cleanups if any(edge.on == ERROR for edge in call.edges)}
    return expand(module, Call, "budget", _write_sparing, lambda call: id(call) in guarded)


def _write_sparing(site: Site[Call]) -> None:
    refused = site.edge(site / "refused", "'account' in ending")
    site.add(
        site.id, site.state, *site.state.edges, refused.but(on=UNWIND, into=site.var("ending"))
    )
    site.fail(site / "refused", "ending.error", *site.on_error)


# Each request inside it


def _write_meter(site: Site[Effect]) -> None:
    """The request says which kinds of limit it is under, and its reply or error then has a `bill`.

    It says nothing of the amounts: they depend on other branches, and would change its digest.
    """
    request, meter = site.state, site / "meter"
    site.let(**_CELLS, asked=request.arguments, kinds=list(LIMITS))
    site.set(meter, "", site.edge(f"{meter}.spent", _SPENT), site.id)
    appeal = Call(graph=site.define("(budget spent)", _appeal()), scope="nested")
    site.add(f"{meter}.spent", appeal, meter)

    def failing(to: str, when: str) -> Edge:
        return site.edge(to, when).but(on=ERROR, into=site.var("reply"))

    unbilled = "{key: value for key, value in reply.items() if key != 'bill'}"
    under = "[kind for kind in kinds if any([kind in b.limits for b in budgets or []])]"
    site.add(
        site.id,
        request.but(arguments=site.expr(f"asked | {{'limits': {under}}}"), into=site.var("reply")),
        site.edge(f"{meter}.pay", "'bill' in reply"),
        f"{meter}.done",
        failing(f"{meter}.pay", "'bill' in reply"),
        failing(meter, f"reply.kind == {NOT_SENT!r}").but(cap=site.cap("requests sent", "0")),
        *(edge for edge in request.edges if edge.on != OK),
    )
    site.set(
        f"{meter}.pay",
        "accounts |= {b.account: accounts[b.account] | {"
        " 'tokens': accounts[b.account].tokens + reply.bill.tokens,"
        " 'picodollars': accounts[b.account].picodollars + reply.bill.picodollars"
        "} for b in budgets}",
        site.edge(f"{meter}.failed", "'kind' in reply"),
        f"{meter}.done",
    )
    site.fail(f"{meter}.failed", unbilled, *site.on_error)
    site.let(result=Var(name=request.into or site.var("result")))
    site.set(
        f"{meter}.done",
        f"result = {unbilled}",
        *(edge for edge in request.edges if edge.on == OK),
    )


def _appeal() -> Graph:
    """Returns once the outermost spent budget has been raised, or else unwinds to its step."""
    graph = Sketch()
    graph.let(**_CELLS)
    graph.set("find", f"spent = {_SPENT}", graph.edge("ask", "spent"), "return")
    graph.let(b=graph.expr("spent[0]"))
    asking = graph.expr("{'budget': b.name, 'raised': raised.get(b.name, {})}")
    graph.add(
        "ask",
        Effect(function=ALLOWANCE_EFFECT, arguments=asking, into="granted"),
        "granted",
        Edge(on=ERROR, into="refusal", to="refused"),
    )
    graph.set("granted", "raised |= {b.name: granted}", "return")
    graph.add("return", End())
    graph.set(
        "refused",
        "accounts |= {b.account: accounts[b.account]"
        " | {'refusals': accounts[b.account].refusals + [refusal]}};"
        f" used = {_USED}; limits = {{kind: {_LIMIT} for kind in b.limits}};"
        " reached = [kind for kind in limits if used[kind] >= limits[kind]];"
        " amounts = ', and '.join([f'{used[k]} of {k}={limits[k]}' for k in reached]);"
        " error = {'kind': 'Budget', 'message': f'the budget is spent: {amounts}',"
        " 'budget': {'name': b.name, 'limits': limits, 'used': used}}",
        graph.edge("unwind", "reached"),
        "return",  # Another branch was granted more in the meantime.
    )
    ending = "{'status': 'failed', 'output': None, 'account': b.account, 'error': error}"
    graph.add("unwind", End(outcome=UNWIND, value=graph.expr(ending)))
    return Graph(states=graph.states)
