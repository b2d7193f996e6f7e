"""What a policy is shown before it acts: a label, or a vector of features."""

from __future__ import annotations

from reprlib import repr as brief
from typing import Any

import numpy as np

from bwk_ref.model import Indices, Matrix, labels, validation
from bwk_ref.model.errors import InputError

MAX_SIZE = 10_000
"""Labels, or features. A policy gets a vector of that length in every round."""


class Contexts:
    """The contexts that an instance can show, known from one for each row.

    Attributes:
        names: the labels, sorted, in the order of their one-hot vectors; None for features.
        scale: each entry's largest magnitude.
        rows: each row's label, as its place among the names; or its features.
    """

    def __init__(self, given: Any, order: labels.Order) -> None:
        values, self._order = _array(given, order), order
        fractions = values.dtype.kind == "f" and (values != np.round(values)).any()
        self.names = None if values.ndim == 2 or fractions else np.unique(values)
        size = values[:1].size if self.names is None else len(self.names)
        self.scale = np.ones(validation.count(size, "the number of labels or features", MAX_SIZE))
        self.rows = self._encoded(values)
        self.rows.flags.writeable = False
        if self.names is None:
            largest = abs(self.rows).max(axis=0)
            self.scale[largest > 0] = largest[largest > 0]

    def encode(self, given: Any) -> Indices | Matrix:
        """Further rows, in the form of `rows`."""
        return self._encoded(_array(given, self._order.for_other_rows()))

    def _encoded(self, values: Any) -> Indices | Matrix:
        if self.names is None:
            z = np.array(validation.numbers(values, "the features").reshape(len(values), -1), order="C")
            if z.shape[1] != len(self.scale):
                raise InputError(f"a context has {len(self.scale)} features, not {z.shape[1]}")
            if not np.isfinite(z).all():
                raise InputError(f"the context in row {np.argmin(np.isfinite(z).all(axis=1))} is not finite")
            return z
        if values.ndim != 1:
            raise InputError(f"a context is one of the labels {brief(self.names.tolist())}, not a vector")
        values = values.astype(str) if self.names.dtype.kind == "U" else values
        places: Indices = np.searchsorted(self.names, values).clip(max=len(self.names) - 1)
        if (unknown := values[self.names[places] != values]).size:
            raise InputError(f"the label {unknown.item(0)!r} is none of {brief(self.names.tolist())}")
        return places


def _array(given: Any, order: labels.Order) -> Any:
    try:
        values = order.align(np.asarray(given), given, "contexts", "row", "feature")
    except ValueError as error:
        raise InputError(
            f"contexts must be a label, or a vector of one length, for each row: {error}"
        ) from error
    if values.ndim not in (1, 2) or not values.size:
        raise InputError(f"contexts must have the shape (rows,) or (rows, features), not {values.shape}")
    if values.shape[1:] == (1,) and isinstance(values.item(0), str):
        values = values[:, 0]
    if values.ndim == 1 and values.dtype.kind in "OUM":
        text = values.astype(str)
        doubtful = np.flatnonzero(np.isin(text, ["None", "nan", "NaT", "<NA>"]))
        objects = np.ravel(np.array(given, object)) if len(doubtful) and values.dtype.kind == "U" else values
        for row in doubtful:
            if not isinstance(objects[row], str):
                raise InputError(f"the context in row {row} is missing")
        return text if values.dtype == object else values
    return values


def vectors(rows: Any, size: int) -> Any:
    """Features as they are, and labels one-hot."""
    if rows.ndim == 2:
        return rows
    z = np.zeros((len(rows), size))
    z[np.arange(len(rows)), rows] = 1.0
    return z
