"""What an agent file may use of the program that loads it."""

from collections.abc import Iterator, Mapping
from typing import Final

from flowc.compiler.checker.calling import waits
from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.declaring.agent_files import COMPUTED
from flowc.compiler.checker.report import Report
from flowc.compiler.checker.symbols import Agent, Constant, Namespace, Symbol
from flowc.dsl import syntax
from flowc.dsl.python.trees import walk

_TO_AN_AGENT: Final = ("prompt", "context", "expect", "output")
"""Any other keyword could give it another model, other guardrails or someone else's session."""


def lend(borrower: Namespace, lent: Mapping[str, Symbol], report: Report) -> None:
    for name, symbol in lent.items():
        borrower.symbols.setdefault(name, symbol)
    for node in walk(borrower.file.declarations):
        if isinstance(node, syntax.Setting) and node.name.text in COMPUTED:
            for deed in overreaches(node.value, borrower.symbols):
                message = f"an agent file cannot {deed}"
                report.error(Code.MISPLACED_OPTION, node.value.span, message)


def overreaches(expression: syntax.Expr, symbols: Mapping[str, Symbol]) -> Iterator[str]:
    """What the expression does that only a program may."""
    for name in names_read(expression):
        if isinstance(symbols.get(name), Constant):
            yield f"read `{name}` in an expression"
    for node in walk(expression):
        match node:
            case syntax.Call(syntax.Name(name)) if name in waits.BUILT_IN and name not in symbols:
                yield f"call `{name}`"
            case syntax.Call(syntax.Name(name), _, keywords) if _is_agent(name, symbols):
                given = (each.name.text for each in keywords)
                yield from (f"give `{name}` a `{key}`" for key in given if key not in _TO_AN_AGENT)


def names_read(expression: syntax.Expr) -> list[str]:
    """All but those of fields and keywords."""
    nodes = list(walk(expression))
    labels = {id(it.name) for it in nodes if isinstance(it, syntax.Attribute | syntax.Setting)}
    read = (it.text for it in nodes if isinstance(it, syntax.Name) and id(it) not in labels)
    return list(dict.fromkeys(read))[::-1]


def _is_agent(name: str, symbols: Mapping[str, Symbol]) -> bool:
    return isinstance(symbols[name], Agent) if name in symbols else name == "ask"
