"""Compiles the methods of a tree of states with Numba. The only module that imports it.

A state becomes a pointer into its Layout, so a round counts no references. Code is identified by a digest of
its bytecode and of the globals that it reads, so an edit can never meet a stale cache.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import inspect
import struct
import threading
from collections.abc import Callable
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.np.arrayobj import populate_array

from bwk_ref import contract, numerics
from bwk_ref.engine import layout
from bwk_ref.engine.layout import ArrayKind, Kind, Shape
from bwk_ref.errors import InputError, PolicyError

WORD = ir.IntType(64)
NUMBERS = {"float": types.float64, "int": types.int64, "bool": types.boolean}
ENGINE_SOURCE = Path(__file__).read_bytes() + Path(layout.__file__).read_bytes()
ARGUMENTS = (  # of Loop.play
    types.Array(types.float64, 2, "C", readonly=True),
    types.Array(types.float64, 3, "C", readonly=True),
    types.Array(types.int64, 1, "C", readonly=True),
    types.Array(types.float64, 1, "C", readonly=True),
    types.Array(types.int64, 1, "C"),
)

_lock = threading.RLock()
_dispatchers: dict[tuple[str, bool], Any] = {}
_nodes: dict[str, Any] = {}


def _options(ours: bool) -> dict[str, Any]:
    """Users' code gets bounds checks. Ours follows NUMBA_BOUNDSCHECK."""
    return {"error_model": "numpy", "forceinline": True, "boundscheck": None if ours else True}


def _names(code: CodeType) -> list[str]:
    return [*code.co_names, *(n for c in code.co_consts if isinstance(c, CodeType) for n in _names(c))]


def _digest(thing: Any, seen: tuple[Any, ...] = ()) -> str:
    """A fingerprint of all that Numba would freeze into the code of `thing`."""
    parts: list[Any]
    if isinstance(thing, FunctionType) and thing not in seen:
        used = [thing.__globals__[n] for n in _names(thing.__code__) if n in thing.__globals__]
        closed = [cell.cell_contents for cell in thing.__closure__ or ()]
        parts = [
            _digest(part, (*seen, thing)) for part in (thing.__code__, thing.__defaults__, *used, *closed)
        ]
    elif isinstance(thing, CodeType):
        parts = [thing.co_code, thing.co_names, *map(_digest, thing.co_consts)]
    elif isinstance(thing, np.ndarray):
        parts = [thing.shape, thing.dtype.str, thing.tobytes()]
    else:
        parts = [getattr(thing, "__name__", thing)]
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def _rebound(function: FunctionType, ours: bool) -> FunctionType:
    """A copy of `function` that calls compiled versions of the plain functions that it names."""
    scope = dict(function.__globals__)
    for name in _names(function.__code__):
        helper = scope.get(name)
        if isinstance(helper, FunctionType) and helper not in (function, *BY_TYPE):
            scope[name] = _compiled(helper, ours)
    return FunctionType(function.__code__, scope, None, function.__defaults__, function.__closure__)


def _compiled(function: Any, ours: bool) -> Any:
    key = (_digest(function), ours)
    if key not in _dispatchers:
        _dispatchers[key] = numba.njit(_rebound(function, ours), no_cpython_wrapper=True, **_options(ours))
    return _dispatchers[key]


def _pick(action: Any, u: Any) -> Any:
    sample = _compiled(numerics.sample, True)
    if isinstance(action, types.Integer):
        return lambda action, u: action
    return lambda action, u: sample(action, u)


def _spread(action: Any, out: Any) -> Any:
    point_mass = _compiled(numerics.point_mass, True)

    def copy(action: Any, out: Any) -> None:
        for i in range(len(out)):
            out[i] = action[i]

    return (lambda action, out: point_mass(action, out)) if isinstance(action, types.Integer) else copy


def _checked(action: Any, n: Any) -> Any:
    is_arm = numba.njit(lambda arm, n: 0 <= arm < n)
    valid = is_arm if isinstance(action, types.Integer) else _compiled(contract.is_distribution, True)

    def checked(action: Any, n: Any) -> Any:
        if not valid(action, n):
            raise PolicyError("act() returned neither an arm nor a distribution over the arms")
        return action

    return checked


# These ask whether an action is an arm, which compiled code must settle from its type.
BY_TYPE = {numerics.pick: _pick, numerics.spread: _spread, contract.checked: _checked}
for _function, _typed in BY_TYPE.items():
    extending.overload(_function, jit_options=_options(True), strict=False)(_typed)


class Node(types.Type):  # type: ignore[misc]
    """The Numba type of a state. Each has a subclass of its own, on which its methods are registered."""

    def __init__(self, name: str, shape: Shape, fields: dict[str, tuple[Any, int]]) -> None:
        self.shape, self.fields = shape, fields
        super().__init__(name)

    def __reduce__(self) -> tuple[Any, ...]:
        return _numba_type, (self.shape,)


