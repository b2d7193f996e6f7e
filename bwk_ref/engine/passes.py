"""Two passes added to Numba's compiler: one settles each Switch, and one keeps users' code to Python's rules.

Numba's integers wrap around, its math functions return NaN where Python's raise, and it truncates a float
that is stored in an integer field. Checks make all of these raise, so that the interpreter can take over.
"""

from __future__ import annotations

import math
import operator
import random
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numba import extending, types
from numba.core import ir
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.errors import ConstantInferenceError
from numba.core.ir_utils import build_definitions
from numba.core.typed_passes import NopythonTypeInference
from numba.core.untyped_passes import IRProcessing

from bwk_ref.engine.memory import NUMBERS, ArrayKind, Inexact
from bwk_ref.engine.pointers import Node

EXACT = 2.0**53
"""Below this an integer is the same number in Python, in 64 bits and as a float."""


class Widen(Exception):
    """Its arguments are a class, one of its fields, and the kind of number that is stored there."""


def _check(applies: Callable[..., bool], safe: Callable[..., Any]) -> Callable[..., None]:
    """A function of two values that raises unless they are `safe`, if it `applies` to their types."""
    holds = extending.register_jitable(safe)

    def check(a: Any, b: Any) -> None:
        if not holds(a, b):
            raise ArithmeticError

    def stub(a: Any, b: Any) -> None: ...

    extending.overload(stub, strict=False)(lambda a, b: check if applies(a, b) else lambda a, b: None)
    return stub


def _integers(*kinds: Any) -> bool:
    return all(isinstance(kind, types.Integer) for kind in kinds)


def _numbers(*kinds: Any) -> bool:
    return all(isinstance(kind, (types.Integer, types.Float)) for kind in kinds)


@extending.register_jitable  # type: ignore[untyped-decorator]
def _span(a: Any) -> Any:
    return abs(a.strides[0]) * len(a)


_SUM = _check(_integers, lambda a, b: abs(float(a)) + abs(float(b)) < EXACT)
_SHIFT = _check(_integers, lambda a, b: b >= 0 and b < 53 and abs(a * 2.0**b) < EXACT)
_POWER = _check(_integers, lambda a, b: b >= 0 and abs(float(a) ** b) < EXACT)
_WHOLE = _check(_numbers, lambda a, b: abs(a) < EXACT)
_FINITE = _check(_numbers, lambda a, b: math.isfinite(a))
_APART = _check(
    lambda *kinds: all(isinstance(kind, types.Array) for kind in kinds),
    lambda a, b: abs(np.int64(a.ctypes.data) - np.int64(b.ctypes.data)) >= max(_span(a), _span(b)),
)
"""NumPy copies the operand of `a[1:] += a[:-1]`, and Numba does not."""
_OPERATORS = {
    operator.add: _SUM,
    operator.sub: _SUM,
    operator.mul: _check(_integers, lambda a, b: abs(float(a) * b) < EXACT),
    operator.lshift: _SHIFT,
    operator.rshift: _check(_integers, lambda a, b: b >= 0 and b < 64),
    operator.pow: _POWER,
}


def _checks(statement: Any, function: Any) -> tuple[list[Any], list[Any]]:
    """The checks to make before this statement and after it, each with its two values."""
    value, result = getattr(statement, "value", None), [getattr(statement, "target", None)] * 2
    if not isinstance(value, ir.Expr) or not isinstance(statement, ir.Assign):
        return [], []
    if value.op in ("binop", "inplace_binop"):
        op = value.fn if value.op == "binop" else value.immutable_fn
        before = [(_OPERATORS[op], [value.lhs, value.rhs])] if op in _OPERATORS else []
        before += [(_APART, [value.lhs, value.rhs])] * (value.op == "inplace_binop")
        return before, [(_FINITE, result)] * (op is operator.pow)
    if value.op != "call":
        return [], []
    try:
        callee = function.infer_constant(value.func)
    except ConstantInferenceError:
        return [], []
    if callee is print or isinstance(getattr(callee, "__self__", 0), (random.Random, np.random.RandomState)):
        raise Inexact("it prints, or draws from a global generator")
    if callee is round and len(value.args) + len(value.kws) > 1:
        raise Inexact("it rounds to decimal places")
    if any(callee is whole for whole in (int, round, math.floor, math.ceil, math.trunc)) and value.args:
        return [(_WHOLE, value.args[:1] * 2)], []
    if callee is pow and len(value.args) == 2:
        return [(_POWER, value.args)], [(_FINITE, result)]
    return [], [(_FINITE, result)] * (getattr(callee, "__module__", "") == "math")


