"""The mark on classes that the engine may compile unasked."""

from dataclasses import dataclass
from typing import TypeVar, dataclass_transform

_T = TypeVar("_T")
_OURS: set[type] = set()


@dataclass_transform(eq_default=False)
def state(cls: type[_T]) -> type[_T]:
    """A dataclass of numbers, arrays, generators and other states, whose methods Numba can compile.

    Arrays are changed in place, never rebound, and no state is held in two places.
    """
    cls = dataclass(eq=False)(cls)
    _OURS.add(cls)
    return cls


def is_ours(instance: object) -> bool:
    """Whether this exact class is marked. A subclass of a marked class is not."""
    return type(instance) in _OURS


def all_ours(instance: object) -> bool:
    """Whether this object and every object that it holds is of a marked class."""
    return is_ours(instance) and all(all_ours(v) for v in vars(instance).values() if hasattr(v, "__dict__"))
