"""The claims share=S and no-worse=REFERENCE: what a policy earns on given instances, at their own horizon."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

import bwk_ref as bwk
from bwk_ref.model import Array, validation
from bwk_ref.model.rule import Rule, require_support
from proofs_check.framework.claim import Case, Claim, Inconclusive, Inequality
from proofs_check.framework.means import Expectation
from proofs_check.oracle import cases, families
from proofs_check.oracle.models import families as model_families
from proofs_check.oracle.models.worth import Appraiser, Tally, tally
from proofs_check.oracle.request import Request
from proofs_check.oracle.subject import Declined, Subject, draw_seed, tolerant
from proofs_check.recording.loss import loss_of
from proofs_check.report.model import Figure

MARGIN = 0.01
"""How much less than the reference is no worse. An equal policy and a 2% worse one are then equally clear."""
TYPICAL_ROUNDS, TYPICAL_RUNS = 1_000_000, (30, 400)
MOST_ROUNDS, MOST_RUNS = 10_000_000, (100, 10_000)
"""When the runs seen count as typical, and when they end: after so many rounds, within these numbers."""
HORIZON = 20_000
FAMILIES = ("best-arm", "pacing", "mixing", "dear")
"""Without the user's instances, these stand in at HORIZON, or else the families of the model named."""
SHARE, NO_WORSE = (
    "the share of the benchmark that is lost",
    "the share of the reference's reward that is lost",
)


class Run(NamedTuple):
    """`value` is the reward less the price of any violation, in units of the largest reward."""

    value: float
    tally: Tally
    opt: float
    seed: int


@dataclass(frozen=True)
class Source:
    """One case: an instance, or a function that draws one for each run."""

    case: Case
    own: cases.Own

    @property
    def drawn(self) -> bool:
        return "instance" in self.case and callable(self.own[self.case["instance"]])

    @functools.cached_property
    def first(self) -> bwk.Instance:
        return cases.build(self.case, np.random.default_rng(0), self.own)

    @functools.cached_property
    def appraiser(self) -> Appraiser:
        return Appraiser(self.first)

    def instance(self, seed: int) -> bwk.Instance:
        return cases.build(self.case, np.random.default_rng(seed), self.own) if self.drawn else self.first

    def run(self, subject: Subject, seed: int, appraised: bool = True) -> Run:
        trace = subject.run(instance := self.instance(seed), seed)
        if not appraised:
            found = tally(trace)
            return Run(found.reward, found, math.nan, seed)
        worth = (appraiser := Appraiser(instance) if self.drawn else self.appraiser)(trace)
        return Run(appraiser.opt - worth.total, worth.tally, appraiser.opt, seed)

    @functools.cached_property
    def appraisable(self) -> bool:
        """Whether the benchmark is worth solving for a comparison, which can do without."""
        if self.drawn or (self.first.kind != "stochastic" and not self.first.problem.soft.any()):
            return False
        try:
            return bool(self.appraiser)
        except bwk.InputError:
            return False

    def cause(self, subject: Subject, seed: int) -> str:
        trace = subject.run(instance := self.instance(seed), seed)
        try:
            appraiser = Appraiser(instance) if self.drawn else self.appraiser
        except bwk.InputError:
            return (
                f"it spent {trace.spent.tolist()} of {instance.allowed.tolist()} in {trace.rounds:,} rounds"
            )
        plain = instance.kind == "stochastic" and not (instance.features or appraiser.estimated)
        return str(loss_of(trace, appraiser.best) if plain else appraiser(trace))

    @functools.cached_property
    def spread(self) -> Array:
        """σ: each resource's root-mean-square of cost − pace, over the rounds and the arms."""
        problem, squares = self.first.problem, np.zeros(self.first.problem.n_resources)
        for chunk in self.first.chunks(np.random.default_rng(0)):
            squares += np.square(chunk.costs[chunk.rows] - problem.pace).mean(axis=1).sum(axis=0)
        return np.sqrt(squares / problem.horizon)

    def __str__(self) -> str:
        return f"your instance {self.case['instance']}" if "instance" in self.case else self.case["name"]


