"""Hard instances. Each family is built to expose one kind of fault.

They have few arms and large budgets, so the textbook bounds are soon non-vacuous. cases.py gives the format.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from proofs_check.framework.claim import Case

HORIZON, LONGEST, LONGEST_THOROUGH = 64_000, 1_024_000, 4_096_000
DELTA = 0.02
"""The share of runs that may break an inequality."""


class Family(NamedTuple):
    exposes: str
    cases: Sequence[Case]
    repeats: int = 1


def purpose(exposes: str) -> str:
    """A sentence to append. The cause of a failure is not measured, so none is asserted."""
    return (
        f". Other faults fail this instance too, but it was built for this one: {exposes}" if exposes else ""
    )


def arms(rho: float, *outcomes: Sequence[float], coins: Sequence[int] = (), **more: Any) -> Case:
    """Independent rounds. Each outcome is one arm's (reward, cost, cost, ...)."""
    table = np.array(outcomes, float)
    case = {"rewards": table[:, 0].tolist(), "costs": table[:, 1:].tolist(), "coins": list(coins), "rho": rho}
    return {**case, "horizon": HORIZON, "longest": LONGEST, **more}


def sequence(
    rho: float, phases: Sequence[float] | str, *rows: Sequence[Sequence[float]], **more: Any
) -> Case:
    """Each row is one phase: a (reward, cost, cost, ...) for every arm."""
    table = np.array(rows, float)
    case = {"phases": phases, "rewards": table[..., 0].tolist(), "costs": table[..., 1:].tolist(), "rho": rho}
    return {**case, "horizon": HORIZON, "longest": LONGEST, **more}


GOOD, BAD, NULL = (0.9, 0.3), (0.1, 0.3), (0, 0)
CONSTANT_WINNER = arms(0.75, (0.2, 0.1), (1, 0.1), horizon=LONGEST)
# Prices that are never rescaled reach exp(√(B ln 2)), which overflows from B = 727,000. Ties among infinite
# or NaN scores go to the first arm or the last, so the winner is neither.
LARGE_BUDGET = arms(1, (0.1, 0.1), (1, 0.1), (0.1, 0.1), horizon=LONGEST)

COARSE: Case = {"trusted": 256_000}
"""Of a case aimed at gross faults: a loss that clearly heads for 0 is not followed until it is small."""
USELESS, WINNER = (0.02, 0.3), (0.98, 0.3)
CLOSE_REWARDS = (0.477, 0.523, 0.477), (0.501, 0.522, 0.501), (0.522, 0.501), (0.501, 0.522)
"""Pairs too: among three, the stale index of a neglected arm can push the wrong one out of a near tie."""

# No pace, cost or optimal mixture is a round number, so that rounding loses something.
STOCHASTIC = {
    "best-arm": Family(
        "one arm dominates and is not found, or not kept to: arms counted from 1, a normalisation or a clip "
        "that erases the rewards, no importance weight, lasting exploration, or an early stop",
        [arms(0.8, WINNER, USELESS, USELESS, USELESS, coins=range(4))],
    ),
    "small-gap": Family(
        "a good arm is not told from the best: rounded estimates, a fixed temperature or tolerance, or a "
        "stale importance weight",
        [arms(1, *((reward, 0.2) for reward in rewards)) for rewards in CLOSE_REWARDS],
    ),
    "exploration": Family(
        "an arm that starts unluckily is never tried again: too little exploration, or no optimism",
        [arms(0.9, (0.37, 0.1), (0.5, 0.1), coins=[1], seeds=150, **COARSE)],
        repeats=3,
    ),
    "pacing": Family(
        "an expensive arm burns the budget: costs are ignored, or the price is slow or has the wrong sign",
        [arms(0.437, (1, 0.98), (0.82, 0.33))],
    ),
    "time": Family(
        "a cheap arm that pays little is preferred: time is not a resource, or a zero cost is divided by",
        [arms(0.7, (0.1, 0), (0.1, 0.01), (0.97, 0.6), **COARSE)],
    ),
    "slack": Family(
        "a resource that is not scarce is priced: one price moves for all resources, or only one is watched",
        [arms(0.53, (0.95, 0.5, 0.49), (1, 0, 0.97), **COARSE)],
    ),
    "negative-price": Family(
        "a slack budget is spent on an expensive, bad arm: prices go negative, or the budget is an equality",
        [arms(0.8, (0, 1), (0.9, 0.05), **COARSE)],
    ),
    "low-price": Family(
        "an arm that is worth its cost is refused: a fixed penalty, a floor on a price, or a least profit",
        [arms(0.96, (0.95, 0, 0), (0.98, 0.92, 0.92)), arms(0.283, (0, 1), (0.029, 0), (1, 1), **COARSE)],
    ),
    "high-price": Family(
        "the optimal price is above 1 and is not reached: prices have the wrong range, or a fixed penalty",
        [arms(0.213, (1, 0.45), (0.62, 0.19), **COARSE)],
    ),
    "mixing": Family(
        "the optimum mixes two arms and one is played: a single best arm is sought, or the learner cannot "
        "follow the prices",
        [
            arms(0.463, (1, 0.94, 0.07), (0.7, 0.04, 0.88), **COARSE),
            arms(0.424, (0.5, 0.06), (0.97, 0.83), coins=[0, 1], **COARSE),
        ],
    ),
    "dear": Family(
        "every arm costs more than ρ, and the best value is missed: a margin on the pace, rounded costs, "
        "null is never played, or an LP without it fails and the failure is swallowed",
        [
            arms(0.824, (1, 0.913), least=LONGEST, credit=True),
            arms(0.337, (1, 0.96), (0.25, 0.58), coins=[0, 1], **COARSE),
        ],
    ),
    "free": Family(
        "play stalls or ends early when costs are zero or tiny: start-up waits for a cost, the wrong "
        "quantity is charged, or rounds are capped",
        [arms(0.08, (1, 0.001), **COARSE), arms(0.4, NULL, (1, 0), **COARSE)],
    ),
    "long-run": Family(
        "a constant winner is forgotten: weights or prices overflow or are clipped, or rounds are capped",
        [{**case, "least": LONGEST, **COARSE} for case in (CONSTANT_WINNER, LARGE_BUDGET)],
    ),
}
IRREGULAR = arms(
    0.371,
    (0.31, 0.72, 0.18, 0.55),
    (0.12, 0.09, 0.81, 0.33),
    (0.47, 0.64, 0.93, 0.12),
    (0.93, 0.13, 0.27, 0.58),
    (0.05, 0.41, 0.02, 0.76),
    (0.26, 0.88, 0.49, 0.91),
    (0.84, 0.66, 0.21, 0.08),
    coins=range(7),
    **COARSE,
)
"""More arms and resources than any family has."""

