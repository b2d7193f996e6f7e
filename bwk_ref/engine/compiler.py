"""Compiles the methods of a tree of built-in states with Numba.

Code is named by a digest of its bytecode and of every value that Numba freezes into it, so neither an edit
nor a changed setting can meet a stale kernel.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import inspect
import math
import struct
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numba
import numpy as np
from numba import extending, types
from numba.core import errors
from numba.core.registry import cpu_target

from bwk_ref.engine import fusion, memory, passes
from bwk_ref.engine.memory import ArrayKind, Kind, Memory, Shape
from bwk_ref.engine.pointers import NODES, NUMBERS, Node, borrowed, scaled
from bwk_ref.engine.state import CompileError
from bwk_ref.numerics import WHEN_COMPILED

ENGINE_SOURCE = b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py")))

OPTIONS = {"error_model": "numpy", "pipeline_class": passes.Pipeline}

_dispatchers: dict[str, Any] = {}  # they own the machine code


def _digest(thing: Any, names: tuple[str, ...] = (), seen: tuple[int, ...] = ()) -> str:
    """A fingerprint of all that Numba would freeze. Of a module, that is the attributes among `names`."""
    parts: list[Any]
    if id(thing) in seen:
        parts = []
    elif isinstance(thing, FunctionType):
        thing = WHEN_COMPILED.get(thing, thing)
        names = tuple(fusion.names(thing.__code__))
        parts = [
            thing.__code__,
            thing.__defaults__,
            *(cell.cell_contents for cell in thing.__closure__ or ()),
        ]
        parts += [thing.__globals__[name] for name in names if name in thing.__globals__]
    elif isinstance(thing, ModuleType):
        library = thing.__name__.partition(".")[0] in ("numpy", "math", "random")
        parts = [thing.__name__, *(getattr(thing, name, None) for name in names if not library)]
    elif isinstance(thing, MethodType):  # Numba calls none, and its repr has an address
        parts = [thing.__qualname__]
    elif isinstance(thing, CodeType):
        parts = [thing.co_code, thing.co_names, *thing.co_consts]
    elif isinstance(thing, np.ndarray):
        parts = [thing.shape, thing.dtype.str, thing.tobytes()]
    elif isinstance(thing, tuple):
        parts = [repr(getattr(thing, "_fields", "")), *thing]
    else:
        return hashlib.sha256(repr(thing).encode()).hexdigest()[:24]
    return _digest(" ".join(_digest(part, names, (*seen, id(thing))) for part in parts))


def _rebound(function: FunctionType) -> FunctionType:
    """A copy of `function` that calls compiled versions of the plain functions that it names."""

    def compiled(helper: Any) -> Any:
        if not isinstance(helper, FunctionType) or helper is function:
            return scaled if helper is math.ldexp else helper
        if (key := _digest(helper := WHEN_COMPILED.get(helper, helper))) not in _dispatchers:
            _dispatchers[key] = numba.njit(
                _rebound(helper), no_cpython_wrapper=True, forceinline=True, **OPTIONS
            )
        return _dispatchers[key]

    scope, code = dict(function.__globals__), function.__code__
    scope |= {name: compiled(scope[name]) for name in fusion.names(code) if name in scope}
    closure = tuple(CellType(compiled(cell.cell_contents)) for cell in function.__closure__ or ())
    return FunctionType(code, scope, None, function.__defaults__, closure)


def _numba_type(kind: Kind) -> Any:
    if isinstance(kind, ArrayKind):
        return types.Array(numba.from_dtype(np.dtype(kind.dtype)), kind.ndim, "C", kind.readonly)
    if isinstance(kind, str):
        return NUMBERS.get(kind) or types.NumPyRandomGeneratorType("NumPyRandomGeneratorType")
    assert isinstance(kind, Shape)
    fields, offset, switches = {}, 0, {name: on for name, on in kind.fields if isinstance(on, bool)}
    for name, inner in kind.fields:
        if name not in switches:
            fields[name] = (_numba_type(inner), offset)
            offset += struct.calcsize("=" + memory.codes(inner)) // 8
    only = vars(kind.cls).get("_round")
    members = inspect.getmembers(kind.cls, inspect.isfunction)
    methods = {name: m for name, m in members if (name in only if only else not name.startswith("__"))}
    code = {name: _digest(method) for name, method in methods.items()}
    title = f"{kind.cls.__name__}_{_digest(repr((kind.cls.__module__, code, fields, switches)))}"
    if title not in NODES:
        node_class = type(title, (Node,), {})
        node_class(title, kind, fields)
        for name, method in methods.items():
            _register(node_class, name, method)
    return NODES[title]


def _register(node_class: type, name: str, method: FunctionType) -> None:
    @functools.wraps(method)  # Numba reads the signature
    def typed(*args: Any, **keywords: Any) -> FunctionType:
        return _rebound(method)

    options = {"forceinline": True, **OPTIONS}
    extending.overload_method(node_class, name, jit_options=options, strict=False)(typed)


def kernel(root: object, arguments: tuple[ArrayKind, ...]) -> Callable[..., int]:
    """`root.play`, compiled. It takes a Memory's address and a tuple of arrays, and checks no types."""
    if numba.config.DISABLE_JIT:
        raise RuntimeError("NUMBA_DISABLE_JIT is set")
    node = _numba_type(Memory(root).shape)
    try:
        return _kernel(node, tuple(map(_numba_type, arguments)))
    except passes.Widen as found:
        cls, field, kind = found.args
        if memory.WIDENED.setdefault(cls, {}).get(field) == kind:
            raise CompileError(f"{cls.__name__}.{field} changes its type") from found
        memory.WIDENED[cls][field] = kind
        return kernel(root, arguments)
    except (errors.TypingError, errors.UnsupportedError, errors.UnsupportedBytecodeError) as error:
        innermost = str(error).rpartition("Failed in nopython mode pipeline")[2].partition("During:")[0]
        raise CompileError(textwrap.dedent(innermost.partition("\n")[2] or innermost).strip()) from error


