"""The claims no-regret, competitive and augmented: a fraction of a benchmark, less an allowance."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

import bwk_ref as bwk
from bwk_ref.algorithms import skipping
from bwk_ref.model import Array
from proofs_check.claim import Case, Claim, Inequality
from proofs_check.oracle import bounds, cases, families, growth
from proofs_check.oracle.families import HORIZON, LONGEST, LONGEST_THOROUGH, Family
from proofs_check.oracle.request import Bound, Request
from proofs_check.oracle.subject import Subject, draw_seed, unless_declined
from proofs_check.report.model import Figure

DELTA = 0.02
"""The share of runs that may break an inequality."""
DELTA_CONSISTENCY = 0.05
"""An augmented algorithm overshoots its share with a probability of its own choosing."""
DELTA_SEQUENCES = 0.15
"""Exp3 and Tsallis-INF are right in the mean only. When the best arm changes, some of their runs miss it."""
GRID = (0.5, 1, 0, 0.1, 0.9, 0.3, 0.7)
ANY_CAUSE = "none is known for this instance; the families that fail with it say more"


class Setting(NamedTuple):
    """`opt` is in the model's units."""

    instance: bwk.Instance
    opt: float
    prediction: Array | None


@dataclass(frozen=True)
class Promise:
    """fraction(ρ) · OPT − ALG ≤ allowance(problem, OPT), in all but `delta` of the runs."""

    target: str
    fraction: Callable[[float], float]
    allowance: Callable[[bwk.Problem, float], float]
    formula: str
    latex: str
    source: str
    delta: float = DELTA
    sequences: bool = True
    own: cases.Own = ()

    def amended(self, request: Request, bound: Bound | None) -> Promise:
        """With the user's bound, confidence and instances."""
        promise = replace(self, own=request.instances, delta=request.delta or self.delta)
        if bound is None:
            return promise
        latex = self.latex.partition(r"\leq")[0] + r"\leq \mathrm{bound}"
        return replace(
            promise,
            allowance=lambda problem, _: bound(problem),
            formula=str(bound),
            latex=latex,
            source="yours",
        )

    @property
    def label(self) -> str:
        return f"{self.target} − ALG ≤ allowance"

    def setting(self, case: Case, rng: np.random.Generator) -> Setting:
        instance, advice = cases.build(case, rng, self.own), case.get("prediction")
        if self.sequences and isinstance(instance, bwk.Stochastic):
            instance = instance.draw(rng)
        best, arms = bwk.benchmark(instance), np.eye(instance.problem.n_arms)
        if advice == "worst":
            assert isinstance(instance, bwk.Adversarial)
            advice = arms[instance.rewards[:, :-1].sum(axis=0).argmin()].tolist()
        named = {"best": best.mixture, "null": arms[-1]}
        prediction = named[advice] if isinstance(advice, str) else advice and np.array(advice, float)
        return Setting(instance, best.value / instance.max_reward, prediction)

    def evaluate(
        self, cause: str, subject: Subject, rng: np.random.Generator, **case: Any
    ) -> Iterator[Inequality]:
        settings = []

        def measure(horizon: int) -> growth.Point:
            instance, opt, prediction = self.setting({**case, "horizon": horizon}, rng)
            settings.append((problem := instance.problem, opt))
            reward = subject.run(instance, draw_seed(rng), prediction).reward / instance.max_reward
            target = self.fraction(min(problem.rho, 1)) * opt
            return growth.Point(problem.horizon, target - reward, self.allowance(problem, opt), target)

        def allowance(point: growth.Point, horizon: int) -> float:
            (problem, opt), scale = settings[-1], horizon / point.horizon
            return self.allowance(
                replace(problem, horizon=horizon, budget=problem.budget * scale), opt * scale
            )

        if "instance" in case:
            yield growth.inequality(
                measure(0), self.label, self.delta, f"on your instance {case['instance']}"
            )
        else:
            longest = case.get("longest", 0)
            yield from growth.climb(
                measure, allowance, case["horizon"], longest, self.label, self.delta, cause
            )

    def illustrate(self, subject: Subject, rng: np.random.Generator, **case: Any) -> list[Figure]:
        from proofs_check.report.figures import run_figures

        instance, _, prediction = self.setting(case, rng)
        factory = subject.factory(seed := draw_seed(rng), prediction)
        return subject.guarded(
            lambda: run_figures(factory, instance, np.random.default_rng(seed)), instance, seed
        )

    def claim(self, id: str, subject: Subject, family: Family, **more: Any) -> Claim:
        longer = [{**case, "longest": LONGEST_THOROUGH} for case in family.cases if "longest" in case]
        return Claim(
            id,
            f"With probability {1 - self.delta:g}, {self.target} − ALG ≤ {self.formula}",
            unless_declined(functools.partial(self.evaluate, family.cause), self.label),
            subject=subject,
            source=self.source,
            cases=family.cases,
            repeats=family.repeats,
            thorough=[*longer, *more.pop("thorough", ())],
            shrink=cases.smaller,
            latex=self.latex,
            illustrate=self.illustrate,
            **more,
        )


