"""Reads a table with one row for each round and arm, or with one row a round and columns for each arm."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from bwk_ref import validation
from bwk_ref.errors import InputError
from bwk_ref.model import Array, Indices
from proofs_check.tables import arrays, names, ordering
from proofs_check.tables.outcomes import Outcomes
from proofs_check.tables.source import SUMMARY, Source, open_source

MAX_BYTES = 4 * 10**9
MAX_ROWS = 50_000_000
NUMBER_THEM = "Number the rounds, write dates as 2024-12-31, or resample with --horizon"


@dataclass(frozen=True)
class Columns:
    """Which columns hold what, and how to read them. `budget` maps each cost's column to its total."""

    budget: Mapping[str, float]
    round: Sequence[str] = ("round",)
    arm: str = "arm"
    reward: str = "reward"
    encoding: str | None = None
    decimal: str | None = None
    missing: Literal["drop", "zero"] | None = None

    def keys(self, source: Source) -> list[int]:
        """The columns that name a round, in a file that may do without the default one."""
        find = source.optional if self.round == Columns.round else source.column
        return [k for name in self.round if (k := find(name)) is not None]


def read_table(path: str, columns: Columns, sequence: bool = True) -> Outcomes:
    """The order of the rounds matters only in a `sequence`."""
    if os.path.isfile(path) and (size := os.path.getsize(path)) > MAX_BYTES:
        raise InputError(f"{path} has {size:,} bytes, and the limit for a table is {MAX_BYTES:,}")
    _limit(len(columns.budget), validation.MAX_RESOURCES, "budgets")
    if path.lower().endswith(".npz"):
        return arrays.read(path, columns.reward, columns.budget).without_null()
    required = [*columns.round, columns.arm, columns.reward, *columns.budget]
    with open_source(path, required, columns.encoding, columns.decimal) as source:
        return _pivot(source, columns, sequence).without_null()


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
            if match := re.fullmatch(rf"(.+?){gap}{word}[)\]]?|{word}{gap}(.+?)[)\]]?", column, re.I):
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


def _rows(
    source: Source, columns: Columns
) -> tuple[Indices, dict[str, pl.Series], pl.Series, Array, list[str]]:
    """For each round and arm its line, round's labels, arm, and reward and costs; and the names of those."""
    quantities, titles = [columns.reward, *columns.budget], source.columns
    if wide := source.optional(columns.arm) is None and _wide(source, quantities):
        keys, arm, numbers = columns.keys(source), [], [k for own in wide.values() for k in own]
    else:
        *keys, column = (source.column(name) for name in (*columns.round, columns.arm))
        arm, numbers = [column], [source.column(name) for name in quantities]
        quantities = [titles[k] for k in numbers]
        if len({*keys, *arm, *numbers[1:]}) < len(keys) + len(numbers):
            raise InputError("--round, --arm and --budget must name different columns, each once")
    parts, rows = [], 0
    for block in source.blocks(keys, arm, numbers):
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
            parts.append((part.lines, np.column_stack([part.amounts(k) for k in own]), *texts))
    lines, values, *labels, arms = zip(*parts, strict=True)
    named = dict(zip([titles[k] for k in keys] or [""], map(pl.concat, labels), strict=True))
    return np.concatenate(lines), named, pl.concat(arms), np.concatenate(values), quantities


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
        rounds = ranks if rounds is None else ordering.dense(rounds * (int(ranks.max()) + 1) + ranks)
    assert rounds is not None
    return rounds if sure else ordering.dense(np.unique(rounds, return_index=True)[1])[rounds], sure


