"""What an agent's attempts have done, at any depth, for whoever tries next.

An agent that may try twice keeps a record in a cell. Each tool and member below it notes its call
there, as far as a model has seen it. A `once` step notes that it has begun, and needs a person's
approval if an earlier attempt began it too.
"""

from collections.abc import Callable
from functools import partial
from typing import Final

from flowc.compiler.ir.expressions import Const, DictOf, Expr, Logic, Var
from flowc.compiler.ir.macros import AgentTool, Ask
from flowc.compiler.ir.module import Graph, Module
from flowc.compiler.ir.options import Approval
from flowc.compiler.ir.references import graphs_of, reachable
from flowc.compiler.ir.states import ERROR, Blocking, Call, Edge, Effect
from flowc.compiler.ir.types import record
from flowc.compiler.rewrites.sites import Site, expand
from flowc.compiler.rewrites.sketch import Sketch
from flowc.stdlib.agents.conducting import BIND_CELL, Conductor
from flowc.stdlib.agents.stages import Conversation, Stage
from flowc.stdlib.strategies.refusals import REFUSALS

SETTING: Final = "record"
"""The name of the cell, which holds `{calls, begun, spent, bound}`."""
NEXT_ATTEMPT: Final = "record |= {'spent': record.begun}"
REPORT: Final = "([record_heading + '\\n'.join(record.calls)] if record.calls else [])"
"""One paragraph, or none, in a list."""

_HEADING: Final = (
    "These calls have already been made, and their effects stand. Use their results, and do not"
    " repeat one that changed anything. What was refused stays refused: do not try it again, in"
    " any way.\n"
)
_NOTHING: Final = Const(value={})
_LONGEST: Final = 2000
"""Characters, of a call's arguments and of its result."""


def keep_records(module: Module, purpose: str, wanted: Callable[[Ask], object]) -> Module:
    """Has each wanted call keep one."""
    for agent in dict.fromkeys(ask.agent for ask in _asks(module) if wanted(ask)):
        keepers = [ask for ask in _asks(module) if wanted(ask) and ask.agent == agent]
        module = _kept(module, keepers, f"@{purpose}:{agent}", purpose)
    return module


def read_record(graph: Conductor) -> None:
    """Lets the graph use `NEXT_ATTEMPT` and `REPORT`."""
    graph.let(record=Var(name=str(graph.ask.constant(SETTING))), record_heading=_HEADING)


def _asks(module: Module) -> list[Ask]:
    states = (state for graph in module.graphs.values() for state in graph.states.values())
    return [state for state in states if isinstance(state, Ask)]


def _kept(module: Module, keepers: list[Ask], cell: str, origin: str) -> Module:
    graphs = reachable(module, *(name for ask in keepers for name in graphs_of(ask)))
    below = {id(state) for name in graphs for state in module.graphs[name].states.values()}
    keeping = set(map(id, keepers))

    def write(site: Site[Blocking]) -> None:
        step, keeps = site.state, id(site.state) in keeping
        if isinstance(step, Ask):
            noted = partial(_noted, site, cell, _NOTHING if keeps else _bound_in(step))
            # Where the conversation moves, a member is set no task: its tools are all that it does.
            moves = step.constant("team") in ("handoff", "swarm")
            step = step.but(
                tools=tuple(map(noted, step.tools)),
                members=step.members if moves else tuple(map(noted, step.members)),
                settings=step.settings | ({SETTING: Const(value=cell)} if keeps else {}),
            )
        if site.options.once and id(site.state) in below:
            step = _guarded(site, cell, step)
        site.add(site.id, step)  # type: ignore[arg-type]

    def is_concerned(step: Blocking) -> bool:
        matters = isinstance(step, Ask) or bool(step.options and step.options.once)
        return id(step) in keeping or (id(step) in below and matters)

    return expand(module, Blocking, origin, write, is_concerned)


