"""Attributes, globals and new objects. All are read as the code runs, so a changed setting is never stale."""

from __future__ import annotations

import dataclasses
import inspect
import sys
from collections.abc import Callable
from types import FunctionType, GetSetDescriptorType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

import numpy as np

from bwk_ref.engine.native import heap
from bwk_ref.engine.native.emitter import (
    NOTHING,
    Emitter,
    Frame,
    Value,
    Word,
    bundle,
    constant,
    number,
    primitive,
    single,
)
from bwk_ref.engine.native.kinds import (
    DTYPES,
    UNSET,
    Constant,
    Function,
    List,
    Number,
    Record,
    Site,
    Tuple,
    Unset,
)


def _place(
    code: Emitter, owner: Value | None, key: Any, name: str, get: Callable[[Any], Any]
) -> tuple[Site, Word]:
    kind, address = (owner.kind, owner.word) if owner else (None, code.named("%heap"))
    if key not in (sites := code.layout.fields[kind]):
        sites[key] = Site(name, get)
        code.changed()
    return sites[key], address + 8 * code.layout.offset(kind, sites[key])


def outside(code: Emitter, key: Any, name: str, get: Callable[[Any], Any]) -> Value:
    """A value that translated code cannot rebind. `get` is given the arguments of the run."""
    return code.read(*_place(code, None, key, name, get))


def of_function(code: Emitter, frame: Frame, key: Any, name: str, get: Callable[[Any], Any]) -> Value:
    """A global, a cell or a default. Those of our own functions never change."""
    return (
        code.read(*_place(code, frame.scope, key, name, get))
        if frame.scope
        else constant(get(frame.function))
    )


def _member(classes: Any, name: str) -> Any:
    for cls in classes:
        if name in cls.__dict__:
            return cls.__dict__[name]
    return Unset


def _field(code: Emitter, owner: Value, name: str) -> tuple[Site, Any]:
    cls = owner.kind.cls
    slot = isinstance(_member(cls.__mro__, name), MemberDescriptorType)

    def get(value: Any) -> Any:
        return getattr(value, name, Unset) if slot else getattr(value, "__dict__", {}).get(name, Unset)

    return _place(code, owner, name, name, get)


def unless_unset(code: Emitter, value: Value, otherwise: Callable[[], Value]) -> Value:
    if UNSET not in value.kinds:
        return value
    if len(value.kinds) == 1:
        return otherwise()
    kinds = value.kinds - {UNSET}
    rest = Value(kinds, value.tag if len(kinds) > 1 else hash(*kinds), value.words)
    return code.either(code.equal(value.tag, hash(UNSET)), otherwise, lambda: rest)


def _of_class(code: Any, classes: tuple[type, ...], name: str, owner: Value | None, cls: type) -> Value:
    member = _member(classes, name)
    if isinstance(member, MemberDescriptorType):
        return NOTHING
    inner = {property: "fget", staticmethod: "__func__", classmethod: "__func__"}.get(type(member))
    code.require(bool(inner) or isinstance(member, FunctionType) or not hasattr(member, "__get__"), "")
    get = (
        (lambda _: getattr(_member(classes, name), inner, None))
        if inner
        else lambda _: _member(classes, name)
    )
    value = outside(code, (classes, name), name, get)
    if isinstance(member, classmethod):
        return bundle([value, constant(cls)], MethodType)
    if isinstance(member, property) and owner:
        return code.call(value, [owner])  # type: ignore[no-any-return]
    return bundle([value, owner], MethodType) if isinstance(member, FunctionType) and owner else value


def find(code: Any, owner: Value, name: str) -> Value:
    """An attribute, or NOTHING."""
    kind = owner.kind
    if isinstance(kind, Record):
        classes = kind.cls.__mro__
        code.require(not isinstance(_member(classes, "__getattribute__"), FunctionType), "")

        def of_class() -> Value:
            code.require(_member(classes, name) is not Unset or not hasattr(kind.cls, "__getattr__"), "")
            return _of_class(code, classes, name, owner, kind.cls)

        if isinstance(_member(classes, name), property):
            return of_class()
        return unless_unset(code, code.read(*_field(code, owner, name)), of_class)
    if isinstance(kind, Constant) and issubclass(
        kind.cls, (ModuleType, type, np.finfo, type(sys.float_info))
    ):
        settled = heap.package(kind.value) in heap.FOREIGN or not issubclass(kind.cls, (ModuleType, type))
        value = getattr(kind.value, name, Unset)
        if settled and type(value) is not MethodType and not heap.is_record(type(value)):
            return constant(value)
        return outside(code, (kind, name), name, lambda _: getattr(kind.value, name, Unset))
    if kind.cls is super:
        start, owner = owner.parts
        classes = owner.kind.cls.__mro__
        return _of_class(code, classes[classes.index(start.known) + 1 :], name, owner, owner.kind.cls)
    if isinstance(kind, Tuple) and name in (fields := list(getattr(kind.cls, "_fields", ()))):
        return owner.parts[fields.index(name)]
    if isinstance(kind, Number) and not hasattr(kind.cls, name) and hasattr(np.generic, name):
        return code.either(owner.words[1], lambda: _built_in(code, np.ndarray, name, owner), lambda: NOTHING)  # type: ignore[no-any-return]
    return _built_in(code, kind.cls, name, owner)


