"""Draws from NumPy's default generator, PCG64, without a call. Each lane has its own."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bwk_ref.engine.lanes.vectors import COUNT, REAL, WIDTH, Code, Value
from bwk_ref.engine.memory import Unfit

MULTIPLIER = 0x2360ED051FC65DA44385DF649FCCF645


def words_of(generators: Sequence[np.random.Generator]) -> NDArray[np.float64]:
    """For each, the bits of its state and of its increment: four words, the low halves first."""
    states = [generator.bit_generator.state for generator in generators]
    if any(state["bit_generator"] != "PCG64" for state in states):
        raise Unfit("a generator is not a PCG64")
    raw = b"".join((s["state"]["inc"] << 128 | s["state"]["state"]).to_bytes(32, "little") for s in states)
    return np.frombuffer(raw, "<u8").astype(np.uint64).view(np.float64).reshape(-1, 4)


def uniform(code: Code, words: Value) -> Value:
    """`Generator.random()`, from the generators at these vectors. Lanes outside the mask do not advance."""
    code.declared.add("declare i64 @llvm.fshr.i64(i64, i64, i64)")
    first, lanes = code.convert("bitcast", words, "i64*"), iter(range(WIDTH))

    def step(operation: str, a: Value, b: object) -> Value:
        return code.emit(a.kind, f"{operation} {a}, {b.name if isinstance(b, Value) else b}")

    def joined(low: Value, high: Value) -> Value:
        low, high = (code.convert("zext", code.load(place), "i128") for place in (low, high))
        return step("or", step("shl", high, 64), low)

    def one(wanted: Value) -> Value:
        lane = next(lanes)
        places = [code.advanced(first, k * WIDTH + lane) for k in range(4)]
        old = joined(*places[:2])
        new = step("add", step("mul", old, MULTIPLIER), joined(*places[2:]).name)
        new = code.emit("i128", f"select {wanted}, {new}, {old}")
        low, high = (code.convert("trunc", half, COUNT) for half in (new, step("lshr", new, 64)))
        code.store(places[0], low)
        code.store(places[1], high)
        folded, turn = step("xor", low, high), step("lshr", high, 58)
        output = code.emit(COUNT, f"call i64 @llvm.fshr.i64({folded}, {folded}, {turn})")
        return code.convert("sitofp", step("lshr", output, 11), "double")

    return step("fmul", code.each(REAL, one, code.narrow_flag(code.mask)), code.cast(2.0**-53, REAL))
