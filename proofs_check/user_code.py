"""Loads a user's Python file so that its classes also reach workers that cannot see the file."""

from __future__ import annotations

import hashlib
import importlib.util
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from bwk_ref.errors import InputError


def load_module(path: str) -> ModuleType:
    """Run the file as a module. It may import its neighbours, as a script would."""
    file = Path(path).resolve()
    if not file.is_file():
        raise InputError(f"there is no file {path}")
    name = f"bwk_user_{hashlib.sha256(bytes(file)).hexdigest()[:12]}"
    module = ModuleType(name)
    module.__file__ = str(file)
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))
    before, sys.modules[name] = set(sys.modules), module
    try:
        exec(
            compile(importlib.util.decode_source(file.read_bytes()), file, "exec", dont_inherit=True),
            vars(module),
        )
    except (Exception, SystemExit) as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(file)
        ]
        where = f"{path}, line {lines[-1]}" if lines else path
        raise InputError(f"{where}: {type(error).__name__}: {error}") from error
    for loaded in set(sys.modules) - before:
        source = Path(getattr(sys.modules[loaded], "__file__", None) or "/")
        top = file.parent / loaded.partition(".")[0]
        if source == top.with_suffix(".py") or (source.is_relative_to(top) and top.name not in _OURS):
            cloudpickle.register_pickle_by_value(sys.modules[loaded])
    cloudpickle.register_pickle_by_value(module)
    return module


_OURS = ("bwk_ref", "proofs_check")


def load_object(reference: str) -> Any:
    """The object that FILE.py:NAME names."""
    path, colon, name = reference.rpartition(":")
    if not colon or not name.isidentifier():
        raise InputError(f"expected FILE.py:NAME, not {reference!r}")
    module = load_module(path)
    if not hasattr(module, name):
        own = [
            n for n, value in vars(module).items() if getattr(value, "__module__", None) == module.__name__
        ]
        raise InputError(f"{path} has no {name}; it defines: {', '.join(own) or 'nothing'}")
    return getattr(module, name)
