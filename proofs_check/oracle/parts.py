"""The claims primal and dual: one learner against its regret bound, alone and inside LagrangeBwK."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import bwk_ref as bwk
from bwk_ref.learners import LearnerFactory
from proofs_check import certificate, lone_learner
from proofs_check.claim import Case, Claim, Inequality, round_off
from proofs_check.oracle import bounds, cases, families, growth
from proofs_check.oracle.families import Family
from proofs_check.oracle.games import HORIZON, INSIDE, LONGEST, SEQUENCES
from proofs_check.oracle.guarantee import ANY_CAUSE, DELTA, DELTA_SEQUENCES, GRID
from proofs_check.oracle.request import Request, check_signature
from proofs_check.oracle.subject import Subject, draw_seed, tolerant
from proofs_check.report.model import Figure
from proofs_check.stats import azuma
from proofs_check.taps import LearnerTap

MARKOV = 4
"""A bound on the mean of a regret that is never negative is exceeded this many times in 1/MARKOV of runs."""


@dataclass(frozen=True)
class Stated:
    """A regret bound for gains in [0, 1], and the kind of guarantee that it is (learners/protocol.py)."""

    bound: Callable[[bwk.Game], float]
    guarantee: str
    text: str
    delta: float = DELTA


def keeps_prices(part: Any) -> bool:
    return isinstance(part, type) and hasattr(part, "prices") and not hasattr(part, "act")


def learner_of(part: Any, role: str) -> LearnerFactory:
    """`part` as a learner factory. A class with prices() is adapted, and Hedge stands for Hedge()."""
    if role == "dual" and keeps_prices(part):
        part = bwk.Prices(part)
    if isinstance(part, type) and hasattr(part, "guarantee") and "__call__" in vars(part):
        part = part()
    if isinstance(part, bwk.Prices):
        check_signature(part.learner, "a dual with prices", "d", "horizon", "rho")
    check_signature(part, f"the {role} learner", "game", "rng")
    ours = type(part).__module__.startswith("bwk_ref.learners") and not isinstance(part, bwk.Prices)
    if role == "dual" and hasattr(part(bwk.Game(2, 2), None) if ours else part, "observe"):
        raise bwk.InputError("the dual learner sees every resource's cost, so it needs observe_all(gains)")
    factory: LearnerFactory = part
    return factory


def inside(learner: LearnerFactory, role: str) -> bwk.LagrangeBwK:
    return bwk.LagrangeBwK(primal=learner) if role == "primal" else bwk.LagrangeBwK(dual=learner)


def _textbook(role: str) -> Stated:
    if role == "dual":
        return Stated(
            lambda g: (3 + 1 / g.rho) * math.sqrt(g.n_actions * g.horizon), "realised", "(3 + 1/ρ) √(nT)"
        )
    exp3p = bwk.Exp3P(bounds.DELTA)
    text = f"5.15 √(nT ln(n/{bounds.DELTA:g}))"
    return Stated(
        lambda g: exp3p.bound(g.n_actions, g.horizon, bounds.DELTA), "realised", text, DELTA_SEQUENCES
    )


def _stated(learner: Any, role: str, request: Request) -> Stated:
    """The bound passed in, else the learner's own `bound(n, T, delta)`, else the textbook one."""
    owner, delta = learner.learner if isinstance(learner, bwk.Prices) else learner, request.delta or DELTA
    guarantee = getattr(owner, "guarantee", "realised")
    if guarantee not in ("pathwise", "realised", "pseudo", "stochastic"):
        raise bwk.InputError(f"guarantee must be pathwise, realised, pseudo or stochastic, not {guarantee!r}")
    if bound := request.bound_of(role):
        return Stated(bound, guarantee, str(bound), delta)
    if not (hasattr(owner, "guarantee") and hasattr(owner, "bound")):
        return replace(textbook := _textbook(role), delta=request.delta or textbook.delta)
    check_signature(owner.bound, "the learner's bound (a static method, on a class)", "n", "T", "delta")
    return Stated(lambda g: owner.bound(g.n_actions, g.horizon, delta), guarantee, "its own bound", delta)


def _alone(
    role: str, stated: Stated, cause: str, subject: Subject, rng: np.random.Generator, **case: Any
) -> Iterator[Inequality]:
    rows, rho, in_mean = (
        np.array(case["rewards"], float),
        case["rho"],
        stated.guarantee in ("pseudo", "stochastic"),
    )
    n, factor = rows.shape[1] + (role == "dual"), MARKOV if in_mean else 1

    def allowance(horizon: int) -> float:
        return factor * stated.bound(bwk.Game(n, horizon, rho))

    def measure(horizon: int) -> growth.Point:
        means = rows[cases.rows_of(case["phases"], len(rows), horizon)]
        means[horizon - round(case.get("finale", 0) * horizon) :] = rows[0]
        gains = (rng.random(means.shape) < means) * 1.0 if case.get("coins") else means
        if role == "dual":
            means, gains = (np.column_stack([table, np.full(horizon, rho)]) for table in (means, gains))
        tap = LearnerTap(subject.policy)
        alone = replace(subject, policy=lone_learner.Alone(tap, rho))
        trace = alone.run(lone_learner.free(gains), draw_seed(rng))
        judged = means if in_mean else gains
        sampled = stated.guarantee == "realised" and not tap.full
        earned = trace.reward if sampled else float(np.einsum("ti,ti->", tap.p, judged))
        best = float(judged.sum(axis=0).max())
        return growth.Point(horizon, best - earned, allowance(horizon), best - judged.min(axis=1).sum())

    delta = 0 if stated.guarantee == "pathwise" else 1 / MARKOV if in_mean else stated.delta
    yield from growth.climb(measure, allowance, case, "regret", delta, cause)


