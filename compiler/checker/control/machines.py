"""`machine`: what is known on entering each state is the join of every `goto` to it."""

from functools import partial
from itertools import count

from flowc.compiler.checker import tree
from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.context import Context, Exits
from flowc.compiler.checker.control import loops, statements
from flowc.compiler.checker.snapshots import Snapshot, Snapshots
from flowc.compiler.checker.variables import Binding, Junction
from flowc.compiler.ir import macros
from flowc.compiler.ir.types import BOOL, INT, Field, Record, record
from flowc.dsl import syntax


def machine(cx: Context, node: syntax.Machine) -> tree.Statement:
    states = _distinct_states(cx, node)
    visits = Record(fields=dict.fromkeys(states, Field(type=INT)))
    progress = record(count=INT, capped=BOOL, visits=visits)
    handle, most, on_max = loops.capped(cx, node, "machine", progress)
    cap = tree.Cap(handle, most, on_max or "fail")
    if not node.states:
        cx.error(Code.EMPTY, node.span, "a machine needs at least one `state`")
    return tree.Machine(node, cap, _Dataflow(cx, states, cap).solve() if states else {})


def _distinct_states(cx: Context, node: syntax.Machine) -> dict[str, syntax.State]:
    states: dict[str, syntax.State] = {}
    for state in node.states:
        name = state.name
        if name.text == "end":
            help = "`goto end` leaves the machine; choose another name"
            cx.error(Code.DUPLICATE, name.span, "a state cannot be named `end`", help)
        elif states.setdefault(name.text, state) is not state:
            cx.error(Code.DUPLICATE, name.span, f"there is already a state `{name.text}`")
    return states


class _Dataflow:
    """Sweeps over the states, in written order, until no `goto` tells an earlier one more."""

    def __init__(self, cx: Context, states: dict[str, syntax.State], cap: tree.Cap) -> None:
        self._cx = cx
        self._states = states
        self._cap = cap
        self._first = next(iter(states))
        self._snapshots = Snapshots(cx.variables, self._join)
        self._entries: dict[str, Snapshot] = {}
        """For each state that is reached, what is known on entering it."""
        self._gotos: set[tuple[str, str]] = set()
        self._current = self._first
        self._start = cx.variables.mark()
        self._done = Junction(cx.variables)
        self._swept: set[str] = set()
        self._newly_reached: list[str] = []
        self._is_stale = False
        self._sweeps = 0

    def solve(self) -> dict[str, tree.Block]:
        cx = self._cx
        lost_gotos = cx.lost_gotos
        if cx.variables.reachable:
            self._entries[self._first] = None
        targets = {macros.goto(name): partial(self._go_to, name) for name in self._states}
        exits = Exits({**targets, macros.GOTO_END: self._finish}, handle=self._cap.handle)
        for self._sweeps in count():
            checkpoint = cx.checkpoint()
            self._done, self._swept, self._is_stale = Junction(cx.variables), set(), False
            with cx.within(exits):
                bodies = {name: self._check(name) for name in self._states}
                while self._newly_reached:  # Or states written backwards would take a sweep each.
                    self._check(self._newly_reached.pop())
            self._snapshots.restore(None)
            self._snapshots.forget_joins()
            if not self._is_stale:
                break
            cx.forget(checkpoint)
        if cx.lost_gotos == lost_gotos:
            self._report_unreachable()
        self._done.enter()
        if not cx.variables.reachable:
            cx.dead_end()
        return bodies

    def _check(self, name: str) -> tree.Block:
        cx, state = self._cx, self._states[name]
        self._snapshots.restore(self._entries.get(name))
        self._current, self._start = name, cx.variables.mark()
        self._swept.add(name)
        with cx.aside():
            cx.variables.reachable = name in self._entries
            body = statements.block(cx, state.body)
            if cx.variables.reachable:
                message = f"the state `{name}` can reach its end without going anywhere"
                help = "end every path with `goto STATE`, `goto end`, `return` or `fail`"
                cx.error(Code.STATE_FALLS_OFF, state.span, message, help)
        return body

    def _finish(self) -> None:
        self._done.arrive()

    def _go_to(self, target: str) -> None:
        variables = self._cx.variables
        self._gotos.add((self._current, target))
        if not variables.reachable:
            return
        if self._cap.on_max == "stop":
            self._finish()
        now = self._snapshots.take(self._start)
        if target not in self._entries:
            self._entries[target] = now
            if target in self._swept:
                self._is_stale = True
                self._newly_reached.append(target)
            return
        entry = self._entries[target]
        if (joined := self._snapshots.joined(entry, now)) is not entry:
            self._entries[target] = joined
            self._is_stale |= target in self._swept

    def _join(self, old: Binding | None, new: Binding | None) -> Binding | None:
        joined = self._cx.variables.join(old, new)
        has_grown = old and joined and joined.type is not old.type
        return loops.loosened(joined, self._sweeps) if joined and has_grown else joined

    def _report_unreachable(self) -> None:
        if len(self._entries) == len(self._states):
            return
        import networkx as nx

        gotos: nx.DiGraph[str] = nx.DiGraph(list(self._gotos))
        gotos.add_node(self._first)
        reached = {self._first, *nx.descendants(gotos, self._first)}
        for name, state in self._states.items():
            if name not in reached:
                message = f"the state `{name}` is unreachable"
                help = f"add `goto {name}` to a state that is reached, or remove it"
                self._cx.error(Code.UNREACHABLE_STATE, state.span, message, help)
