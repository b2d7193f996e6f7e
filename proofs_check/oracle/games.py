"""Hard sequences of gains for one learner, and the instances on which it plays inside LagrangeBwK."""

from typing import Any

from proofs_check.framework.claim import Case
from proofs_check.oracle import families
from proofs_check.oracle.families import Family

HORIZON, LONGEST = 16_000, 256_000


def _gains(phases: Any, *rows: Any, rho: float = 0.5, **more: Any) -> Case:
    """A dual has one more action, time, which always gains ρ. A `finale` of the rounds repeats row 0."""
    return {
        "phases": phases,
        "rewards": list(rows),
        "rho": rho,
        "horizon": HORIZON,
        "longest": LONGEST,
        **more,
    }


SEQUENCES = {
    "winner": Family(
        "a constant winner is not found: the wrong sign or range, a rate without its square root, or a clip",
        [
            *(_gains([1], row) for row in ([1, 0], [0.1, 0.9], [0.6, 1, 0.7], [0, 0.1])),
            _gains([1], [0.2, 0.7], rho=0.1, coins=True),
            _gains([1], [0.5, 0.05], rho=0.9, coins=True),
            _gains([1], [1, 0.5], horizon=LONGEST),
        ],
    ),
    "switch": Family(
        families.ADVERSARIAL["switch"].exposes + ", or weights that underflow",
        [
            _gains([1, 3], [1, 0], [0, 1], rho=0.25),
            _gains([1, 3], [0.4, 0.8], [1, 0.2]),
            _gains([1, 2], [1, 1], [0, 0], rho=0.75),
            _gains([4, 1, 15], [0, 0], [0.3, 0], [0.3, 1], rho=0.25),
        ],
    ),
    "alternation": Family(
        families.ADVERSARIAL["alternation"].exposes,
        [
            *(_gains("cycle", *rows) for rows in ([[1, 0], [0, 1]], [[0, 1], [1, 0]], [[1, 1], [0, 0]])),
            _gains("cycle", [1, 0], [0, 1], rho=0.1, finale=0.05),  # Hedge's bound is nearly tight here
        ],
    ),
}
INSIDE = [
    families.fixed({**family.cases[0], "horizon": 2 * HORIZON})
    for family in (
        *map(families.STOCHASTIC.__getitem__, ("pacing", "slack", "negative-price", "mixing", "dear")),
        *map(families.ADVERSARIAL.__getitem__, ("switch", "late-reward")),
    )
]
