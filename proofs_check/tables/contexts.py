"""Turns a table's context columns into a label, or a vector of features, for each round."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl

from bwk_ref.model import Indices, contexts, validation
from proofs_check.tables import names, ordering
from proofs_check.tables.source import Block, Source

MAX_WHOLE_LABELS = 32
"""A column of whole numbers with more values than this is a quantity, such as a length."""
NUMBER, ID = r"(?i)^\W{0,2}[\d.,' ]+(e[+-]?\d+)?\W?$", r"^(0\d+|\d{16,}|(19|20)\d{6}|\d+\.\d\d?\.\d+)$"


def column(source: Source, name: str) -> tuple[int, str]:
    """COL, COL:label or COL:feature, as the column and that kind."""
    stem, _, kind = name.rpartition(":")
    return (source.column(stem), kind) if kind in ("label", "feature") else (source.column(name), "")


def _is_feature(cells: pl.Series) -> bool:
    """Nine numbers in ten suffice, so that a stray "n/a" is refused and does not make a label of each."""
    quantity = cells.n_unique() > MAX_WHOLE_LABELS or cells.str.contains(r"[.,]\d*[1-9]|\de-").any()
    numeric = cells.str.contains(NUMBER).sum() >= 0.9 * len(cells)
    return quantity and numeric and not cells.str.contains(ID).any()


def read(
    source: Source, lines: Indices, columns: dict[tuple[int, str], pl.Series], places: Indices
) -> tuple[Any, dict[str, pl.Series]]:
    """The `contexts` and `shown` of `Outcomes`. `places` has the row for each round and arm, or -1.

    Labels are numbered, and several columns of them make one label. Beside a feature, each is one-hot.
    """
    block = Block(source, lines, {k: cells for (k, _), cells in columns.items()})
    last, labels, features, shown = places.max(axis=1), [], [], {}
    for k, kind in columns:
        cells, title = block.labels(k), names.shown(source.columns[k])
        codes, distinct = ordering.by_label(cells)
        wrong = np.zeros(len(block), bool)
        wrong[places[(codes[places] != codes[last, None]) & (places >= 0)]] = True
        block.refuse(wrong, k, "differs from that of another arm in its round. A context belongs to a round")
        if kind == "feature" or (not kind and _is_feature(cells)):
            features.append(block.amounts(k, signed=True)[last])
            shown[source.columns[k]] = pl.Series(features[-1])
            remedy = "" if kind else f" If it holds ids, give --context {source.columns[k]}:label."
            source.notes.append(f"The context {title} is a numeric feature.{remedy}")
        else:
            labels.append(np.unique_inverse(codes[last])[1])
            shown[source.columns[k]] = cells.gather(last)
            source.notes.append(f"The context {title} is a label, with {len(distinct):,} values.")
    if not features:
        return pl.DataFrame(labels).to_struct().rank("dense").to_numpy() if labels else None, shown
    size = len(features) + sum(int(label.max()) + 1 for label in labels)
    validation.count(size * len(last), "the number of the contexts' entries", validation.MAX_CELLS // 4)
    one_hot = (contexts.vectors(label, label.max() + 1) for label in labels)
    return np.column_stack([*features, *one_hot]), shown
