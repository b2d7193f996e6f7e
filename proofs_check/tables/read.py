"""Reads a table with one row for each round and arm."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from bwk_ref import validation
from bwk_ref.errors import InputError
from bwk_ref.model import Array, Indices
from proofs_check.tables import arrays, names, ordering
from proofs_check.tables.outcomes import Outcomes
from proofs_check.tables.source import Source, open_source

MAX_BYTES = 4 * 10**9
MAX_ROWS = 50_000_000


@dataclass(frozen=True)
class Layout:
    """Which columns hold what. `budget` maps each cost's column to its total."""

    budget: Mapping[str, float]
    round: Sequence[str] = ("round",)
    arm: str = "arm"
    reward: str = "reward"
    encoding: str = "utf-8-sig"
    decimal: str | None = None


def read_table(path: str, layout: Layout, sequence: bool = True) -> Outcomes:
    """CSV, JSON Lines or .npz. The rounds of a `sequence` must have labels that tell their order."""
    if os.path.isfile(path) and (size := os.path.getsize(path)) > MAX_BYTES:
        raise InputError(f"{path} has {size:,} bytes, and the limit for a table is {MAX_BYTES:,}")
    _limit(len(layout.budget), validation.MAX_RESOURCES, "budgets")
    if path.lower().endswith(".npz"):
        return arrays.read(path, layout.reward, layout.budget).without_null()
    required = [*layout.round, layout.arm, layout.reward, *layout.budget]
    with open_source(path, required, layout.encoding, layout.decimal) as source:
        return _pivot(source, layout, sequence).without_null()


def _limit(size: int, most: int, what: str) -> None:
    if size > most:
        raise InputError(f"there are more {what} than the limit of {most:,}")


def _rows(source: Source, labels: list[int], numbers: list[int]) -> tuple[Indices, list[pl.Series], Array]:
    lines, texts, values, rows = [], [], [], 0
    for block in source.blocks(labels, numbers):
        rows += len(block)
        _limit(rows, MAX_ROWS, f"rows in {source.path}")
        _limit(rows * len(numbers), arrays.MAX_CELLS, f"rewards and costs in {source.path}")
        lines.append(block.lines)
        texts.append([block.labels(k) for k in labels])
        values.append(np.column_stack([block.amounts(k) for k in numbers]))
    columns = [pl.concat(parts) for parts in zip(*texts, strict=True)]
    return np.concatenate(lines), columns, np.concatenate(values)


def _pivot(source: Source, layout: Layout, sequence: bool) -> Outcomes:
    path, title = source.path, source.columns
    labels = [source.column(name) for name in (*layout.round, layout.arm)]
    numbers = [source.column(name) for name in (layout.reward, *layout.budget)]
    if len({*labels, *numbers[1:]}) < len(labels) + len(numbers) - 1:
        raise InputError("--round, --arm and --budget must name different columns, each once")
    lines, (*keys, arm_cells), values = _rows(source, labels, numbers)

    arm, arms, _ = ordering.ranking(arm_cells)
    _limit(len(arms), validation.MAX_ARMS, f"arms in column {names.shown(title[labels[-1]])} of {path}")
    rounds = np.zeros(len(lines), np.int64)
    for k, cells in zip(labels, keys, strict=False):
        ranks, distinct, evident = ordering.ranking(cells)
        if sequence and not evident:
            _require_order(ranks, cells, lines, f"{path}, column {names.shown(title[k])}")
        rounds = ranks if k == labels[0] else ordering.dense(rounds * len(distinct) + ranks)

    def round_of(row: int) -> str:
        return ", ".join(f"{title[k]}={cells[row][:60]}" for k, cells in zip(labels, keys, strict=False))

    slots = rounds * len(arms) + arm
    order = np.argsort(slots, kind="stable")
    slots = slots[order]
    if len(twice := np.flatnonzero(slots[1:] == slots[:-1])):
        one, other = order[twice[0] : twice[0] + 2].tolist()
        raise InputError(
            f"{path}, lines {lines[one]} and {lines[other]}: the round {round_of(one)} has the arm "
            f"{names.shown(arm_cells[one])} twice. If more columns name a round, give them all to --round"
        )
    if missing := (int(rounds.max()) + 1) * len(arms) - len(slots):
        t, i = divmod(int(np.argmax(np.append(slots, -1) != np.arange(len(slots) + 1))), len(arms))
        row, seen = int(np.argmax(rounds == t)), lines[np.argmax(arm == i)]
        raise InputError(
            f"{path}, line {lines[row]}: the round {round_of(row)} has no row for the arm "
            f"{names.shown(arms[i])}, which line {seen} names. Round-arm pairs missing: {missing:,}"
        )
    table, places = values[order].reshape(-1, len(arms), len(numbers)), lines[order].reshape(-1, len(arms))
    return Outcomes(
        path,
        table[:, :, 0],
        table[:, :, 1:],
        np.array(list(layout.budget.values())),
        arms.to_list(),
        title[numbers[0]],
        [title[k] for k in numbers[1:]],
        lambda t, i: f"{path}, line {places[t, i]}",
        tuple(cells.gather(order[:: len(arms)]) for cells in keys),
    )


def _require_order(ranks: Indices, cells: pl.Series, lines: Indices, where: str) -> None:
    """Other labels are taken in alphabetical order only if they first appear in that order."""
    highest = np.maximum.accumulate(ranks)
    if (early := np.diff(highest, prepend=-1) > 1).any():
        row = int(early.argmax())
        raise InputError(
            f"{where}: the order of the rounds is not clear from labels such as {names.shown(cells[row])} "
            f"(line {lines[row]}). Number the rounds, write dates as 2024-12-31, or resample with --horizon"
        )
