"""A theorem of your own about a model of your own: a budget that refills.

The balance starts at 0 and gains ρ a round. A round can be played only with a balance of at least 1. This is
outside bwk_ref's loop, so the file has its own, around two of the built-in learners. docs/guide/own-claims.md
derives the bound.

    bwk-ref verify docs/examples/refills.py
    bwk-ref verify docs/examples/refills.py --controls
"""

import math

import numpy as np
from hypothesis import strategies as st

import bwk_ref as bwk
from proofs_check import Claim, Inequality, halve
from proofs_check.stats import azuma

DELTA = 0.01


def step(horizon):
    return 1 / math.sqrt(horizon)


def step_without_root(horizon):
    """The control: the price learns too slowly."""
    return 1 / horizon


def play(step, rng, horizon, rho, rewards, costs):
    """The total reward, with Bernoulli outcomes of these means. The last arm is null."""
    n, lam = len(rewards), 1 / rho
    primal = bwk.Hedge()(bwk.Game(n, horizon), rng)
    dual = bwk.GradientDescent(rate=step(horizon))(bwk.Game(2, horizon), rng)
    outcomes = (rng.random((horizon, 2, n)) < [rewards, costs]).astype(float)
    balance = earned = 0.0
    for (r, c), draw in zip(outcomes, rng.random(horizon), strict=True):
        balance += rho
        if balance < 1:
            continue
        arm = min(primal.act().cumsum().searchsorted(draw, side="right"), n - 1)
        balance, earned, y = balance - c[arm], earned + r[arm], dual.act()[0]
        primal.observe_all((r - lam * y * (c - rho) + lam - 1) / (1 + lam))  # moved into [0, 1]
        dual.observe_all(np.array([c[arm], rho]))
    return earned


def evaluate(step, rng, *, horizon, rho, arms):
    rewards, costs = np.array(arms, dtype=float).T
    optimum = bwk.lp_bound(bwk.Bernoulli(rewards, costs, rho * horizon, horizon)).value
    earned = play(step, rng, horizon, rho, [*rewards, 0], [*costs, 0])

    lam = 1 / rho
    primal = bwk.Hedge().bound(len(arms) + 1, horizon) + 2 * azuma(horizon, 1, DELTA / 2)
    allowance = (1 + lam) * primal + lam * (1.5 * math.sqrt(horizon) + 1)
    return Inequality(
        optimum - earned,
        allowance,
        "regret",
        delta=DELTA,
        vacuous=allowance >= optimum,
        note="the price may not keep up with the spend",
    )


def generated():
    arm = st.lists(st.floats(0.2, 1), min_size=2, max_size=2)
    arms = st.lists(arm, min_size=1, max_size=3)
    return st.fixed_dictionaries({"horizon": st.just(10_000), "rho": st.floats(0.4, 0.9), "arms": arms})


refills = Claim(
    "refills.regret",
    "With a budget that refills by ρ a round, OPT_LP − ALG = O(λ √(T ln(n/δ))) with probability 1 − δ.",
    evaluate,
    subject=step,
    control=step_without_root,
    cases=[
        {"horizon": 20_000, "rho": 0.5, "arms": [[1.0, 1.0], [0.8, 0.45]]},  # the first arm starves the rest
        {"horizon": 20_000, "rho": 0.5, "arms": [[1.0, 1.0], [0.3, 0.0]]},  # the optimum is a mixture
    ],
    search=generated,
    examples=6,
    shrink=halve("horizon", least=1000),
)