def _numba_type(kind: Kind) -> Any:
    if isinstance(kind, ArrayKind):
        return types.Array(numba.from_dtype(np.dtype(kind.dtype)), kind.ndim, "C")
    if not isinstance(kind, Shape):
        return NUMBERS.get(kind) or types.NumPyRandomGeneratorType("NumPyRandomGeneratorType")
    fields, offset = {}, 0
    for name, inner in kind.fields:
        fields[name] = (_numba_type(inner), offset)
        offset += struct.calcsize("=" + layout.codes(inner)) // 8
    methods = {n: m for n, m in inspect.getmembers(kind.cls, inspect.isfunction) if not n.startswith("__")}
    code = {name: _digest(method) for name, method in methods.items()}
    title = f"{kind.cls.__name__}_{_digest(repr((kind.cls.__module__, code, fields, kind.ours)))}"
    if title not in _nodes:
        node_class = type(title, (Node,), {})
        _nodes[title] = node_class(title, kind, fields)
        extending.register_model(node_class)(_pointer_model)
        for name, method in methods.items():
            _register(node_class, name, method, kind.ours)
    return _nodes[title]


def _register(node_class: type, name: str, method: FunctionType, ours: bool) -> None:
    @functools.wraps(method)  # Numba reads the signature
    def typed(*args: Any, **keywords: Any) -> FunctionType:
        return _rebound(method, ours)

    extending.overload_method(node_class, name, jit_options=_options(ours), strict=False)(typed)


def _pointer_model(manager: Any, node: Node) -> Any:
    return extending.models.PrimitiveModel(manager, node, WORD.as_pointer())


@extending.infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = Node

    def generic_resolve(self, node: Node, name: str) -> Any:
        return node.fields[name][0] if name in node.fields else None


def _get(context: Any, builder: Any, node: Node, pointer: Any, name: str) -> Any:
    kind, offset = node.fields[name]
    place = builder.gep(pointer, [WORD(offset)])

    def words(start: Any, count: int) -> list[Any]:
        return [builder.load(builder.gep(start, [WORD(k)])) for k in range(count)]

    if isinstance(kind, Node):
        return place
    if isinstance(kind, types.Array):
        array, (address, *shape) = context.make_array(kind)(context, builder), words(place, 1 + kind.ndim)
        strides = [WORD(kind.dtype.bitwidth // 8 if kind.dtype != types.boolean else 1)]
        for extent in reversed(shape[1:]):
            strides.insert(0, builder.mul(strides[0], extent))
        populate_array(array, builder.inttoptr(address, array.data.type), shape, strides, strides[-1], None)
        return array._getvalue()
    if isinstance(kind, types.NumPyRandomGeneratorType):
        bits = cgutils.create_struct_proxy(types.NumPyRandomBitGeneratorType("bit_generator"))(
            context, builder
        )
        bitgen_t = words(builder.inttoptr(builder.load(place), place.type), 4)
        bits.state, bits.fnptr_next_uint64, bits.fnptr_next_uint32, bits.fnptr_next_double = bitgen_t
        generator = cgutils.create_struct_proxy(kind)(context, builder)
        generator.bit_generator = bits._getvalue()
        return generator._getvalue()
    return context.unpack_value(
        builder, kind, builder.bitcast(place, context.get_data_type(kind).as_pointer())
    )


def _set(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    kind, offset = signature.args[0].fields[name]
    if kind not in NUMBERS.values():
        raise numba.TypingError(f"self.{name} is rebound; change it in place, as in self.{name}[:] = ...")
    place = builder.gep(args[0], [WORD(offset)])
    context.pack_value(
        builder, kind, args[1], builder.bitcast(place, context.get_data_type(kind).as_pointer())
    )


def _unbox(node: Node, address: Any, c: Any) -> Any:
    return extending.NativeValue(c.builder.bitcast(c.pyapi.long_as_voidptr(address), WORD.as_pointer()))


extending.lower_getattr_generic(Node)(_get)
extending.lower_setattr_generic(Node)(_set)
extending.unbox(Node)(_unbox)


def kernel(shape: Shape) -> Callable[..., int]:
    """`play` of this shape, compiled. It takes the Layout's address, and checks no argument's type."""
    with _lock:
        try:
            return _kernel(_numba_type(shape))
        except numba.NumbaError as error:
            raise InputError(f"Numba cannot compile this policy; use engine='python'. {error}") from error


@functools.cache
def _kernel(node: Node) -> Callable[..., int]:
    ours = node.shape.ours
    play = _rebound(vars(node.shape.cls)["play"], ours)
    # A cache file to each kernel: Numba's index of several signatures is not safe for two writers.
    play.__qualname__ = f"play_{_digest((node.name, ENGINE_SOURCE, numba.config.BOUNDSCHECK))}"
    dispatcher = numba.njit(play, nogil=True, **{**_options(ours), "forceinline": False})
    if ours:
        with contextlib.suppress(RuntimeError):  # no folder can be written
            dispatcher.enable_caching()
    _dispatchers[play.__qualname__, ours] = dispatcher  # owns the machine code
    compiled: Callable[..., int] = dispatcher.compile((node, *ARGUMENTS))
    return compiled
