"""A guarantee of reward: a fraction of a benchmark, less an allowance. It makes one claim of each family."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

import bwk_ref as bwk
from bwk_ref.instances.adversarial import sequence_of
from bwk_ref.model import Array
from proofs_check.framework.claim import Case, Claim, Inequality
from proofs_check.oracle import cases, growth
from proofs_check.oracle.families import DELTA, LONGEST_THOROUGH, Family
from proofs_check.oracle.request import Bound, Request
from proofs_check.oracle.subject import Declined, Subject, draw_seed, tolerant
from proofs_check.recording import recount
from proofs_check.recording.loss import loss_of, play_of
from proofs_check.report.model import Figure

DELTA_CONSISTENCY = 0.05
"""An augmented algorithm overshoots its share with a probability of its own choosing."""
GRID = (0.5, 1, 0, 0.1, 0.9, 0.3, 0.7)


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
    stated_delta: float | None = None

    def amended(self, request: Request, bound: Bound | None) -> Guarantee:
        """With the user's bound, confidence and instances."""
        guarantee = replace(self, own=request.instances, stated_delta=request.delta)
        if bound is not None:
            guarantee = replace(
                guarantee,
                allowance=lambda problem, _: bound(problem),
                formula=str(bound),
                latex=self.latex.partition(r"\leq")[0] + r"\leq \mathrm{bound}",
                source="yours",
            )
        for instance in cases.samples(request.instances):
            guarantee.require_hypothesis(instance)
        return guarantee

    def require_hypothesis(self, instance: bwk.Instance) -> None:
        if instance.features:
            raise bwk.InputError(
                f"the claim is about the classical model, and {instance!r} has {instance.features[0]}"
            )
        if not self.sequences:
            if instance.kind != "stochastic":
                raise bwk.InputError(
                    f"no-regret is about i.i.d. input, and {instance!r} is not. The claim for "
                    "sequences is competitive; bwk.Stochastic draws the same rows independently"
                )
            instance.means()  # OPT_LP needs them
        if self.source != "yours":
            cases.require_separate_budgets(instance, "unless you give a bound of your own, the claim")

    @property
    def label(self) -> str:
        return f"{self.target} − ALG ≤ allowance"

    def setting(self, case: Case, rng: np.random.Generator) -> Setting:
        instance, advice = cases.build(case, rng, self.own), case.get("prediction")
        self.require_hypothesis(instance)
        if self.sequences:
            instance = sequence_of(instance, rng)
        (opt, mixture), arms = recount.benchmark(instance), np.eye(instance.problem.n_arms)
        if advice == "worst":
            advice = arms[instance.outcomes()[0][:, :-1].sum(axis=0).argmin()].tolist()
        named = {"best": mixture, "null": arms[-1]}
        prediction = named[advice] if isinstance(advice, str) else advice and np.array(advice, float)
        return Setting(instance, opt, prediction)

    def measure(self, subject: Subject, setting: Setting, seed: int) -> growth.Point:
        instance, _, prediction = setting
        if not self.own:
            subject.afford(instance.horizon)
        trace = subject.run(instance, seed, prediction)
        target, allowance = self.at(instance.horizon, setting)
        point = growth.Point(instance.horizon, target - recount.totals(trace).reward, allowance, target)
        if point.loss <= allowance:
            return point
        if self.sequences:
            return point._replace(account=play_of(trace))
        return point._replace(account=(loss := loss_of(trace)), cause=loss.cause)

    def vacuity(self, point: growth.Point, setting: Setting, name: str) -> str:
        """What was earned under an allowance that asks for nothing, and from where it would ask."""
        longer = (point.horizon * 2**k for k in range(1, 40))
        decides = next((T for T in longer if (at := self.at(T, setting))[1] < at[0]), None)
        unit, earned = setting.instance.max_reward, point.worst - point.loss
        share = f", {earned / point.worst:.1%} of" if point.worst > 0 else " against"
        return (
            f"on {name} it earned {earned * unit:,.6g}{share} the target {point.worst * unit:,.6g}, "
            f"but the allowance is {point.allowance * unit:,.6g}. At this pace it could decide "
            f"{f'from about T = {decides:,}' if decides else 'at no horizon'}; share=S decides at any"
        )

    def follow_up(self, subject: Subject, rng: np.random.Generator, **case: Any) -> str:
        def measure(horizon: int) -> growth.Point:
            return self.measure(subject, self.setting({**case, "horizon": horizon}, rng), draw_seed(rng))

        return growth.persists(measure, growth.least(case, rng, self.own))

    def evaluate(
        self, exposes: str, subject: Subject, rng: np.random.Generator, **case: Any
    ) -> Iterator[Inequality]:
        return self._judge(exposes, subject, rng, case, [])

    def _judge(
        self, exposes: str, subject: Subject, rng: Any, case: Case, last: list[tuple[Setting, int]]
    ) -> Iterator[Inequality]:
        """`last` is left holding the last run's setting and seed."""

        def measure(horizon: int) -> growth.Point:
            sized = case if "instance" in case else {**case, "horizon": horizon}
            last[:] = [(self.setting(sized, rng), draw_seed(rng))]
            return self.measure(subject, *last[0])

        if "instance" not in case:
            yield from growth.climb(
                measure, lambda T: self.at(T, last[0][0])[1], case, self.label, self.delta, exposes
            )
            return
        point, name = measure(0), f"your instance {case['instance']}"
        remark = self.vacuity(point, last[0][0], name) if point.allowance >= point.worst else ""
        yield growth.inequality(point, self.label, self.delta, f"on {name}", remark)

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
            regret = (opt - target + allowance) * instance.max_reward
            return subject.figures(instance, seed, prediction, regret)
        return []

    def claim(self, id: str, subject: Subject, family: Family, **more: Any) -> Claim:
        longer = [{**case, "longest": LONGEST_THOROUGH} for case in family.cases if "longest" in case]
        default = self.source != "yours"
        delta = self.stated_delta or self.delta
        guarantee = replace(self, delta=delta)
        return Claim(
            id,
            f"With probability {1 - delta:g}, {self.target} − ALG ≤ {self.formula}",
            tolerant(functools.partial(guarantee.evaluate, family.exposes), self.label),
            subject=subject,
            source=self.source,
            cases=family.cases,
            repeats=family.repeats,
            thorough=[*longer, *more.pop("thorough", ())],
            shrink=cases.smaller,
            follow_up=self.follow_up if default else None,
            latex=self.latex,
            illustrate=self.illustrate,
            **more,
        )


def own_family(request: Request, *extras: Case) -> Family:
    own = cases.own_cases(request.instances)
    return Family("", [{**case, **extra} for case in own for extra in extras], repeats=3)