HIGH, LOW = (1, 0.2), (0, 0.2)
ADVERSARIAL = {
    "steady": Family(
        "one arm is best throughout and is not found, or is refused: a fault of the learner or of the prices",
        [sequence(0.9, [1], [(0, 1), (0.1, 0), HIGH]), sequence(0.9, [1], [(0.4, 0.9), LOW])],
        repeats=2,
    ),
    "switch": Family(
        "the best arm changes and is not followed: losses multiplied by the learner's own probabilities, no "
        "importance weight, or weighted gains with no exploration",
        [
            sequence(0.9, [1, 3], [HIGH, LOW], [LOW, HIGH]),
            sequence(1, [1, 3], [(0.4, 0), (0.8, 0)], [(1, 0), (0.2, 0)]),
        ],
        repeats=2,
    ),
    "stale": Family(
        "an arm that was measured once is never tried again: the learner assumes independent rounds",
        [sequence(0.9, [4, 1, 15], [LOW, LOW], [(0.3, 0.2), LOW], [(0.3, 0.2), HIGH])],
    ),
    "alternation": Family(
        "the leader is followed too closely: a rate that is too large, or no randomness",
        [sequence(1, "cycle", [HIGH, LOW], [LOW, HIGH]), sequence(1, "cycle", [LOW, HIGH], [HIGH, LOW])],
    ),
    "late-reward": Family(
        "the budget is gone before the rewards come: no pacing, or pacing of only one resource",
        [
            sequence(0.5, [58, 42], [(0.15, 1)], [(1, 0)], horizon=4 * HORIZON),
            sequence(0.5, [4, 58, 38], [(1, 0, 1)], [(0.1, 0, 1)], [(1, 0, 0)], horizon=4 * HORIZON),
        ],
    ),
    "early-reward": Family(
        "the rewards come first and are passed over: prices start high and fall too slowly",
        [sequence(0.8, [3, 2], [(1, 1)], [(0, 1)])],
    ),
}

