"""The claims primal and dual: one learner against its regret bound, alone and inside LagrangeBwK."""

import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import bwk_ref as bwk
from bwk_ref.learners import LearnerFactory
from bwk_ref.model import Matrix
from bwk_ref.model.contract import TOLERANCE
from bwk_ref.model.rule import is_configuration_class
from proofs_check import certificate
from proofs_check.arithmetic import theorems
from proofs_check.framework.claim import Case, Claim, Inconclusive, Inequality
from proofs_check.framework.means import Expectation
from proofs_check.oracle import bounds, cases, expected, families, growth
from proofs_check.oracle.families import DELTA, Family
from proofs_check.oracle.games import HORIZON, INSIDE, LONGEST, SEQUENCES
from proofs_check.oracle.guarantee import GRID
from proofs_check.oracle.request import Request, check_signature
from proofs_check.oracle.subject import Subject, draw_seed, tolerant
from proofs_check.recording import lone_learner, recount
from proofs_check.recording.taps import LearnerTap
from proofs_check.report.model import Figure
from proofs_check.stats import azuma


@dataclass(frozen=True)
class Stated:
    """A regret bound for gains in [0, 1], and the kind of guarantee that it is (learners/protocol.py)."""

    bound: Callable[[bwk.Game], float]
    guarantee: str
    text: str
    delta: float = DELTA
    default: bool = False

    @property
    def in_mean(self) -> bool:
        return self.guarantee in ("pseudo", "stochastic")


def keeps_prices(part: Any) -> bool:
    return isinstance(part, type) and hasattr(part, "prices") and not hasattr(part, "act")


def learner_of(part: Any, role: str) -> LearnerFactory:
    """`part` as a learner factory. A class with prices() is adapted, and Hedge stands for Hedge()."""
    if role == "dual" and keeps_prices(part):
        part = bwk.Prices(part)
    if is_configuration_class(part):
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
    def bound(game: bwk.Game) -> float:
        n, T = game.n_actions, game.horizon
        if role == "dual":
            return (3 + 1 / game.rho) * math.sqrt(n * T)
        return float(theorems.regret_bound(bwk.Exp3P(bounds.DELTA), n, T, bounds.DELTA))

    if role == "dual":
        return Stated(bound, "realised", "(3 + 1/ρ) √(nT)", default=True)
    return Stated(bound, "pseudo", f"5.15 √(nT ln(n/{bounds.DELTA:g}))", default=True)


def _stated(learner: Any, role: str, request: Request) -> Stated:
    """The bound passed in, else the learner's own `bound(n, T, delta)`, else the textbook one."""
    owner, delta = learner.learner if isinstance(learner, bwk.Prices) else learner, request.delta or DELTA
    guarantee = getattr(owner, "guarantee", "realised")
    if guarantee not in ("pathwise", "realised", "pseudo", "stochastic"):
        raise bwk.InputError(f"guarantee must be pathwise, realised, pseudo or stochastic, not {guarantee!r}")
    if bound := request.bounds.get(role):
        return Stated(bound, guarantee, str(bound), delta)
    if not (hasattr(owner, "guarantee") and hasattr(owner, "bound")):
        return (
            replace(_textbook(role), guarantee="realised", delta=delta) if request.delta else _textbook(role)
        )
    check_signature(owner.bound, "the learner's bound (a static method, on a class)", "n", "T", "delta")
    return Stated(lambda g: owner.bound(g.n_actions, g.horizon, delta), guarantee, "its own bound", delta)


def _allowance(role: str, stated: Stated, case: Case, horizon: int) -> float:
    game = bwk.Game(len(case["rewards"][0]) + (role == "dual"), horizon, case["rho"])
    return stated.bound(game)


def _means(role: str, case: Case, horizon: int) -> Matrix:
    rows = np.array(case["rewards"], float)
    means: Matrix = rows[cases.rows_of(case["phases"], len(rows), horizon)]
    means[horizon - round(case.get("finale", 0) * horizon) :] = rows[0]
    return np.column_stack([means, np.full(horizon, case["rho"])]) if role == "dual" else means


