"""Finds what outlives a run: the variables of users' code that a factory can reach."""

import contextlib
import functools
import hashlib
import random
from collections import deque
from collections.abc import Iterator
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from proofs_check.framework.watchdog import is_users

GENERATORS = (np.random.Generator, np.random.RandomState, np.random.BitGenerator, random.Random)
MAX_OBJECTS = 20_000
PLAIN = (bool, int, float, complex, str, bytes, np.generic, type(None))


def snapshot(**roots: object) -> dict[str, object]:
    """A value for each variable reached, by name. Random generators are left out: they hold no learning."""
    found: dict[str, object] = {}
    queue: deque[tuple[str, object]] = deque(roots.items())
    seen: dict[int, object] = {}
    while queue and len(found) + len(seen) < MAX_OBJECTS:
        name, value = queue.popleft()
        if isinstance(value, PLAIN):
            found[name] = repr(value)
        elif isinstance(value, np.ndarray):
            found[name] = hashlib.sha256(value.tobytes()).digest()
        elif id(value) not in seen and not isinstance(value, GENERATORS):
            seen[id(value)] = value
            if isinstance(value, (list, set, dict, deque)):
                found[name] = len(value)
            queue.extend(_members(name, value))
    return found


def changed(before: dict[str, object], after: dict[str, object]) -> list[str]:
    return [name for name, value in before.items() if after.get(name, value) != value]


def _names(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names(c) for c in code.co_consts if isinstance(c, CodeType)))


def _members(name: str, value: Any) -> Iterator[tuple[str, object]]:
    if isinstance(value, dict):
        yield from ((f"{name}[{key!r}]", item) for key, item in value.items())
    elif isinstance(value, (list, tuple, deque)):
        yield from ((f"{name}[{k}]", item) for k, item in enumerate(value))
    elif isinstance(value, functools.partial):
        yield from ((name, value.func), (f"{name}.args", value.args), (f"{name}.keywords", value.keywords))
    elif isinstance(value, (MethodType, staticmethod, classmethod)):
        yield from ((name, value.__func__), (f"{name}.__self__", getattr(value, "__self__", None)))
    elif isinstance(value, FunctionType):
        if is_users(value.__module__):
            yield from _reached_by(value)
    elif isinstance(value, type):
        for cls in filter(lambda cls: is_users(cls.__module__), value.__mro__):
            yield from ((f"{cls.__name__}.{key}", item) for key, item in vars(cls).items())
    elif not isinstance(value, ModuleType):
        yield name, type(value)
        yield from ((f"{name}.{key}", item) for key, item in getattr(value, "__dict__", {}).items())


def _reached_by(function: FunctionType) -> Iterator[tuple[str, object]]:
    title, names = function.__qualname__, sorted(_names(function.__code__))
    yield f"the defaults of {title}", (*(function.__defaults__ or ()), function.__kwdefaults__)
    for key, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # not yet assigned
            yield f"{key} in {title}", cell.cell_contents
    for key in filter(function.__globals__.__contains__, names):
        yield key, (item := function.__globals__[key])
        if isinstance(item, ModuleType) and is_users(item.__name__):
            yield from ((f"{key}.{inner}", vars(item)[inner]) for inner in names if inner in vars(item))
