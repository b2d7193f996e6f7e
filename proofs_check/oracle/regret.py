"""The claims no-regret and competitive."""

from dataclasses import replace

from proofs_check.framework.claim import Case, Claim
from proofs_check.oracle import bounds, cases, families
from proofs_check.oracle.families import DELTA_SEQUENCES, HORIZON, LONGEST_THOROUGH, Family
from proofs_check.oracle.guarantee import GRID, Guarantee, own_family
from proofs_check.oracle.request import Request
from proofs_check.oracle.subject import Subject

NO_REGRET = Guarantee(
    "OPT_LP",
    lambda rho: 1,
    bounds.no_regret,
    f"max(L, Δ(1 + OPT_LP/B)), where {bounds.LAGRANGE}, and {bounds.UCB}",
    r"\mathrm{OPT}_{LP} - \mathrm{ALG} \leq \max(L,\ \Delta\,(1 + \mathrm{OPT}_{LP}/B))",
    "derived",
    sequences=False,
)
COMPETITIVE = Guarantee(
    "ρ OPT_FD",
    lambda rho: rho,
    bounds.competitive,
    f"L, where {bounds.LAGRANGE}",
    r"\rho\,\mathrm{OPT}_{FD} - \mathrm{ALG} \leq L",
    "derived",
    DELTA_SEQUENCES,
)


def _claims(
    name: str, guarantee: Guarantee, hard: dict[str, Family], phases: int, subject: Subject, request: Request
) -> list[Claim]:
    guarantee = guarantee.amended(request, request.bounds.get(name))
    if request.instances:
        return [guarantee.claim(f"{name}.instances", subject, own_family(request, {}))]
    sizes: Case = {"horizon": [HORIZON * 3 // 4], "longest": [HORIZON * 3], "rho": [0.7, 0.5, 0.9]}
    search = cases.generated(GRID, (2, 3), 2, phases, **sizes)
    claims = [guarantee.claim(f"{name}.{key}", subject, family) for key, family in hard.items()]
    return [*claims, guarantee.claim(f"{name}.search", subject, Family("", []), search=search, examples=10)]


def no_regret(subject: Subject, request: Request) -> list[Claim]:
    winners = families.CONSTANT_WINNER, families.LARGE_BUDGET
    long = [families.fixed({**case, "horizon": LONGEST_THOROUGH}) for case in winners]
    claims = _claims("no-regret", NO_REGRET, families.STOCHASTIC, 0, subject, request)
    return [replace(claim, thorough=long) if claim.id.endswith("long-run") else claim for claim in claims]


def competitive(subject: Subject, request: Request) -> list[Claim]:
    return _claims("competitive", COMPETITIVE, families.ADVERSARIAL, 3, subject, request)
