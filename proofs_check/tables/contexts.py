"""Turns a table's context columns into a label, or a vector of features, for each round."""

from __future__ import annotations

import contextlib
from typing import Any

import numpy as np
import polars as pl

from bwk_ref.model import Indices, contexts, validation
from bwk_ref.model.errors import InputError
from proofs_check.tables import names, ordering
from proofs_check.tables.cells import Block
from proofs_check.tables.source import Source

MAX_WHOLE_LABELS = 32
"""A column of whole numbers with more values than this is a quantity, such as a length."""


def read(source: Source, lines: Indices, columns: dict[int, pl.Series], places: Indices) -> Any:
    """`places` has the row for each round and arm, or -1.

    Labels are numbered, and several columns of them make one label. Beside a feature, each is one-hot.
    """
    block = Block(source, lines, columns)
    last, labels, features = places.max(axis=1), [], []
    for k in block.cells:
        cells, title = block.labels(k), names.shown(source.columns[k])
        codes, distinct = ordering.by_label(cells)
        wrong = np.zeros(len(block), bool)
        wrong[places[(codes[places] != codes[last, None]) & (places >= 0)]] = True
        block.refuse(wrong, k, "differs from that of another arm in its round. A context belongs to a round")
        numeric = cells.str.contains(r"\d").all() and not cells.str.contains(r"^(0\d+|\d{16,})$").any()  # ids
        quantity = len(distinct) > MAX_WHOLE_LABELS or cells.str.contains(r"[.,]\d*[1-9]|\de-").any()
        values = None
        with contextlib.suppress(InputError):
            values = block.amounts(k, signed=True)[last] if numeric and quantity else None
        if values is None:
            labels.append(ordering.dense(codes[last]))
            source.notes.append(f"The context {title} is a label, with {len(distinct):,} values.")
        else:
            features.append(values)
            source.notes.append(f"The context {title} is a numeric feature.")
    if not features:
        return pl.DataFrame(labels).to_struct().rank("dense").to_numpy()
    size = len(features) + sum(int(label.max()) + 1 for label in labels)
    validation.count(size * len(last), "the number of the contexts' entries", validation.MAX_CELLS // 4)
    return np.column_stack([*features, *(contexts.vectors(label, label.max() + 1) for label in labels)])
