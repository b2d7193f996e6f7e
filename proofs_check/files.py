"""Writing that never leaves half a file, and never destroys the earlier one when it fails."""

import contextlib
import json
import math
import os
import secrets
import shutil
from pathlib import Path
from typing import Any

from bwk_ref.model.errors import InputError

FORMAT = 1
"""Of every JSON file that we write: results and counterexamples."""


def descriptor(path: str | os.PathLike[str]) -> int | None:
    """The open stream that `path` is: /dev/stdout, /dev/fd/N, a link to one, or where our output goes."""
    link = Path(path)
    with contextlib.suppress(OSError, ValueError):
        for _ in range(40):  # the system's limit on links
            if os.path.realpath(link.parent) == os.path.realpath("/dev/fd"):
                return int(link.name)
            link = link.parent / link.readlink()
    with contextlib.suppress(OSError):
        return next((n for n in (1, 2) if os.path.samestat(os.stat(path), os.fstat(n))), None)
    return None


def check_writable(path: str | os.PathLike[str]) -> None:
    """Refuses a path that `write` could not write, and creates nothing."""
    try:
        if (stream := descriptor(path)) is not None:
            os.write(stream, b"")
            return
        target = Path(os.path.realpath(path))
        nearest = next(place for place in (target, *target.parents) if place.exists())
    except BrokenPipeError:
        return
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    if nearest != target and not nearest.is_dir():
        raise InputError(f"cannot write {path}: {nearest} is not a folder")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"cannot write {path}: {nearest} is read-only")


def write(path: str | os.PathLike[str], content: str | bytes) -> None:
    """A stream is added to. A file is replaced, and keeps its mode and its links."""
    data, target = content.encode() if isinstance(content, str) else content, Path(os.path.realpath(path))
    check_writable(path)
    try:
        if (stream := descriptor(path)) is not None or (target.exists() and not target.is_file()):
            with (
                contextlib.suppress(BrokenPipeError),
                open(path if stream is None else os.dup(stream), "wb") as file,
            ):
                file.write(data)
            return
        if target.exists() and (target.stat().st_nlink > 1 or not os.access(target.parent, os.W_OK)):
            _overwrite(target, data)
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{secrets.token_hex(8)}.tmp")
        try:
            draft.write_bytes(data)
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def _overwrite(target: Path, data: bytes) -> None:
    """In place. The end goes first, so that a full disk is met before anything is overwritten."""
    size = target.stat().st_size
    try:
        with target.open("ab") as file:
            file.write(data[size:])
    except OSError:
        os.truncate(target, size)
        raise
    with target.open("r+b") as file:
        file.write(data)
        file.truncate()


def plain(value: Any) -> Any:
    """`value` as strict JSON data: NumPy's types become Python's, and NaN and infinity become null."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def write_json(path: str | os.PathLike[str], data: dict[str, Any]) -> None:
    write(path, json.dumps(plain({"format": FORMAT, **data}), indent=1, ensure_ascii=False) + "\n")


def read_json(path: str | os.PathLike[str]) -> dict[str, Any]:
    """A result or a counterexample that this release or an earlier one wrote."""
    try:
        data = json.loads(Path(path).read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"cannot read {path} as JSON: {error}") from error
    if not isinstance(data, dict) or "format" not in data:
        raise InputError(f"{path} has no format version, so bwk-ref did not write it")
    if data["format"] != FORMAT:
        raise InputError(f"{path} has format {data['format']!r}, and this release reads format {FORMAT}")
    return data