def _bound_in(ask: Ask) -> Expr | None:
    """The arguments that its model may not see, or `None` if its tools cannot tell which."""
    if (given := _entries(ask.arguments)) is None:
        return None
    if (bind := given.get("bind", _NOTHING)) == Var(name=BIND_CELL):
        return bind
    return None if (bound := _entries(bind)) is None else Const(value=list(bound))


def _entries(value: Expr) -> dict[str, Expr] | None:
    if isinstance(value, Const) and isinstance(value.value, dict):
        return {key: Const(value=item) for key, item in value.value.items()}
    if not isinstance(value, DictOf):
        return None
    known = {key.value: item for key, item in value.entries if isinstance(key, Const)}
    return known if len(known) == len(value.entries) else None


def _noted(site: Site[Blocking], cell: str, bound: Expr | None, tool: AgentTool) -> AgentTool:
    """The note is begun before the call, so that one which is cut short is still in the record."""
    shown = [] if bound is None else list(tool.parameters.fields)
    graph = Sketch(prefix="$record.")
    graph.let(record=Var(name=cell), arguments=Var(name="arguments"), shown=list(shown))
    graph.let(bound=bound, name=tool.name, refusals=list(REFUSALS))

    def noting(outcome: str) -> str:
        line = f"[f'{{called}} ' + {_clipped(outcome)}]"
        calls = f"record.calls[:at] + {line} + record.calls[at + 1:]"
        return f"record = record and record | {{'calls': {calls}}}"

    is_seen = "k in shown and k not in record.bound and k not in (bound or [])"
    given = f"str({{k: v for k, v in arguments.items() if {is_seen}}})"
    graph.set(
        "note",
        f"at = record and len(record.calls); given = {given} if record else '';"
        f" called = f'- {{name}} ' + {_clipped('given')};"
        f" {noting(repr('was cut short, and may have taken effect'))}",
        "call",
    )
    call = Call(graph=tool.body, scope="nested", into=graph.var("result"))
    graph.add("call", call, "note.result", Edge(on=ERROR, into=graph.var("error"), to="note.error"))
    graph.set("note.result", f"text = f'gave: {{result}}'; {noting('text')}", "return")
    graph.end("return", "result")
    how = "('was refused' if error.kind in refusals else 'failed')"
    failure = f"text = {how} + f': {{error.kind}}: {{error.message}}'"
    graph.set("note.error", f"{failure}; {noting('text')}", "raise")
    graph.fail("raise", "error")
    return tool.but(body=site.define(f"{cell[1:]}/{tool.name}", Graph(states=graph.states)))


def _clipped(text: str) -> str:
    return f"({text} if len({text}) <= {_LONGEST} else {text}[:{_LONGEST}] + '...')"


def _guarded(site: Site[Blocking], cell: str, step: Blocking) -> Blocking:
    tool = site.module.tools.get(step.function) if isinstance(step, Effect) else None
    name = next(it for kind in ("function", "agent", "graph") if (it := getattr(step, kind, None)))
    site.let(record=Var(name=cell), name=name)
    begun = "[it for it in record.begun if it != name] + [name]"
    noting = f"record = record and record | {{'begun': {begun}}}"
    site.set(site / f"note:{cell[1:]}", noting, site.id)
    is_spent = site.expr("bool(record) and name in record.spent")
    if own := site.options.approve:
        approval = own.but(when=Logic(operator="or", operands=(own.when, is_spent)))
    else:
        parameters = tool.parameters if tool else record()
        approval = Approval(when=is_spent, callee=name, parameters=parameters)
    return step.but(options=site.options.but(approve=approval))


def _open(agent: Conversation, then: str) -> None:
    """It outlasts the conductor, which runs again when a guardrail sends its answer back."""
    bound = "list(task.get('bind') or {})" if "bind" in agent.given else "[]"
    empty = agent.expr(f"{{'calls': [], 'begun': [], 'spent': [], 'bound': {bound}}}")
    agent.cells[str(agent.ask.constant(SETTING))] = empty
    agent.set("open_record", "", then)


OPEN_RECORD: Final = Stage("open_record", lambda agent: SETTING in agent.settings, _open)
