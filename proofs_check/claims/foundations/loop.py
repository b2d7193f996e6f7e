"""`run`, `simulate` and `Session`, on both engines, against the independent simulator."""

from __future__ import annotations

import copy
import functools
import math
import re
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any
from unittest import mock

import numpy as np

import bwk_ref as bwk
from bwk_ref import display
from bwk_ref.model import Array
from bwk_ref.model.constraints import OVER, open_account
from bwk_ref.running.plots import reward_figure, spend_figure
from bwk_ref.running.simulation import Job
from proofs_check.claims.foundations.compare import entropy_of, fresh, on_valid_input, same, stream
from proofs_check.claims.foundations.intervals import QUADRATURE, covered
from proofs_check.claims.foundations.settings import Setting, drawn, setting
from proofs_check.claims.foundations.witness import Witnesses
from proofs_check.claims.models.ledger import INCOME_LOST, PEAK_FORGOTTEN, with_ledger
from proofs_check.framework.claim import Claim, Inequality, round_off
from proofs_check.simulator import Model

Change = Callable[[bwk.Instance], bwk.Instance]
UNITS = round_off(1)
"""The relative error of a change of units."""


class Expected:
    """One replica, as the simulator plays it. Row t of `totals` has the reward and spends after t rounds."""

    def __init__(self, given: Setting, policy: Witnesses, seed: int, replica: int = 0, enforce: bool = True):
        self.model, self.policy, T = given.model, policy, given.horizon
        self.rows = given.rows(stream(seed, replica, "outcomes")).tolist()
        draws = stream(seed, replica, "sampling").random(T).tolist()
        self.first_draw = stream(seed, replica, "policy").random()
        self.played = played = self.model.play(self.rows, policy.answers(), draws, enforce)
        self.rounds = sum(each.status != "over" for each in played)
        self.totals = np.array(
            [[0] * (1 + len(played[0].spent)), *([r.reward, *r.spent] for r in played)], float
        )
        self.violation = np.array(self.model.violation(played[-1].spent), float)
        self.worst = np.maximum(np.array(played[-1].worst, float), self.violation)
        sizes = np.array([self.model.max_reward, *self.model.max_cost], float)
        self.tolerance = round_off(T) * sizes + UNITS * abs(np.array([0, *self.model.allowed], float))

    def numbers(
        self, reward: Any, spent: Any, rounds: Any, violation: Any, worst: Any
    ) -> Iterator[Inequality]:
        yield same(rounds, self.rounds, "the run ends when the rule trips, and no sooner")
        yield same([reward, *spent], self.totals[-1], "the reward and the spend", self.tolerance)
        yield same(violation, self.violation, "the violation", self.tolerance[1:])
        yield same(worst, self.worst, "the worst violation", self.tolerance[1:])

    def testimony(self) -> Iterator[Inequality]:
        """Of the earliest witness that has not been heard. If no round can be played, none is built."""
        if not self.rounds:
            return
        yield Inequality.true(self.policy.built, "a policy is built for each run")
        witness, problem, first_draw = self.policy.built.pop(0)
        yield from told(problem, self.model)
        yield same(first_draw, self.first_draw, "the policy has its own stream")
        tape = self.policy.expected(self.model, self.rows, self.played)
        yield same(witness.written, len(tape), "how much the policy is shown and told")
        yield same(witness.tape[: len(tape)], tape, "what the policy is shown and told", UNITS * abs(tape))


def told(problem: bwk.Problem, model: Model) -> Iterator[Inequality]:
    for name, value in model.told().items():
        size = 1 + abs(np.array(value, float))
        yield same(getattr(problem, name), value, f"problem.{name}", UNITS * size)
    named = problem.stop, problem.norm, sorted(problem.features)
    right = model.stop, model.norm, sorted(model.features())
    yield Inequality.true(named == right, "the problem's rule, norm and features", note=f"{named}")


