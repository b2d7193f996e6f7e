"""Policies of every signature that follow a script, and write down all that they are shown and told."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np

import bwk_ref as bwk
from bwk_ref.engine.state import state
from bwk_ref.model import Array, Matrix
from proofs_check.simulator import Model, Round

ACT, OBSERVE, FORCED = -10.0, -20.0, -30.0
SIXTEENTHS = 16
"""Probabilities are multiples of one over this, so that floats subtract them from a draw exactly."""


@dataclass(eq=False)
class _Tape:
    script: Matrix
    tape: Array
    written: int = 0
    asked: int = 0

    def note(self, value: float) -> None:
        if self.written < len(self.tape):
            self.tape[self.written] = value
        self.written += 1

    def see(self, values: Array) -> None:
        for j in range(len(values)):
            self.note(values[j])

    def see_all(self, rewards: Array, costs: Matrix) -> None:
        self.see(rewards)
        for i in range(len(costs)):
            self.see(costs[i])

    def answer(self) -> Any:
        self.note(ACT)
        self.asked += 1
        return self.script[(self.asked - 1) % len(self.script)]


class _Careless(_Tape):
    """A user's class. It overwrites what it is handed, and answers in every form that is allowed."""

    def see(self, values: Array) -> None:
        room = self.tape[self.written : self.written + len(values)]
        room[:], values[:] = values[: len(room)], 0.75
        self.written += len(values)

    def answer(self) -> Any:
        p = super().answer()
        forms = (np.argmax, lambda p: int(p.argmax())) if p.max() == 1 else (np.copy, list, tuple)
        return forms[self.asked % len(forms)](p)


def _blind(self: _Tape) -> Any:
    return self.answer()


def _context(self: _Tape, context: Array) -> Any:
    self.see(context)
    return self.answer()


def _preview(self: _Tape, rewards: Array, costs: Matrix) -> Any:
    self.see_all(rewards, costs)
    return self.answer()


def _both(self: _Tape, context: Array, rewards: Array, costs: Matrix) -> Any:
    self.see(context)
    self.see_all(rewards, costs)
    return self.answer()


def _optional(self: _Tape, context: Any = None, rewards: Any = None, costs: Any = None) -> Any:
    if context is not None:
        self.see(context)
    if rewards is not None:
        self.see_all(rewards, costs)
    return self.answer()


def _observe(self: _Tape, arm: int, reward: float, cost: Array) -> None:
    self.note(OBSERVE - arm)
    self.note(reward)
    self.see(cost)


def _observe_all(self: _Tape, arm: int, rewards: Array, costs: Matrix) -> None:
    self.note(OBSERVE - arm)
    self.see_all(rewards, costs)


def _forced(self: _Tape, cost: Array) -> None:
    self.note(FORCED)
    self.see(cost)


SIGHTS = {"blind": _blind, "context": _context, "preview": _preview, "both": _both, "optional": _optional}


@functools.cache
def _class(sight: str, full: bool, hears_forced: bool, built_in: bool) -> type[_Tape]:
    members: dict[str, Any] = {"act": SIGHTS[sight], "__module__": __name__}
    members |= {"observe_all": _observe_all} if full else {"observe": _observe}
    members |= {"forced": _forced} if hears_forced else {}
    cls = type("Witness", (_Tape if built_in else _Careless,), members)
    return state(cls) if built_in else cls


@dataclass
class Witnesses:
    """A policy factory that keeps each policy that it builds, with its problem and its first draw."""

    script: Matrix
    sight: str
    full: bool
    hears_forced: bool
    built_in: bool
    built: list[tuple[_Tape, bwk.Problem, float]] = field(default_factory=list)

    @staticmethod
    def drawn(rng: np.random.Generator, model: Model, **given: Any) -> Witnesses:
        n, sights = len(model.rewards[0]), ["blind", "context", "optional"]
        sights += ["preview", "both"] * 2 * model.preview + ["context"] * bool(model.contexts)
        script = rng.multinomial(SIXTEENTHS, rng.dirichlet([2] * (n - 1) + [0.5]), 7) / SIXTEENTHS
        script[::3] = np.eye(n)[[0, max(n - 2, 0), int(rng.integers(n))]]
        full, hears_forced, built_in = (rng.random(3) < [0.5, 0.75, 0.4]).tolist()
        kind = {"sight": rng.choice(sights), "full": full, "hears_forced": hears_forced, "built_in": built_in}
        return Witnesses(script, **kind | given)

    def __call__(self, problem: bwk.Problem, rng: np.random.Generator) -> Any:
        width = 2 * problem.n_arms * (problem.n_resources + 1) + problem.context_size + 2
        cls = _class(self.sight, self.full, self.hears_forced, self.built_in)
        self.built.append((cls(self.script, np.zeros(problem.horizon * width)), problem, rng.random()))
        return self.built[-1][0]

    def answers(self) -> Iterator[list[Fraction]]:
        exact = [list(map(Fraction, row)) for row in self.script.tolist()]
        while True:
            yield from exact

    def expected(self, model: Model, rows: Sequence[int], rounds: Sequence[Round]) -> Array:
        """What a witness of these rounds has written down."""
        offered = self.sight == "optional" and bool(model.contexts)
        contextual = self.sight in ("context", "both") or offered
        previews = self.sight in ("preview", "both") or (offered and model.preview)
        outcomes = {row: [np.array(each, float) for each in model.outcomes(row)] for row in set(rows)}
        tape: list[Any] = [[]]
        for row, (status, arm, *_) in zip(rows, rounds, strict=True):
            r, c = outcomes[row]
            if status == "free":
                tape += [model.context(row)] * contextual + [r, c.ravel()] * previews + [[ACT, OBSERVE - arm]]
                tape += [r, c.ravel()] if self.full else [[r[arm]], c[arm]]
            elif status == "forced" and self.hears_forced:
                tape += [[FORCED], 0 * c[arm]]
        return np.concatenate(tape)
