"""Reads a `with` list, or a block of properties, against one of the tables in `rules`."""

from collections.abc import Iterable, Mapping

from flowc.compiler.checker import habits
from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.context import Context
from flowc.compiler.checker.report import choose_from, closest
from flowc.compiler.checker.rules import STEP, Rule, Table
from flowc.compiler.checker.symbols import REFUSED
from flowc.compiler.checker.tree import Option, Term
from flowc.compiler.checker.values import expressions
from flowc.compiler.ir.expressions import Const
from flowc.compiler.ir.node import Json
from flowc.dsl import syntax


def known(
    cx: Context, settings: Iterable[syntax.Setting], table: Table, owner: str, noun: str = "option"
) -> dict[str, syntax.Expr | None]:
    """The settings that the table has. A misspelt one is reported, and then has no value."""
    found: dict[str, syntax.Expr | None] = {}
    for setting in cx.report.distinct(settings):
        name = setting.name.text
        if name in table:
            found[name] = setting.value
            if cx.recorder:
                cx.recorder.settings[id(setting.name)] = table[name].type
        elif id(setting) not in cx.ordering:
            _refuse_unknown(cx, setting.name, table, owner, noun)
            if meant := _meant(name, table):
                found.setdefault(meant, None)
    return found


def are_known(settings: Iterable[syntax.Setting], table: Table) -> bool:
    """If not, a required one may be there under another name, and is not also called missing."""
    return all(setting.name.text in table or setting.name.text in STEP for setting in settings)


def values(cx: Context, found: Mapping[str, syntax.Expr | None], table: Table) -> dict[str, Option]:
    return {
        name: value(cx, name, node, table[name])
        for name, node in found.items()
        if node and not table[name].deferred
    }


def value(cx: Context, name: str, node: syntax.Expr, rule: Rule) -> Option:
    term: Term
    if rule.constant:
        term = expressions.constant(cx, node, rule.type, f"`{name}`") or REFUSED
    else:
        term = expressions.expect_folded(cx, node, rule.type, f"`{name}`")
    return Option(term, rule.type, node.span)


def constant_in(read: Mapping[str, Option], name: str) -> Json:
    """The option's value, if it is given and is a constant."""
    term = read[name].value if name in read else None
    return term.value if isinstance(term, Const) else None


def refuse(cx: Context, settings: Iterable[syntax.Setting]) -> None:
    """Reports options on a statement that takes no step of its own."""
    for setting in settings:
        if id(setting) in cx.ordering:
            continue
        if setting.name.text == "after":
            _refuse_unknown(cx, setting.name, STEP, "a step", "option")
        else:
            cx.error(
                Code.MISPLACED_OPTION,
                setting.name.span,
                f"`{setting.name.text}` needs a statement whose whole expression is one call "
                "of a tool, an agent or a flow",
                "give the call a line of its own, or write `do with ... { }` around this",
            )
        return


def _refuse_unknown(cx: Context, key: syntax.Name, table: Table, owner: str, noun: str) -> None:
    name = key.text
    if cx.recorder:
        cx.recorder.offer(key, noun, {word: rule.type for word, rule in table.items()})
    if name == "after":
        message = "`after` orders the statements that stand directly in a `parallel`"
        cx.error(Code.MISPLACED_OPTION, key.span, message)
    elif name == "api_key":
        fix = 'name the environment variable in a `model`: `api_key_env = "MY_API_KEY"`'
        cx.error(Code.SECRET, key.span, "secrets are never values, so there is no `api_key`", fix)
    else:
        meant = _meant(name, table)
        help = f"did you mean `{meant}`?" if meant else choose_from(name, table)
        if name in STEP and noun == "option":
            help = f"put it on a call, or write `do with {name}=... {{ }}` around this"
        code = Code.UNKNOWN_OPTION if noun == "option" else Code.UNKNOWN_PROPERTY
        cx.error(code, key.span, f"{owner} has no {noun} `{name}`", help)


def _meant(name: str, table: Table) -> str | None:
    ours = habits.SETTINGS.get(name)
    return ours if ours in table else closest(name, table)
