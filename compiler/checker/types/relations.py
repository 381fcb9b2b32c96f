"""How types relate: whether one fits another, and what two have in common."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import IntEnum

from flowc.compiler.checker.types.inferred import (
    MOST_PARTS,
    NEVER,
    Row,
    Seen,
    Shape,
    is_any,
    is_primitive,
    primitive_of,
    union_of,
)
from flowc.compiler.ir.types import (
    ANY,
    Bounded,
    Default,
    DictType,
    Exactly,
    Field,
    ListType,
    Named,
    Primitive,
    Record,
    Type,
    UnionType,
)
from flowc.compiler.ir.walk import nodes

_MOST_SHAPES = 6
_MOST_SEEN = 64


class Fit(IntEnum):
    NO = 0
    MAYBE = 1
    """Only a check can tell, or a check has defaults to fill in."""
    YES = 2


class TypeTable(Mapping[str, Type]):
    """The named types of a program, each worked out when it is first needed."""

    def __init__(self) -> None:
        self.definitions: dict[str, Type] = {}
        self._pending: dict[str, Callable[[], None]] = {}

    def reserve(self, name: str, define: Callable[[], None]) -> None:
        """`define` is to set `definitions[name]`. Until it does, the type reads as `Any`."""
        self.definitions[name] = ANY
        self._pending[name] = define

    def __getitem__(self, name: str) -> Type:
        if define := self._pending.pop(name, None):
            define()
        return self.definitions[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.definitions)

    def __len__(self) -> int:
        return len(self.definitions)

    def resolve(self, type_: Type) -> Type:
        """What is behind any names and bounds."""
        while isinstance(type_, Named | Bounded):
            type_ = self[type_.name] if isinstance(type_, Named) else type_.base
        return type_

    def members(self, type_: Type) -> list[Type]:
        """The alternatives of a type, with their names and bounds where they have them."""
        resolved = self.resolve(type_)
        if not isinstance(resolved, UnionType):
            return [type_]
        return [member for part in resolved.members for member in self.members(part)]

    def forms(self, type_: Type) -> list[Type]:
        """The alternatives of a type, each resolved."""
        return [self.resolve(member) for member in self.members(type_)]

    def fit(self, source: Type, target: Type) -> Fit:
        return _Comparison(self).fit(source, target)

    def covers(self, wide: Type, narrow: Type) -> bool:
        """Whether `wide` says all there is to say of `narrow`, which `float` does not of `int`."""
        return _Comparison(self, promote=False).fit(narrow, wide) is Fit.YES

    def join(self, types: Iterable[Type]) -> Type:
        """The type of a value that has any one of these types."""
        given = list({id(type_): type_ for type_ in types}.values())
        if len(given) == 1:
            return given[0]
        values: dict[object, Exactly] = {}
        others: list[Type] = []
        for member in (member for type_ in given for member in self.members(type_)):
            if isinstance(member, Exactly):
                if _key(member) not in values or not isinstance(member, Seen):
                    values[_key(member)] = member
            elif is_any(self.resolve(member)):
                return ANY
            else:
                others = self._including(others, member)
        seen = [value.value for value in values.values() if isinstance(value, Seen)]
        if len(seen) > _MOST_SEEN:
            for primitive in dict.fromkeys(map(primitive_of, seen)):
                others = self._including(others, primitive)
        whole = {other.name for other in others if isinstance(other, Primitive)}
        lone = [value for value in values.values() if primitive_of(value.value).name not in whole]
        return union_of([*lone, *others])

    def _including(self, members: list[Type], new: Type) -> list[Type]:
        if any(self.covers(member, new) for member in members):
            return members
        members = [*(member for member in members if not self.covers(new, member)), new]
        container = ListType if isinstance(new, ListType) else DictType
        alike = [member for member in members if isinstance(member, container)]
        if len(alike) <= _MOST_SHAPES:
            return members
        item = self.join(member.item for member in alike if isinstance(member, ListType | DictType))
        return [*(m for m in members if not isinstance(m, container)), container(item=item)]

    def row(self, positions: Iterable[Type]) -> ListType:
        known = tuple(positions)
        item = self.join(known)
        return Row(item=item, positions=known) if len(known) <= MOST_PARTS else ListType(item=item)

    def shape(self, keys: dict[str, Type]) -> DictType:
        item = self.join(keys.values())
        return Shape(item=item, entries=keys) if len(keys) <= MOST_PARTS else DictType(item=item)

    def across(self, type_: Type, result: Callable[[Type], Type | None]) -> Type | None:
        """What an operation gives for the forms that support it. `None` if none of them does."""
        results = [ANY if is_any(form) else result(form) for form in self.forms(type_)]
        possible = [found for found in results if found is not None]
        return self.join(possible) if possible else None if results else NEVER

    def has_defaults(self, type_: Type) -> bool:
        """Whether checking a value against the type may add fields to it."""
        pending, seen = [type_], set()
        while pending:
            for part in nodes(pending.pop()):
                if isinstance(part, Default):
                    return True
                if isinstance(part, Named) and part.name not in seen:
                    seen.add(part.name)
                    pending.append(self[part.name])
        return False


def _key(type_: Type) -> object:
    """Tells single values apart, even `1` and `True`. It is `None` for any other type."""
    return (type(type_.value), type_.value) if isinstance(type_, Exactly) else None


def is_present(field: Field) -> bool:
    """Whether every checked value of the record has this field."""
    return field.required or field.default is not None


def fields_of(form: Type) -> Mapping[str, Field] | None:
    """All the keys that a dict of this form can have, where that is known."""
    if isinstance(form, Shape):
        return {key: Field(type=type_) for key, type_ in form.entries.items()}
    return form.fields if isinstance(form, Record) else None


class _Comparison:
    def __init__(self, table: TypeTable, *, promote: bool = True) -> None:
        self._table = table
        self._promote = promote
        self._named: dict[tuple[int, int], Fit] = {}

    def fit(self, source: Type, target: Type) -> Fit:
        if source is target:
            return Fit.YES
        if not (isinstance(source, Named) or isinstance(target, Named)):
            return self._unnamed(source, target)
        source = self._table[source.name] if isinstance(source, Named) else source
        target = self._table[target.name] if isinstance(target, Named) else target
        pair = (id(source), id(target))
        if pair not in self._named:
            # Recursive types fit unless some finite part of them does not.
            self._named[pair] = Fit.YES
            self._named[pair] = self.fit(source, target)
        return self._named[pair]

    def _unnamed(self, source: Type, target: Type) -> Fit:
        if is_any(target):
            return Fit.YES
        if isinstance(source, UnionType):
            # Long lists of choices are common, and need not be compared pair by pair.
            allowed = (
                set(map(_key, target.members)) - {None} if isinstance(target, UnionType) else ()
            )
            fits = {
                Fit.YES if _key(member) in allowed else self.fit(member, target)
                for member in source.members
            } or {Fit.YES}
            return fits.pop() if len(fits) == 1 else Fit.MAYBE
        if isinstance(target, UnionType):
            return max((self.fit(source, member) for member in target.members), default=Fit.NO)
        if isinstance(target, Bounded):
            return Fit.YES if source == target else min(self.fit(source, target.base), Fit.MAYBE)
        match source:
            case Bounded():
                return self.fit(source.base, target)
            case Primitive(name="Any"):
                return Fit.MAYBE
            case Primitive() | Exactly():
                return self._scalar(source, target)
            case ListType() if isinstance(target, ListType):
                return self._list(source, target)
            case DictType() | Record() if isinstance(target, DictType | Record):
                return self._dict(source, target)
        return Fit.NO

    def _scalar(self, source: Primitive | Exactly, target: Type) -> Fit:
        if isinstance(target, Primitive):
            promoted = self._promote and target.name == "float" and is_primitive(source, "int")
            return Fit.YES if promoted or is_primitive(source, target.name) else Fit.NO
        if not (
            isinstance(target, Exactly) and is_primitive(source, primitive_of(target.value).name)
        ):
            return Fit.NO
        if isinstance(source, Exactly):
            return Fit.YES if source.value == target.value else Fit.NO
        return Fit.MAYBE

    def _list(self, source: ListType, target: ListType) -> Fit:
        if not isinstance(source, Row):
            fit = self.fit(source.item, target.item)
            return min(fit, Fit.MAYBE) if isinstance(target, Row) else fit
        count = len(source.positions)
        wanted = target.positions if isinstance(target, Row) else (target.item,) * count
        if len(wanted) != count:
            return Fit.NO
        return min(map(self.fit, source.positions, wanted), default=Fit.YES)

    def _dict(self, source: DictType | Record, target: DictType | Record) -> Fit:
        given, wanted = fields_of(source), fields_of(target)
        if given is None:
            assert isinstance(source, DictType)
            if wanted is None:
                assert isinstance(target, DictType)
                return self.fit(source.item, target.item)
            needed = (field.type for field in wanted.values() if field.required)
            return min([Fit.MAYBE, *(self.fit(source.item, type_) for type_ in needed)])
        if wanted is None:
            assert isinstance(target, DictType)
            wanted = dict.fromkeys(given, Field(type=target.item, required=False))
        fits = (self._field(given.get(name), wanted.get(name)) for name in {**given, **wanted})
        return min(fits, default=Fit.YES)

    def _field(self, given: Field | None, wanted: Field | None) -> Fit:
        if given is None:
            assert wanted is not None
            return Fit.NO if wanted.required else Fit.MAYBE if wanted.default else Fit.YES
        fit = Fit.NO if wanted is None else self.fit(given.type, wanted.type)
        if is_present(given):
            return fit
        return Fit.YES if fit is Fit.YES and wanted and not is_present(wanted) else Fit.MAYBE
