"""The claims no-regret and rate=ALPHA, in the classical model."""

import functools
import json
from dataclasses import replace
from typing import Any

import numpy as np

import bwk_ref as bwk
from proofs_check.framework.claim import Case, Claim, Inconclusive
from proofs_check.framework.rates import LONGEST, NEGLIGIBLE
from proofs_check.oracle import bounds, cases, families, vanishing
from proofs_check.oracle.families import HORIZON, LONGEST_THOROUGH, STOCHASTIC, Family
from proofs_check.oracle.guarantee import GRID, Guarantee, Setting, own_family
from proofs_check.oracle.request import Request
from proofs_check.oracle.subject import Subject, draw_seed, tolerant
from proofs_check.recording import recount
from proofs_check.recording.loss import Loss, loss_of
from proofs_check.report.model import Figure

RECOUNTED = 256_000
"""Up to this horizon the stopping round is recounted, which would slow the longer runs by a third."""
CLOSE = ("small-gap", "low-price")
"""Until close arms are told apart a loss looks linear, so no rate is asked of these families."""

NO_REGRET = Guarantee(
    "OPT_LP",
    lambda rho: 1,
    bounds.no_regret,
    f"max(L, Δ(1 + OPT_LP/B)), where {bounds.LAGRANGE}, and {bounds.UCB}",
    r"\mathrm{OPT}_{LP} - \mathrm{ALG} \leq \max(L,\ \Delta\,(1 + \mathrm{OPT}_{LP}/B))",
    "derived",
    sequences=False,
)


def _bounded(subject: Subject, request: Request) -> list[Claim]:
    """The inequality that the user's bound states."""
    guarantee = NO_REGRET.amended(request, request.bounds["no-regret"])
    if request.instances:
        return [guarantee.claim("no-regret.instances", subject, own_family(request, {}))]
    sizes: Case = {"horizon": [HORIZON * 3 // 4], "longest": [HORIZON * 3], "rho": [0.7, 0.5, 0.9]}
    search = {"search": cases.generated(GRID, (2, 3), 2, 0, **sizes), "examples": 10}
    long = [families.fixed({**case, "horizon": LONGEST_THOROUGH}) for case in STOCHASTIC["long-run"].cases]
    more: dict[str, dict[str, Any]] = {"search": search, "long-run": {"thorough": long}}
    hard = STOCHASTIC | {"search": Family("", [])}
    return [guarantee.claim(f"no-regret.{key}", subject, hard[key], **more.get(key, {})) for key in hard]


def _benchmark(instance: bwk.Instance) -> bwk.Optimum:
    recount.benchmark(instance)
    return bwk.lp_bound(instance)


@functools.lru_cache(maxsize=256)
def _known_benchmark(case: str) -> bwk.Optimum:
    return _benchmark(cases.build(json.loads(case), np.random.default_rng(0)))


def _pseudo_regret(own: cases.Own, subject: Subject, case: Case, seed: int) -> Loss:
    instance = cases.build(case, np.random.default_rng(seed), own)
    try:
        trace = subject.run(instance, seed)
    except bwk.PolicyError as error:
        if own and instance.horizon != cases.samples(own)[case["instance"]].horizon:
            raise Inconclusive(f"growth needs other horizons than yours, and there {error}") from error
        raise
    if instance.horizon <= RECOUNTED:
        recount.totals(trace)
    loss = loss_of(trace, _benchmark(instance) if own else _known_benchmark(json.dumps(case)))
    if case.get("credit") and loss.total < NEGLIGIBLE * instance.horizon:
        # Haste costs nothing here, and hides a margin on the pace until it fades. As a credit, that shows.
        return replace(loss, total=loss.total - loss.best.value * (instance.horizon / loss.last - 1))
    return loss


def _own_case(case: Case, instance: bwk.Instance) -> Case | None:
    """Its arms may be close and its budget tight, so only a loss beyond the proven allowance convicts."""
    opt = bwk.lp_bound(instance).value / instance.max_reward
    if opt <= 0:
        return None
    allowance = NO_REGRET.at(LONGEST, Setting(instance, opt, None))[1]
    least = min(instance.horizon, LONGEST)
    return {**case, "least": least, "scale": opt / instance.horizon, "excused": allowance / LONGEST**0.5}


def no_regret(subject: Subject, request: Request, name: str = "no-regret") -> list[Claim]:
    """With a bound, the inequality that it states. Otherwise growth, for "rate" at the rate asked for."""
    if name in request.bounds:
        return _bounded(subject, request)
    guarantee, own = NO_REGRET.amended(request, None), request.instances
    hard = {key: family.cases for key, family in STOCHASTIC.items()} | {"search": [families.IRREGULAR]}
    if own:
        stretched = filter(None, map(_own_case, cases.own_cases(own), cases.samples(own)))
        hard = {"instances": list(stretched)}
        if not hard["instances"]:
            raise bwk.InputError("nothing can be earned on these instances, so no policy has any regret")

    def illustrate(subject: Subject, rng: np.random.Generator, **case: Any) -> list[Figure]:
        short = case if own else {**case, "horizon": min(HORIZON, subject.longest)}
        return subject.figures(cases.build(short, rng, own), draw_seed(rng))

    def claim(key: str) -> Claim:
        rate = request.rate if name == "rate" and key not in CLOSE else None
        measure = functools.partial(_pseudo_regret, own)
        new = vanishing.claim(
            f"{name}.{key}",
            subject,
            measure,
            hard[key],
            rate=rate,
            delta=request.delta,
            illustrate=illustrate,
        )
        stored = tolerant(functools.partial(guarantee.evaluate, ""), guarantee.label)
        return replace(new, evaluate=functools.partial(_either, new.evaluate, stored))

    return [claim(key) for key in hard]


def _either(growth: Any, allowance: Any, /, *args: Any, **case: Any) -> Any:
    """A stored case with no ladder is one run against the proven allowance."""
    return (growth if "least" in case else allowance)(*args, **case)
