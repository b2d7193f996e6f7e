"""Reads a table that NumPy's `savez` wrote. Nothing in it is unpickled."""

from __future__ import annotations

import math
import zipfile
import zlib
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import polars as pl
from numpy.lib import format as npy

from bwk_ref.model import Array, validation
from bwk_ref.model.errors import InputError
from proofs_check.tables import names
from proofs_check.tables.columns import Columns
from proofs_check.tables.outcomes import Outcomes

MAX_CELLS = 250_000_000
"""Rewards and costs in a table: 2 GB as floats, which is also the most that an .npz may expand to."""


class _Archive:
    def __init__(self, path: str, zipped: zipfile.ZipFile) -> None:
        self.path, self.zipped, self.expanded = path, zipped, 0
        self.members = [name for name in zipped.namelist() if name.endswith(".npy")]
        self.names = [name.removesuffix(".npy") for name in self.members]

    def has(self, name: str) -> bool:
        return bool(names.matches(name, self.names))

    def load(self, name: str, kinds: str) -> Any:
        """The header is checked against the limit before any data is read."""
        with self.zipped.open(self.members[names.find(name, self.names, self.path, "array")]) as file:
            old = npy.read_magic(file) == (1, 0)
            shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(file)
            if dtype.kind not in kinds:
                wanted = "text" if "U" in kinds else "real numbers"
                raise InputError(f"{self.path}: the array {name!r} holds {dtype}, not {wanted}")
            self.expanded += math.prod(shape) * max(dtype.itemsize, 8)
            if self.expanded > 8 * MAX_CELLS:
                raise InputError(
                    f"{self.path} expands to {self.expanded:,} bytes, above the limit of {8 * MAX_CELLS:,}"
                )
            file.seek(0)
            return npy.read_array(file, allow_pickle=False)

    def amounts(self, name: str, signed: bool = False) -> Array:
        values = validation.numbers(self.load(name, "biuf"), name)
        if len(wrong := np.flatnonzero(~(((values >= 0) | signed) & np.isfinite(values)))):
            value, index = values.flat[wrong[0]], list(map(int, np.unravel_index(wrong[0], values.shape)))
            cause = (
                "not a number (NaN)" if np.isnan(value) else "not finite" if np.isinf(value) else "negative"
            )
            raise InputError(f"{self.path}: {name}{index} is {value:g}, which is {cause}")
        return values

    def labels(self, name: str, size: int) -> list[str]:
        if not self.has(name):
            return [str(k) for k in range(size)]
        labels = [str(label) for label in self.load(name, "Uiuf").ravel()]
        if not len(labels) == len(set(labels)) == size:
            raise InputError(
                f"{self.path}: {name} must be {size} different names, not {names.listed(labels)}"
            )
        return labels


def read(path: str, columns: Columns) -> Outcomes:
    try:
        with zipfile.ZipFile(path) as zipped:
            return _outcomes(_Archive(path, zipped), columns)
    except InputError:
        raise
    except (OSError, ValueError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"cannot read {path} as .npz: {getattr(error, 'strerror', None) or error}"
        ) from error


def _context_columns(name: str, values: Any) -> Iterator[tuple[str, pl.Series]]:
    """As a log names them: the entries of a vector `x` are `x.0`, `x.1` and so on."""
    for j, column in enumerate(values.reshape(len(values), -1).T):
        kind = pl.Float64 if column.dtype.kind == "f" else pl.String
        yield f"{name}.{j}" if values.size > len(values) else name, pl.Series(column).cast(kind)


def _outcomes(archive: _Archive, given: Columns) -> Outcomes:
    """A budget names an array, all of whose resources get it, or else one resource of the array `costs`."""
    path, reward = archive.path, given.reward
    reward = "rewards" if reward == "reward" and not archive.has(reward) else reward
    rewards = archive.amounts(reward)
    stacks: dict[str, tuple[Array, list[str]]] = {}
    columns: dict[str, tuple[Array, float, float]] = {}
    for (name, total), refill in zip(given.budget.items(), given.refills, strict=True):
        array = name if archive.has(name) or not archive.has("costs") else "costs"
        if array not in stacks:
            values = archive.amounts(array, signed=bool(given.refill))
            try:
                costs = validation.table(rewards, values)[1]
            except InputError as error:
                raise InputError(f"{path}, arrays {reward!r} and {array!r}: {error}") from error
            lone = costs.shape[2] == 1 and not (array == "costs" and archive.has("resource_names"))
            labels = [name] if lone else archive.labels("resource_names", costs.shape[2])
            stacks[array] = costs, labels
        costs, labels = stacks[array]
        whole = name in (array, "cost") and not names.matches(name, labels)
        for j in (
            range(len(labels)) if whole else [names.find(name, labels, f"{array!r} in {path}", "resource")]
        ):
            if labels[j] in columns:
                raise InputError(f"{path}: the resource {names.shown(labels[j])} has two budgets")
            columns[labels[j]] = costs[:, :, j], total, refill

    def amount(name: str) -> Array:
        values = columns[name][0] if name in columns else archive.amounts(name, signed=True)
        if values.shape != rewards.shape:
            raise InputError(f"{path}: {name} has the shape {values.shape}, and the rewards {rewards.shape}")
        return values

    shown = [archive.load(name, "biufU") for name in given.context]
    if rewards.ndim != 2 or any(each.shape[:1] != rewards.shape[:1] for each in shown):
        raise InputError(f"{path}: the rewards and each context need a row for each round")
    if len(shown) > 1 and any(each.dtype.kind == "U" for each in shown):
        raise InputError(f"{path}: a context is one array of labels, or arrays of features")
    hard = list(columns.values())
    return Outcomes(
        path,
        rewards,
        np.dstack([np.empty((*rewards.shape, 0)), *(cost for cost, _, _ in hard)]),
        np.array([total for _, total, _ in hard]),
        archive.labels("arm_names", rewards.shape[1]),
        reward,
        list(columns),
        lambda t, i: f"{path}, index [{t}, {i}]",
        refill=np.array([refill for _, _, refill in hard]),
        soft=given.soft,
        amounts={name: amount(name) for name in given.soft_amounts},
        contexts=np.column_stack(shown) if len(shown) > 1 else next(iter(shown), None),
        shown=dict(chain(*map(_context_columns, given.context, shown))),
    )
