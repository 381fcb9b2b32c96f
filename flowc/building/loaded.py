"""An agent from an agent file, as an import of it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

from flowc.building.agents import Agent
from flowc.building.assembly import Assembly
from flowc.building.properties import name_of_part
from flowc.compiler.checker.declaring.agent_files import read_agents
from flowc.compiler.checker.report import choose_from
from flowc.dsl import syntax as s
from flowc.dsl.python.trees import names_in
from flowc.dsl.python.values import setting
from flowc.dsl.source import read_source
from flowc.engine.errors import Refused
from flowc.flows import Flow
from flowc.stdlib.media import Media

_PLAIN: dict[str, Any] = {it.__name__: it for it in (str, int, float, bool, list, dict, Media)}


class LoadedAgent(Agent[Any]):
    def __init__(
        self, path: Path, name: str | None, uses: Iterable[object] | Mapping[str, object]
    ) -> None:
        try:
            self._file = read_agents(read_source(path, str(path)))
        except OSError as error:
            raise Refused(f"cannot read {path}: {error.strerror}") from error
        agents = {
            each.name.text: each
            for each in self._file.declarations
            if isinstance(each, s.Entity) and each.kind.text == "agent"
        }
        name = next(iter(agents)) if name is None else name
        if name not in agents:
            raise Refused(f"{path} has no agent `{name}`; {choose_from(name, agents)}")
        super().__init__(name)
        self._uses = _by_name(uses)
        # It is checked against all that is offered, so that a misspelt name finds its match.
        Assembly(Path.cwd()).compile([self])
        mentioned = {each.text for each in names_in(self._file.declarations)} - agents.keys()
        self._uses = {key: part for key, part in self._uses.items() if key in mentioned}
        for each in agents[name].properties:
            if each.name.text == "output":
                self._properties["output"] = self._python_type(each.value)

    def _declare(self, assembly: Assembly, name: s.Name) -> s.Declaration:
        at = self._at
        with assembly.declaring(at):
            lends = tuple(setting(key, name_of_part(part)) for key, part in self._uses.items())
        origin = assembly.origin_of(Path(Path(self._file.source.name).name), self._file, self)
        imported = s.Imported(s.Name(self._wanted, span=at), name, span=at)
        return s.Import(s.Name(origin, span=at), True, (imported,), lends, span=at)

    def _python_type(self, node: s.Expr) -> Any:
        match node:
            case s.Name(text):
                return self._uses.get(text) or _PLAIN.get(text, Any)
            case s.Literal(value):
                return type(None) if value is None else Literal[value]
            case s.Binary(_, left, right):
                return self._python_type(left) | self._python_type(right)
            case s.Index(s.Name(text), s.ListDisplay(arguments)):
                return _PLAIN[text][tuple(map(self._python_type, arguments))]
            case s.Index(s.Name(text), item):
                return _PLAIN[text][self._python_type(item)]
        return Any


def _by_name(uses: Iterable[object] | Mapping[str, object]) -> dict[str, object]:
    if isinstance(uses, Mapping):
        return dict(uses)
    if isinstance(uses, str) or not isinstance(uses, Iterable):
        raise TypeError("`uses` takes a list, or a dict by name: write `uses=[search]`")
    named: dict[str, object] = {}
    for part in uses:
        name = getattr(part, "_wanted", None) or getattr(part, "__name__", "")
        name = part.name if isinstance(part, Flow) else name
        if not name.isidentifier():
            raise TypeError(f'{part!r} has no name of its own: write `uses={{"NAME": ...}}`')
        if named.setdefault(name, part) != part:
            raise TypeError(f'two of `uses` are called `{name}`: write `uses={{"NAME": ...}}`')
    return named