NO_REGRET = Promise(
    "OPT_LP",
    lambda rho: 1,
    bounds.no_regret,
    f"max(L, Δ(1 + OPT_LP/B)), where {bounds.LECTURE}, and {bounds.UCB}",
    r"\mathrm{OPT}_{LP} - \mathrm{ALG} \leq \max(L,\ \Delta\,(1 + \mathrm{OPT}_{LP}/B))",
    "derived",
    sequences=False,
)
COMPETITIVE = Promise(
    "ρ OPT_FD",
    lambda rho: rho,
    bounds.competitive,
    f"L, where {bounds.LECTURE}",
    r"\rho\,\mathrm{OPT}_{FD} - \mathrm{ALG} \leq L",
    "derived",
    DELTA_SEQUENCES,
)


def _own_family(request: Request, *extras: Case) -> Family:
    return Family(
        "", [{**case, **extra} for case in cases.own_cases(request.instances) for extra in extras], 3
    )


def _claims(
    name: str, promise: Promise, hard: dict[str, Family], phases: int, subject: Subject, request: Request
) -> list[Claim]:
    promise = promise.amended(request, request.bound_of(name))
    if request.instances:
        return [promise.claim(f"{name}.instances", subject, _own_family(request, {}))]
    sizes: Case = {"horizon": [HORIZON * 3 // 4], "longest": [HORIZON * 3], "rho": [0.7, 0.5, 0.9]}
    search = cases.generated(GRID, (2, 3), 2, phases, **sizes)
    claims = [promise.claim(f"{name}.{key}", subject, family) for key, family in hard.items()]
    return [
        *claims,
        promise.claim(f"{name}.search", subject, Family(ANY_CAUSE, []), search=search, examples=10),
    ]


def no_regret(subject: Subject, request: Request) -> list[Claim]:
    long = families.fixed({**families.CONSTANT_WINNER, "horizon": LONGEST_THOROUGH})
    claims = _claims("no-regret", NO_REGRET, families.STOCHASTIC, 0, subject, request)
    return [replace(claim, thorough=[long]) if claim.id.endswith("long-run") else claim for claim in claims]


def competitive(subject: Subject, request: Request) -> list[Claim]:
    return _claims("competitive", COMPETITIVE, families.ADVERSARIAL, 3, subject, request)


def augmented(subject: Subject, request: Request, pi: float) -> list[Claim]:
    """Theorem 3.1 of Drago, Celli and Eliáš, with its o(T) made explicit."""
    terms = f"π = {pi:g}, L' is L at the budget (1 − π)B, {bounds.SKIPPED}, and {bounds.LECTURE}"
    consistent = Promise(
        "(π + (1 − π)ρ) OPT_FD",
        functools.partial(skipping.consistency, pi),
        functools.partial(bounds.consistency, pi),
        "μ OPT_FD + φ(π OPT_FD, δ) + min(μρ OPT_FD + L', (1 − π)ρ OPT_FD) when the prediction is optimal, "
        f"where φ is Bernstein's deviation, {terms}",
        r"(\pi + (1-\pi)\rho)\,\mathrm{OPT}_{FD} - \mathrm{ALG} \leq \mu\,\mathrm{OPT}_{FD} + \varphi"
        r" + \min(\mu\rho\,\mathrm{OPT}_{FD} + L',\ (1-\pi)\rho\,\mathrm{OPT}_{FD})",
        "derived",
        DELTA_CONSISTENCY,
    ).amended(request, bound := request.bound_of("augmented"))
    robust = Promise(
        "(1 − π)ρ OPT_FD",
        functools.partial(skipping.robustness, pi),
        functools.partial(bounds.robustness, pi),
        f"μρ OPT_FD + L' whatever the prediction, where {terms}",
        r"(1-\pi)\rho\,\mathrm{OPT}_{FD} - \mathrm{ALG} \leq \mu\rho\,\mathrm{OPT}_{FD} + L'",
        "derived",
        DELTA_SEQUENCES,
    ).amended(request, bound)

    if request.instances:
        good = _own_family(request, {"prediction": "best"})
        bad = _own_family(request, {"prediction": "null"}, {"prediction": "worst"})
        claims = [consistent.claim("augmented.consistency", subject, good)]
        return claims + ([robust.claim("augmented.robustness", subject, bad)] if pi < 1 else [])
    claims = [
        consistent.claim(f"augmented.{key}", subject, family) for key, family in families.CONSISTENCY.items()
    ]
    if pi < 1 and bound is None:
        claims.append(_worthless(robust, subject, pi))
    if biting := _biting(robust, families.ROBUSTNESS.cases, LONGEST):
        late = _biting(robust, [families.LATE_REWARD], LONGEST_THOROUGH)
        family = families.ROBUSTNESS._replace(cases=biting)
        late = [{**case, "longest": LONGEST_THOROUGH} for case in late]
        claims.append(robust.claim("augmented.robustness", subject, family, thorough=late))
    return claims


def _biting(promise: Promise, hard: Sequence[Case], longest: int) -> list[Case]:
    """Each case at the first doubled horizon where earning nothing breaks the promise, if there is one."""
    found = []
    for case in hard:
        instance, opt, _ = promise.setting({**case, "horizon": 1_000}, np.random.default_rng(0))
        problem, horizon = instance.problem, case["horizon"]
        while horizon <= longest:
            scaled, value = (
                replace(problem, horizon=horizon, budget=problem.rho * horizon),
                opt * horizon / 1_000,
            )
            if promise.allowance(scaled, value) < 0.8 * promise.fraction(problem.rho) * value:
                found.append({**case, "horizon": horizon})
                break
            horizon *= 2
    return found


def _worthless(robust: Promise, subject: Subject, pi: float) -> Claim:
    """Where every real arm pays 1 for nothing, a learner earns before it has learnt, so π may be near 1.

    The horizon makes μ at most (1 − π)/2, as far as LONGEST allows. A learner that plays null in at most half
    of its rounds then earns (1 − π)T/4, which is twice what is asked.
    """
    rho = 1
    horizon = max(HORIZON, min(math.ceil(32 * math.log(LONGEST) / (1 - pi) ** 2), LONGEST))
    case = families.sequence(rho, [1], [(1, 0)] * 3, prediction="null", horizon=horizon)

    def allowance(problem: bwk.Problem, opt: float) -> float:
        return (7 / 8 if 2 * bounds.mu(problem) <= 1 - pi else 1) * (1 - pi) * rho * opt

    promise = replace(
        robust,
        allowance=allowance,
        formula=f"(7/8)(1 − π)ρ OPT_FD when every arm pays 1 for nothing and null is predicted, π = {pi:g}",
        latex=r"\mathrm{ALG} \geq (1-\pi)\rho\,\mathrm{OPT}_{FD}/8",
    )
    cause = "the worst-case side hardly plays: its probability is negative or too small"
    return replace(
        promise.claim("augmented.worthless", subject, Family(cause, [families.fixed(case)])), shrink=None
    )
