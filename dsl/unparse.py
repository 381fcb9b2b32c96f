"""From an expression back to source text that parses to it."""

from typing import Final, assert_never

from flowc.dsl import syntax as s

_LOOSEST_FIRST: Final = (
    *("lambda", "if", "or", "and", "not", "compare"),
    *("|", "^", "&", "<< >>", "+ -", "* / // %", "sign", "**", "primary"),
)
_BINDS: Final = {word: rank for rank, words in enumerate(_LOOSEST_FIRST) for word in words.split()}
_BRACKETS: Final = {"list": ("[", "]"), "dict": ("{", "}"), "generator": ("(", ")")}


def unparse(node: s.Expr) -> str:
    return _within(node, 0)


def _within(node: s.Expr, least: int) -> str:
    text, kind = _written(node)
    return text if _BINDS[kind] >= least else f"({text})"


def _written(node: s.Expr) -> tuple[str, str]:
    """The text, and how tightly it binds."""
    match node:
        case s.Literal(int() | float() as number) if number < 0:
            return repr(number), "sign"
        case s.Unary("not", operand):
            return f"not {_within(operand, _BINDS['not'])}", "not"
        case s.Unary(sign, operand):
            return sign + _within(operand, _BINDS["sign"]), "sign"
        case s.Binary("**", left, right):
            return f"{_primary(left)} ** {_within(right, _BINDS['sign'])}", "**"
        case s.Binary(operator, left, right):
            rank = _BINDS[operator]
            return f"{_within(left, rank)} {operator} {_within(right, rank + 1)}", operator
        case s.Logic(word, operands):
            return f" {word} ".join(_within(each, _BINDS[word] + 1) for each in operands), word
        case s.Compare(first, rest):
            later = (f" {operator} {_within(each, _BINDS['|'])}" for operator, each in rest)
            return _within(first, _BINDS["|"]) + "".join(later), "compare"
        case s.Conditional(test, then, otherwise):
            return f"{_operand(then)} if {_operand(test)} else {unparse(otherwise)}", "if"
        case s.Lambda(parameters, body):
            return f"lambda {', '.join(map(unparse, parameters))}: {unparse(body)}", "lambda"
        case s.Name(text):
            return text.replace("$", "_"), "primary"  # `[*items]` is parsed with a `$item`.
        case s.Literal(value):
            return f"'{_escaped(value)}'" if isinstance(value, str) else repr(value), "primary"
        case s.Template(parts):
            pieces = (_escaped(part) if isinstance(part, str) else _slot(part) for part in parts)
            return f"'{''.join(pieces)}'", "primary"
        case s.ListDisplay(items):
            return f"[{', '.join(map(unparse, items))}]", "primary"
        case s.DictDisplay(entries):
            return f"{{{', '.join(_entry(*entry) for entry in entries)}}}", "primary"
        case s.Attribute(value, name):
            return f"{_primary(value)}.{name.text}", "primary"
        case s.Index(value, s.ListDisplay((_, _, *_) as items)):
            return f"{_primary(value)}[{', '.join(map(unparse, items))}]", "primary"
        case s.Index(value, index):
            return f"{_primary(value)}[{unparse(index)}]", "primary"
        case s.Slice(value, start, stop, step):
            bounds = (start, stop, step) if step else (start, stop)
            inside = ":".join(_operand(each) if each else "" for each in bounds)
            return f"{_primary(value)}[{inside}]", "primary"
        case s.Call(callee, arguments, keywords):
            named = (f"{each.name.text}={unparse(each.value)}" for each in keywords)
            return f"{_primary(callee)}({', '.join([*map(unparse, arguments), *named])})", "primary"
        case s.Comprehension(form, key, element, clauses):
            opener, closer = _BRACKETS[form]
            head = _entry(key, element) if key else unparse(element)
            return opener + head + "".join(map(_clause, clauses)) + closer, "primary"
    assert_never(node)


def _primary(node: s.Expr) -> str:
    return _within(node, _BINDS["primary"])


def _operand(node: s.Expr) -> str:
    return _within(node, _BINDS["or"])


def _entry(key: s.Expr, value: s.Expr) -> str:
    return f"{_operand(key)}: {unparse(value)}"


def _clause(clause: s.Clause) -> str:
    conditions = "".join(f" if {_operand(each)}" for each in clause.conditions)
    return f" for {_target(clause.target)} in {_operand(clause.items)}{conditions}"


def _target(target: s.Target) -> str:
    if isinstance(target, s.Name):
        return unparse(target)
    return f"({''.join(_target(each) + ', ' for each in target.targets).rstrip()})"


def _slot(slot: s.Slot) -> str:
    text = _operand(slot.value)
    if text.startswith(("{", "'")):  # It would be read as a brace, or as pasted JSON.
        text = f"({text})"
    return f"{{{text}:{slot.format}}}" if slot.format else f"{{{text}}}"


def _escaped(text: str) -> str:
    shown = "".join("\\'" if letter == "'" else repr(letter)[1:-1] for letter in text)
    return shown.replace("{", "{{").replace("}", "}}")
