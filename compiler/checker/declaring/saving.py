"""A checked agent, with the agents that it names, as the JSON of an agent file."""

from collections import deque

from flowc.compiler.checker.context import Compilation, Context
from flowc.compiler.checker.declaring.agent_files import COMPUTED, NAMING, VERSION
from flowc.compiler.checker.declaring.declarations import Declarations
from flowc.compiler.checker.declaring.lending import names_read, overreaches
from flowc.compiler.checker.report import choose_from
from flowc.compiler.checker.symbols import Agent, Callee, Namespace, Symbol
from flowc.compiler.checker.values import expressions
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.types import ANY
from flowc.dsl import syntax
from flowc.dsl.unparse import unparse


class Unsavable(Exception):
    pass


class Saver:
    def __init__(self, compilation: Compilation, declarations: Declarations) -> None:
        self.named: dict[str, Symbol] = {}
        """Everything that the file names, whether it holds it or not."""
        self._compilation = compilation
        self._declarations = declarations
        self._unsaved: deque[tuple[str, Agent]] = deque()

    def document(self, name: str) -> dict[str, Json]:
        """The agent that the entry file knows by this name comes first."""
        entry = self._declarations.entry
        assert entry
        if not isinstance(entry.symbols.get(name), Agent):
            agents = (key for key, symbol in entry.symbols.items() if isinstance(symbol, Agent))
            help = choose_from(name, agents)
            raise Unsavable("there is no such agent" + (f"; {help}" if help else ""))
        self._mention(name, entry)
        saved: dict[str, Json] = {}
        while self._unsaved:
            name, agent = self._unsaved.popleft()
            node, home = self._declarations.home_of(agent)
            assert isinstance(node, syntax.Entity)
            saved[name] = {
                each.name.text: self._property(name, each, home) for each in node.properties
            }
        return {"version": VERSION, "agents": saved}

    def _property(self, owner: str, setting: syntax.Setting, home: Namespace) -> Json:
        key, node = setting.name.text, setting.value
        if key == "output":
            return self._source(node, home)
        if key == "model" and isinstance(node, syntax.Name) and self._is_lent(node.text, home):
            return self._mention(node.text, home)
        if key in COMPUTED and not self._is_plain(key, node, home):
            if deed := next(overreaches(node, home.symbols), None):
                raise Unsavable(f"an agent file cannot {deed}, as the `{key}` of `{owner}` does")
            return {"expression": self._source(node, home)}
        if key in NAMING:
            return self._names(node, home, f"the `{key}` of `{owner}`")
        if isinstance(node, syntax.Name) and isinstance(home.symbols.get(node.text), Callee):
            return node.text  # A member that stands for its own name.
        constant = expressions.constant(Context(self._compilation, home), node, ANY, f"`{key}`")
        if constant is None:
            raise Unsavable(f"the `{key}` of `{owner}` is not a constant")
        return constant.value

    def _is_plain(self, key: str, node: syntax.Expr, home: Namespace) -> bool:
        """Whether JSON can say it with no expression."""
        symbols = [home.symbols.get(name) for name in names_read(node)]
        are_constants = all(it and self._declarations.is_constant(it) for it in symbols)
        if key in NAMING:
            return isinstance(node, syntax.Name) and None not in symbols and not are_constants
        could_be_misread = '"expression"' in unparse(node).replace("'", '"')
        return are_constants and not could_be_misread

    def _names(self, node: syntax.Expr, home: Namespace, subject: str) -> Json:
        if isinstance(node, syntax.ListDisplay):
            return [self._names(item, home, subject) for item in node.items]
        if not isinstance(node, syntax.Name):
            raise Unsavable(f"{subject} holds `{unparse(node)}`, where an agent file has a name")
        return self._mention(node.text, home)

    def _source(self, node: syntax.Expr, home: Namespace) -> str:
        for name in names_read(node):
            self._mention(name, home)
        return unparse(node)

    def _mention(self, name: str, home: Namespace) -> str:
        symbol = home.symbols.get(name)
        if symbol is None:  # A variable, or a built-in.
            return name
        if name not in self.named:
            self.named[name] = symbol
            if isinstance(symbol, Agent) and not self._is_lent(name, home):
                self._unsaved.append((name, symbol))
        elif self.named[name] != symbol:
            raise Unsavable(f"two different things in it are both called `{name}`")
        return name

    def _is_lent(self, name: str, home: Namespace) -> bool:
        """What an agent file has only named stays a name."""
        own = (it.name.text for it in home.file.declarations if isinstance(it, syntax.Entity))
        return home.file.is_data and name not in own