@dataclass(frozen=True)
class Trial:
    """The runs on one source, which several expectations share. Each is made when it is first asked for."""

    source: Source
    runs: Callable[[int], Any]

    def expect(
        self, value: Callable[[Any], float], rhs: float, reach: float, label: str, tell: Callable[..., str]
    ) -> Expectation:
        """E[value(run)] ≤ rhs, where no run counts as further than `reach` from it.

        `tell(runs, middle)` reports the runs made. If they refute it, `middle` is the nearest to their mean.
        """
        T, seen, order = self.source.first.horizon, list[Any](), itertools.count()
        self.runs(0)  # a policy may decline the instance

        def sample() -> float:
            seen.append(self.runs(next(order)))
            return min(max(value(seen[-1]), rhs - reach), rhs + reach)

        def note() -> str:
            values = np.array([value(run) for run in seen])
            above = np.where(values >= min(values.mean(), values.max()), values, np.inf)
            return f"On {self.source}, {tell(seen, seen[above.argmin()])}"

        return Expectation(
            sample,
            rhs,
            label,
            within=(rhs - reach, rhs + reach),
            typical=int(np.clip(TYPICAL_ROUNDS // T, *TYPICAL_RUNS)),
            runs=int(np.clip(MOST_ROUNDS // T, *MOST_RUNS)),
            note=note,
            remark=lambda _, runs: f"in {runs:,} runs on {self.source}, {tell(seen, None)}",
        )


def _allowed(source: Source, request: Request, default: Array) -> Array:
    """The violation that each resource is allowed, in the user's units."""
    if request.violation is None:
        return default * source.first.cost_unit
    return validation.per_resource(request.violation, "violation", len(default), True)


def _share(
    share: float, request: Request, subject: Subject, rng: np.random.Generator, **case: Any
) -> Iterator[Expectation | Inequality]:
    source = Source(case, request.instances)
    instance, appraiser, T = source.first, source.appraiser, source.first.horizon
    trial = Trial(source, functools.cache(lambda _: source.run(subject, draw_seed(rng))))

    def violation(j: int, field: str, what: str, allowed: float) -> Expectation:
        def value(run: Run) -> float:
            return float(getattr(run.tally, field)[j] * instance.cost_unit[j])

        def tell(runs: list[Run], middle: Run | None) -> str:
            found = (
                f"{label} is {np.mean([value(run) for run in runs]):,.4g}, where {allowed:,.4g} is allowed"
            )
            return f"{found}. In one such run:\n{source.cause(subject, middle.seed)}" if middle else found

        label = f"the {what} violation of {instance.resource_names[j]}"
        return trial.expect(value, allowed, 2 * T * instance.max_cost[j], label, tell)

    for j in np.flatnonzero(instance.problem.soft).tolist():
        allowed, ahead = _allowed(source, request, source.spread * math.sqrt(T) * math.log(T + 1))[j], 0.0
        if instance.kind != "stochastic" and "plan" not in instance.features:  # the benchmark runs ahead too
            spends = appraiser.spends[:, j] - instance.problem.pace[j]
            ahead = max(spends.cumsum().max(), 0) * instance.cost_unit[j]
            yield violation(j, "violation", "final", allowed)
        yield violation(j, "worst", "worst running", allowed + ahead)

    def lost(run: Run) -> float:
        return 1 - run.value / run.opt if run.opt > 0 else 0.0

    def tell(runs: list[Run], middle: Run | None) -> str:
        opt = np.mean([run.opt for run in runs]) * instance.max_reward
        found = f"it earns {1 - np.mean([lost(run) for run in runs]):.2%} of the benchmark, {opt:,.6g}"
        found += " (estimated from a sample)" * appraiser.estimated
        return f"{found}. In one such run:\n{source.cause(subject, middle.seed)}" if middle else found

    if appraiser.opt <= 0 and not source.drawn:
        raise Inconclusive(f"the benchmark of {source} is 0, so any policy earns its share")
    if share == 0:
        yield Inequality(0, 0, SHARE, vacuous=True, gauge=False)
        return
    yield trial.expect(lost, 1 - share, T / appraiser.opt if appraiser.opt > 0 else 1, SHARE, tell)


def _no_worse(
    reference: Subject, request: Request, subject: Subject, rng: np.random.Generator, **case: Any
) -> Iterator[Expectation]:
    source, margin = Source(case, request.instances), MARGIN if request.margin is None else request.margin
    instance, T = source.first, source.first.horizon

    def theirs(seed: int) -> Run:
        try:
            return source.run(reference, seed, source.appraisable)
        except (bwk.PolicyError, Declined) as error:
            raise Inconclusive(f"the reference failed, and not your policy: {error}") from error

    def pair(_: int) -> tuple[Run, Run]:
        return source.run(subject, seed := draw_seed(rng), source.appraisable), theirs(seed)

    def causes(found: str, middle: tuple[Run, Run] | None) -> str:
        if middle is None:
            return found
        own, other = (source.cause(each, middle[0].seed) for each in (subject, reference))
        return f"{found}. In one such run:\n{own}\nThe reference, on the same draws:\n{other}"

    trial = Trial(source, functools.cache(pair))

    def violation(j: int) -> Expectation:
        def tell(pairs: list[tuple[Run, Run]], middle: tuple[Run, Run] | None) -> str:
            own, other = np.mean([[run.tally.worst[j] * unit for run in each] for each in pairs], axis=0)
            return causes(f"{what} is {own:,.4g}, and the reference's {other:,.4g}", middle)

        what, unit = f"the worst running violation of {instance.resource_names[j]}", instance.cost_unit[j]
        return trial.expect(
            lambda runs: (runs[0].tally.worst[j] - runs[1].tally.worst[j]) * unit,
            _allowed(source, request, margin * source.spread * T)[j],
            2 * T * instance.max_cost[j],
            f"{what}, less the reference's",
            tell,
        )

    yield from map(violation, np.flatnonzero(instance.problem.soft).tolist())

    def tell(pairs: list[tuple[Run, Run]], middle: tuple[Run, Run] | None) -> str:
        own, other = np.mean([[run.value for run in each] for each in pairs], axis=0) * instance.max_reward
        ratio = f" ({own / other - 1:+.2%})" if other > 0 else ""
        return causes(f"it earns {own:,.6g} against the reference's {other:,.6g}{ratio}", middle)

    def lost(runs: tuple[Run, Run]) -> float:
        """Its mean is at most the margin exactly if E[ALG] ≥ (1 − margin) E[REF], whatever the scale."""
        return (runs[1].value - runs[0].value - margin * abs(runs[1].value)) / scale + margin

    scale = abs(theirs(draw_seed(rng)).value) or 1.0
    yield trial.expect(lost, margin, T / scale, NO_WORSE, tell)


def _illustrate(own: cases.Own, subject: Subject, rng: np.random.Generator, **case: Any) -> list[Figure]:
    seed = draw_seed(rng)
    return subject.figures(Source(case, own).instance(seed), seed)


def _cases(request: Request) -> list[Case]:
    if request.instances:
        return cases.own_cases(request.instances)
    classical = {name: families.fixed(families.STOCHASTIC[name].cases[0]) for name in FAMILIES}
    named = model_families.hard(request.models) or classical
    return [{**case, "horizon": HORIZON, "name": f"the built-in {name}"} for name, case in named.items()]


def _claim(name: str, statement: str, evaluate: Any, label: str, subject: Subject, request: Request) -> Claim:
    where = (
        "On each of your instances" if request.instances else f"On built-in instances of {HORIZON:,} rounds"
    )
    soft = any(Source(case, request.instances).first.problem.soft.any() for case in _cases(request))
    return Claim(
        f"{name}.{'instances' if request.instances else 'built-in'}",
        f"{where}, {statement}{', with the soft constraints kept' * soft}",
        tolerant(evaluate, label),
        subject=subject,
        source="yours",
        cases=_cases(request),
        illustrate=functools.partial(_illustrate, request.instances),
    )


def share(subject: Subject, request: Request, least: float) -> list[Claim]:
    for case in _cases(request):  # a missing benchmark is bad input
        source = Source(case, request.instances)
        _allowed(source, request, source.appraiser.q)
    statement = f"the mean reward is at least {least:g} of the benchmark"
    return [_claim("share", statement, functools.partial(_share, least, request), SHARE, subject, request)]


def no_worse(subject: Subject, request: Request, reference: Subject) -> list[Claim]:
    for case in _cases(request):
        instance = Source(case, request.instances).first
        _allowed(Source(case, request.instances), request, instance.budget)
        try:
            require_support(reference.policy, instance.problem)
            if isinstance(reference.policy, Rule):  # ours, which is safe to start here
                reference.policy(instance.problem, np.random.default_rng(0))
        except bwk.InputError as error:
            raise bwk.InputError(f"the reference cannot play {instance!r}: {error}") from error
    margin = MARGIN if request.margin is None else request.margin
    statement = f"the mean reward is at least the reference's, less {100 * margin:g}% of it"
    evaluate = functools.partial(_no_worse, reference, request)
    return [_claim("no-worse", statement, evaluate, NO_WORSE, subject, request)]