def _pivot(source: Source, columns: Columns, sequence: bool) -> Outcomes:
    path, unit, notes = source.path, source.grid.unit, source.notes
    lines, keys, arm_cells, values, quantities = _rows(source, columns)
    if not len(lines):
        raise InputError(f"{path} has no complete row")
    arm, arms = ordering.by_label(arm_cells)
    _limit(len(arms), validation.MAX_ARMS, f"arms in {path}")
    rounds, sure = _rounds(path, keys, sequence)
    shape = (int(rounds.max()) + 1, len(arms))

    def round_of(row: int | np.integer) -> str:
        return ", ".join(f"{title or unit}={cells[int(row)][:60]}" for title, cells in keys.items())

    slots = rounds * len(arms) + arm
    order = np.argsort(slots, kind="stable")
    if len(twice := np.flatnonzero(np.diff(slots[order]) == 0)):
        one, other = order[twice[0] : twice[0] + 2].tolist()
        raise InputError(
            f"{path}, {unit}s {lines[one]} and {lines[other]}: the round {round_of(one)} has the arm "
            f"{names.shown(arm_cells[one])} twice. If more columns name a round, give them all to --round"
        )
    full = np.bincount(rounds) == len(arms)
    if (missing := shape[0] * shape[1] - len(slots)) and not (
        columns.missing == "zero" or (columns.missing and full.any())
    ):
        rows = np.flatnonzero(rounds == full.argmin())
        i = int(np.setdiff1d(np.arange(len(arms)), arm[rows])[0])
        raise InputError(
            f"{path}, {unit} {lines[rows[0]]}: the round {round_of(rows[0])} has no row for the arm "
            f"{names.shown(arms[i])}, which {unit} {lines[np.argmax(arm == i)]} names. Round-arm pairs "
            f"missing: {missing:,}. Give --missing drop to keep the complete rounds ({full.sum():,}), or "
            "--missing zero if such an arm earns and costs nothing"
        )
    _limit(shape[0] * shape[1] * len(quantities), arrays.MAX_CELLS, f"rewards and costs in {path}")
    table, places, first = (
        np.zeros((*shape, len(quantities))),
        np.zeros(shape, np.int64),
        np.zeros(shape[0], np.int64),
    )
    table[rounds, arm], places[rounds, arm], first[rounds[::-1]] = values, lines, np.arange(len(lines))[::-1]
    kept = full if columns.missing == "drop" else np.ones(shape[0], bool)
    if missing:
        remedy = f"Rounds left out: {(~full).sum():,}" if columns.missing == "drop" else "They count as 0"
        notes.append(f"Round-arm pairs missing: {missing:,}. {remedy}.")
    if shape[0] > 4:  # totals in any language
        for t in np.flatnonzero(_sums(table)):
            if not all(re.search(r"\d", cells[int(first[t])]) for cells in keys.values()):
                kept[t] = False
                notes.append(f"The round {round_of(first[t])} is the sum of the others, and is left out.")
    real = ~arms.str.contains(SUMMARY).to_numpy()
    if not real.all():
        real |= ~_sums(table.swapaxes(0, 1))
        notes += [
            f"The arm {names.shown(a)} is the sum of the others, and is left out." for a in arms.filter(~real)
        ]
    if not (kept.all() and real.all()):
        table, places, first = table[kept][:, real], places[kept][:, real], first[kept]
    if not sure and len(late := np.argwhere((np.diff(places, axis=0) < 0) & (places[1:] > 0))):
        raise InputError(
            f"{path}, {unit} {places[1:][tuple(late[0])]}: the order of the rounds is not clear from labels "
            f"such as {round_of(0)}, and the arms list them in different orders. {NUMBER_THEM}"
        )
    if not sure:
        notes.append(f"The rounds are in the file's order: labels such as {round_of(0)} do not settle it.")
    elif sequence and (np.diff(lines[first]) < 0).any():
        notes.append(
            f"The rounds are reordered by label, from {round_of(first[0])} to {round_of(first[-1])}."
        )
    return Outcomes(
        path,
        table[:, :, 0],
        table[:, :, 1:],
        np.array(list(columns.budget.values())),
        arms.filter(real).to_list(),
        quantities[0],
        quantities[1:],
        lambda t, i: f"{path}, {unit} {places[t, i]}",
        tuple(cells.gather(first) for title, cells in keys.items() if title),
        notes,
    )


def _sums(table: Array) -> np.ndarray:
    """Which entries along the first axis have, to 1%, the sum of the costs of several others."""
    costs = table[:, :, 1:].reshape(len(table), -1)
    total, most = costs.sum(axis=0), np.arange(len(table)) == costs.sum(axis=1).argmax()
    several = np.count_nonzero(costs.any(axis=1)) > 2
    return np.asarray(most & (several and np.allclose(2 * costs[most][0], total, rtol=0.005, atol=0)))
