"""Routines of one expression, through which an agent reaches a tool, a member or an aid."""

from collections.abc import Callable

from flowc.compiler.checker import tree
from flowc.compiler.checker.context import Compilation, Context
from flowc.compiler.ir.states import OK
from flowc.dsl import syntax


def request(
    cx: Context, routine: str, at: syntax.Name, value: Callable[[Context], tree.Term]
) -> str:
    """Has the routine made once every declaration is known. The first request for a name stands."""

    def make() -> tree.Routine:
        return returning(at, value(Context(cx.compilation, cx.namespace, routine)))

    cx.compilation.wrappers.setdefault(routine, make)
    return routine


def returning(at: syntax.Name, value: tree.Term) -> tree.Routine:
    return tree.Routine("body", (tree.Jump(at, OK, value),), at.span)


def make_all(compilation: Compilation) -> None:
    """One that calls an agent may bring more."""
    routines = compilation.program.routines
    while pending := compilation.wrappers.keys() - routines.keys():
        for routine in sorted(pending):
            routines[routine] = compilation.wrappers[routine]()
