"""A theorem of your own about a built-in algorithm: approximately stationary input.

Fikioris and Tardos (COLT 2023, Theorem 4): if no arm's reward ever falls below σ_r times its maximum, and no
cost below σ_c times its maximum, LagrangeBwK earns (ρ + σ_r max(0, σ_c − ρ)) OPT_FD, less its learners'
regrets. docs/guide/own-claims.md derives the constants used here.

    bwk-ref verify docs/examples/stationary.py
    bwk-ref verify docs/examples/stationary.py --controls
"""

import numpy as np
from hypothesis import strategies as st

import bwk_ref as bwk
from proofs_check import Claim, Inequality, halve
from proofs_check.stats import azuma

DELTA = 0.01


def share(rho, sigma_r, sigma_c):
    return rho + sigma_r * max(0.0, sigma_c - rho)


def share_without_sigma_r(rho, sigma_r, sigma_c):
    """The control: as if rewards could drift at no loss."""
    return rho + max(0.0, sigma_c - rho)


def two_phases(horizon, rho, sigma_r, sigma_c, switch, arms):
    """Each arm is [reward, cost, good]: its maxima, and whether its good phase comes first or second."""
    reward, cost, good_first = np.array(arms, dtype=float).T
    good = (np.arange(horizon) < switch * horizon)[:, None] == (good_first > 0)
    rewards, costs = reward * np.where(good, 1, sigma_r), cost * np.where(good, sigma_c, 1)
    return bwk.Adversarial(rewards, costs, budget=rho * horizon)


def evaluate(share, rng, *, horizon, rho, sigma_r, sigma_c, switch, arms):
    sequence = two_phases(horizon, rho, sigma_r, sigma_c, switch, arms)
    promised = share(rho, sigma_r, sigma_c) * bwk.best_fixed(sequence).value
    earned = bwk.run(bwk.LagrangeBwK(primal=bwk.Hedge()), sequence, rng).reward

    lam, hedge = 1 / rho, bwk.Hedge()
    primal = (1 + lam) * (hedge.bound(len(arms) + 1, horizon) + azuma(horizon, 1, DELTA))
    allowance = primal + lam * hedge.bound(2, horizon) + lam
    return Inequality(promised - earned, allowance, "shortfall", delta=DELTA, vacuous=allowance >= promised)


def generated():
    part = st.floats(0.2, 1)
    arm = st.tuples(part, part, st.booleans()).map(list)
    return st.fixed_dictionaries(
        {
            "horizon": st.just(100_000),
            "rho": st.floats(0.2, 0.8),
            "sigma_r": part,
            "sigma_c": part,
            "switch": st.floats(0.1, 0.9),
            "arms": st.lists(arm, min_size=1, max_size=3),
        }
    )


# The optimum spends everything in the good phase, where a policy that keeps its pace cannot.
FRONT_LOADED = [
    {"horizon": 200_000, "rho": rho, "sigma_r": r, "sigma_c": c, "switch": rho / c, "arms": [[1, 1, True]]}
    for rho, r, c in [(0.5, 0.5, 1.0), (0.25, 0.8, 1.0), (0.4, 0.6, 0.8)]
]

stationary = Claim(
    "stationary.share",
    "On (σ_r, σ_c)-stationary input, (ρ + σ_r max(0, σ_c − ρ)) OPT_FD − ALG ≤ Reg_P + λ Reg_D + λ.",
    evaluate,
    subject=share,
    control=share_without_sigma_r,
    source="Fikioris and Tardos, Theorem 4",
    cases=FRONT_LOADED,
    repeats=2,
    search=generated,
    examples=20,
    shrink=halve("horizon", least=1000),
)