def _built_in(code: Any, cls: type, name: str, owner: Value) -> Value:
    if (member := _member(cls.__mro__, name)) is Unset:
        code.require(not isinstance(owner.kind, (Constant, Function)) or cls is type(None), "")
        return NOTHING
    if isinstance(member, (GetSetDescriptorType, MemberDescriptorType, property)):
        return code.call(_fixed(code, getattr(member, "fget", member)), [owner])  # type: ignore[no-any-return]
    code.require(callable(member) and not isinstance(member, (type, staticmethod)), "")
    return bundle([_fixed(code, member), owner], MethodType)


def _fixed(code: Emitter, thing: Any) -> Value:
    """A function that a class holds."""
    return (
        outside(code, thing, "a function", lambda _: thing)
        if type(thing) is FunctionType
        else constant(thing)
    )


@primitive(getattr)
def attribute(code: Emitter, owner: Value, name: Value, default: Value | None = None) -> Value:
    found = find(code, owner, name.known)
    return unless_unset(code, found, lambda: default or code.refuse(f"{name.known} is not set"))


@primitive(hasattr)
def _has(code: Emitter, owner: Value, name: Value) -> Value:
    found = find(code, owner, name.known)
    return number(bool, code.equal(found.tag, hash(UNSET)) ^ 1 if UNSET in found.kinds else 1)


def store(code: Any, owner: Value, name: str, value: Value) -> None:
    classes = owner.kind.cls.__mro__
    code.require(
        isinstance(owner.kind, Record) and not isinstance(_member(classes, "__setattr__"), FunctionType), ""
    )
    member = _member(classes, name)
    if isinstance(member, property):
        code.call(_fixed(code, member.fset), [owner, value])
    else:
        code.require(isinstance(member, MemberDescriptorType) or not hasattr(member, "__set__"), "")
        code.require(isinstance(member, MemberDescriptorType) or owner.kind.cls.__dictoffset__ != 0, "")
        code.write(*_field(code, owner, name), value)


def construct(code: Any, cls: Any, args: list[Value], keywords: dict[str, Value]) -> Value:
    if issubclass(cls, tuple):
        given = inspect.signature(cls).bind(*args, **keywords).arguments
        return bundle([given.get(name) or constant(cls._field_defaults[name]) for name in cls._fields], cls)
    code.require(heap.is_record(cls) and not inspect.isabstract(cls), "")
    new = single(Record(cls), code.allocate(8 * code.layout.offset(Record(cls))))
    for site in code.layout.fields[new.kind].values():
        code.write(site, new.word + 8 * code.layout.offset(new.kind, site), NOTHING)
    if hasattr(cls, "__dataclass_fields__") and cls.__init__.__code__.co_filename.startswith("<"):
        given = inspect.signature(cls).bind(*args, **keywords).arguments
        for each in dataclasses.fields(cls):
            if each.name in given or each.default is not dataclasses.MISSING:
                code.write(*_field(code, new, each.name), given.get(each.name) or constant(each.default))
            elif each.default_factory is not dataclasses.MISSING:
                code.write(*_field(code, new, each.name), code.call(_fixed(code, each.default_factory), []))
        if hasattr(cls, "__post_init__"):
            code.call(find(code, new, "__post_init__"), [])
    elif cls.__init__ is not object.__init__ or args or keywords:
        code.call(find(code, new, "__init__"), args, keywords)
    return new


@primitive(isinstance)
def _is_instance(code: Emitter, value: Value, classes: Value) -> Value:
    def known(each: Value) -> Any:
        return tuple(map(known, each.parts)) if isinstance(each.kind, Tuple) else each.known

    python = issubclass(value.kind.cls, known(classes))
    if isinstance(value.kind, Number) and python != issubclass(DTYPES[value.kind.cls].type, known(classes)):
        return number(bool, value.words[1] ^ python)
    return number(bool, python)


@primitive(type)
def _type(code: Emitter, value: Value) -> Value:
    cls = value.kind.cls
    if isinstance(value.kind, Number):
        return code.either(value.words[1], lambda: constant(DTYPES[cls].type), lambda: constant(cls))
    return constant(cls)


def same(code: Emitter, a: Value, b: Value) -> Value:
    """a is b"""
    if a.kind.cls is not b.kind.cls or isinstance(a.kind, Constant) or isinstance(b.kind, Constant):
        return number(bool, a.tag == b.tag)
    if a.kind.cls is bool:
        return number(bool, code.equal(a.word, b.word) & code.equal(a.words[1], b.words[1]))
    code.require(isinstance(a.kind, (Record, List, Function)) and a.kind.cls is not tuple, "")
    return number(bool, code.equal(a.word, b.word))


@primitive(np.finfo)
def _limits(code: Emitter, dtype: Value) -> Value:
    return constant(np.finfo(dtype.known))


@primitive()
def unsupported(code: Emitter) -> None:
    code.refuse("")


@primitive()
def parts(code: Emitter, value: Value) -> Value:
    return bundle(value.parts)


@primitive()
def bundled(code: Emitter, cls: Value, *values: Value) -> Value:
    return bundle(values, cls.known)
