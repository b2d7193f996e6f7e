"""Teaches Numba to read and write a state through a pointer into its Memory, counting no references."""

from __future__ import annotations

from typing import Any

import numba
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.np.arrayobj import populate_array

from bwk_ref.engine.memory import Shape

WORD = ir.IntType(64)
NUMBERS = {"bool": types.boolean, "int": types.int64, "float": types.float64}
NODES: dict[str, Node] = {}


class Node(types.Type):  # type: ignore[misc]
    """The Numba type of a state. Each has a subclass of its own, on which its methods are registered.

    `fields` gives each field's type and its offset in words.
    """

    def __init__(self, name: str, shape: Shape, fields: dict[str, tuple[Any, int]]) -> None:
        self.shape, self.fields, NODES[name] = shape, fields, self
        extending.register_model(type(self))(_pointer_model)
        super().__init__(name)

    def __reduce__(self) -> tuple[Any, ...]:
        return _known, (self.name,)


def _known(name: str) -> Node:
    return NODES[name]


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


@extending.intrinsic  # type: ignore[untyped-decorator]
def borrowed(_: Any, arrays: Any) -> Any:
    """A tuple of arrays that their caller keeps alive, so that their views need count no references."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        views = [
            context.make_array(kind)(context, builder, builder.extract_value(args[0], k))
            for k, kind in enumerate(arrays)
        ]
        for view in views:
            view.meminfo = cgutils.get_null_value(view.meminfo.type)
        return context.make_tuple(builder, arrays, [view._getvalue() for view in views])

    return arrays(arrays), build


@extending.intrinsic  # type: ignore[untyped-decorator]
def scaled(_: Any, x: Any, k: Any) -> Any:
    """`ldexp` with no call, where 2^k is a normal float."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        exponent = builder.shl(builder.add(args[1], WORD(1023)), WORD(52))
        return builder.fmul(args[0], builder.bitcast(exponent, ir.DoubleType()))

    return types.float64(types.float64, types.int64), build


def _unbox(node: Node, address: Any, c: Any) -> Any:
    return extending.NativeValue(c.builder.bitcast(c.pyapi.long_as_voidptr(address), WORD.as_pointer()))


extending.lower_getattr_generic(Node)(_get)
extending.lower_setattr_generic(Node)(_set)
extending.unbox(Node)(_unbox)
