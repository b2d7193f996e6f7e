"""Loads a user's Python file as a module that no other can clash with."""

import contextlib
import hashlib
import importlib.util
import sys
import traceback
import warnings
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from bwk_ref.model.errors import InputError


def load_module(path: str) -> ModuleType:
    """Run the file as a module. It may import its neighbours, as a script would."""
    file = Path(path).resolve()
    if not file.is_file():
        raise InputError(f"there is no file {path}")
    name = f"bwk_user_{hashlib.sha256(bytes(file)).hexdigest()[:12]}"
    module = ModuleType(name)
    module.__file__ = str(file)
    sys.modules[name] = module
    try:
        with _neighbours_first(file, name), warnings.catch_warnings(action="ignore"):
            source = importlib.util.decode_source(file.read_bytes())
            exec(compile(source, file, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(file)
        ]
        where = f"{path}, line {lines[-1]}" if lines else path
        raise InputError(f"{where}: {type(error).__name__}: {error}") from error
    return module


@contextlib.contextmanager
def _neighbours_first(file: Path, prefix: str) -> Iterator[None]:
    """Afterwards the folder goes last, and a neighbour that hid a standard module gives its name back."""
    folder = str(file.parent)
    hiding = {other.stem for other in file.parent.glob("*.py") if other != file} & sys.stdlib_module_names
    hidden = {name: sys.modules.pop(name) for name in hiding if name in sys.modules}
    sys.path.insert(0, folder)
    try:
        yield
    finally:
        with contextlib.suppress(ValueError):
            sys.path.remove(folder)
        if folder not in sys.path:
            sys.path.append(folder)
        for name in hiding & sys.modules.keys():
            if getattr(sys.modules[name], "__file__", None) == str(file.with_name(f"{name}.py")):
                neighbour = sys.modules[f"{prefix}_{name}"] = sys.modules.pop(name)
                neighbour.__name__, neighbour.__spec__ = f"{prefix}_{name}", None
        sys.modules.update(hidden)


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
