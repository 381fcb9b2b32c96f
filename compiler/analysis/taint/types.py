"""What a type says of untrusted text: where there is no room for any, and where it is marked."""

from collections.abc import Callable

from flowc.compiler.analysis.taint.shapes import (
    CLEAN,
    DEEPEST,
    Key,
    Shape,
    Trail,
    join,
    list_of,
    whole,
)
from flowc.compiler.ir import types as ir
from flowc.compiler.ir.node import Node
from flowc.compiler.ir.walk import nodes


class Sieve:
    def __init__(self, types: ir.Types) -> None:
        self._types = types
        self._open: set[str] = set()
        """The named types that are being looked into, which may mention themselves."""

    def sifted(self, shape: Shape, type_: ir.Type) -> Shape:
        """What is left of the shape in a value that is known to fit the type."""
        if not shape.trail:
            return CLEAN
        match type_:
            case ir.Primitive(name="Any"):
                return shape
            case ir.Primitive(name="str"):
                return whole(shape.text)
            case ir.Primitive() | ir.Exactly():
                return CLEAN
            case ir.Bounded():
                return self.sifted(shape, type_.base)
            case ir.UnionType():
                return join(*(self.sifted(shape, member) for member in type_.members))
            case ir.ListType():
                return list_of(self.sifted(shape.any_part(), type_.item))
            case ir.DictType():
                named = {key: self.sifted(part, type_.item) for key, part in shape.parts.items()}
                return Shape(shape.text, named, self.sifted(shape.other, type_.item))
            case ir.Record():
                fields = type_.fields.items()
                return Shape(parts={k: self.sifted(shape.part(k), it.type) for k, it in fields})
            case ir.Named() if not self._may_enter(type_.name):
                return shape if self._has(type_, _is_text) else CLEAN
            case ir.Named():
                return self._within(type_.name, lambda inner: self.sifted(shape, inner))

    def marked(self, type_: ir.Type, source: Callable[[str], Trail]) -> Shape:
        """The shape of a value from outside. `source` is given the name of each marked field."""
        match type_:
            case _ if not self._has(type_, _is_marked):
                return CLEAN
            case ir.Bounded():
                return self.marked(type_.base, source)
            case ir.UnionType():
                return join(*(self.marked(member, source) for member in type_.members))
            case ir.ListType() | ir.DictType():
                return list_of(self.marked(type_.item, source))
            case ir.Record():
                parts: dict[Key, Shape] = {
                    name: self.sifted(whole(source(name)), field.type)
                    if field.untrusted
                    else self.marked(field.type, source)
                    for name, field in type_.fields.items()
                }
                return Shape(parts=parts)
            case ir.Named() if self._may_enter(type_.name):
                return self._within(type_.name, lambda inner: self.marked(inner, source))
            case ir.Named():
                return whole(source(type_.name))
        return CLEAN

    def _may_enter(self, name: str) -> bool:
        return name not in self._open and len(self._open) < DEEPEST

    def _within(self, name: str, look: Callable[[ir.Type], Shape]) -> Shape:
        self._open.add(name)
        shape = look(self._types[name])
        self._open.remove(name)
        return shape

    def _has(self, type_: ir.Type, test: Callable[[Node], bool]) -> bool:
        seen: set[str] = set()
        pending = [type_]
        while pending:
            for node in nodes(pending.pop()):
                if test(node):
                    return True
                if isinstance(node, ir.Named) and node.name not in seen:
                    seen.add(node.name)
                    pending.append(self._types[node.name])
        return False


def _is_text(node: Node) -> bool:
    return node in (ir.STR, ir.ANY) or isinstance(node, ir.DictType)


def _is_marked(node: Node) -> bool:
    return isinstance(node, ir.Field) and node.untrusted