# "prediction" is "best", the sequence's best fixed mixture, or a mixture.
CONSISTENCY = {
    "consistency": Family(
        "a perfect prediction is followed less than π of the time, or its share of the budget is too small",
        [
            sequence(0.3, [3, 4, 3], [(0.05, 1), NULL], [(0.05, 1), NULL], [NULL, (1, 1)], prediction="best"),
            sequence(0.3, [3, 7], [(1, 1), NULL], [NULL, (0.05, 1)], prediction="best"),
            sequence(0.5, [1], [(1, 1, 0), (0, 1, 1), (1, 0, 1)], prediction="best"),
            sequence(1, [1], [LOW, HIGH], prediction="best"),
        ],
    ),
    "cliff": Family(
        "sampling overshoots a share just before the pay-off: no rounds are skipped, or too few",
        [
            sequence(
                1 / 3,
                [1, 1, 1],
                [(0, 1, 0, 0), (0.05, 0, 0, 1)],
                [(0, 0, 1, 0), (0.05, 0, 0, 1)],
                [(1, 0, 0, 1), (0, 0, 0, 0)],
                early=2,
                prediction="best",
                horizon=60_000,
            ),
            sequence(0.5, [1, 1], [(0, 1)], [(1, 0)], early=2, prediction="best"),
            sequence(
                0.25, [1, 1, 2], [(0, 1), NULL], [NULL, (0, 1)], [(1, 0), (1, 0)], early=2, prediction="best"
            ),
        ],
        repeats=3,
    ),
}
ROBUSTNESS = Family(
    "a worthless prediction costs the worst-case side its share: that side plays too rarely, the prediction "
    "spends its budget, or it keeps the pace of the whole budget and burns its share early",
    [
        sequence(0.9, [1], [(1, 0.5)], prediction=[0, 1]),
        sequence(0.8, [1], [(0, 1), (1, 0.5)], prediction=[1, 0, 0]),
        sequence(0.8, [1], [(1, 0.5), (0, 1)], prediction=[0, 1, 0]),
        sequence(0.5, [1], [(0, 1), (1, 0)], prediction=[1, 0, 0]),
    ],
)
LATE_REWARD = sequence(0.5, [0.55, 0.45], [(0.3, 1)], [(1, 0)], prediction=[0, 1])

_EXPENSIVE = [(1, 1)] * 12
BUDGET = {
    "fractional": Family(
        "the guard asks whether anything is left, not whether enough is",
        [
            arms(0, (1, c), (0.9, c), budget=B, horizon=400)
            for c, B in ((0.7, 10), (1, 7.5), (0.3, 2), (0.99, 1))
        ],
    ),
    "exhausted": Family(
        "a real arm is played after the budget is gone: there is no guard, or exploration bypasses it",
        [arms(0, (1, 1), (1, 1), budget=B, horizon=T) for B, T in ((5, 100), (20, 20_000), (9_000, 20_000))],
    ),
    "free-then-dear": Family(
        "a share of the budget is never charged, or the guard trusts the costs seen so far",
        [
            sequence(0, [k, 1], [(1, cheap)] * 2, [(1, 1)] * 2, budget=B, horizon=T)
            for k, cheap, B, T in (
                (1, 0, 10.5, 400),
                (4, 0.01, 20, 400),
                (1, 0, 1_500, 10_000),
                (3, 0, 400, 4_000),
            )
        ],
        repeats=4,
    ),
    "booking": Family(
        "the wrong quantity is charged: the reward, a mean, another arm's cost or another resource's",
        [
            arms(0, (0.1, 1), (0, 0), (0.05, 0.1), budget=6, horizon=600),
            arms(0, (1, 0.5), (1, 0.3), coins=[0, 1], budget=8, horizon=600),
            *(arms(0, (1, *np.eye(3)[j]), (1, *np.eye(3)[j] / 2), budget=9, horizon=600) for j in range(3)),
            arms(0, (1, 0.2, 1), (1, 0.1, 0.9), budget=[5, 12], horizon=600),
        ],
        repeats=4,
    ),
    "start-up": Family(
        "the first pull of each arm skips the guard or the bookkeeping",
        [arms(0, *_EXPENSIVE, budget=B, horizon=300) for B in (2, 15)],
        repeats=2,
    ),
}

EDGES = [
    *(arms(1, (0.5, 0.5), (1, 1), horizon=T) for T in (1, 2, 3, 10)),
    *(
        arms(0.5, outcome, outcome, horizon=500)
        for outcome in ((0, 0), (1, 0), (0, 1), (1, 1), (1e-12, 1e-12))
    ),
    arms(0.5, (0.5, 0.5), coins=[0], horizon=500),
    arms(0, (1, 1e-3), (0.5, 0), budget=1.5, horizon=2_000),
    arms(0.01, (1, 1), (0.2, 0.9), coins=[0, 1], horizon=5_000),
    arms(0.1, (1, 1), NULL, (0.5, 0.2), horizon=2_000, stop="overdraw"),
    arms(0, (1, 1, 0.5), (0.5, 0.1, 1), coins=[0, 1], budget=[50, 400], horizon=1_000),
    arms(0.3, *((k / 30, 1 - k / 30) for k in range(30)), coins=range(30), horizon=1_000),
    arms(0.3, *((k / 30, 0.1) for k in range(30)), horizon=20),
    arms(0.3, (1, *np.linspace(0, 1, 8)), (0.5, *np.linspace(1, 0, 8)), coins=[0, 1], horizon=1_000),
    *(arms(0.6, *np.roll([GOOD, BAD, BAD], k, axis=0), horizon=1_000) for k in range(3)),
    sequence(0.4, [1, 1, 1], [NULL, NULL], [(1, 1), NULL], [NULL, (1, 0)], horizon=3_000),
]


def fixed(case: Case) -> Case:
    """The case at its own horizon only, without the keys that it does not use."""
    unused = ("longest", "rho") if "budget" in case else ("longest",)
    return {key: value for key, value in case.items() if key not in unused}
