"""Where a piece of syntax uses names, going by its text alone."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from flowc.dsl import syntax

_LABELS = frozenset({"name", "kind", "target"})
"""The parts of a node that bind a name, or spell that of a field, an option or a state."""


def nodes_in(tree: object) -> Iterator[syntax.Node]:
    """Every node but the labels, so that each `Name` among them is a use."""
    pending = [tree]
    while pending:
        part = pending.pop()
        if isinstance(part, tuple):
            pending += part
        elif isinstance(part, syntax.Node):
            yield part
            pending += [inner for key, inner in vars(part).items() if key not in _LABELS]


@dataclass(slots=True)
class Mentions:
    called: set[str] = field(default_factory=set)
    read: set[str] = field(default_factory=set)
    """Used in any other way: as a value, as a type, or in a list such as `tools` or `after`."""


def mentions_among(nodes: list[syntax.Node]) -> Mentions:
    mentions = Mentions()
    callees = {id(node.callee) for node in nodes if isinstance(node, syntax.Call)}
    for node in nodes:
        if isinstance(node, syntax.Name):
            (mentions.called if id(node) in callees else mentions.read).add(node.text)
    return mentions