def _regret_alone(
    role: str, stated: Stated, subject: Subject, rng: np.random.Generator, case: Case, horizon: int
) -> growth.Point:
    means, rho, drawn = _means(role, case, horizon), case["rho"], len(case["rewards"][0])
    gains = means.copy()
    if case.get("coins"):
        gains[:, :drawn] = rng.random((horizon, drawn)) < means[:, :drawn]
    tap = LearnerTap(subject.policy)
    alone = replace(subject, policy=lone_learner.Alone(tap, rho))
    earned = recount.totals(alone.run(lone_learner.free(gains), draw_seed(rng))).reward
    judged = means if stated.in_mean else gains
    if stated.guarantee != "realised" or tap.full:
        earned = float(np.einsum("ti,ti->", tap.p, judged))
    best, allowance = float(judged.sum(axis=0).max()), _allowance(role, stated, case, horizon)
    return growth.Point(horizon, best - earned, allowance, best - judged.min(axis=1).sum())


def _alone(
    role: str, stated: Stated, exposes: str, subject: Subject, rng: np.random.Generator, **case: Any
) -> Iterator[Inequality | Expectation]:
    measure = functools.partial(_regret_alone, role, stated, subject, rng, case)
    allowance = functools.partial(_allowance, role, stated, case)

    def sized(horizon: int) -> expected.Sized:
        def regret(seed: int) -> float:
            return _regret_alone(role, stated, subject, np.random.default_rng(seed), case, horizon).loss

        means = _means(role, case, horizon)
        best, slack = means.sum(axis=0).max(), TOLERANCE * means.size
        span = best - means.max(axis=1).sum() - slack, best - means.min(axis=1).sum() + slack
        return expected.Sized(horizon, regret, allowance(horizon), span)

    if expected.asked(case) or (stated.in_mean and not stated.default):
        return expected.InMean(sized, rng, "regret", stated.default).judge(case, exposes)
    delta = 0 if stated.guarantee == "pathwise" else stated.delta
    return growth.climb(measure, allowance, case, "regret", delta, exposes)


def _follow_alone(role: str, stated: Stated, subject: Subject, rng: np.random.Generator, **case: Any) -> str:
    measure = functools.partial(_regret_alone, role, stated, subject, rng, case)
    return growth.persists(measure, case["horizon"])


def _require_hypothesis(instance: bwk.Instance) -> None:
    cases.require_separate_budgets(instance, "the certificate")
    if instance.problem.budget < 1:
        raise bwk.InputError(f"the certificate needs a budget that pays for a round, unlike {instance!r}")
    if instance.kind == "stochastic":
        instance.means()  # OPT_LP needs them


def _certified(
    role: str, stated: Stated | None, own: cases.Own, subject: Subject, rng: np.random.Generator, **case: Any
) -> Iterator[Inequality]:
    instance, seed = cases.build(case, rng, own), draw_seed(rng)
    _require_hypothesis(instance)
    part: dict[str, Any] = {role: subject.policy}
    run = subject.guarded(lambda: certificate.certify(instance, seed, **part), instance, seed)
    theorem = [*certificate.bookkeeping(run), *certificate.adversarial(run)]
    if instance.kind == "stochastic":
        theorem += certificate.stochastic(run, bwk.lp_bound(instance))
    if broken := [step.label for step in theorem if not step.holds and not step.delta]:
        raise Inconclusive(f"LagrangeBwK missed a step that holds for any learner, so not yours: {broken[0]}")
    yield Inequality.true(True, "the certificate")
    if stated is None:
        return
    T, rounds, pathwise = run.problem.horizon, len(run.arms), stated.guarantee == "pathwise"
    if role == "dual":
        label, regret, bound = "Reg_D", run.dual_regret, stated.bound(run.dual.game)
        delta = 0 if pathwise else stated.delta
    else:
        label, regret = "Reg_P/(1 + λ)", run.primal_regret / (1 + run.lam)
        bound = stated.bound(run.primal.game) + (azuma(T, 1, stated.delta) if run.primal.full else 0)
        delta = min(stated.delta * (2 if run.primal.full and not pathwise else 1), 0.49)
    note = "the learner misses its bound on the payoffs that the other learner makes for it"
    yield growth.inequality(growth.Point(T, regret, bound, rounds), label, delta, note)


