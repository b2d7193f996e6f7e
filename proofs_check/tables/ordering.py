"""The order of rounds and of arms. It comes from their labels, never from the order of the rows."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import polars as pl

from bwk_ref.model import Indices

ISO_TIME = r"^\d{4}[-/]\d\d[-/]\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|\+00:00)?)?$"


class Ranking(NamedTuple):
    """Attributes:
    ranks: each row's place among `labels`, which are distinct and in order.
    evident: whether that order is surely the one meant. It is not for "Mon", "Tue" or "01/02/2024".
    """

    ranks: Indices
    labels: pl.Series
    evident: bool


def ranking(cells: pl.Series) -> Ranking:
    """Numbers sort as numbers, and so do the digits inside a label: "task 2" comes before "task 10"."""
    if cells.head(100).cast(pl.Float64, strict=False).has_nulls():
        return _of_text(cells)
    keys = cells.cast(pl.Int64, strict=False)
    if keys.has_nulls():
        keys = cells.cast(pl.Float64, strict=False)
        if keys.has_nulls() or not keys.is_finite().all():
            return _of_text(cells)
    ranks = dense(keys)
    rows = np.empty(ranks.max() + 1, np.int64)
    rows[ranks] = np.arange(len(ranks))
    return Ranking(ranks, cells.gather(rows), True)


def _of_text(cells: pl.Series) -> Ranking:
    labels = cells.unique().sort()
    evident = labels.str.contains(ISO_TIME).all()
    if not evident:
        padded = labels.str.replace_all(r"[0-9]+", "0" * 20 + "$0").str.replace_all(r"0*([0-9]{20})", "$1")
        labels = pl.DataFrame({"key": padded, "label": labels}).sort("key", "label")["label"]
        evident = labels.str.replace(r"[0-9]+([^0-9]*)$", "0$1").n_unique() == 1
    ranks = cells.replace_strict(labels, np.arange(len(labels)), return_dtype=pl.Int64).to_numpy()
    return Ranking(ranks, labels, evident)


def dense(keys: pl.Series | Indices) -> Indices:
    """0 for the least key, 1 for the next, and so on."""
    return pl.Series(keys).rank("dense").to_numpy().astype(np.int64) - 1
