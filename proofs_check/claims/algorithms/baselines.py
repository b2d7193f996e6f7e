"""The budget-blind baseline is its learner, paid the rewards."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from hypothesis import strategies as st

import bwk_ref as bwk
from proofs_check.claims import generators
from proofs_check.framework.claim import Claim, Inequality
from proofs_check.recording.taps import LearnerTap


def blind(algorithm: Any, rng: np.random.Generator, **case: Any) -> Iterator[Inequality]:
    instance, tap = generators.sequence(**case), LearnerTap(bwk.UCB1())
    trace = bwk.run(algorithm(tap), instance, rng)
    arms = trace.arms[: trace.rounds]
    yield Inequality.true(
        np.array_equal(tap.p.argmax(axis=1), arms), "it plays the learner's choice, every round"
    )
    paid = instance.rewards[np.arange(len(arms)), arms]
    yield Inequality.true(np.array_equal(tap.seen[:, 0], paid), "the learner is paid the reward")


CLAIMS = [
    Claim(
        "budget-blind.rule",
        "The budget-blind baseline plays its learner's choices, and pays it the rewards alone. The control "
        "puts a price of 0.01 on the costs.",
        blind,
        subject=bwk.BudgetBlind,
        control=lambda learner: bwk.LagrangeBwK(learner, multiplier=0.01),
        evidence="pathwise",
        cases=[{"rewards": [[1, 0.5]], "costs": [[[1], [0.25]]], "rho": [0.5], "horizon": 50}],
        search=lambda: generators.tables(3, 3, 2, horizon=st.integers(8, 100)),
        examples=20,
    )
]
