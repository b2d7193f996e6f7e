"""Makes the running copy of a frozen configuration: it can change, and the methods of its round are fused.

Only our own methods are, since the loops check no shapes and treat NaN and 1/0 as Python does, not as NumPy.
"""

from __future__ import annotations

import ast
import functools
import inspect
from collections.abc import Iterator
from types import FunctionType
from typing import Any

import numpy as np

from bwk_ref.engine import fusion, memory
from bwk_ref.engine.state import CompileError, is_built_in, mark

_classes: dict[tuple[Any, ...], type] = {}


def thawed(cls: type, fields: dict[str, Any]) -> Any:
    """An object of this class that has these fields, and can be given more."""
    copy: Any = object.__new__(_mutable(cls))
    vars(copy).update(fields)
    return copy


def ready(copy: Any, entries: tuple[str, ...], hidden: tuple[str, ...] = ()) -> Any:
    """Fix the fields of a thawed object. A round calls its methods `entries`, and it has no `hidden` ones."""
    # All that fusion reads from the fields, so that no earlier copy decides how this one is fused.
    kinds = [(name, v.ndim if isinstance(v, np.ndarray) else type(v)) for name, v in vars(copy).items()]
    if (key := (type(copy), entries, hidden, *kinds)) not in _classes:
        _classes[key] = _fused_class(copy, entries, hidden)
    copy.__class__ = _classes[key]
    return copy


@functools.cache
def _mutable(cls: type) -> type:
    plain = {name: getattr(object, name) for name in ("__setattr__", "__delattr__", "__eq__", "__hash__")}
    plain |= dict.fromkeys(getattr(cls, "__slots__", ()))
    return type(cls.__name__, (cls,), {**plain, "__module__": cls.__module__, "__doc__": cls.__doc__})


def _fused_class(copy: Any, entries: tuple[str, ...], hidden: tuple[str, ...]) -> type:
    mutable = type(copy)
    cls, methods, used, pending = mutable.__bases__[0], dict[str, FunctionType](), set(), list(entries)
    while pending:
        used.add(name := pending.pop())
        method = inspect.getattr_static(cls, name, None)
        if isinstance(method, FunctionType) and name not in (*methods, *hidden):
            methods[name] = method
            pending += _attributes(method)

    def reduce(self: Any) -> tuple[Any, ...]:
        return _restored, (cls, vars(self), entries, hidden)

    members: dict[str, Any] = {name: fusion.fused(m, copy) for name, m in methods.items() if is_built_in(m)}
    members |= {"__module__": cls.__module__, "__reduce__": reduce, "_round": tuple(methods)}
    fused = type(cls.__name__, (mutable,), members | dict.fromkeys(hidden, property()))
    for method in methods.values() if is_built_in(cls) else ():
        for obstacle in _obstacles(method, copy, methods):
            raise CompileError(f"{cls.__name__} cannot be compiled: {obstacle}")
    mark(fused, frozenset(used))
    return fused


def _restored(cls: type, fields: dict[str, Any], entries: tuple[str, ...], hidden: tuple[str, ...]) -> Any:
    return ready(thawed(cls, fields), entries, hidden)


def _of_self(tree: ast.AST) -> list[ast.Attribute]:
    found = (node for node in ast.walk(tree) if isinstance(node, ast.Attribute))
    return [node for node in found if isinstance(node.value, ast.Name) and node.value.id == "self"]


def _attributes(method: FunctionType) -> list[str]:
    tree = fusion.definition(method)
    return [node.attr for node in _of_self(tree)] if tree else fusion.names(method.__code__)


def _obstacles(method: FunctionType, copy: Any, methods: dict[str, FunctionType]) -> Iterator[str]:
    """The common reasons why Numba would refuse this method, found without loading it."""
    if (tree := fusion.definition(method)) is None:
        return
    in_place = [node.target for node in ast.walk(tree) if isinstance(node, ast.AugAssign)]
    for node in _of_self(tree):
        value, field = vars(copy).get(node.attr), f"{method.__name__}(), line {node.lineno}: self.{node.attr}"
        if node.attr in methods:
            continue
        if node.attr not in vars(copy):
            yield f"{field} is not set before the first round"
        elif type(value).__module__ in ("builtins", "collections", "numpy") and not memory.fits(value):
            yield f"{field} is a {type(value).__name__}, not a number or a contiguous array"
        elif isinstance(node.ctx, ast.Store) and node not in in_place and not np.isscalar(value):
            yield f"{field} is rebound; change it in place, as in self.{node.attr}[:] = ..."
