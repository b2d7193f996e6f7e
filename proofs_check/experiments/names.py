"""What figures and LaTeX tables call things, unless the user says otherwise."""

from collections.abc import Iterable, Mapping

import bwk_ref as bwk
from proofs_check.report.model import Name

READABLE = {
    "recommended-default": "Default",
    "recommended-stochastic": "Bernstein UCB",
    "recommended-adversarial": "Scaled LagrangeBwK",
    "recommended-full": "LagrangeBwK, AdaHedge",
    "lagrange": "LagrangeBwK",
    "lagrange-ix": "LagrangeBwK, Exp3-IX",
    "lagrange-full": "LagrangeBwK, Hedge",
    "primal-dual": "PrimalDualBwK",
    "ucb-bwk": "UCB-BwK",
    "thompson": "Thompson",
    "thompson-updated": "Thompson, updated",
    "random-guess": "Random guess",
    "vector-costs": "Vector costs",
    "vector-bwk-guess": "Vector BwK, guessing",
    "dual-descent": "Dual descent",
    "lagrange-cbwlc": "LagrangeCBwLC",
    "refill-primal-dual": "CBwLC, capped",
    "soft-uncapped": "CBwLC, uncapped",
    "sliding-window": "Sliding window",
    "ucb1": "UCB1",
    "fixed": "The prediction",
    "augmented-full": "Augmented, virtual",
    "augmented-split": "Augmented, split",
    "augmented-bandit": "Augmented, bandit",
    "vector-bwk": "Vector BwK",
    "vector-bwk-stochastic": "Vector BwK, i.i.d.",
    "check-and-switch": "Check and switch",
    "soft-capped": "CBwLC, told a cap",
    "horizon": "horizon T",
    "T": "horizon T",
    "budget": "budget B",
    "rho": "budget per round ρ",
    "pi": "trust π",
    "error": "error of the prediction",
    "share": "share of the benchmark",
    "violation": "violation, in largest costs",
}


def checked(labels: Mapping[str, str] | None, known: Iterable[str]) -> dict[str, str]:
    known = list(known)
    if unknown := [name for name in labels or {} if name not in known]:
        raise bwk.InputError(f"there is no {unknown[0]!r} to label; there are: {', '.join(known)}")
    return {name: str(label) for name, label in (labels or {}).items()}


def named(name: str, labels: Mapping[str, str], advised: bool = False) -> Name:
    return Name.of(name + " †" * advised, labels.get(name, READABLE.get(name, name)) + " †" * advised)