def _certified(
    role: str, stated: Stated, own: cases.Own, subject: Subject, rng: np.random.Generator, **case: Any
) -> Iterator[Inequality]:
    instance, seed = cases.build(case, rng, own), draw_seed(rng)
    part: dict[str, Any] = {role: subject.policy}
    run = subject.guarded(lambda: certificate.certify(instance, seed, **part), instance, seed)
    theorem = [*certificate.bookkeeping(run), *certificate.adversarial(run)]
    if isinstance(instance, bwk.Stochastic):
        theorem += certificate.stochastic(run, bwk.lp_bound(instance))
    for step in theorem:  # they hold for any learner, so they do not gauge this one
        yield replace(step, gauge=False, vacuous=False)
    T, rounds, pathwise = run.problem.horizon, len(run.arms), stated.guarantee == "pathwise"
    note = "the learner misses its bound on the payoffs that the other learner makes for it"
    if role == "dual":
        bound, tolerance = stated.bound(run.dual.game), round_off(T)
        delta = 0 if pathwise else stated.delta
        yield Inequality(
            run.dual_regret,
            bound,
            "Reg_D",
            tolerance=tolerance,
            delta=delta,
            vacuous=bound >= rounds,
            note=note,
        )
    else:
        bound = stated.bound(run.primal.game) + (azuma(T, 1, stated.delta) if run.primal.full else 0)
        delta = min(stated.delta * (2 if run.primal.full and not pathwise else 1), 0.49)
        yield Inequality(
            run.primal_regret / (1 + run.lam),
            bound,
            "Reg_P/(1 + λ)",
            delta=delta,
            vacuous=bound >= rounds,
            note=note,
        )


def _illustrate(
    role: str, own: cases.Own, subject: Subject, rng: np.random.Generator, **case: Any
) -> list[Figure]:
    whole = replace(subject, policy=inside(subject.policy, role))
    return whole.figures(cases.build(case, rng, own), draw_seed(rng))


def _shorter(case: Case) -> Iterator[Case]:
    for divisor in (64, 8, 2):
        if case["horizon"] >= 2 * divisor:
            yield families.fixed({**case, "horizon": case["horizon"] // divisor})


def claims(subject: Subject, request: Request, role: str) -> list[Claim]:
    """`subject.policy` is the learner's factory."""
    stated, textbook = _stated(subject.policy, role, request), _textbook(role)
    in_mean = stated.guarantee in ("pseudo", "stochastic")

    def statement(stated: Stated) -> str:
        if stated.guarantee in ("pseudo", "stochastic"):
            return f"With probability {1 - 1 / MARKOV:g} (Markov), pseudo-regret ≤ {MARKOV} × {stated.text}"
        when = "On every run" if stated.guarantee == "pathwise" else f"With probability {1 - stated.delta:g}"
        return f"{when}, regret ≤ {stated.text}"

    def alone(name: str, stated: Stated, family: Family, **more: Any) -> Claim:
        return Claim(
            f"{role}.{name}",
            f"{statement(stated)}, against the best action, for gains in [0, 1]",
            tolerant(functools.partial(_alone, role, stated, family.cause), "regret"),
            subject=subject,
            source="derived" if stated.text == textbook.text else "yours",
            evidence="pathwise" if stated.guarantee == "pathwise" else "statistical",
            cases=family.cases,
            thorough=[{**case, "longest": 4 * LONGEST} for case in family.cases],
            shrink=_shorter,
            latex=r"\max_i \sum_t g_t(i) - \sum_t p_t \cdot g_t \leq \mathrm{bound}(n, T)",
            **more,
        )

    # A bound in the mean says nothing of one run on a changing sequence, so those get the textbook bound.
    single = textbook if in_mean else stated
    found = [alone("winner", stated, SEQUENCES["winner"])]
    if stated.guarantee != "stochastic":
        sizes: Case = {"horizon": [HORIZON // 4, HORIZON // 32], "rho": [0.5, 0.25, 0.9]}
        search = cases.generated(GRID, (2 if role == "primal" else 1, 4), 1, 4, **sizes)
        found += [alone(name, single, SEQUENCES[name]) for name in ("switch", "alternation")]
        found.append(alone("search", single, Family(ANY_CAUSE, []), search=search, examples=30))
    whole = Claim(
        f"{role}.certificate",
        f"Inside LagrangeBwK, ALG ≥ OPT_LP − Reg_P − λ Reg_D − T/B + M and ALG ≥ ρU − Reg_P − λ Reg_D "
        f"− T/B on every run. {statement(single)}",
        tolerant(functools.partial(_certified, role, single, request.instances), "the certificate"),
        subject=subject,
        evidence="statistical",
        cases=cases.own_cases(request.instances) or INSIDE,
        shrink=cases.smaller,
        illustrate=functools.partial(_illustrate, role, request.instances),
        latex=r"\mathrm{ALG} \geq \mathrm{OPT}_{LP} - \mathrm{Reg}_P - \lambda\,\mathrm{Reg}_D - T/B + M",
    )
    return [*found, whole]
