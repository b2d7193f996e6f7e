"""Reads a table with one row for each round and arm, or with one row a round and columns for each arm."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

import numpy as np
import polars as pl

from bwk_ref.model import Array, Indices, validation
from bwk_ref.model.errors import InputError
from proofs_check.tables import arrays, contexts, names, ordering
from proofs_check.tables.columns import Columns
from proofs_check.tables.outcomes import Outcomes
from proofs_check.tables.source import SUMMARY, Source

MAX_BYTES = 4 * 10**9
MAX_ROWS = 50_000_000
NUMBER_THEM = "Number the rounds, write dates as 2024-12-31, or resample with --horizon"


def read_table(path: str, columns: Columns, sequence: bool = True) -> Outcomes:
    """The order of the rounds matters only in a `sequence`."""
    if os.path.isfile(path) and (size := os.path.getsize(path)) > MAX_BYTES:
        raise InputError(f"{path} has {size:,} bytes, and the limit for a table is {MAX_BYTES:,}")
    _limit(len(columns.budget) + len(columns.soft), validation.MAX_RESOURCES, "budgets")
    if path.lower().endswith(".npz"):
        return arrays.read(path, columns).without_null()
    required = [*columns.round, columns.arm, *columns.amounts]
    return _pivot(columns.open(path, required), columns, sequence).without_null()


def _limit(size: int, most: int, what: str) -> None:
    if size > most:
        raise InputError(f"there are more {what} than the limit of {most:,}")


def _wide(source: Source, quantities: list[str]) -> dict[str, list[int]]:
    """Each arm's columns ARM_QUANTITY or QUANTITY_ARM. The reward's may be just ARM."""
    if source.optional(*quantities[1:]) is not None:
        return {}
    found: dict[str, dict[str, int]] = {}
    for k, column in enumerate(source.columns):
        for name in sorted(quantities, key=len, reverse=True):
            word, gap = r"[\W_]*".join(map(re.escape, names.folded(name).split("_"))), r"[\s_.:|/(\[-]+"
            if match := re.fullmatch(rf"(.+?){gap}{word}[)\]]?|{word}{gap}(.+?)[)\]]?", column, re.I | re.S):
                if found.setdefault(match[1] or match[2], {}).setdefault(name, k) != k:
                    raise InputError(f"{source.path} has more than one column {names.shown(column)}")
                break
    arms = {}
    for arm, own in found.items():
        if arm in source.columns:
            own.setdefault(quantities[0], source.column(arm))
        if not (lacking := [name for name in quantities if name not in own]):
            arms[arm] = [own[name] for name in quantities]
        elif not re.search(SUMMARY, arm):
            raise InputError(
                f"{source.path} has no {names.shown(lacking[0])} for the arm {names.shown(arm)}; "
                f"it has {names.listed(source.columns)}. --reward and --budget name what follows the arm"
            )
    return arms


class _Rows(NamedTuple):
    """For each round and arm: its line, its round's labels by column, its arm, `quantities` and context."""

    lines: Indices
    keys: dict[str, pl.Series]
    arms: pl.Series
    values: Array
    quantities: list[str]
    context: dict[tuple[int, str], pl.Series]

    def round(self, row: int | np.integer) -> str:
        return ", ".join(f"{title or 'row'}={cells[int(row)][:60]}" for title, cells in self.keys.items())


