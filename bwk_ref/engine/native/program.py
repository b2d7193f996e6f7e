"""The machine code of one family of states, which serves every size, horizon and seed."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from bwk_ref.engine import machine
from bwk_ref.engine.native import objects
from bwk_ref.engine.native.emitter import Emitter, Reason, TooLarge, Value, number, primitive
from bwk_ref.engine.native.heap import Image, Layout
from bwk_ref.engine.native.translator import MAX_TURNS, Translator

MAX_PASSES = 30


@primitive()
def _crowded(code: Emitter) -> Value:
    used = code.advance("%top", 0) - code.named("%full") + code.advance("%noted", 0) - code.named("%end")
    return number(bool, (used > 0) | (code.advance("%turns", 0) > MAX_TURNS // 10))


def _steps(root: Any, tables: Any, columns: Any, progress: Any) -> None:
    """One step at a time, so that `progress` shows where it gave way: the steps taken, and if it stopped."""
    rows, draws, arms = columns
    for t in range(len(rows)):
        if _crowded():
            return
        if not root.play(*tables, rows[t : t + 1], draws[t : t + 1], arms[t : t + 1]):
            progress[1] = 1
            return
        progress[0] = t + 1


class Program:
    def __init__(self) -> None:
        self.layout, self.translations, self.compared = Layout(), 0, 0
        self.run: Callable[[int, int, int, int], int] | None = None
        self.reasons: list[Reason] = []
        self.refusal: str | None = None  # why it is never to be used

    def translate(self, arguments: tuple[Any, ...]) -> None:
        """Again and again, until it has seen every kind that each field and list is given."""
        self.run, self.translations, self.compared = None, self.translations + 1, 0
        loops: dict[Any, Any] = {}
        try:
            for _ in range(MAX_PASSES):
                code = Translator(self.layout, lambda: Image(self.layout, arguments, learn=True), loops)
                code.survey()
                version = self.layout.version
                with code.path():
                    given = [objects.outside(code, k, "the loop", lambda run, k=k: run[k]) for k in range(4)]  # type: ignore[misc]
                    code.inline(_steps, given, {})
                    code.do("ret i64 0")
                if version == self.layout.version:
                    break
            else:
                raise TooLarge
            self.reasons = list(code.reasons)
            self.run = machine.compiled(code.module(), "steps", 4, level=1)
        except TooLarge:
            self.refusal = "its code is too large to compile"
        except Exception as error:
            self.refusal = f"the compiler failed: {error!r}"
