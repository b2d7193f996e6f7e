"""What figures and LaTeX tables call things, unless the user says otherwise."""

from collections import Counter
from collections.abc import Mapping, Sequence

import bwk_ref as bwk
from proofs_check.report.model import Name

ALGORITHMS = {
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
}
PARAMETERS = {
    "horizon": "horizon T",
    "T": "horizon T",
    "budget": "budget B",
    "rho": "budget per round ρ",
    "pi": "trust π",
    "error": "error of the prediction",
}


def checked(
    labels: Mapping[str, str] | None, algorithms: Sequence[str], others: Sequence[str]
) -> dict[str, str]:
    """No two algorithms get one label. A built-in one gives way, and goes by its name on the command line."""
    found, known = {name: str(label) for name, label in (labels or {}).items()}, [*algorithms, *others]
    if unknown := [name for name in found if name not in known]:
        raise bwk.InputError(f"there is no {unknown[0]!r} to label; there are: {', '.join(known)}")
    chosen = [found.get(name, name) for name in algorithms]
    if twice := [label for label, count in Counter(chosen).items() if count > 1]:
        raise bwk.InputError(f"two algorithms have the label {twice[0]!r}")
    return {name: name for name in algorithms if ALGORITHMS.get(name) in chosen} | found


def named(name: str, labels: Mapping[str, str], advised: bool = False) -> Name:
    return Name.of(name + " †" * advised, labels.get(name, ALGORITHMS.get(name, name)) + " †" * advised)
