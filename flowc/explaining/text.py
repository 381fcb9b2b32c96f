"""An explanation's JSON, laid out for a person."""

from collections.abc import Iterator
from typing import Final, TypeAlias

from flowc.compiler.ir.node import Json
from flowc.explaining.reaching import ANY_HOST, UNKNOWN

Cell: TypeAlias = tuple[str, str]
"""Some text and its Rich style."""
Row: TypeAlias = list[Cell]

BOUND_NAMES: Final = {
    "model_calls": "model requests",
    "tool_calls": "tool calls",
    "output_tokens": "output tokens",
    "output_cost": "output cost",
    "critical_path": "steps in a row",
}
_QUESTIONS: Final = {
    "approve": "for a yes or no",
    "input": "for an answer",
    "review": "to review a value",
    "call": "to approve {callee}",
    "once": "whether to repeat {callee}",
}
_WIDEST_COLUMN: Final = 48
_BLANK: Final = ("", "")


def lines_of(report: dict[str, Json]) -> list[Row]:
    sections = {
        "At most": _bounds(report),
        "Critical path": _table([_step(step) for step in report["critical_path"]]),
        "Tools": _table([row for tool in report["tools"] for row in _callee(tool)]),
        "Models": _table([row for model in report["models"] for row in _callee(model)]),
        "Secrets": _table([row for secret in report["secrets"] for row in _means(secret)]),
        "Hosts": _table([row for host in report["hosts"] for row in _means(host)]),
        "People are asked": _table([_question(each) for each in report["questions"]]),
        "Other runs, outside this one's budgets and time-outs": _table(
            [_start(each) for each in report["starts"]]
        ),
    }
    lines = [[("flow ", "dim"), (report["signature"], "bold")]]
    for title, rows in sections.items():
        lines += [[], [(title, "bold blue")], *rows] if rows else []
    kinds = ("tools", "models", "secrets", "hosts", "questions")
    absent = [f"no {kind}" for kind in kinds if not report[kind]]
    return [*lines, [], [(f"It has {_listed(absent)}.", "dim")]] if absent else lines


def _bounds(report: dict[str, Json]) -> list[Row]:
    bounds = report["bounds"]
    shown = [name for name in BOUND_NAMES if report["models"] or not name.startswith("output")]
    rows, reasons = [], []
    for name in shown:
        amount = bounds[name]
        row = [(BOUND_NAMES[name], ""), _amount(amount, "$" if name == "output_cost" else "")]
        if (why := amount["why"]) and why not in reasons:
            reasons.append(why)
            row.append((why["text"] + (f" ({_place(why)[0]})" if why["line"] else ""), "dim"))
        rows.append(row)
    legend = {key: text for name in shown for key, text in bounds[name]["where"].items()}
    notes = [
        [("  where ", "dim"), (key, "cyan"), (f": {text}", "dim")] for key, text in legend.items()
    ]
    return _table(rows) + notes


def _amount(amount: Json, unit: str = "") -> Cell:
    formula, value = amount["formula"], amount["value"]
    if amount["why"]:
        return formula, "bold yellow"
    if value is None:
        return f"{unit}({formula})" if unit else formula, "cyan"
    number = unit + f"{value:,.6f}".rstrip("0").rstrip(".") if unit else f"{value:,}"
    return (f"{number} = {formula}" if any(map(str.isalpha, formula)) else number), "cyan"


def _times(amount: Json) -> Cell:
    if amount is None:
        return _BLANK
    text, style = _amount(amount)
    if amount["why"]:
        return text, style
    return f"up to {text if amount['value'] is None else format(amount['value'], ',')}", style


def _step(step: Json) -> Row:
    name = "approval" if (step["kind"], step["name"]) == ("person", "call") else step["name"]
    return [(name, "bold"), (step["kind"], ""), _times(step["times"]), _place(step)]


def _callee(callee: Json) -> Iterator[Row]:
    marks = ", ".join(mark for mark in ("untrusted", "sensitive") if callee.get(mark))
    name = (f"{callee['name']} ({marks})", "bold yellow") if marks else (callee["name"], "bold")
    head = [name, _times(callee["calls"])]
    for route in callee["routes"]:
        yield [*head, (" → ".join(route["chain"]), ""), _place(route)]
        head = [_BLANK, _BLANK]


def _means(means: Json) -> Iterator[Row]:
    """A secret or a host. The whole chain to each of its users is in a section above."""
    users: dict[str, list[str]] = {}
    for route in means["routes"]:
        users.setdefault(route["through"], []).extend(route["chain"][-1:])
    name = means["name"], "bold yellow" if means["name"] in (ANY_HOST, UNKNOWN) else "bold"
    for through, actors in users.items():
        yield [name, (through, ""), (f"for {_listed(actors)}" if actors else "", "dim")]
        name = _BLANK


def _question(question: Json) -> Row:
    kind = question["kind"]
    what = _QUESTIONS.get(kind, kind).format(callee=question["callee"] or "a step")
    when = "always" if question["always"] else "after a crash" if kind == "once" else "sometimes"
    return [(what, "bold"), (when, "cyan"), (" → ".join(question["chain"]), ""), _place(question)]


def _start(start: Json) -> Row:
    chain = " → ".join(start["chain"])
    return [(start["flow"], "bold"), (start["kind"], "cyan"), (chain, ""), _place(start)]


def _place(located: Json) -> Cell:
    return (f"{located['file']}:{located['line']}", "dim") if located["line"] else _BLANK


def _table(rows: list[Row]) -> list[Row]:
    """Columns that line up. One long cell pushes its own row along, and no other."""
    columns = [[row[at][0] for row in rows if at < len(row)] for at in range(4)]
    widths = [max((len(t) for t in it if len(t) <= _WIDEST_COLUMN), default=0) for it in columns]
    lines = []
    for row in rows:
        line, gap = [], 2
        for (text, style), width in zip(row, widths, strict=False):
            if text:
                line += [(" " * gap, ""), (text, style)]
                gap = 0
            gap += max(width - len(text), 0) + (2 if width or text else 0)
        lines.append(line)
    return lines


def _listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
