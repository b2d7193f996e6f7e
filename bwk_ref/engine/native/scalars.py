"""Arithmetic on single numbers. Where Python would raise or outgrow 64 bits, the interpreter takes over."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from bwk_ref.engine.native import heap
from bwk_ref.engine.native.emitter import Emitter, Value, Word, number, primitive

EXACT = 2**53
"""Below this an integer is the same number as a float."""

COMPARISONS = {
    np.less: ("olt", operator.lt),
    np.less_equal: ("ole", operator.le),
    np.greater: ("ogt", operator.gt),
    np.greater_equal: ("oge", operator.ge),
    np.equal: ("oeq", None),
    np.not_equal: ("une", None),
}
_RING = {np.add: "add", np.subtract: "sub", np.multiply: "mul"}
_BITWISE = {np.bitwise_and: operator.and_, np.bitwise_or: operator.or_, np.bitwise_xor: operator.xor}


def double(code: Emitter, value: Value) -> Word:
    how = {float: "bitcast", int: "sitofp", bool: "sitofp"}[value.kind.cls]
    return code.emit(how + " i64 {} to double", value.word)


def _float(code: Emitter, register: Word, numpy: Word = 0) -> Value:
    return number(float, code.emit("bitcast double {} to i64", register), numpy)


def _compare(code: Emitter, how: str, a: Word, b: Word) -> Word:
    return code.emit("zext i1 {} to i64", code.emit(f"fcmp {how} double {a}, {b}"))


def _require_exact(code: Emitter, *values: Value) -> None:
    for value in values:
        if value.kind.cls is int:
            code.require((value.word < EXACT) & (value.word > -EXACT), "an integer is beyond 2**53")


def converted(code: Emitter, value: Value, cls: type) -> Word:
    """The bits of `cls(value)`."""
    source = heap.NUMBERS[value.kind.cls][0].cls
    if source is cls or (source, cls) == (bool, int):
        return value.word
    if cls is float:
        return (
            heap.bits(float(value.word))
            if isinstance(value.word, int)
            else _float(code, double(code, value)).word
        )
    if source is int:
        return code.equal(value.word, 0) ^ 1
    if cls is bool:
        return _compare(code, "une", double(code, value), 0.0)
    code.require((value.word & (2**63 - 1)) < heap.bits(2.0**62), "a float is too large for an integer")
    return code.emit("fptosi double {} to i64", double(code, value))


@primitive()
def cast(code: Emitter, value: Value, cls: Value, numpy: Value) -> Value:
    return number(cls.known, converted(code, value, cls.known), numpy.word)


def binary(code: Emitter, op: Any, a: Value, b: Value) -> Value | None:
    """The operator that this ufunc stands for, or None if the library has it."""
    classes, x, y, numpy = {a.kind.cls, b.kind.cls}, a.word, b.word, a.words[1] | b.words[1]
    if op in COMPARISONS:
        how, whole = COMPARISONS[op]
        if float in classes:
            _require_exact(code, a, b)
            return number(bool, _compare(code, how, double(code, a), double(code, b)), numpy)
        return number(bool, whole(x, y) if whole else code.equal(x, y) ^ (op is np.not_equal), numpy)
    if op in _BITWISE and float not in classes:
        return number(bool if classes == {bool} else int, _BITWISE[op](x, y), numpy)
    if classes == {bool}:
        code.require(numpy ^ 1, "it does arithmetic on two of NumPy's truth values")
    if op is np.divide:
        code.require(numpy | converted(code, b, bool), "it divides by zero")
        _require_exact(code, *(() if float in classes else (a, b)))
    if op is np.divide or (op in _RING and float in classes):
        return _float(
            code, code.emit(f"f{_RING.get(op, 'div')} double {double(code, a)}, {double(code, b)}"), numpy
        )
    if op in _RING:
        result = getattr(operator, _RING[op])(x, y)
        if isinstance(result, int):
            code.require(abs(result) < 2**63, "an integer outgrows 64 bits")
        elif not code.frame.library:
            function = f"{{{{i64, i1}}}} @llvm.s{_RING[op]}.with.overflow.i64"
            code.declarations.add(f"declare {function}(i64, i64)".format())
            over = code.emit(
                "extractvalue {{i64, i1}} {}, 1", code.emit(f"call {function}(i64 {{}}, i64 {{}})", x, y)
            )
            code.require(code.emit("zext i1 {} to i64", over) ^ 1, "an integer outgrows 64 bits")
        return number(int, result, numpy)
    if op is np.power and float not in classes and isinstance(x, int) and isinstance(y, int) and 0 <= y < 64:
        code.require(abs(x**y) < 2**63, "an integer outgrows 64 bits")
        return number(int, x**y, numpy)
    if op in (np.floor_divide, np.remainder) and float not in classes:
        code.require(y > 0, "it divides by an integer that is not positive")
        if isinstance(x, int) and isinstance(y, int):
            return number(int, x % y if op is np.remainder else x // y, numpy)
        rest = code.emit("srem i64 {}, {}", x, y)
        if op is np.remainder:
            return number(int, rest + (rest < 0) * y, numpy)
        return number(int, code.emit("sdiv i64 {}, {}", x, y) - (rest < 0), numpy)
    return None


@primitive()
def with_sign(code: Emitter, value: Value, keep: Value) -> Value:
    """A float's negative, or if `keep` is False its magnitude."""
    flipped = value.word ^ -(2**63) if keep.known else value.word & (2**63 - 1)
    return number(float, flipped, value.words[1])


@primitive()
def libm(code: Emitter, name: Value, *values: Value) -> Value:
    """A function of the C library, which Python's math calls too. LLVM may not replace it by its own."""
    exact = name.known in ("sqrt", "floor", "ceil", "rint")
    function = f"double @llvm.{name.known}.f64" if exact else f"double @{name.known}"
    code.declarations.add(f"declare {function}({', '.join(['double'] * len(values))})")
    arguments = ", ".join(f"double {double(code, value)}" for value in values)
    return _float(code, code.emit(f"call {function}({arguments}) {'' if exact else 'nobuiltin readnone'}"))


@primitive()
def power_of_two(code: Emitter, k: Value) -> Value:
    code.require((k.word > -1023) & (k.word < 1024), "a power of two is not a normal float")
    return number(float, (k.word + 1023) * 2**52)


def call_address(code: Emitter, address: Word, returns: str, *arguments: tuple[str, Word]) -> Word:
    signature = f"{returns} ({', '.join(form for form, _ in arguments)})"
    function = code.emit(f"inttoptr i64 {{}} to {signature}*", address)
    text = f"call {returns} {function}({', '.join(form + ' {}' for form, _ in arguments)})"
    return (code.do if returns == "void" else code.emit)(text, *(word for _, word in arguments))
