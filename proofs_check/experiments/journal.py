"""The finished runs of a sweep, as lines of JSON under a fingerprint of all that decides them."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import json
import os
from collections.abc import Hashable, Mapping
from pathlib import Path
from types import CodeType, SimpleNamespace
from typing import Any, TypeVar

import cloudpickle
import numpy as np

import bwk_ref as bwk
from bwk_ref.running.simulation import Block, Job
from bwk_ref.running.workers import own_code_by_value
from proofs_check import files
from proofs_check.experiments.settings import Setting
from proofs_check.report.model import versions

HEADER = json.dumps({"format": files.FORMAT, "holds": "finished runs of bwk-ref sweep"}).encode() + b"\n"
_Cell = TypeVar("_Cell", bound=Hashable)


class _Fingerprinter(cloudpickle.Pickler):  # type: ignore[misc]
    """Its bytes are hashed and never loaded. It leaves out what differs from one process to the next."""

    def persistent_id(self, thing: Any) -> Any:
        if type(thing) is str:  # cloudpickle gives each class a random name
            return (
                b""
                if thing in cloudpickle.cloudpickle._DYNAMIC_CLASS_TRACKER_BY_ID
                else ascii(thing).encode()
            )
        if type(thing) in (set, frozenset):
            return sorted(thing, key=repr)
        if isinstance(thing, CodeType):
            return [
                thing.co_code,
                thing.co_exceptiontable,
                thing.co_consts,
                thing.co_names,
                thing.co_varnames,
            ]
        return None


def fingerprint(thing: Any) -> str:
    """Of its data, and of the user's code that it reaches. What cannot be pickled gets a random one."""
    digest = hashlib.sha256()
    try:
        with own_code_by_value():
            _Fingerprinter(SimpleNamespace(write=digest.update), protocol=4).dump(thing)
    except Exception:  # locks and files refuse each in their own way
        return os.urandom(32).hex()
    return digest.hexdigest()


class Journal:
    """A line is a checksum and [fingerprint, first replica, end, block]. Alone, a fingerprint resets."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        files.check_writable(path)
        self.path, self.keys = Path(path), dict[Any, str]()
        if self.path.exists():
            with contextlib.suppress(OSError), self.path.open("rb") as file:
                if file.readline(100).strip() == HEADER.strip():
                    return
            raise bwk.InputError(f"{path} is in the way, and no sweep wrote it")

    def read(self, cells: Mapping[_Cell, tuple[Job, Setting]]) -> dict[_Cell, dict[range, Block]]:
        """The blocks that were kept of each cell. A line that was cut short or damaged is skipped."""
        of_setting, libraries = functools.cache(lambda setting: fingerprint(setting.instance)), versions()
        for cell, (job, setting) in cells.items():
            self.keys[cell] = fingerprint(
                [job.policy, of_setting(setting), job.entropy, job.marks, libraries]
            )
        kept: dict[str, dict[range, Block]] = {key: {} for key in self.keys.values()}
        with contextlib.suppress(FileNotFoundError), self.path.open("rb") as file:
            for line in file:
                with contextlib.suppress(ValueError, TypeError, KeyError, RecursionError):
                    check, text = line.strip().split(b" ", 1)
                    if check != _checksum(text):
                        continue
                    key, *entry = json.loads(text)
                    if entry:
                        kept[key][range(*entry[:2])] = Block._make(map(np.array, entry[2]))
                    else:
                        kept[key].clear()
        found = {cell: kept[self.keys[cell]] for cell in cells}
        found = {
            cell: {p: found[cell][p] for p in job.ranges if p in found[cell]}
            for cell, (job, _) in cells.items()
        }
        return {cell: blocks for cell, blocks in found.items() if blocks}

    def write(self, cell: Hashable, part: range, block: Block) -> None:
        self._append([self.keys[cell], part.start, part.stop, [column.tolist() for column in block]])

    def drop(self, cell: Hashable) -> None:
        self._append([self.keys[cell]])

    def _append(self, entry: list[Any]) -> None:
        if not self.path.exists():
            files.write(self.path, HEADER)
        text = json.dumps(entry).encode()
        try:
            with self.path.open("ab") as file:
                file.write(b"\n" + _checksum(text) + b" " + text)
        except OSError as error:
            raise bwk.InputError(f"cannot write {self.path}: {error.strerror}") from error


def _checksum(text: bytes) -> bytes:
    return hashlib.sha256(text).hexdigest()[:8].encode()
