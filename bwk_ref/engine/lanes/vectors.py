"""Writes LLVM's text for numbers that differ from lane to lane. Python's own numbers are constants."""

from __future__ import annotations

import contextlib
import functools
import itertools
import operator
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from bwk_ref.engine.memory import Unfit

WIDTH = 8
"""The number of lanes. LLVM splits them over as many registers as the processor needs."""

REAL, WHOLE, BITS = (f"<{WIDTH} x {entry}>" for entry in ("double", "i64", "i1"))
FLAG = f"<{WIDTH} x i64 >"  # all ones or all zeros. To LLVM it is WHOLE
COUNT = "i64"  # the same in all lanes, as a loop's counter is
ROUNDER = 1.5 * 2**52
"""Added to an integer, it leaves that in the low bits of the float, which is faster than a conversion."""

ARITHMETIC = {operator.add: "add", operator.sub: "sub", operator.mul: "mul", operator.truediv: "div"}
COMPARISONS = {operator.lt: "olt", operator.le: "ole", operator.gt: "ogt", operator.ge: "oge"}
COMPARISONS |= {operator.eq: "oeq", operator.ne: "une"}


@dataclass(frozen=True)
class Value:
    kind: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"


def bits(x: float) -> int:
    return int(struct.unpack("q", struct.pack("d", x))[0])


def constant(kind: str, x: Any) -> Value:
    forms: dict[str, Callable[[Any], str]] = {
        REAL: lambda x: f"double 0x{bits(x) % 2**64:016X}",
        WHOLE: lambda x: f"i64 {operator.index(x)}",
        FLAG: lambda x: f"i64 {-bool(x)}",
    }
    return Value(kind, f"<{', '.join([forms[kind](x)] * WIDTH)}>")


def kind_of(x: Any) -> str:
    if not isinstance(x, (Value, int, float)):
        raise Unfit(f"{type(x).__name__} is not a number")
    return x.kind if isinstance(x, Value) else {bool: FLAG, int: COUNT}.get(type(x), REAL)


