"""The order that labels give to rounds and arms. No label passes through a float."""

import functools
from collections.abc import Callable

import numpy as np
import polars as pl

from bwk_ref.model import Indices

Reading = Callable[[pl.Series], pl.Series]
"""Turns labels into keys that sort, and that are null where the reading does not fit."""

ORDERS = ("%Y-%m-%d", "%d-%m-%Y", "%m-%d-%Y", "%d-%B-%Y", "%B-%d-%Y")
TIME = r"^(?P<date>\d{4}[-/.]\d\d?[-/.]\d\d?|\w{1,9}[-/. ]\w{1,9},?[-/. ]\d{4})"
TIME += r"(?:[T ](?P<clock>\d\d?:\d\d)(?P<seconds>:\d\d(?:\.\d+)?)? ?(?P<zone>Z|UTC|[+-]\d\d(?::?\d\d)?)?)?$"
NO_DECIMALS = (
    r"^(\d\d?\.\d\d|[1-9]\d?\.[1-9]|\d\d?\.(19|20)\d\d)$",  # 30.08, 23.45 or 12.2024
    r"^(0|[1-9]\d{0,2}(\.\d{3})*)$",  # 999 and 1.000
)


def number(labels: pl.Series) -> pl.Series:
    return labels.cast(pl.Decimal(38, 15), strict=False)


def _natural(labels: pl.Series) -> pl.Series:
    """Puts "task 2" before "task 10"."""
    return labels.str.replace_all(r"[0-9]+", "0" * 20 + "$0").str.replace_all(r"0*([0-9]{20})", "$1")


def _time(order: str, labels: pl.Series) -> pl.Series:
    iso = labels.str.replace("T", " ", literal=True) if order[1] == "Y" else labels.head(1)
    for zone in ("", "%#z") if order[1] == "Y" else ():  # the usual forms, which are far quicker
        form = f"%Y-%m-%d %H:%M:%S%.f{zone}"
        if not (times := iso.str.to_datetime(form, time_unit="ns", strict=False, cache=False)).has_nulls():
            return times.cast(pl.Int64)
    labels = labels.str.replace(r"^(\d\d)(\d\d)((19|20)\d\d)$", "${1}-${2}-${3}")
    parts = labels.str.replace(r"^(\d{4}-\d\d)$", "${1}-01").str.extract_groups(TIME).struct.unnest()
    zones = parts["zone"].replace("UTC", "Z")
    text = parts["date"].str.replace_all(r",?[/. ]", "-") + " " + parts["clock"].fill_null("00:00")
    text += parts["seconds"].fill_null(":00") + (zones if zones.count() else "Z")
    return text.str.to_datetime(f"{order} %H:%M:%S%.f%#z", time_unit="ns", strict=False).cast(pl.Int64)


def readings(labels: pl.Series) -> dict[Reading, pl.Series]:
    """The keys under each way to read all these labels: as numbers, as times, or as "task 7"."""
    found: dict[Reading, pl.Series] = {}
    for reading in list[Reading]([number, *(functools.partial(_time, order) for order in ORDERS)]):
        if not reading(labels.head(1)).has_nulls() and not (keys := reading(labels)).has_nulls():
            found[reading] = keys
    if number in found and labels.str.contains(r"\.(\d*[1-9]|000$)").any():
        parts = labels.str.contains(r"\.\d$").any() and labels.str.contains(r"\.\d+0$").any()  # 1.9 and 1.10
        if parts or any(labels.str.contains(form).all() for form in NO_DECIMALS):
            return {}
    counted = not found and labels.head(1).str.contains(r"[\p{L}#].*[0-9]").all()
    if counted and labels.str.replace(r"[0-9]+([^0-9]*)$", "0${1}").n_unique() == 1:
        return {_natural: _natural(labels)}
    return found


def sure_ranks(keys: dict[Reading, pl.Series]) -> Indices | None:
    """Each label's place, if there is a reading and all readings agree."""
    ranks = [key.rank("dense").cast(pl.Int64).to_numpy() - 1 for key in keys.values()]
    return ranks[0] if ranks and all(np.array_equal(ranks[0], other) for other in ranks[1:]) else None


def by_label(cells: pl.Series) -> tuple[Indices, pl.Series]:
    """Each cell's place among the distinct labels, and those, sorted with digits read as numbers."""
    labels = cells.unique()
    keys = _natural(labels) if (numbers := number(labels)).has_nulls() else numbers
    labels = pl.DataFrame({"key": keys, "label": labels}).sort("key", "label")["label"]
    return cells.replace_strict(labels, np.arange(len(labels)), return_dtype=pl.Int64).to_numpy(), labels