@functools.cache
def _kernel(node: Node, arguments: tuple[Any, ...]) -> Callable[..., int]:
    def play(root: Any, arrays: Any) -> Any:
        return root.play(*borrowed(arrays))

    # An index to each kernel and processor: Numba's index of several is not safe for two writers.
    target = (
        cpu_target.target_context.codegen().magic_tuple(),
        numba.__version__,
        numba.config.BOUNDSCHECK,
        sys.version,
    )
    play.__qualname__ = name = f"play_{_digest((node.name, repr(arguments), ENGINE_SOURCE, target))}"
    dispatcher = _dispatchers[name] = numba.njit(play, nogil=True, **OPTIONS)
    signature = (node, types.Tuple(arguments))
    # Where nothing can be written, or the disk is full, the kernel is compiled without the cache.
    with contextlib.suppress(OSError, RuntimeError):
        return _cached(dispatcher, signature)
    if not dispatcher.signatures:
        dispatcher = _dispatchers[name] = numba.njit(play, nogil=True, **OPTIONS)
    compiled: Callable[..., int] = dispatcher.compile(signature)
    return compiled


def _cached(dispatcher: Any, signature: tuple[Any, ...]) -> Callable[..., int]:
    """Numba runs whatever its cache holds, so files that do not match their checksum are deleted first."""
    dispatcher.enable_caching()
    folder, name = Path(dispatcher.stats.cache_path), dispatcher.py_func.__qualname__
    receipt = folder / f"{name}.sha256"

    def files() -> list[Path]:
        return sorted(folder.glob(f"*.{name}-*.nb[ci]"))

    def checksum() -> bytes:
        return hashlib.sha256(b"".join(file.read_bytes() for file in files())).digest()

    if not (intact := receipt.is_file() and receipt.read_bytes() == checksum()):
        for file in files():
            file.unlink(missing_ok=True)
    compiled: Callable[..., int] = dispatcher.compile(signature)
    if not intact or dispatcher.stats.cache_misses:
        receipt.write_bytes(checksum())
    return compiled
