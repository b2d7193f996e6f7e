"""A guarantee of reward: a fraction of a benchmark, less an allowance. It makes one claim of each family."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

import bwk_ref as bwk
from bwk_ref.model import Array
from proofs_check.claim import Case, Claim, Inequality
from proofs_check.oracle import cases, growth
from proofs_check.oracle.families import LONGEST_THOROUGH, Family
from proofs_check.oracle.request import Bound, Request
from proofs_check.oracle.subject import Declined, Subject, draw_seed, tolerant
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
class Guarantee:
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

    def amended(self, request: Request, bound: Bound | None) -> Guarantee:
        """With the user's bound, confidence and instances."""
        guarantee = replace(self, own=request.instances, delta=request.delta or self.delta)
        if bound is None:
            return guarantee
        latex = self.latex.partition(r"\leq")[0] + r"\leq \mathrm{bound}"
        return replace(
            guarantee,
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
        return self._judge(cause, subject, rng, case, [])

    def _judge(
        self,
        cause: str,
        subject: Subject,
        rng: np.random.Generator,
        case: Case,
        last: list[tuple[Setting, int]],
    ) -> Iterator[Inequality]:
        """`last` is left holding the last run's setting and seed."""

        def measure(horizon: int) -> growth.Point:
            last[:] = [(self.setting({**case, "horizon": horizon}, rng), draw_seed(rng))]
            (instance, opt, prediction), seed = last[0]
            reward = subject.run(instance, seed, prediction).reward / instance.max_reward
            target = self.fraction(min(instance.problem.rho, 1)) * opt
            return growth.Point(
                instance.horizon, target - reward, self.allowance(instance.problem, opt), target
            )

        if "instance" not in case:
            yield from growth.climb(
                measure, lambda T: self.at(T, last[0][0])[1], case, self.label, self.delta, cause
            )
            return
        point, name = measure(0), f"your instance {case['instance']}"
        remark = (
            f"on {name} the allowance {point.allowance:,.0f} is more than the target {point.worst:,.0f}: "
            "lengthen it, or give a bound of your own"
        )
        yield growth.inequality(
            point, self.label, self.delta, f"on {name}", remark * (point.allowance >= point.worst)
        )

    def at(self, horizon: int, setting: Setting) -> tuple[float, float]:
        """The target and the allowance of this setting, stretched to `horizon`."""
        problem, scale = setting.instance.problem, horizon / setting.instance.horizon
        stretched, opt = replace(problem, horizon=horizon, budget=problem.budget * scale), setting.opt * scale
        return self.fraction(min(problem.rho, 1)) * opt, self.allowance(stretched, opt)

    def illustrate(self, subject: Subject, rng: np.random.Generator, **case: Any) -> list[Figure]:
        """The very run that `evaluate` ends on."""
        last: list[tuple[Setting, int]] = []
        with contextlib.suppress(Declined):
            list(self._judge("", subject, rng, case, last))
            (instance, opt, prediction), seed = last[0]
            target, allowance = self.at(instance.horizon, last[0][0])
            return subject.figures(
                instance, seed, prediction, (opt - target + allowance) * instance.max_reward
            )
        return []

    def claim(self, id: str, subject: Subject, family: Family, **more: Any) -> Claim:
        longer = [{**case, "longest": LONGEST_THOROUGH} for case in family.cases if "longest" in case]
        return Claim(
            id,
            f"With probability {1 - self.delta:g}, {self.target} − ALG ≤ {self.formula}",
            tolerant(functools.partial(self.evaluate, family.cause), self.label),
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


def own_family(request: Request, *extras: Case) -> Family:
    return Family(
        "", [{**case, **extra} for case in cases.own_cases(request.instances) for extra in extras], 3
    )