def _inside(
    role: str, stated: Stated | None, own: cases.Own, subject: Subject, rng: np.random.Generator, **case: Any
) -> Iterator[Inequality | Expectation]:
    """The certificate, and a bound in the mean on the regret that it measures."""
    if stated is None or not expected.asked(case):
        yield from _certified(role, stated, own, subject, rng, **case)
        return

    def sized(horizon: int | None) -> expected.Sized:
        at = {**case, "horizon": horizon} if horizon else case
        instance = cases.build(at, rng, own)

        def measure(seed: int) -> Inequality:
            fixed: Case = {"instance": 0}
            return list(_certified(role, stated, [instance], subject, np.random.default_rng(seed), **fixed))[
                -1
            ]

        T = instance.horizon
        return expected.Sized(T, lambda seed: measure(seed).lhs, measure(0).rhs, (-T, T))

    if "instance" not in case:
        yield from expected.InMean(sized, rng, "Reg_P/(1 + λ)", stated.default).judge(case, "")
        return
    follow_up = functools.partial(_follow_inside, role, stated, own, subject, rng, **case)
    yield expected.alone(sized(None), rng, "Reg_P/(1 + λ)", follow_up)


def _follow_inside(
    role: str, stated: Stated, own: cases.Own, subject: Subject, rng: np.random.Generator, **case: Any
) -> str:
    def measure(horizon: int) -> growth.Point:
        *_, regret = _certified(role, stated, own, subject, rng, **{**case, "horizon": horizon})
        return growth.Point(horizon, regret.lhs, regret.rhs, horizon)

    return growth.persists(measure, growth.least(case, rng, own))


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
    for instance in cases.samples(request.instances):
        _require_hypothesis(instance)

    def statement(stated: Stated) -> str:
        if stated.in_mean:
            return f"In expectation, regret ≤ {stated.text}{expected.OR_FALLS * stated.default}"
        when = "On every run" if stated.guarantee == "pathwise" else f"With probability {1 - stated.delta:g}"
        return f"{when}, regret ≤ {stated.text}"

    def read(claim: Claim, stated: Stated | None) -> Claim:
        return expected.marked(claim) if stated and stated.in_mean else claim

    def alone(name: str, stated: Stated, family: Family, **more: Any) -> Claim:
        claim = Claim(
            f"{role}.{name}",
            f"Against the best action, for gains in [0, 1]: {statement(stated)}",
            tolerant(functools.partial(_alone, role, stated, family.exposes), "regret"),
            subject=subject,
            source="derived" if stated.default else "yours",
            evidence="pathwise" if stated.guarantee == "pathwise" else "statistical",
            cases=family.cases,
            thorough=[{**case, "longest": 4 * LONGEST} for case in family.cases],
            shrink=_shorter,
            follow_up=functools.partial(_follow_alone, role, stated) if stated.default else None,
            latex=r"\max_i \sum_t g_t(i) - \sum_t p_t \cdot g_t \leq \mathrm{bound}(n, T)",
            **more,
        )
        return read(claim, stated)

    # On a changing sequence, runs scatter too widely to settle a tight bound on their mean: those get ours.
    single = textbook if stated.in_mean else stated
    # The other learner makes payoffs that are not i.i.d., of which a stochastic guarantee says nothing.
    inner = None if stated.guarantee == "stochastic" else single
    found = [alone("winner", stated, SEQUENCES["winner"])]
    if stated.guarantee != "stochastic":
        sizes: Case = {"horizon": [HORIZON // 4, HORIZON // 32], "rho": [0.5, 0.25, 0.9]}
        search = cases.generated(GRID, (2 if role == "primal" else 1, 4), 1, 4, **sizes)
        found += [alone(name, single, SEQUENCES[name]) for name in ("switch", "alternation")]
        found.append(alone("search", single, Family("", []), search=search, examples=30))
    follow_up = functools.partial(_follow_inside, role, single, request.instances)
    whole = Claim(
        f"{role}.certificate",
        f"Inside LagrangeBwK, ALG ≥ OPT_LP − Reg_P − λ Reg_D − T/B + M and ALG ≥ ρU − Reg_P − λ Reg_D "
        f"− T/B on every run. {statement(inner) if inner else ''}".strip(),
        tolerant(functools.partial(_inside, role, inner, request.instances), "the certificate"),
        subject=subject,
        cases=cases.own_cases(request.instances) or INSIDE,
        shrink=cases.smaller,
        follow_up=follow_up if single.default else None,
        illustrate=functools.partial(_illustrate, role, request.instances),
        latex=r"\mathrm{ALG} \geq \mathrm{OPT}_{LP} - \mathrm{Reg}_P - \lambda\,\mathrm{Reg}_D - T/B + M",
    )
    return [*found, read(whole, inner)]
