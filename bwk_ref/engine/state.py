"""Marks the classes that the engine may compile unasked."""

from __future__ import annotations

import enum
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar, dataclass_transform

_T = TypeVar("_T")

Switch: TypeAlias = bool
"""A field that never changes. Compiled code keeps only the branch that it selects."""

PACKAGES = ("bwk_ref", "proofs_check")


class CompileError(RuntimeError):
    """A built-in class does something that cannot be compiled. The message says what."""


class Trust(enum.IntEnum):
    USERS = 0  # run as written, and translated only on request
    BUILT_IN = 1  # fused, compiled when that pays, and cached on disk


def is_built_in(definition: Any) -> bool:
    return definition.__module__.partition(".")[0] in PACKAGES


def mark(cls: type, fields: frozenset[str] | None = None) -> None:
    """`fields` are those that its rounds use; by default all."""
    cls._mark = (Trust.BUILT_IN if is_built_in(cls) else Trust.USERS, fields)  # type: ignore[attr-defined]


@dataclass_transform(eq_default=False)
def state(cls: type[_T]) -> type[_T]:
    """A dataclass of numbers, arrays, generators and other states, whose methods Numba can compile.

    Arrays are changed in place, never rebound, and no state is held in two places.
    """
    mark(cls := dataclass(eq=False)(cls))
    return cls


def trust(instance: object) -> Trust:
    """Of this exact class. A subclass of a marked class is not marked."""
    level: Trust = vars(type(instance)).get("_mark", (Trust.USERS,))[0]
    return level


def held(instance: object) -> dict[str, Any]:
    """The fields that compiled code may use."""
    used = vars(type(instance)).get("_mark", (None, None))[1]
    return vars(instance) if used is None else {k: v for k, v in vars(instance).items() if k in used}