def _checkpoints(rng: np.random.Generator, horizon: int) -> tuple[Any, list[int]]:
    """The argument `points`, and the rounds that it stands for."""
    if rng.random() < 0.5:
        size = min(count := int(rng.choice([1, 7, horizon, 2 * horizon])), horizon)
        return count, [k * horizon // size for k in range(1, size + 1)]
    rounds = np.flatnonzero(rng.random(horizon + 1) < 0.5).tolist() or [0]
    return rounds, rounds


def _curve(curve: bwk.Curve, rounds: list[int], totals: Array, tolerance: Array) -> Iterator[Inequality]:
    yield same(curve.rounds, rounds, "the checkpoints")
    yield same(np.column_stack([curve.reward, curve.spent]), totals[rounds], "the curve", tolerance)


def _printed(result: Any, runs: Sequence[Expected], error: float = math.nan) -> Inequality:
    """The summary's numbers, to the digits that it shows."""
    model, totals = runs[0].model, np.mean([each.totals[-1] for each in runs], axis=0)
    over = np.mean([[each.violation, each.worst] for each in runs], axis=0).T[list(model.soft)]
    right = [(len(runs), 0.0)] * isinstance(result, bwk.Simulation) + [(totals[0], 0.0)]
    right += [(error, 0.005 * error)] * (len(runs) > 1)
    right += [(np.mean([each.rounds for each in runs]), 0.5 * (len(runs) > 1)), (model.horizon, 0.0)]
    right += [
        (x, 0.0)
        for x in (*np.column_stack([totals[1:], np.array(model.allowed, float)]).ravel(), *over.ravel())
    ]
    text = " ".join(result._facts().values()).replace(",", "")
    values, rounding = np.array(right, float).T
    tolerance = rounding + 1e-5 * abs(values) + runs[0].tolerance.max()
    return same(
        [float(x) for x in re.findall(r"-?\d[\d.]*(?:e.\d+)?", text)], values, "the summary", tolerance
    )


def _plotted(trace: bwk.Trace, right: Expected) -> Iterator[Inequality]:
    model, rounds = right.model, np.arange(right.model.horizon + 1)
    allowed, spent = np.array(model.allowed, float), right.totals[:, 1:]
    if any(model.soft):
        unit = np.array(model.max_cost, float)
        lines = (spent - np.outer(rounds, allowed) / model.horizon) / unit
    else:
        lines = spent / (unit := np.where(allowed > 0, allowed, np.inf))
        if model.norm < math.inf:
            lines = np.column_stack([lines, (lines**model.norm).sum(axis=1) ** (1 / model.norm)])
    curve, tolerance = trace.curve(rounds.tolist()), (right.tolerance[1:] / unit).sum()
    *found, pace = spend_figure({"run": curve}, trace.instance).series
    yield same([line.y for line in found], lines.T, "the plot of the spend", tolerance)
    yield same([pace.x, pace.y], [[0, model.horizon], [0, not any(model.soft)]], "its even pace")
    if not any(model.soft):
        load = lines[:, -1] if model.norm < math.inf else lines.max(axis=1)
        found = list(spend_figure({"one": curve, "other": curve}, trace.instance).series[:-1])
        yield same([line.y for line in found], [load, load], "the plot of several runs", tolerance)
    (line,) = reward_figure({"run": curve}, None).series
    yield same(line.y, right.totals[:, 0], "the plot of the reward", right.tolerance[0])


@on_valid_input
def runs(
    change: Change, rng: np.random.Generator, engine: Any = "python", witness: Any = None, **case: Any
) -> Iterator[Inequality]:
    enforce = case.pop("enforce", True)
    given, seed = setting(rng, **case), int(rng.integers(2**62))
    policy = Witnesses.drawn(rng, model := given.model, **witness or {})
    trace = bwk.run(policy, change(given.instance), seed, engine=engine, enforce=enforce)
    right = Expected(given, policy, seed, enforce=enforce)
    yield same(trace.arms, [each.arm for each in right.played], "the arms")
    yield from right.numbers(trace.reward, trace.spent, trace.rounds, trace.violation, trace.worst_violation)
    yield from right.testimony()
    yield Inequality.true(not policy.built, "no other policy is built")
    if enforce and model.stop == "strict":
        hard = ~np.array(model.soft)
        yield Inequality.true(
            not trace.violation[hard].any(), "no hard budget is overspent, even by round-off"
        )
    points, rounds = _checkpoints(rng, given.horizon)
    yield from _curve(trace.curve(points), rounds, right.totals, right.tolerance)
    met: Any = trace.sequence()
    for k, table in enumerate(met.outcomes()):
        rows = np.array([model.outcomes(row)[k] for row in range(len(model.rewards))], float)
        yield same(table, rows[right.rows], "the sequence that the run met", UNITS)
    if model.contexts:
        shown = np.array([model.context(row) for row in right.rows], float)
        yield same(met.contexts, shown.argmax(axis=1) if model.labelled else shown, "its contexts")
    if given.horizon < 100:
        again = bwk.run(policy, met, seed, engine=engine, enforce=enforce)
        yield same([*again.arms, *again.spent], [*trace.arms, *trace.spent], "the run on that sequence")
    else:
        yield same(len(trace.curve().rounds), 100, "the usual number of checkpoints")
    if "resource_names" in given.options:
        yield _printed(trace, [right])
        yield from _plotted(trace, right)


def _band(found: bwk.Simulation, rewards: Array, tolerance: float) -> Iterator[Inequality]:
    """`rewards` has a row for each replica, and a column for each checkpoint."""
    size, errors = len(rewards), found.curve_error
    variances = rewards.var(axis=0, ddof=1) / size
    yield same(errors**2, variances, "the curve's standard errors", 4 * tolerance * rewards.max())
    with mock.patch.object(display, "show", lambda *figures: figures):
        figures: Any = found.plot()
    (line,), widest = figures[0].series, errors.argmax()
    yield same([line.y, line.margin], [found.curve.reward, found.band], "the plot has the curve and its band")
    if errors[widest]:
        multiple = found.band[widest] / errors[widest]
        yield same(found.band, multiple * errors, "the band follows the errors", UNITS * found.band)
        yield same(covered(multiple, size - 1), 0.95, "the band's coverage", QUADRATURE)


def _watched(given: Setting, last: Expected, seed: int, replicas: int) -> Iterator[Inequality]:
    """A sweep values the rounds as they are played, from their contexts and arms."""
    model, d = given.model, len(given.model.budget)
    m = len(model.context(0)) * bool(model.contexts)

    def worth(contexts: Array, rows: Any, arms: Any) -> float:
        return float((1 + contexts[rows, :m].sum(axis=1)) @ (1 + arms))

    marks = np.array([given.horizon])
    job = Job(last.policy, given.instance, entropy_of(seed), replicas, marks, "python", d, worth)
    block, played = (
        next(job.play_blocks([range(replicas)[-2:]])),
        zip(last.rows, last.played[: last.rounds], strict=False),
    )
    right = sum((1 + sum(model.context(row)[:m])) * (1 + each.arm) for row, each in played)
    yield same(
        [block.worth[-1], block.full], [right, last.policy.full and last.rounds > 0], "what a sweep sees"
    )


@on_valid_input
def simulations(
    simulate: Callable[..., bwk.Simulation],
    rng: np.random.Generator,
    replicas: int = 3,
    varying: bool = False,
    engine: str = "python",
    witness: Any = None,
    **case: Any,
) -> Iterator[Inequality]:
    seed = int(rng.integers(2**62))
    givens = [drawn(stream(seed, k, "instance"), **case) for k in range(replicas if varying else 1)]
    givens *= replicas // len(givens)
    source = (lambda rng: drawn(rng, **case).instance) if varying else givens[0].instance
    policy = Witnesses.drawn(rng, givens[0].model, **witness or {})
    points, rounds = _checkpoints(rng, givens[0].horizon)
    found = simulate(policy, source, replicas, seed, points=points, engine=engine, workers=1)
    yield same(len(found.totals), replicas, "the number of replicas")
    right = [Expected(given, policy, seed, k) for k, given in enumerate(givens)]
    columns = found.totals, found.spent, found.rounds, found.violation, found.worst_violation
    for each, *numbers in zip(right, *columns, strict=True):
        yield from each.numbers(*numbers)
        yield from each.testimony()
    yield from told(found.instance.problem, givens[0].model)
    tolerance = np.max([each.tolerance for each in right], axis=0) * replicas
    yield from _curve(found.curve, rounds, np.mean([each.totals for each in right], axis=0), tolerance)
    rewards = [each.played[-1].reward for each in right]
    yield same(found.mean, statistics.mean(rewards), "the mean", tolerance[0])
    error = math.sqrt(statistics.variance(rewards) / replicas) if replicas > 1 else math.nan
    if replicas > 1:
        yield same(found.standard_error, error, "the standard error", tolerance[0])
    else:
        yield Inequality.true(math.isnan(found.standard_error), "one replica has no standard error")
    if replicas > 1:
        yield from _band(found, np.array([each.totals[rounds, 0] for each in right]), tolerance[0])
    if not varying:
        yield _printed(found, right, error)
        yield from _watched(givens[0], right[-1], seed, replicas)


@on_valid_input
def sessions(
    start: Callable[..., bwk.Session], rng: np.random.Generator, **case: Any
) -> Iterator[Inequality]:
    given, seed = drawn(rng, stop="strict", kind="sequence", **case), int(rng.integers(2**62))
    policy, (rewards, costs) = Witnesses.drawn(rng, model := given.model), given.tables
    right, null, T = Expected(given, policy, seed), len(rewards[0]) - 1, given.horizon
    options = dict(given.options)
    if np.ndim(given.budget) or any(np.ndim(options.get(name, 0)) for name in ("max_cost", "refill", "soft")):
        del options["resource_names"]  # it can count the resources without them
    session = start(policy, null, given.budget, T, seed, **options)
    for t, (row, expected) in enumerate(zip(right.rows, right.played, strict=True)):
        real = given.rewards[row], given.costs[row]
        yield same(session.stopped, expected.status == "over", "whether it has stopped")
        arm, chance = session.act(*[model.contexts[row]] if model.contexts else [], *real * model.preview)
        decision = (None if expected.arm == null else expected.arm), float(expected.probability)
        yield Inequality.true(
            (arm, chance) == decision, "the decision", note=f"{arm, chance} in round {t + 1}"
        )
        if expected.status == "free" and (policy.full or t % 5 == 0):
            session.observe_all(*real)
        else:
            session.observe(
                rewards[row, expected.arm], 0 if arm is None and t % 2 else costs[row, expected.arm]
            )
        yield same(session.rounds, t + 1, "the rounds so far")
        yield same(
            [session.reward, *session.spent], right.totals[t + 1], "the totals so far", right.tolerance
        )
        worst: Sequence[Fraction] | Array = right.worst if t + 1 == T else expected.worst
        found = session.violation, session.worst_violation
        yield same(found, [model.violation(expected.spent), worst], "the violations", right.tolerance[1:])
    yield from right.testimony()


def _half_reserve(instance: bwk.Instance) -> bwk.Instance:
    """Its stopping rule holds back half of the largest cost."""
    changed, problem = copy.copy(instance), instance.problem
    held = replace(problem, max_cost=tuple(np.multiply(problem.max_cost, 0.5)))
    vars(changed)["constraint"] = functools.partial(open_account, held)
    return changed


def _without_peaks(policy: Any, *args: Any, **keywords: Any) -> bwk.Simulation:
    found = bwk.simulate(policy, *args, **keywords)
    return replace(found, worst_violation=found.violation)


def _generous(policy: Any, n_arms: int, budget: Any, *args: Any, **options: Any) -> bwk.Session:
    larger = np.multiply(budget, 1 if "plan" in options else 1.01)
    return bwk.Session(policy, n_arms, larger, *args, **options)


SHOWN = "contexts? preview? plan?"
CLASSICAL = [{"features": f"{SHOWN} {more}"} for more in ("", "norm", "norm? edges")]
LEDGERS = [
    {"features": f"{SHOWN} refunds? {more}"}
    for more in ("refills", "soft", "refills soft", "refills soft? edges")
]
TENTHS = {"rewards": [[1]], "costs": [[[0.1]]], "horizon": 2_000}
"""Plain sums of these costs drift by hundreds of ulps."""
LONG = {"arms": 30, "resources": 5, "horizon": 1_500}
"""It has three chunks."""
BLIND = {"sight": "blind", "full": False, "hears_forced": False, "built_in": True}
SEEING = {"sight": "both", "full": True, "hears_forced": True, "built_in": True}
COMPILED = [
    {"features": "plan? norm?", "engine": "numba", "witness": BLIND},
    {"features": "preview contexts? plan? refills soft? refunds?", "engine": "numba", "witness": SEEING},
]

CLAIMS = [
    Claim(
        "model.budget",
        "`run` agrees with an independent simulator in rationals, in every arm, in all that the policy is "
        "shown and told, and in every number of the trace: under both stopping rules, ℓ_p budgets, unequal "
        "budgets and units, contexts and previews, with up to 300 arms. So it ends exactly when its rule "
        "trips. The control holds back half of the largest cost.",
        runs,
        subject=lambda instance: instance,
        control=_half_reserve,
        evidence="exact",
        **fresh(
            50,
            *CLASSICAL,
            {"features": f"{SHOWN} norm? edges?", "enforce": False},
            listed=[
                {"features": "", "arms": 300, "resources": 1},
                {"features": "contexts preview", "kind": "sequence", "rows": 5, "horizon": 8},
                {"features": "contexts preview", "kind": "sampler", **LONG},
                {**TENTHS, "rho": [0.0305]},
                {**TENTHS, "rho": [0.05], "stop": "overdraw"},
                {**TENTHS, "rho": [0.015], "horizon": 20, "max_cost": 0.1},
                {**TENTHS, "rho": [0.5], "horizon": 20, "shape": [1.0000005]},
                *(
                    {**TENTHS, "rho": [0], "horizon": 4, "stop": "overdraw", "enforce": e}
                    for e in (True, False)
                ),
            ],
        ),
        latex=r"\sum_{t} c_{t,j}(I_t) \leq B_j + 1 - s",
    ),
    Claim(
        "refills.ledger",
        "`run` agrees with the independent simulator under refills, soft constraints, negative costs and "
        "plans: a round is forced exactly when its largest cost could overdraw a hard resource, and both "
        "violations are as recomputed in the user's units. The control stops for good.",
        runs,
        subject=lambda instance: instance,
        control=with_ledger(blocked=lambda blocked: np.full_like(blocked, OVER)),
        faults={
            "no income in forced rounds": INCOME_LOST,
            "no reserve": with_ledger(reserve=lambda held: np.minimum(held, 0)),
            "a quarter more in reserve": with_ledger(reserve=lambda held: np.maximum(held, 1.25 * held)),
            "the violation checked only at the end": PEAK_FORGOTTEN,
        },
        evidence="exact",
        **fresh(
            40,
            *LEDGERS,
            {"features": f"{SHOWN} refills soft? edges?", "enforce": False},
            listed=[{**TENTHS, "rho": [0.01], "refill": 0.02}],
        ),
    ),
    Claim(
        "model.compiled",
        "The compiled loop agrees with the independent simulator too, with up to 30 arms and across chunks. "
        "The control holds back half of the largest cost.",
        runs,
        subject=lambda instance: instance,
        control=_half_reserve,
        evidence="exact",
        **fresh(30, *COMPILED, listed=[{**COMPILED[1], **LONG, "kind": "sequence"}]),
    ),
    Claim(
        "model.simulate",
        "Each replica of `simulate` agrees with the independent simulator, on both engines and with an "
        "instance drawn for each; so do the mean, its standard error, the curve, its 95% band and the "
        "summary. The control reports the violation at the end as the worst.",
        simulations,
        subject=bwk.simulate,
        control=_without_peaks,
        evidence="exact",
        **fresh(
            5,
            *CLASSICAL,
            *LEDGERS,
            {**CLASSICAL[0], "replicas": 1},
            *COMPILED,
            listed=[
                {"features": "soft?", "varying": True, "arms": 2, "resources": 2, "horizon": 12},
                {"features": "", "replicas": 67, "arms": 2, "resources": 1, "horizon": 8},
                {"features": "soft", "replicas": 2, "kind": "weighted", **LONG, "horizon": 800},
            ],
        ),
    ),
    Claim(
        "model.session",
        "A `Session` agrees with the independent simulator after every round: the decision and its "
        "probability, the totals, both violations, and all that the policy is shown and told. The control's "
        "budget is a hundredth larger.",
        sessions,
        subject=bwk.Session,
        control=_generous,
        evidence="exact",
        **fresh(15, *CLASSICAL, *LEDGERS),
    ),
]
