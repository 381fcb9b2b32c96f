"""Writing states down, one after another."""

from flowc.compiler.ir.effects import WARN_EFFECT
from flowc.compiler.ir.expressions import Const, Expr, Var
from flowc.compiler.ir.module import State
from flowc.compiler.ir.node import Json, Node
from flowc.compiler.ir.states import ERROR, Cap, Edge, Effect, End, Set
from flowc.compiler.rewrites.quoting import Quoter


class Sketch:
    """In the source that its methods take, a name means what `let` gave it, or else a variable."""

    def __init__(self, prefix: str = "") -> None:
        self.states: dict[str, State] = {}
        self._prefix = prefix
        self._meanings: dict[str, Expr] = {}
        self._quoter = Quoter(self._meaning_of)

    def _meaning_of(self, name: str) -> Expr:
        if name not in self._meanings:
            self._meanings[name] = Var(name=self.var(name))
        return self._meanings[name]

    def let(self, **meanings: Expr | Json) -> None:
        for name, meaning in meanings.items():
            self._meanings[name] = meaning if isinstance(meaning, Node) else Const(value=meaning)  # type: ignore[assignment]

    def var(self, name: str) -> str:
        return self._prefix + name

    def expr(self, source: str) -> Expr:
        return self._quoter.expression(source)

    def edge(
        self, to: str, when: str | None = None, note: str | None = None, cap: Cap | None = None
    ) -> Edge:
        test, told = self.expr(when) if when else None, self.expr(note) if note else None
        return Edge(to=to, when=test, note=told, cap=cap)

    def cap(self, counts: str, most: str, since: str | None = None) -> Cap:
        """Every cycle needs one on an edge, or what runs in it has no bound."""
        return Cap(counts=counts, most=self.expr(most), since=since)

    def add(self, id: str, state: State, *edges: Edge | str) -> None:
        """Add a state. Edges, if any are given, replace its own; a str is a plain edge."""
        assert id not in self.states, f"two states are called {id}"
        if edges:
            state = state.but(edges=tuple(Edge(to=e) if isinstance(e, str) else e for e in edges))
        self.states[id] = state

    def set(self, id: str, assignments: str, *edges: Edge | str) -> None:
        self.add(id, Set(assignments=self._quoter.assignments(assignments)), *edges)

    def end(self, id: str, value: str) -> None:
        self.add(id, End(value=self.expr(value)))

    def fail(self, id: str, error: str, *edges: Edge, blames_last: bool = False) -> None:
        self.add(id, End(outcome=ERROR, value=self.expr(error), blames_last=blames_last), *edges)

    def warn(self, id: str, messages: str, to: str, shielded: bool = False) -> None:
        arguments = self.expr(f"{{'messages': {messages}}}")
        self.add(id, Effect(function=WARN_EFFECT, arguments=arguments, shielded=shielded), to)