def _rows(source: Source, columns: Columns) -> _Rows:
    quantities, titles, hard = columns.amounts, source.columns, len(columns.budget)
    context = [contexts.column(source, name) for name in columns.context]
    if wide := source.optional(columns.arm) is None and _wide(source, quantities):
        keys, arm, numbers = columns.keys(source), [], [k for own in wide.values() for k in own]
    else:
        *keys, column = (source.column(name) for name in (*columns.round, columns.arm))
        arm, numbers = [column], [source.column(name) for name in quantities]
        quantities = [titles[k] for k in numbers]
        if len({*keys, *arm, *numbers[1 : 1 + hard]}) < len(keys) + 1 + hard:
            raise InputError("--round, --arm and --budget must name different columns, each once")
    parts, shown, rows = [], [], 0
    for block in source.blocks(keys, [*arm, *(k for k, _ in context)], numbers):
        rows += len(block)
        _limit(rows, MAX_ROWS, f"rows in {source.path}")
        _limit(rows * len(numbers), arrays.MAX_CELLS, f"rewards and costs in {source.path}")
        texts = [block.labels(k) for k in (*keys, *arm)]
        for name, own in (wide or {"": numbers}).items():
            part = block
            if wide and columns.missing:
                part = block.where(np.all([(block.cells[k] != "").to_numpy() for k in own], axis=0))
            if wide:
                texts = [part.labels(k) for k in keys] or [pl.Series(part.lines).cast(pl.String)]
                texts.append(pl.repeat(name, len(part), eager=True))
            parts.append((part.lines, np.column_stack([*map(part.amounts, own, columns.signed)]), *texts))
            shown.append([part.cells[k] for k, _ in context])
    lines, values, *labels, arms = zip(*parts, strict=True)
    named = dict(zip([titles[k] for k in keys] or [""], map(pl.concat, labels), strict=True))
    told = dict(zip(context, map(pl.concat, zip(*shown, strict=True)), strict=True))
    return _Rows(np.concatenate(lines), named, pl.concat(arms), np.concatenate(values), quantities, told)


def _rounds(path: str, keys: dict[str, pl.Series], sequence: bool) -> tuple[Indices, bool]:
    """Each row's round, and whether the labels gave the order. If not, it is that of the file."""
    rounds, sure = None, True
    for title, cells in keys.items():
        ranks = ordering.sure_ranks(readings := ordering.readings(cells))
        if ranks is None:
            sure, ranks = not sequence, ordering.by_label(cells)[0]
            first = np.sort(np.unique(ranks, return_index=True)[1])
            if not sure and readings and not any(key.gather(first).is_sorted() for key in readings.values()):
                raise InputError(
                    f"{path}, column {names.shown(title)}: the order of the rounds is not clear, as labels "
                    f"such as {names.shown(cells[0])} can be read in two ways. {NUMBER_THEM}"
                )
        rounds = ranks if rounds is None else np.unique_inverse(rounds * (ranks.max() + 1) + ranks)[1]
    assert rounds is not None
    return rounds if sure else np.unique(rounds, return_index=True)[1].argsort().argsort()[rounds], sure


def _places(source: Source, rows: _Rows, rounds: Indices, columns: Columns) -> tuple[Indices, pl.Series]:
    """The row of each round and arm, or -1 where --missing lets it count as 0; and the arms."""
    (arm, arms), path, unit, lines = ordering.by_label(rows.arms), source.path, source.unit, rows.lines
    _limit(len(arms), validation.MAX_ARMS, f"arms in {path}")
    slots = rounds * len(arms) + arm
    order = np.argsort(slots, kind="stable")
    if len(twice := np.flatnonzero(np.diff(slots[order]) == 0)):
        one, other = order[twice[0] : twice[0] + 2].tolist()
        raise InputError(
            f"{path}, {unit}s {lines[one]} and {lines[other]}: the round {rows.round(one)} has the arm "
            f"{names.shown(rows.arms[one])} twice. If more columns name a round, give them all to --round"
        )
    full = np.bincount(rounds) == len(arms)
    if not (missing := len(full) * len(arms) - len(slots)):
        return order.reshape(-1, len(arms)), arms
    if columns.missing == "drop" and full.any():
        source.notes.append(f"Rounds that lack an arm are left out: {(~full).sum():,}.")
        return order[full[rounds[order]]].reshape(-1, len(arms)), arms
    if columns.missing == "zero":
        _limit((len(slots) + missing) * len(rows.quantities), arrays.MAX_CELLS, f"amounts in {path}")
        source.notes.append(f"Round-arm pairs that are missing count as 0: {missing:,}.")
        places = np.full((len(full), len(arms)), -1)
        places[rounds, arm] = np.arange(len(slots))
        return places, arms
    own = np.flatnonzero(rounds == full.argmin())
    i = int(np.setdiff1d(np.arange(len(arms)), arm[own])[0])
    raise InputError(
        f"{path}, {unit} {lines[own[0]]}: the round {rows.round(own[0])} has no row for the arm "
        f"{names.shown(arms[i])}, which {unit} {lines[np.argmax(arm == i)]} names. Round-arm pairs "
        f"missing: {missing:,}. Give --missing drop to keep the complete rounds ({full.sum():,}), or "
        "--missing zero if such an arm earns and costs nothing"
    )