class Code:
    """The body of one function. `mask` has the lanes for which the present statement counts."""

    def __init__(self) -> None:
        self.head, self.lines, self.declared = list[str](), list[str](), set[str]()
        self.names = (f"%_{k}" for k in itertools.count())
        self.mask: Any = True

    def emit(self, kind: str, text: str) -> Value:
        self.lines.append(f"{(name := next(self.names))} = {text}")
        return Value(kind, name)

    def cell(self, kind: str) -> Value:
        """Room for a value that crosses a branch."""
        self.head.append(f"{(name := next(self.names))} = alloca {kind}")
        return Value(f"{kind}*", name)

    def load(self, place: Value, more: str = "") -> Value:
        return self.emit(place.kind[:-1], f"load {place.kind[:-1]}, {place}{more}")

    def store(self, place: Value, x: Any, mask: Any = True) -> None:
        x = self.cast(x, place.kind[:-1])
        if mask is not True:
            x = self.select(mask, x, self.load(place))
            x = self.fenced(x) if x.kind == REAL else x  # or it would be a masked store, which is slow on AMD
        self.lines.append(f"store {x}, {place}")

    def advanced(self, place: Value, steps: Any) -> Value:
        return self.emit(place.kind, f"getelementptr {place.kind[:-1]}, {place}, {self.cast(steps, COUNT)}")

    def fenced(self, x: Value) -> Value:
        """The same bits, of which LLVM's optimiser knows nothing."""
        return self.convert(
            "bitcast", self.intrinsic("arithmetic.fence", self.convert("bitcast", x, REAL)), x.kind
        )

    def convert(self, how: str, x: Value, kind: str) -> Value:
        return self.emit(kind, f"{how} {x} to {kind}")

    def cast(self, x: Any, kind: str) -> Value:
        """Only an integer may be cast to WHOLE."""
        if not isinstance(x, Value):
            kind_of(x)
            return Value(kind, str(int(x))) if kind == COUNT else constant(kind, x)
        if x.kind == kind:
            return x
        if x.kind == COUNT:
            return self.cast(self.spread(x, WHOLE), kind)
        if kind == FLAG:
            return self.cast(self.apply(operator.ne, x, 0.0), FLAG)
        if x.kind == FLAG:
            return self.cast(self.select(x, 1.0, 0.0), kind)
        if kind == WHOLE:
            low = self.convert("bitcast", self.apply(operator.add, x, ROUNDER), WHOLE)
            return self.cast(self.apply(operator.sub, low, bits(ROUNDER)), WHOLE)
        high = self.convert("bitcast", self.apply(operator.add, x, bits(ROUNDER)), REAL)
        return self.cast(self.apply(operator.sub, high, ROUNDER), REAL)

    def apply(self, op: Any, a: Any, b: Any) -> Any:
        kinds = {kind_of(a), kind_of(b)}
        if not isinstance(a, Value) and not isinstance(b, Value):
            return op(a, b)
        if op in COMPARISONS:
            # Unless it is fenced, LLVM narrows a flag to a bit, and without AVX-512 shuffles it at each use.
            return self.fenced(self.convert("sext", self.compare(op, a, b), FLAG))
        if op in (operator.floordiv, operator.mod):  # of integers
            times = self.intrinsic("floor", self.apply(operator.truediv, a, b))
            return (
                self.apply(operator.sub, a, self.apply(operator.mul, times, b))
                if op is operator.mod
                else times
            )
        whole = kinds <= {COUNT, WHOLE} and op is not operator.truediv
        kind = (WHOLE if WHOLE in kinds else COUNT) if whole else REAL
        name = ARITHMETIC[op] if whole else f"f{ARITHMETIC[op]}"
        return self.emit(kind, f"{name} {self.cast(a, kind)}, {self.cast(b, kind).name}")

    def truth(self, x: Any) -> Any:
        return self.cast(x, FLAG) if isinstance(x, Value) else kind_of(x) and bool(x)

    def both(self, a: Any, b: Any) -> Any:
        if a is True or b is True:
            return b if a is True else a
        return self.emit(FLAG, f"and {self.cast(a, FLAG)}, {self.cast(b, FLAG).name}")

    def negated(self, a: Any) -> Any:
        a = self.truth(a)
        return self.emit(FLAG, f"xor {a}, {self.cast(True, FLAG).name}") if isinstance(a, Value) else not a

    def narrow_flag(self, test: Any) -> Value:
        return self.emit(BITS, f"icmp slt {self.cast(test, FLAG)}, zeroinitializer")

    def select(self, test: Any, a: Any, b: Any) -> Any:
        if not isinstance(test, Value):
            return a if test else b
        kind = kind_of(a) if kind_of(a) == kind_of(b) != COUNT else REAL
        if kind == test.kind == FLAG:
            a, b = self.both(test, self.cast(a, FLAG)), self.both(self.negated(test), self.cast(b, FLAG))
            return self.emit(FLAG, f"or {a}, {b.name}")
        test = test if test.kind == BITS else self.narrow_flag(test)
        return self.emit(kind, f"select {test}, {self.cast(a, kind)}, {self.cast(b, kind)}")

    def extreme(self, op: Any, *values: Any) -> Any:
        """Python's `max` if `op` is `gt`, and its `min` if that is `lt`."""
        return functools.reduce(lambda a, b: self.select(self.compare(op, b, a), b, a), values)

    def compare(self, op: Any, a: Any, b: Any) -> Any:
        if not isinstance(a, Value) and not isinstance(b, Value):
            return op(a, b)
        return self.emit(BITS, f"fcmp {COMPARISONS[op]} {self.cast(a, REAL)}, {self.cast(b, REAL).name}")

    def intrinsic(self, name: str, x: Any) -> Value:
        self.declared.add(f"declare {REAL} @llvm.{name}.v{WIDTH}f64({REAL})")
        return self.emit(REAL, f"call {REAL} @llvm.{name}.v{WIDTH}f64({self.cast(x, REAL)})")

    def entry(self, vector: Value, lane: Any) -> Value:
        return self.emit(vector.kind[:-1].split()[-1], f"extractelement {vector}, {self.cast(lane, COUNT)}")

    def each(self, kind: str, function: Callable[..., Value], *vectors: Value) -> Value:
        """A function of single numbers, for every lane, whatever the mask."""
        result = Value(kind, "undef")
        for lane in range(WIDTH):
            found = function(*(self.entry(vector, lane) for vector in vectors))
            result = self.emit(kind, f"insertelement {result}, {found}, i32 {lane}")
        return result

    def library(self, name: str, *arguments: Any) -> Value:
        """The C library's function, which Python calls too. One call serves lanes that all ask the same."""
        doubles = ", ".join(["double"] * len(arguments))
        self.declared.add(f"declare double @{name}({doubles}) nobuiltin readnone nounwind willreturn")

        def call(*numbers: Value) -> Value:
            return self.emit("double", f"call double @{name}({', '.join(map(str, numbers))})")

        vectors, result = [self.cast(x, REAL) for x in arguments], self.cell(REAL)
        firsts = [self.entry(vector, 0) for vector in vectors]
        self.store(result, self.spread(call(*firsts), REAL))
        like = (
            self.apply(operator.eq, self.spread(x, REAL), v) for x, v in zip(firsts, vectors, strict=True)
        )
        with self.only_if(self.any(self.negated(functools.reduce(self.both, like)))):
            self.store(result, self.each(REAL, call, *vectors))
        return self.load(result)

    def spread(self, x: Value, kind: str) -> Value:
        first = self.emit(kind, f"insertelement {kind} undef, {x}, i32 0")
        return self.emit(kind, f"shufflevector {first}, {kind} undef, <{WIDTH} x i32> zeroinitializer")

    def any(self, mask: Any) -> Value:
        return self.emit("i1", f"icmp ne {self.convert('bitcast', self.narrow_flag(mask), f'i{WIDTH}')}, 0")

    def label(self) -> str:
        self.lines += [f"br label {(name := next(self.names))}", f"{name[1:]}:"]
        return name

    @contextlib.contextmanager
    def only_if(self, test: Value, then: str = "") -> Iterator[None]:
        """A real branch, which ends with a jump to the label `then`, if there is one."""
        body, after = next(self.names), next(self.names)
        self.lines += [f"br {test}, label {body}, label {after}", f"{body[1:]}:"]
        yield
        self.lines += [f"br label {then or after}", f"{after[1:]}:"]

    def scaled(self, x: Any, k: Any) -> Value:
        """`math.ldexp`, where 2^k is a normal float."""
        exponent = self.apply(operator.mul, self.apply(operator.add, self.cast(k, WHOLE), 1023), 2**52)
        return self.cast(self.apply(operator.mul, x, self.convert("bitcast", exponent, REAL)), REAL)
