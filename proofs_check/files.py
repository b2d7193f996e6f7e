"""Writing that never leaves half a file, and never destroys the earlier one when it fails."""

from __future__ import annotations

import json
import os
import secrets
from pathlib import Path
from typing import Any

from bwk_ref.errors import InputError
from proofs_check.verdict import plain

FORMAT = 1
"""Of every JSON file that we write: results and counterexamples."""


def write(path: str | os.PathLike[str], content: str | bytes) -> None:
    data, target = content.encode() if isinstance(content, str) else content, Path(path)
    try:
        if target.exists() and not target.is_file():  # such as /dev/stdout
            target.write_bytes(data)
            return
        target = target.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{secrets.token_hex(8)}.tmp")
        try:
            draft.write_bytes(data)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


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
