"""The claim competitive: ρ OPT_FD − o(T) on every sequence, in expectation."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from proofs_check.framework.claim import Case, Claim, Inequality
from proofs_check.framework.rates import FIRST
from proofs_check.oracle import bounds, cases, families, vanishing
from proofs_check.oracle.expected import Expected
from proofs_check.oracle.families import HORIZON, LONGEST, Family, arms
from proofs_check.oracle.guarantee import GRID, Guarantee, own_family
from proofs_check.oracle.request import Request
from proofs_check.oracle.subject import Subject, draw_seed, tolerant
from proofs_check.recording.loss import Loss, loss_of

COMPETITIVE = Guarantee(
    "ρ OPT_FD",
    lambda rho: rho,
    bounds.competitive,
    f"L, where {bounds.LAGRANGE}",
    r"\rho\,\mathrm{OPT}_{FD} - \mathrm{ALG} \leq L",
    "derived",
)
LASTING = [arms(1, (0, 0.2), (1, 0.2), (0, 0.9), seeds=20), arms(1, (1, 1), least=LONGEST)]
"""One round, repeated. At ρ = 1 no slack hides a small loss, and no lucky run makes up for another."""


def _regret(subject: Subject, case: Case, seed: int) -> Loss:
    return loss_of(subject.run(cases.build(case, np.random.default_rng(seed)), seed))


def _glance(subject: Subject, rng: np.random.Generator, **case: Any) -> Iterator[Inequality]:
    """Below 0, so that these checks follow the one on constant sequences, which convicts with fewer runs."""
    setting = COMPETITIVE.setting({**case, "horizon": min(FIRST, subject.longest)}, rng)
    point = COMPETITIVE.measure(subject, setting, draw_seed(rng))
    yield Inequality(point.loss / point.horizon - 2, 1, COMPETITIVE.label)


def claims(subject: Subject, request: Request) -> list[Claim]:
    expected = Expected(COMPETITIVE.amended(request, bound := request.bounds.get("competitive")))
    if request.instances:
        return [expected.claim("competitive.instances", subject, own_family(request, {}))]
    sizes: Case = {"horizon": [HORIZON * 3 // 4], "longest": [HORIZON * 3], "rho": [0.7, 0.5, 0.9]}
    search = cases.generated(GRID, (2, 3), 2, 3, **sizes)
    found = [
        expected.claim(f"competitive.{key}", subject, hard) for key, hard in families.ADVERSARIAL.items()
    ]
    found.append(expected.claim("competitive.search", subject, Family("", []), search=search, examples=10))
    if bound is None:
        found = [replace(claim, glance=tolerant(_glance, COMPETITIVE.label)) for claim in found]
        what = "On constant sequences at ρ = 1, OPT_FD − ALG"
        found.insert(
            0, vanishing.claim("competitive.lasting", subject, _regret, LASTING, what, delta=request.delta)
        )
    return found
