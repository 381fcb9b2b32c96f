"""The smallest parts in which two pieces of IR differ, spelled as an author would write them."""

import re
from collections.abc import Iterator
from typing import Any, Final, NamedTuple, get_args

from flowc.compiler.analysis.changes.outlines import fields_of, plain, stem
from flowc.compiler.ir import expressions as ir
from flowc.compiler.ir import types
from flowc.compiler.ir.node import Node
from flowc.compiler.ir.spelling import spell, spell_field, spell_type, spell_value
from flowc.compiler.ir.states import Assignment

_EXPRESSIONS: Final = get_args(get_args(ir.Expr)[0])
_TYPES: Final = get_args(get_args(types.Type)[0])
_SHORT: Final = 48
_LOGIN: Final = re.compile(r"""(?<=://)(?:[^\s/"':]*:[^\s"']*|[^\s/"']*)@""")
_ARGUMENT: Final = re.compile(r"\$[\w.]+?\.arguments\.")
_TEMPORARY: Final = re.compile(r"(?<![\w\"'])\$([a-z_]\w*)")


class Contrast(NamedTuple):
    path: tuple[str, ...]
    """The keys that lead to the part."""
    old: str | None
    new: str | None
    is_text: bool = False


def contrasts(old: Any, new: Any, path: tuple[str, ...] = ()) -> Iterator[Contrast]:
    if plain(old) == plain(new):
        return
    if old is None or new is None:
        yield Contrast(path, spelled(old), spelled(new))
    elif (
        (before := _text(old)) is not None and (after := _text(new)) is not None and before != after
    ):
        yield Contrast(path, _without_logins(before), _without_logins(after), is_text=True)
    elif found := list(_within(old, new, path)):
        yield from found
    else:
        yield Contrast(path, spelled(old), spelled(new))


def _within(old: Any, new: Any, path: tuple[str, ...]) -> Iterator[Contrast]:
    old, new = _opened(old), _opened(new)
    if isinstance(old, _EXPRESSIONS) and max(len(spell(old)), len(spelled(new) or "")) <= _SHORT:
        return
    if isinstance(old, (types.Field, ir.Compare, *_TYPES)):
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from contrasts(old.get(key), new.get(key), (*path, key))
    elif isinstance(old, list | tuple) and isinstance(new, list | tuple) and len(old) == len(new):
        for before, after in zip(old, new, strict=True):
            yield from contrasts(before, after, path)
    elif isinstance(old, Node) and type(old) is type(new):
        for name, before in old:
            named = (
                path if isinstance(old, (*_EXPRESSIONS, ir.Clause, Assignment)) else (*path, name)
            )
            if isinstance(before, str) and before != getattr(new, name) and named is path:
                return  # Another operator or name, which says little without its surroundings.
            yield from contrasts(before, getattr(new, name), named)


def _opened(value: Any) -> Any:
    """Constants and displays as Python's own, and lists of named things by name."""
    match value:
        case ir.Const(value=dict() | list()):
            return _opened(value.value)
        case ir.DictOf() if all(isinstance(key, ir.Const) for key, _ in value.entries):
            return {spell(key).strip('"'): item for key, item in value.entries}
        case [{"name": str()}, *_] if all(isinstance(it, dict) and "name" in it for it in value):
            named = {str(it["name"]): it for it in value}
            return named if len(named) == len(value) else value
        case [(str(), Node()), *_] if len(dict(value)) == len(value):
            return dict(value)
    return value


def _text(value: Any) -> str | None:
    match value:
        case str():
            return value
        case ir.Const(value=str(text)):
            return text
        case ir.Template():
            return "".join(p if isinstance(p, str) else f"{{{spelled(p)}}}" for p in value.parts)
    return None


def spelled(value: Any) -> str | None:
    return None if value is None else readable(_spelled(value))


def readable(code: str) -> str:
    """Without passwords, and with the compiler's variables named after what they hold."""
    code = _ARGUMENT.sub("", _without_logins(code))
    return _TEMPORARY.sub(lambda found: f"{stem(found[1])}(…)", code)


def _without_logins(text: str) -> str:
    return _LOGIN.sub("***@", text)


def _spelled(value: Any) -> str:
    match value:
        case _ if isinstance(value, _EXPRESSIONS):
            return spell(value)
        case _ if isinstance(value, _TYPES):
            return spell_type(value, docs=True)
        case types.Field():
            return spell_field("_", value, docs=True).removeprefix("_").removeprefix(": ")
        case Node():
            return _spelled(fields_of(value, but=("position",)))
        case dict():
            return "{" + ", ".join(f"{key}: {_spelled(item)}" for key, item in value.items()) + "}"
        case [only] if isinstance(only, Node):
            return _spelled(only)
        case list() | tuple():
            return f"[{', '.join(map(_spelled, value))}]"
    return spell_value(value)
