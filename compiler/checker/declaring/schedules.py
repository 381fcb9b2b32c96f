"""`schedule` declarations."""

import time
from collections.abc import Mapping
from datetime import UTC
from functools import partial

from flowc import extras
from flowc.compiler.checker import options, rules
from flowc.compiler.checker.calling.steps import Written
from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.context import Context
from flowc.compiler.checker.report import choose_from, closest, listed
from flowc.compiler.checker.symbols import Constant, Flow, Lazy, Refused, Typed
from flowc.compiler.checker.tree import Option
from flowc.compiler.checker.values import names
from flowc.compiler.ir.expressions import Const
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.schedules import Schedule
from flowc.compiler.ir.types import STR
from flowc.dsl import syntax

_LONGEST_NAME = 100
"""Its runs' ids are made from it."""
_LONGEST_INTERVAL = 366 * 86_400


def declare(cx: Context, node: syntax.Entity, is_entry: bool) -> Constant:
    """As a value, a schedule is only its name. Importing a file brings in none of its schedules."""
    return Constant(Lazy(partial(_read, cx, node, is_entry), lambda: _value_of(node)))


def _value_of(node: syntax.Entity) -> Typed:
    return Typed(Const(value=node.name.text), STR)


def _read(cx: Context, node: syntax.Entity, is_entry: bool) -> Typed:
    name = node.name
    if len(name.text) > _LONGEST_NAME:
        message = f"a schedule's name has at most {_LONGEST_NAME} characters"
        cx.error(Code.BAD_SCHEDULE, name.span, message)
    written = options.known(cx, node.properties, rules.SCHEDULE, "a schedule", "property")
    read = options.values(cx, written, rules.SCHEDULE)
    if options.are_known(node.properties, rules.SCHEDULE):
        _require_properties(cx, name, written)
    given = {key: it for key in read if (it := options.constant_in(read, key)) is not None}
    if "every" in given:
        given["every"] = _interval(cx, given["every"], read)
    _check_calendar(cx, given, read)
    if flow := _flow(cx, written.get("flow")):
        inputs = _inputs(cx, name, flow, written)
        if is_entry:
            schedule = Schedule(flow=flow.name, inputs=inputs, **given)
            cx.compilation.program.schedules[name.text] = schedule
    return _value_of(node)


def _require_properties(cx: Context, name: syntax.Name, written: Written) -> None:
    needs = f"the schedule `{name.text}` needs"
    if "flow" not in written:
        cx.error(Code.MISSING_OPTION, name.span, f"{needs} a `flow`", "write `flow = NAME`")
    if not written.keys() & {"every", "cron"}:
        help = 'write `every = 1h`, or `cron = "0 9 * * mon-fri"`'
        cx.error(Code.MISSING_OPTION, name.span, f"{needs} `every` or `cron`", help)


def _interval(cx: Context, seconds: float, read: Mapping[str, Option]) -> int:
    if not (1 <= seconds <= _LONGEST_INTERVAL and seconds == int(seconds)):
        message = "`every` is a whole number of seconds, from `1s` to `366d`"
        cx.error(Code.BAD_SCHEDULE, read["every"].span, message)
    if "cron" in read:
        cx.error(Code.MISPLACED_OPTION, read["cron"].span, "give `every` or `cron`, not both")
    elif "timezone" in read:
        message = "`every` counts seconds, so it has no `timezone`"
        help = 'for a time of day, write `cron = "0 9 * * *"`'
        cx.error(Code.MISPLACED_OPTION, read["timezone"].span, message, help)
    return int(seconds)


def _check_calendar(cx: Context, given: Mapping[str, Json], read: Mapping[str, Option]) -> None:
    if "cron" not in given:
        return
    from flowc.compiler.ir.semantics import calendars  # Few programs have a calendar.

    try:
        calendars.next_match(given["cron"], UTC, time.time())
    except calendars.BadCalendar as error:
        cx.error(Code.BAD_SCHEDULE, read["cron"].span, str(error))
    try:
        calendars.zone_named(given.get("timezone", "UTC"))
    except calendars.BadCalendar as error:
        help = _zone_advice(given["timezone"])
        cx.error(Code.BAD_SCHEDULE, read["timezone"].span, str(error), help)


def _zone_advice(name: str) -> str:
    from zoneinfo import available_timezones

    if not (zones := sorted(available_timezones())):
        return f"this machine has no time zones: {extras.install('schedules')}"
    by_spelling = {it: zone for zone in zones for it in (zone, zone.rpartition("/")[2])}
    if meant := by_spelling.get(name) or by_spelling.get(closest(name, by_spelling) or ""):
        return f"did you mean `{meant}`?"
    return "use a name from the IANA database, such as `Europe/Paris`"


def _flow(cx: Context, node: syntax.Expr | None) -> Flow | None:
    if node is None:
        return None
    if not isinstance(node, syntax.Name):
        help = 'write `flow = report`, and any arguments as `inputs = {"name": value}`'
        cx.error(Code.WRONG_TYPE, node.span, "a flow is given by its name alone", help)
    elif (symbol := cx.symbols.get(node.text)) is None:
        names.unknown(cx, node, (key for key, it in cx.symbols.items() if isinstance(it, Flow)))
    elif isinstance(symbol, Flow) and symbol.namespace is cx.namespace:
        return symbol
    elif not isinstance(symbol, Refused):
        kind = "a flow of another file" if isinstance(symbol, Flow) else names.describe(symbol)
        message = f"`{node.text}` is {kind}, and a schedule starts a flow of its own file"
        cx.error(Code.WRONG_TYPE, node.span, message, "name a flow of this file that calls it")
    return None


def _inputs(cx: Context, name: syntax.Name, flow: Flow, written: Written) -> dict[str, Json]:
    from flowc.compiler.ir.semantics.conform import build_check
    from flowc.compiler.ir.semantics.faults import Fault

    parameters, node = flow.signature.get().parameters, written.get("inputs")
    at, given = node.span if node else name.span, {}
    if "inputs" in written:
        term = node and options.value(cx, "inputs", node, rules.SCHEDULED_INPUTS).value
        if not isinstance(term, Const):
            return {}
        given = term.value
    fields = parameters.fields
    if strays := [key for key in given if key not in fields]:
        message = f"`{flow.name}` has no input `{strays[0]}`"
        cx.error(Code.WRONG_ARGUMENT, at, message, choose_from(strays[0], fields))
    elif missing := [key for key, field in fields.items() if field.required and key not in given]:
        help = f'write `inputs = {{"{missing[0]}": ...}}`'
        cx.error(Code.MISSING_ARGUMENT, at, f"`{flow.name}` needs {listed(missing)}", help)
    else:
        try:
            build_check(parameters, cx.types, "the input")(given)
        except Fault as fault:
            cx.error(Code.WRONG_TYPE, at, str(fault))
    return given