def _pivot(source: Source, columns: Columns, sequence: bool) -> Outcomes:
    path, unit, notes, rows = source.path, source.unit, source.notes, _rows(source, columns)
    if not len(rows.lines):
        raise InputError(f"{path} has no complete row")
    rounds, sure = _rounds(path, rows.keys, sequence)
    places, arms = _places(source, rows, rounds, columns)
    table = rows.values[places] * (places >= 0)[:, :, None]
    summed = slice(1, 1 + len(columns.budget) if columns.budget else None)
    if len(table) > 4 and (t := _sum_of_others(table[:, :, summed])) is not None:  # a total, in any language
        row = int(places[t].max())
        if not all(re.search(r"\d", cells[row]) for cells in rows.keys.values()):
            notes.append(f"The round {rows.round(row)} is the sum of the others, and is left out.")
            table, places = np.delete(table, t, 0), np.delete(places, t, 0)
    if (i := _sum_of_others(table[:, :, summed].swapaxes(0, 1))) is not None and re.search(SUMMARY, arms[i]):
        notes.append(f"The arm {names.shown(arms[i])} is the sum of the others, and is left out.")
        table, places, arms = np.delete(table, i, 1), np.delete(places, i, 1), arms.filter(arms != arms[i])
    lines, last = np.where(places < 0, 0, rows.lines[places]), places.max(axis=1)
    if (backwards := (np.diff(lines, axis=0) < 0) & (lines[1:] > 0)).any() and not sure:
        raise InputError(
            f"{path}, {unit} {lines[1:][backwards][0]}: the order of the rounds is not clear from labels "
            f"such as {rows.round(0)}, and the arms list them in different orders. {NUMBER_THEM}"
        )
    if not sure:
        notes.append(f"The rounds are in the file's order: labels such as {rows.round(0)} do not settle it.")
    elif sequence and (backwards.any() or (columns.missing and (np.diff(lines.max(axis=1)) < 0).any())):
        notes.append(
            f"The rounds are reordered by label, from {rows.round(last[0])} to {rows.round(last[-1])}."
        )
    hard = slice(1, 1 + len(columns.budget))
    return Outcomes(
        path,
        table[:, :, 0],
        table[:, :, hard],
        np.array(list(columns.budget.values())),
        arms.to_list(),
        rows.quantities[0],
        rows.quantities[hard],
        lambda t, i: f"{path}, {unit} {lines[t, i]}",
        tuple(cells.gather(last) for title, cells in rows.keys.items() if title),
        notes,
        columns.refills,
        columns.soft,
        {name: table[:, :, k] for k, name in enumerate(columns.soft_amounts, hard.stop)},
        *contexts.read(source, rows.lines, rows.context, places),
    )


def _sum_of_others(costs: Array) -> int | None:
    """The entry along the first axis whose costs are, to 1%, the sums of those of several others."""
    sizes = abs(costs.sum(axis=(1, 2)))
    k, several = int(sizes.argmax()), np.count_nonzero(sizes) > 2
    return k if several and np.allclose(2 * costs[k], costs.sum(axis=0), rtol=0.005, atol=0) else None
