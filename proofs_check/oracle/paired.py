"""The claims share=S and no-worse=REFERENCE: what a policy earns on given instances, at their own horizon."""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

import bwk_ref as bwk
from bwk_ref.model import Array, validation
from bwk_ref.model.rule import Rule, require_support
from proofs_check.framework.claim import Case, Claim, Inconclusive, Inequality
from proofs_check.framework.means import Expectation
from proofs_check.oracle import cases, families
from proofs_check.oracle.models import families as model_families
from proofs_check.oracle.models.worth import BROKEN, Appraiser, Tally, Worth, tally
from proofs_check.oracle.request import Request
from proofs_check.oracle.subject import Declined, Subject, draw_seed, tolerant
from proofs_check.recording.loss import Loss, loss_of
from proofs_check.report.model import Figure, Series

MARGIN = 0.01
"""How much less than the reference is no worse. An equal policy and a 2% worse one are then equally clear."""
TYPICAL_ROUNDS, TYPICAL_RUNS = 1_000_000, (30, 400)
MOST_ROUNDS, MOST_RUNS = 20_000_000, (100, 10_000)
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

    def split(self, subject: Subject, seed: int) -> Loss | Worth:
        """Where the loss of this run went."""
        trace = subject.run(instance := self.instance(seed), seed)
        appraiser = Appraiser(instance) if self.drawn else self.appraiser
        plain = instance.kind == "stochastic" and not (instance.features or appraiser.estimated)
        return loss_of(trace, appraiser.best) if plain else appraiser(trace)

    @functools.cached_property
    def spread(self) -> Array:
        """σ: each resource's root-mean-square of cost − pace, over the rounds and the arms."""
        problem, squares = self.first.problem, np.zeros(self.first.problem.n_resources)
        for chunk in self.first.chunks(np.random.default_rng(0)):
            squares += np.square(chunk.costs[chunk.rows] - problem.pace).mean(axis=1).sum(axis=0)
        return np.sqrt(squares / problem.horizon)

    def __str__(self) -> str:
        return f"your instance {self.case['instance']}" if "instance" in self.case else self.case["name"]


Runs = Sequence[Run]
"""On one seed: the policy's run, and then the reference's, if there is one."""


