"""Adversarial LagrangeBwK (Immorlica, Sankararaman, Schapire and Slivkins, JACM 2022): guess the optimum."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bwk_ref.algorithms.lagrange import LagrangeBwK
from bwk_ref.algorithms.shared.untimed import Untimed
from bwk_ref.learners import Exp3P, Hedge, LearnerFactory
from bwk_ref.model import Problem, validation
from bwk_ref.model.errors import InputError


def multiplier(guess: Any, d: Any, B: Any) -> Any:
    """λ = T₀/B, for T₀ = guess/(d + 1)."""
    return guess / ((d + 1) * B)


def expected_share(opt: Any, low: Any, high: Any, d: Any, m: Any = math) -> Any:
    """The mean of guess/(d + 1), counted only when the guess is at most `opt`, for low ≤ opt ≤ high."""
    return (opt - low) / ((d + 1) * m.log(high / low))


@dataclass(frozen=True)
class RandomGuess:
    """LagrangeBwK without the time resource, at λ = g/((d + 1)B) for a guess g of OPT_FD. ln g is uniform.

    On every run with g ≤ OPT_FD, ALG ≥ g/(d + 1) − dλ − Reg_P − λ Reg_D. So the competitive ratio is
    (d + 1) ln(high/low), where LagrangeBwK's is T/B, provided that low ≪ OPT_FD ≤ high and that B and OPT_FD
    are far above the learners' regrets: B ≫ √(Tn ln n) by default. Below that it can earn next to nothing.

    Args:
        guesses: the lowest and the highest g, in units of the largest reward. By default √T and T.
        primal: a learner over the arms. Its kind of feedback is the algorithm's.
        dual: a full-feedback learner over the d resources. With one resource there is nothing to learn.

    >>> import bwk_ref as bwk
    >>> rising = bwk.instances.rising_rewards(4, 4, budget=1000)
    >>> bwk.run(RandomGuess((625, 625), bwk.Hedge()), rising, rng=0).reward > 625 / 2
    True
    """

    guesses: tuple[float, float] | None = None
    primal: LearnerFactory = field(default=Exp3P())
    dual: LearnerFactory = field(default=Hedge())
    supports = ("norm",)

    def __post_init__(self) -> None:
        if self.guesses is not None:
            ends = validation.numbers(self.guesses, "guesses")
            if ends.shape != (2,):
                raise InputError(f"guesses must be the lowest and the highest guess, not {self.guesses!r}")
            validation.between(ends[1], "the highest guess")
            validation.between(ends[0], "the lowest guess")
            validation.between(ends[0], "the lowest guess", 0, ends[1], closed=True)

    def __call__(self, problem: Problem, rng: np.random.Generator) -> Any:
        d, T = problem.n_resources, problem.horizon
        low, high = (math.sqrt(T), T) if self.guesses is None else self.guesses
        guess = low * (high / low) ** rng.random()
        dual, lam = Untimed(self.dual if d > 1 else Hedge()), multiplier(guess, d, problem.budget)
        return LagrangeBwK(self.primal, dual, multiplier=lam)(problem, rng)