@register_pass(mutates_CFG=False, analysis_only=False)
class _Prepare(FunctionPass):  # type: ignore[misc]
    _name = "bwk_prepare"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        function, strict = state.func_ir, state.pipeline.strict
        if strict and state.func_id.code.co_exceptiontable:
            raise Inexact("it catches exceptions")
        owner = state.args[0] if state.args else None
        fields = dict(owner.shape.fields) if isinstance(owner, Node) else {}
        for block in function.blocks.values():
            statements, block.body = block.body, []
            for statement in statements:
                value = getattr(statement, "value", None)
                if (
                    isinstance(value, ir.Expr)
                    and value.op == "getattr"
                    and value.value.name == function.arg_names[0]
                    and isinstance(fields.get(value.attr), bool)
                ):
                    statement.value = ir.Const(fields[value.attr], value.loc)
                if (
                    isinstance(statement, ir.SetAttr)
                    and isinstance(fields.get(statement.attr), ArrayKind)
                    and _in_place(statement, function)
                ):
                    continue  # self.G += x stores the array that it has changed
                before, after = _checks(statement, function) if strict else ([], [])
                block.body += [*_calls(before, block), statement, *_calls(after, block)]
        function._definitions = build_definitions(function.blocks)
        return True


def _in_place(store: Any, function: Any) -> bool:
    found = function.get_definition(store.value)
    if getattr(found, "op", "") != "inplace_binop":
        return False
    return bool(getattr(function.get_definition(found.lhs), "attr", "") == store.attr)


def _calls(checks: list[Any], block: Any) -> Iterator[Any]:
    for check, values in checks:
        callee, result = (block.scope.redefine(name, block.loc) for name in ("$check", "$checked"))
        yield ir.Assign(ir.Global("check", check, block.loc), callee, block.loc)
        yield ir.Assign(ir.Expr.call(callee, list(values), (), block.loc), result, block.loc)


def _hazards(statement: Any, typemap: Any) -> Iterator[str]:
    """What Python and NumPy do in a way of their own, once the types are known."""
    value: Any = getattr(statement, "value", None)
    op, kinds = getattr(value, "op", ""), [typemap.get(each.name) for each in statement.list_vars()]
    for kind in (
        getattr(kind, "dtype", kind) for kind in kinds if isinstance(kind, (types.Array, types.Number))
    ):
        if getattr(kind, "bitwidth", 64) != 64:
            yield f"it uses {kind}, a number of other than 64 bits"
    if op == "phi" and any(each is ir.UNDEFINED for each in value.incoming_values):
        yield "a variable may be used before it is set"
    if (
        op == "binop"
        and value.fn in _OPERATORS
        and typemap[value.lhs.name] == typemap[value.rhs.name] == types.boolean
    ):
        yield "it does arithmetic on two truth values"
    if isinstance(statement, (ir.SetItem, ir.StaticSetItem)):
        array, stored = (getattr(k := typemap[each.name], "dtype", k) for each in (statement.target, value))
        if isinstance(array, types.Integer) and isinstance(stored, types.Float):
            yield "it stores a float in an array of integers"


@register_pass(mutates_CFG=False, analysis_only=True)
class _Typed(FunctionPass):  # type: ignore[misc]
    _name = "bwk_typed"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        kinds = list(NUMBERS)
        for block in state.func_ir.blocks.values():
            for statement in block.body if state.pipeline.strict else ():
                for hazard in _hazards(statement, state.typemap):
                    raise Inexact(hazard)
            for store in block.find_insts(ir.SetAttr):
                owner, value = state.typemap[store.target.name], state.typemap[store.value.name]
                field = dict(owner.shape.fields).get(store.attr) if isinstance(owner, Node) else None
                kind = kinds[2 if isinstance(value, types.Float) else int(isinstance(value, types.Integer))]
                if field in kinds and kinds.index(kind) > kinds.index(field):
                    raise Widen(owner.shape.cls, store.attr, kind)
        return False


class Pipeline(CompilerBase):  # type: ignore[misc]
    strict = False

    def define_pipelines(self) -> list[Any]:
        passes = DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_Prepare, IRProcessing)
        passes.add_pass_after(_Typed, NopythonTypeInference)
        passes.finalize()
        return [passes]


class StrictPipeline(Pipeline):
    strict = True