class Trial:
    """The runs on one source, which several expectations share. Each is made when it is first asked for."""

    def __init__(self, source: Source, rng: np.random.Generator, *players: Subject) -> None:
        self.source, self.appraised = source, len(players) == 1 or source.appraisable
        self.players = [replace(p, engine="numba") if p.engine == "auto" else p for p in players]
        self.runs = functools.cache(lambda k: self.play(draw_seed(rng)))
        self.pilot = self.runs(-1)  # the policy may decline the instance

    def play(self, seed: int) -> Runs:
        own = self.source.run(self.players[0], seed, self.appraised)
        try:
            return [own, *(self.source.run(other, seed, self.appraised) for other in self.players[1:])]
        except (bwk.PolicyError, Declined) as error:
            raise Inconclusive(f"the reference failed, and not your policy: {error}") from error

    def expect(
        self,
        value: Callable[[Runs], float],
        rhs: float,
        reach: float,
        label: str,
        tell: Callable[[list[Runs]], str],
        cause: str = "",
    ) -> Expectation:
        """E[value] ≤ rhs, where no run counts as further than `reach` from it. `tell` sums up the runs."""
        T, seen = self.source.first.horizon, list[Runs]()

        def sample() -> float:
            seen.append(self.runs(len(seen)))
            return min(max(value(seen[-1]), rhs - reach), rhs + reach)

        def explain(failure: Inequality) -> Inequality:
            """By the mildest run among those that are as bad as the mean."""
            mean = min(failure.lhs, max(map(value, seen)))
            run = min((runs for runs in seen if value(runs) >= mean), key=value)[0]
            failure = replace(failure, note=f"{failure.note} On {self.source}, {tell(seen)}", cause=cause)
            with contextlib.suppress(bwk.InputError):  # there is no benchmark to split the loss by
                failure = self.explained(failure, run.seed)
            return failure

        return Expectation(
            sample,
            rhs,
            label,
            within=(rhs - reach, rhs + reach),
            typical=int(np.clip(TYPICAL_ROUNDS // T, *TYPICAL_RUNS)),
            runs=int(np.clip(MOST_ROUNDS // T, *MOST_RUNS)),
            explain=explain,
            remark=lambda _, runs: f"in {runs:,} runs on {self.source}, {tell(seen)}",
        )

    def explained(self, failure: Inequality, seed: int) -> Inequality:
        """The cause is the part of the loss that most exceeds the reference's."""
        splits = [self.source.split(player, seed) for player in self.players]
        parts = np.array([[*split.causes.values()] for split in splits])
        names, T = list(splits[0].causes), self.source.instance(seed).horizon
        bars = [
            Series(name, [*range(len(names))], (100 * row / T).tolist(), style="bars")
            for name, row in zip(("your policy", "the reference"), parts, strict=False)
        ]
        figure = Figure("loss", "Where the loss of one such run went", "loss, in % of T", "", bars, names)
        return replace(
            failure,
            note=f"{failure.note}. In one such run,\n"
            + "\nFor the reference, on the same draws,\n".join(map(str, splits)),
            cause=failure.cause or names[(parts[0] - parts[1:].sum(axis=0)).argmax()],
            figure=None if failure.cause else figure,
        )

    def violation(self, j: int, allowed: float, final: bool = False) -> Expectation:
        """Of one soft resource, beyond the reference's, in the user's units."""
        instance = self.source.first
        label = f"the {'final' if final else 'worst running'} violation of {instance.resource_names[j]}"

        def each(runs: Runs) -> Array:
            found = [(run.tally.violation if final else run.tally.worst)[j] for run in runs]
            return np.asarray(np.array(found) * instance.cost_unit[j])

        def tell(seen: list[Runs]) -> str:
            own, *other = np.mean([*map(each, seen)], axis=0)
            theirs = f"the reference's {other[0]:,.5g} and " if other else ""
            return f"{label} is {own:,.5g}, where {theirs}{allowed:,.5g} may pass"

        reach = 2 * instance.horizon * instance.max_cost[j]
        beyond = label + ", less the reference's" * (len(self.players) > 1)
        return self.expect(
            lambda runs: each(runs)[0] - each(runs)[1:].sum(), allowed, reach, beyond, tell, BROKEN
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
    if share == 0 or (appraiser.opt <= 0 and not source.drawn and not instance.problem.soft.any()):
        yield Inequality(0, 0, SHARE, vacuous=True, gauge=False, remark=f"on {source} the target is 0")
        return
    trial = Trial(source, rng, subject)
    for j in np.flatnonzero(instance.problem.soft).tolist():
        allowed, ahead = _allowed(source, request, source.spread * math.sqrt(T) * math.log(T + 1))[j], 0.0
        if instance.kind != "stochastic" and "plan" not in instance.features:  # the benchmark runs ahead too
            spends = appraiser.spends[:, j] - instance.problem.pace[j]
            ahead = max(spends.cumsum().max(), 0) * instance.cost_unit[j]
            yield trial.violation(j, allowed, final=True)
        yield trial.violation(j, allowed + ahead)

    def lost(runs: Runs) -> float:
        return 1 - runs[0].value / runs[0].opt if runs[0].opt > 0 else 0.0

    def tell(seen: list[Runs]) -> str:
        opt = np.mean([runs[0].opt for runs in seen]) * instance.max_reward
        found = f"it earns {1 - np.mean([*map(lost, seen)]):.2%} of the benchmark, {opt:,.6g}"
        return found + " (estimated from a sample)" * appraiser.estimated

    yield trial.expect(lost, 1 - share, T / appraiser.opt if appraiser.opt > 0 else 1, SHARE, tell)


def _no_worse(
    reference: Subject, request: Request, subject: Subject, rng: np.random.Generator, **case: Any
) -> Iterator[Expectation]:
    source, margin = Source(case, request.instances), MARGIN if request.margin is None else request.margin
    instance, T, trial = source.first, source.first.horizon, Trial(source, rng, subject, reference)
    for j in np.flatnonzero(instance.problem.soft).tolist():
        yield trial.violation(j, _allowed(source, request, margin * source.spread * T)[j])
    scale = max(abs(trial.pilot[1].value), 1)

    def lost(runs: Runs) -> float:
        """Its mean is at most the margin exactly if E[ALG] ≥ (1 − margin) E[REF], whatever the scale."""
        return (runs[1].value - runs[0].value - margin * abs(runs[1].value)) / scale + margin

    def tell(seen: list[Runs]) -> str:
        own, other = np.mean([[run.value for run in runs] for runs in seen], axis=0) * instance.max_reward
        ratio = f" ({own / other - 1:+.2%})" if other > 0 else ""
        return f"it earns {own:,.6g} against the reference's {other:,.6g}{ratio}"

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
