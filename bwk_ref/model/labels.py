"""Lines up labelled arguments, such as pandas' frames and series, without importing their library."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import zip_longest
from os.path import commonprefix
from reprlib import repr as brief
from typing import Any

import numpy as np

from bwk_ref.model import Array
from bwk_ref.model.errors import InputError


def of(values: Any) -> list[Any]:
    """The labels along each leading axis, or None where it has none."""
    if isinstance(values, (list, tuple)):
        inner = of(values[0]) if values else []
        if inner and len({repr([None if a is None else list(a) for a in of(v)]) for v in values}) > 1:
            raise InputError("the frames or series in a list must have the same labels, in the same order")
        return [None, *inner] if inner else []
    if isinstance(getattr(values, "axes", None), list):
        return list(values.axes)
    return [None, values.columns] if hasattr(values, "columns") else []


def are_positions(labels: Any) -> bool:
    """Whether these are 0, 1, 2, …, as when nobody chose any."""
    return np.array_equal(labels, np.arange(len(labels)))


class Order:
    """The order of the rows, arms and resources: that of the names given, or else of the first labels met.

    With `rename`, names that have nothing in common with the first labels replace them.
    """

    def __init__(self, arm: Any = None, resource: Any = None, rename: bool = False) -> None:
        given = {"arm": arm, "resource": resource}
        self.known = {axis: [names] for axis, names in given.items() if names is not None}
        self.renaming = set(self.known) if rename else set()
        self.unlabelled: set[str] = set()

    def for_other_rows(self) -> Order:
        other = Order()
        other.known = {axis: list(known) for axis, known in self.known.items() if axis != "row"}
        return other

    def names(self, axis: str) -> Sequence[Any] | None:
        return next((list(labels) for labels in self.known.get(axis, []) if not are_positions(labels)), None)

    def align(self, array: Array, source: Any, name: str, *axes: str) -> Array:
        """`array`, which holds the numbers of `source`, in this order."""
        for k, (axis, labels) in enumerate(zip_longest(axes, of(source)[: len(axes)])):
            if labels is None:
                self.unlabelled |= {axis} if k < array.ndim else set()
            elif (places := self._places(axis, labels, name)) is not None:
                array = array.take(places, k)
        return array

    def _places(self, axis: str, labels: Any, name: str) -> list[int] | None:
        known = self.known.setdefault(axis, [])
        if any(hasattr(labels, "equals") and labels.equals(other) for other in known):
            self.renaming.discard(axis)
            return None
        for other in known:
            for text in (_text,) if axis == "resource" and len(labels) == 1 else (_text, _stems):
                own, wanted = text(labels), text(other)
                place = {label: k for k, label in enumerate(own)}
                if own == wanted or (len(place) == len(own) and sorted(own) == sorted(wanted)):
                    self.renaming.discard(axis)
                    return None if own == wanted else [place[label] for label in wanted]
        if (names := self.names(axis)) is not None and not are_positions(labels):
            if axis not in self.renaming or set(_text(labels)) & set(_text(names)):
                raise InputError(
                    f"the labels of {name}, {brief(_text(labels))}, do not match the {axis}s "
                    f"{brief(_text(names))} one to one. To go by position, pass its .to_numpy()"
                )
            self.renaming.discard(axis)
        shuffled = not known and axis in self.unlabelled and not are_positions(labels)
        if shuffled and sorted(_text(labels)) == sorted(_text(range(len(labels)))):
            raise InputError(
                f"the labels of {name}, {brief(_text(labels))}, could mean the {axis}s of the arguments that "
                "have none. Pass its .sort_index() if they do, and its .to_numpy() to go by position"
            )
        known.append(labels)
        return None


def _text(labels: Any) -> list[str]:
    return [str(int(x) if isinstance(x, float) and x.is_integer() else x) for x in labels]


def _stems(labels: Any) -> list[str]:
    """Without what all of them begin and end with, so that reward_a meets cost_a. Numbers stay whole."""
    text = _text(labels)
    if not all(isinstance(label, str) for label in labels):
        return text
    start, end = (len(commonprefix([label[::step] for label in text])) for step in (1, -1))  # noqa: RUF071
    return [label[start : len(label) - end] for label in text]
