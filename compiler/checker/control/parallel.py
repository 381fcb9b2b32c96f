"""`parallel`: works out which branch waits for which, from what each reads and assigns."""

from collections.abc import Iterator, Sequence

from flowc.compiler.checker import options, rules, tree
from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.context import Context, Exits
from flowc.compiler.checker.control import statements
from flowc.compiler.checker.control.usage import Usage, usage_of
from flowc.compiler.checker.report import choose_from, listed
from flowc.compiler.checker.variables import Binding
from flowc.compiler.ir.types import ANY
from flowc.dsl import syntax

Needs = dict[int, syntax.Name]
"""The branches that one waits for, each with a name that makes it so."""


def parallel(cx: Context, node: syntax.Parallel) -> tree.Statement:
    written = options.known(cx, node.options, rules.PARALLEL, "`parallel`")
    read = options.values(cx, written, rules.PARALLEL)
    usages = [usage_of(branch) for branch in node.branches]
    writers = _writers(cx, usages)
    needs = [
        _needs(cx, index, branch, usages[index], writers)
        for index, branch in enumerate(node.branches)
    ]
    variables = cx.variables
    checked: dict[int, tree.Statement] = {}
    finishes = True
    for index in _in_order(cx, needs):
        with cx.aside(), cx.within(Exits(barrier="parallel")):
            checked[index] = statements.statement(cx, node.branches[index])
            finishes &= variables.reachable
            exported = {name: variables.get(name) for name in usages[index].writes}
        variables.update(exported)
    if not finishes:
        cx.dead_end()
    branches = tuple(
        tree.Branch(checked[index], tuple(sorted(needs[index])), tuple(usage.writes))
        for index, usage in enumerate(usages)
    )
    limit = read["limit"].value if "limit" in read else None
    return tree.Parallel(node, branches, limit, options.constant_in(read, "on_error") or "fail")


def _writers(cx: Context, usages: Sequence[Usage]) -> dict[str, int]:
    writers: dict[str, int] = {}
    for index, usage in enumerate(usages):
        for text, name in usage.writes.items():
            if (first := writers.setdefault(text, index)) != index:
                line = usages[first].writes[text].span.line
                message = f"`{text}` is also assigned by another branch, on line {line}"
                help = "give each branch its own name, and combine them after the block"
                cx.error(Code.TWO_WRITERS, name.span, message, help)
    return writers


def _needs(
    cx: Context, index: int, branch: syntax.Statement, usage: Usage, writers: dict[str, int]
) -> Needs:
    needs: Needs = {}
    for name in _awaited(cx, branch):
        if name.text in writers:
            needs[writers[name.text]] = name
        else:
            message = f"no branch of this `parallel` assigns `{name.text}`"
            cx.error(Code.UNKNOWN_NAME, name.span, message, choose_from(name.text, writers))
    for text, name in usage.reads.items():
        if text not in writers or text in usage.writes:
            continue
        if writers[text] > index and cx.variables.is_certain(text):
            cx.error(
                Code.AMBIGUOUS_READ,
                name.span,
                f"`{text}` could mean its value before the block, or what a later branch assigns",
                "move this line below that branch for the new value, or assign it to another name",
            )
        else:
            needs.setdefault(writers[text], name)
    return needs


def _awaited(cx: Context, branch: syntax.Statement) -> Iterator[syntax.Name]:
    """The names in a branch's `after` option."""
    holders = (branch, getattr(branch, "value", None))
    for setting in (s for holder in holders for s in getattr(holder, "options", ())):
        if setting.name.text != "after":
            continue
        cx.ordering.add(id(setting))
        is_list = isinstance(setting.value, syntax.ListDisplay)
        for item in setting.value.items if is_list else [setting.value]:
            if isinstance(item, syntax.Name):
                yield item
            else:
                message = "`after` takes the variables that other branches assign"
                cx.error(Code.WRONG_TYPE, item.span, message, "write `after=[a, b]`")


def _in_order(cx: Context, needs: Sequence[Needs]) -> Sequence[int]:
    """The branches, each after those that it waits for. Cycles are reported."""
    if all(other < index for index, waits in enumerate(needs) for other in waits):
        return range(len(needs))
    import networkx as nx

    waits: nx.DiGraph[int] = nx.DiGraph()
    waits.add_nodes_from(range(len(needs)))
    waits.add_edges_from((other, index) for index, each in enumerate(needs) for other in each)
    for cycle in list(nx.strongly_connected_components(waits)):
        edges = sorted(
            (index, other) for index in cycle for other in needs[index] if other in cycle
        )
        if not edges:
            continue
        links = [needs[index][other] for index, other in edges]
        through = listed(dict.fromkeys(name.text for name in links))
        message = f"branches wait for one another in a cycle, through {through}"
        cx.error(Code.BRANCH_CYCLE, links[0].span, message, "none of them could ever start")
        waits.remove_edges_from((other, index) for index, other in edges)
        cx.variables.update({name.text: Binding(ANY) for name in links})
    return list(nx.lexicographical_topological_sort(waits))
