"""Computes the instructions of `@flowc.agent` functions as a run begins, and hands them down.

A call of such an agent reads a variable. A flow that is only ever called by other flows takes that
variable as a further parameter; one that a run or a model can start fills it for itself.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from flowc.compiler.checker.coordination import styles
from flowc.dsl import syntax as s
from flowc.dsl.python.trees import names_in, rewritten, walk


def with_instructions(
    declarations: Sequence[s.Declaration], tools: Mapping[str, str], roots: Sequence[str]
) -> tuple[s.Declaration, ...]:
    """`tools` has the name of the tool that fills each variable."""
    if not tools:
        return tuple(declarations)
    flows = {each.name.text: each for each in declarations if isinstance(each, s.Flow)}
    starts = {*roots, *_called_from_outside(declarations)}
    needs = {name: _mentions(flow.body) & tools.keys() for name, flow in flows.items()}
    callers: dict[str, list[str]] = {name: [] for name in flows}
    for name, flow in flows.items():
        for called in (_mentions(flow.body) & flows.keys()) - starts:
            callers[called].append(name)
    unpassed = [(name, variable) for name in flows for variable in needs[name]]
    while unpassed:
        called, variable = unpassed.pop()
        for name in callers[called]:
            if variable not in needs[name]:
                needs[name].add(variable)
                unpassed.append((name, variable))

    def hand_down(node: s.Node) -> s.Node:
        match node:
            case s.Call(callee=s.Name(text)) if text in flows and text not in starts:
                names = (s.Name(variable, span=node.span) for variable in sorted(needs[text]))
                given = (s.Setting(name, name, span=node.span) for name in names)
                return replace(node, keywords=(*node.keywords, *given))
        return node

    def supplied(flow: s.Flow) -> s.Flow:
        at, body = flow.span, rewritten(flow.body, hand_down)
        names = [s.Name(variable, span=at) for variable in sorted(needs[flow.name.text])]
        if flow.name.text in starts:
            steps = (s.Call(s.Name(tools[name.text], span=at), (), (), span=at) for name in names)
            text = s.Name("str", span=at)
            first = (s.Assign(n, text, c, (), span=at) for n, c in zip(names, steps, strict=True))
            return replace(flow, body=(*first, *body))
        fields = (s.Field(name, s.Name("str", span=at), None, (), span=at) for name in names)
        return replace(flow, parameters=(*flow.parameters, *fields), body=body)

    return tuple(supplied(each) if isinstance(each, s.Flow) else each for each in declarations)


def _mentions(tree: object) -> set[str]:
    return {name.text for name in names_in(tree)}


def _called_from_outside(declarations: Sequence[s.Declaration]) -> set[str]:
    """The names in tools, teams and declared options, where no variable reaches."""
    elsewhere = {"tools", *styles.properties()}
    parts: list[object] = [
        node.value
        for node in walk(declarations)
        if isinstance(node, s.Setting) and node.name.text in elsewhere
    ]
    for each in declarations:
        parts.append(each.options if isinstance(each, s.Flow) else getattr(each, "properties", ()))
    return _mentions(parts)
