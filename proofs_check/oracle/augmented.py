"""The claim augmented=PI: consistency and robustness."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

import bwk_ref as bwk
from proofs_check.arithmetic.theorems import consistency, robustness
from proofs_check.framework.claim import Case, Claim
from proofs_check.oracle import bounds, families
from proofs_check.oracle.expected import TYPICAL, Expected
from proofs_check.oracle.families import HORIZON, LONGEST, LONGEST_THOROUGH, Family
from proofs_check.oracle.guarantee import DELTA_CONSISTENCY, Guarantee, own_family
from proofs_check.oracle.request import Request
from proofs_check.oracle.subject import Subject


def claims(subject: Subject, request: Request, pi: float) -> list[Claim]:
    """Theorem 3.1 of Drago, Celli and Eliáš, with its o(T) made explicit."""
    terms = f"π = {pi:g}, L' is L at the budget (1 − π)B, {bounds.SKIPPED}, and {bounds.LAGRANGE}"
    consistent = Guarantee(
        "(π + (1 − π)ρ) OPT_FD",
        functools.partial(consistency, pi),
        functools.partial(bounds.consistency, pi),
        "μ OPT_FD + φ(π OPT_FD, δ) + min(μρ OPT_FD + L', (1 − π)ρ OPT_FD) when the prediction is optimal, "
        f"where φ is Bernstein's deviation, {terms}",
        r"(\pi + (1-\pi)\rho)\,\mathrm{OPT}_{FD} - \mathrm{ALG} \leq \mu\,\mathrm{OPT}_{FD} + \varphi"
        r" + \min(\mu\rho\,\mathrm{OPT}_{FD} + L',\ (1-\pi)\rho\,\mathrm{OPT}_{FD})",
        "derived",
        DELTA_CONSISTENCY,
    ).amended(request, bound := request.bounds.get("augmented"))
    robust = Guarantee(
        "(1 − π)ρ OPT_FD",
        functools.partial(robustness, pi),
        functools.partial(bounds.robustness, pi),
        f"μρ OPT_FD + L' whatever the prediction, where {terms}",
        r"(1-\pi)\rho\,\mathrm{OPT}_{FD} - \mathrm{ALG} \leq \mu\rho\,\mathrm{OPT}_{FD} + L'",
        "derived",
    ).amended(request, bound)

    if request.instances:
        good = own_family(request, {"prediction": "best"})
        bad = own_family(request, {"prediction": "null"}, {"prediction": "worst"})
        claims = [consistent.claim("augmented.consistency", subject, good)]
        return claims + (
            [Expected(robust, TYPICAL).claim("augmented.robustness", subject, bad)] if pi < 1 else []
        )
    claims = [
        consistent.claim(f"augmented.{key}", subject, family._replace(cases=cases))
        for key, family in families.CONSISTENCY.items()
        if (cases := _non_vacuous(consistent, family.cases, LONGEST // 4))
    ]
    if pi < 1 and bound is None:
        claims.append(_worthless(robust, subject, pi))
    if pi < 1 and (cases := _non_vacuous(robust, families.ROBUSTNESS.cases, LONGEST)):
        late = _non_vacuous(robust, [families.LATE_REWARD], LONGEST_THOROUGH)
        family = families.ROBUSTNESS._replace(cases=cases)
        late = [{**case, "longest": LONGEST_THOROUGH} for case in late]
        claims.append(Expected(robust, TYPICAL).claim("augmented.robustness", subject, family, thorough=late))
    if not claims:
        raise bwk.InputError("the bound for augmented is so large that earning nothing would meet it")
    expected = ["augmented.cliff"] * (pi > 0) + ["augmented.robustness"] * (pi < 1)
    if absent := [id for id in expected if all(claim.id != id for claim in claims)]:
        remark = f"{' and '.join(absent)}: not run, since at π = {pi:g} the bound is vacuous within reach"
        claims[-1] = replace(claims[-1], evaluate=functools.partial(_remarking, claims[-1].evaluate, remark))
    return claims


def _remarking(evaluate: Callable[..., Any], remark: str, /, *args: Any, **case: Any) -> list[Any]:
    found = evaluate(*args, **case)
    return [replace(i, remark=i.remark or remark) if getattr(i, "holds", True) else i for i in found]


def _non_vacuous(guarantee: Guarantee, hard: Sequence[Case], longest: int) -> list[Case]:
    """Each case at the first doubled horizon where earning nothing breaks the guarantee, if there is one."""
    found = []
    for case in hard:
        small = guarantee.setting({**case, "horizon": 1_000}, np.random.default_rng(0))
        horizon = case["horizon"]
        while horizon <= longest:
            target, allowance = guarantee.at(horizon, small)
            if allowance < 0.8 * target:
                found.append({**case, "horizon": horizon})
                break
            horizon *= 2
    return found


def _worthless(robust: Guarantee, subject: Subject, pi: float) -> Claim:
    """Where every real arm pays 1 for nothing, a learner earns before it has learnt, so π may be near 1.

    The horizon makes μ at most (1 − π)/2, as far as LONGEST allows. A learner that plays null in at most half
    of its rounds then earns (1 − π) OPT_FD/4, which is at least twice what is asked. In the other cases the
    prediction first burns all the budget that it is let; even uniform play leaves the other share alive.
    """

    def sized(case: Case) -> Case:
        needed = math.ceil(32 * math.log(LONGEST) / (case["rho"] * (1 - pi)) ** 2)
        return families.fixed({**case, "horizon": max(HORIZON, min(needed, LONGEST))})

    def allowance(problem: bwk.Problem, opt: float) -> float:
        return (7 / 8 if 2 * bounds.mu(problem) <= 1 - pi else 1) * (1 - pi) * problem.rho * opt

    hard = [families.sequence(1, [1], [(1, 0)] * 3, prediction="null")]
    for arm in (0, 2) if pi >= 0.4 else ():
        xi = np.eye(4)[arm].tolist()
        burning, free = [(0, x) for x in xi[:3]], [(1 - x, 0) for x in xi[:3]]
        hard.append(families.sequence(pi / 2, [3, 2], burning, free, prediction=xi))
    guarantee = replace(
        robust,
        allowance=allowance,
        formula=f"(7/8)(1 − π)ρ OPT_FD, π = {pi:g}, when the prediction is worthless and the others are free",
        latex=r"\mathrm{ALG} \geq (1-\pi)\rho\,\mathrm{OPT}_{FD}/8",
    )
    exposes = (
        "the worst-case side hardly plays: its probability is negative, or the prediction spends its share"
    )
    family = Family(exposes, [sized(case) for case in hard])
    return replace(Expected(guarantee, TYPICAL).claim("augmented.worthless", subject, family), shrink=None)
