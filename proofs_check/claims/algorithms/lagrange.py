"""Theorem 25.3, and the ratio 1/ρ on adversarial input."""

import copy
import functools
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from hypothesis import strategies as st

import bwk_ref as bwk
from bwk_ref.model import contract
from proofs_check import certificate
from proofs_check.arithmetic import exact
from proofs_check.arithmetic.symbolic import at_most, fraction, identity, positive, sympy, with_fields
from proofs_check.claims import generators
from proofs_check.claims.generators import HIGH
from proofs_check.claims.runs import CLIFF, PACED, SPLIT, STINGY, TRAP, stingy, varied
from proofs_check.faults import Stubborn, as_policy, scaled
from proofs_check.framework.claim import Claim, Inequality, halve, loses_at_most, round_off
from proofs_check.recording import recount
from proofs_check.recording.taps import LearnerTap
from proofs_check.report.model import Figure

DELTA = 0.01
LEARNERS: dict[str, tuple[Any, Any]] = {
    "lecture": (bwk.Exp3P(), bwk.Hedge()),
    "full": (bwk.Hedge(), bwk.Hedge()),
    "descent": (bwk.Exp3IX(), bwk.GradientDescent()),
}
SOURCE = "Kesselheim, Theorem 25.3"


def enumerated(
    slack: Callable[..., Any], rng: np.random.Generator, learners: str, **case: Any
) -> Iterator[Inequality]:
    instance = generators.stochastic(**case)
    problem, best, (mean_r, mean_c) = instance.problem, bwk.lp_bound(instance), instance.means()
    T, rho, stop = problem.horizon, problem.rho, problem.stop
    rewards = np.pad(case["rewards"], ((0, 0), (0, 1)))
    raw = np.pad(case["costs"], ((0, 0), (0, 1), (0, 0)))
    costs = raw / instance.cost_unit

    def expect(policy: Any, path: list[tuple[int, int, Any]]) -> Any:
        """E[ALG, Reg_P, Reg_D, M] over every continuation of this path of (scenario, arm, y)."""
        spent = sum((raw[s, i] for s, i, _ in path), np.zeros(problem.n_resources))
        if len(path) < T and exact.may_play(spent, instance.budget, stop):
            p, y, total = policy.act().copy(), policy.dual_learner.act().copy(), np.zeros(4)
            for s, i in np.ndindex(rewards.shape):
                branch = copy.deepcopy(policy)
                contract.start(lambda *_, b=branch: b, problem, rng).observe(i, rewards[s], costs[s])
                total += p[i] / len(rewards) * expect(branch, [*path, (s, i, y)])
            return total
        if not path:
            return np.zeros(4)
        s, arms, y = (np.array(column) for column in zip(*path, strict=True))
        R = certificate.payoffs(rewards[s], costs[s], y, rho)
        noise = R - certificate.payoffs(mean_r[None], np.tile(mean_c, (len(s), 1, 1)), y, rho)
        usage = np.column_stack([costs[s, arms], np.full(len(s), rho)])
        regrets = certificate.primal_regret(R, arms), certificate.dual_regret(usage, y)
        return np.array([rewards[s, arms].sum(), *regrets, (noise @ best.mixture).sum()])

    alg, reg_p, reg_d, martingale = expect(bwk.LagrangeBwK(*LEARNERS[learners])(problem, rng), [])
    allowance, tolerance = slack(reg_p, reg_d, 1 / rho), round_off(T * rewards.size, T / rho)
    yield loses_at_most(best.value, alg, allowance, "the theorem", tolerance=tolerance)
    yield Inequality.equal(martingale, 0, "E[M] = 0", tolerance=tolerance)


def every_run(
    build: Any, algorithm: Any, rng: np.random.Generator, learners: str, **case: Any
) -> Iterator[Inequality]:
    instance, (primal, dual) = build(**case), LEARNERS[learners]
    run = certificate.certify(instance, rng, primal, dual, algorithm)
    problem = run.problem
    for tap, n in ((run.primal, problem.n_arms), (run.dual, problem.n_resources + 1)):
        yield Inequality.true(tap.game == bwk.Game(n, problem.horizon, problem.rho), "the learners' games")
    yield from certificate.bookkeeping(run)
    if instance.kind == "stochastic":
        yield from certificate.stochastic(run, bwk.lp_bound(instance), DELTA)
    else:
        yield from certificate.adversarial(run)
    yield from certificate.regret_bounds(run, primal, dual, DELTA)


def _allowance(instance: bwk.Instance) -> float:
    return float(certificate.closed_form(*LEARNERS["lecture"], *certificate.sizes(instance.problem), DELTA))


def closed_form(policy: bwk.PolicyFactory, rng: np.random.Generator, **case: Any) -> Inequality:
    instance = generators.stochastic(**case)
    opt, reward = bwk.lp_bound(instance).value, recount.run(policy, instance, rng).reward
    return loses_at_most(opt, reward, _allowance(instance), "regret", delta=2 * DELTA)


def _closed_form_figures(policy: bwk.PolicyFactory, rng: np.random.Generator, **case: Any) -> list[Figure]:
    from proofs_check.report.figures import run_figures

    instance = generators.stochastic(**case)
    return run_figures(policy, instance, rng, _allowance(instance))


def falling(
    policy: bwk.PolicyFactory, rng: np.random.Generator, horizons: list[int], **case: Any
) -> Iterator[Inequality]:
    earlier = np.inf
    for T in horizons:
        found = closed_form(policy, rng, horizon=T, **case)
        yield replace(found, lhs=found.lhs / T, rhs=found.rhs / T, label=f"regret a round at T = {T:,}")
        yield Inequality.true(found.rhs / T < earlier / 2, "the allowance a round more than halves")
        earlier = found.rhs / T


def competitive(policy: bwk.PolicyFactory, rng: np.random.Generator, **case: Any) -> Inequality:
    instance = generators.sequence(**case)
    sizes, reward = certificate.sizes(instance.problem), recount.run(policy, instance, rng).reward
    allowance = certificate.adversarial_closed_form(*LEARNERS["lecture"], *sizes, DELTA)
    target = instance.problem.rho * certificate.best_total(instance.rewards)
    return loses_at_most(target, reward, allowance, "ρU − ALG", delta=DELTA)


def algebra(slack: Callable[..., Any], rng: np.random.Generator) -> Iterator[Inequality]:
    sp, (T, B, reg_p, reg_d, n, d, rho) = sympy(), positive("T B Reg_P Reg_D n d rho")
    tau, opt, lam = fraction("f") * T, fraction("g") * T, T / B  # the end points follow by continuity
    for s in (0, 1):
        steps = tau * (opt / T - lam * (B + 1 - s) / T) - reg_p + lam * (B - s - reg_d)
        yield at_most(opt - slack(reg_p, reg_d, lam), steps, f"steps 1 to 4 give the theorem at s = {s}")
        late = fraction("h") * (T - tau)  # what the best arm earns after τ
        steps = (opt - late) / lam - tau - reg_p + lam * (B - s - reg_d)
        guarantee = opt / lam - certificate.adversarial_slack(reg_p, reg_d, lam, s)
        small = {B: fraction("rho") * T}
        yield at_most(guarantee.subs(small), steps.subs(small), f"and the ratio 1/ρ at s = {s}")
    scale, a = positive("scale a")
    tuning = {"delta": sp.exp(-a), "scale": scale}
    for name, learners in LEARNERS.items():
        primal, dual = (with_fields(learner, **tuning) for learner in learners)
        bound = certificate.closed_form(primal, dual, n + 1, d, T, 1 / rho, sp.exp(-a), sp)
        yield identity(sp.limit(sp.expand(bound / T), T, sp.oo), 0, f"no regret when B = ρT ({name})")


SETTINGS: dict[str, Any] = {"stop": generators.STOPS, "learners": st.sampled_from(list(LEARNERS))}
PACING = {"rewards": [[1, 0.75], [0.75, 0.5]], "costs": [[[1], [0.25]], [[1], [0.5]]], "rho": [0.5]}
SLACK = {
    "rewards": [[1, 0.5], [0.5, 0.75]],
    "costs": [[[1, 0], [0.25, 1]], [[0.75, 0.25], [0, 0.5]]],
    "rho": [0.5, 0.75],
}
JUNK_FIRST = {"rewards": [[0.25, 0], [0, 1]], "costs": [[[1], [0]], [[0], [1]]], "rho": [0.5]}


def _as_primal(learner: Stubborn) -> Callable[..., bwk.LagrangeBwK]:
    def algorithm(primal: LearnerTap, dual: LearnerTap) -> bwk.LagrangeBwK:
        primal.learner = learner
        return bwk.LagrangeBwK(primal, dual)

    return algorithm


def _every_run_claim(id: str, statement: str, build: Any, latex: str) -> Claim:
    return Claim(
        id,
        f"{statement} The learners are paid as in Kesselheim (2026), and both regrets, recomputed from "
        "the raw run, are within their learners' bounds. The control's λ is 1% too large.",
        functools.partial(every_run, build),
        subject=bwk.LagrangeBwK,
        control=varied(bwk.LagrangeBwK, scaled, lam=1.01),
        with_policy=_as_primal,
        evidence="pathwise",
        cases=[
            {**table, "horizon": horizon, "stop": stop, "learners": name}
            for table, horizon, stop in ((SLACK, 100, "overdraw"), (PACING, 30_000, "strict"))
            for name in LEARNERS
        ]
        + generators.both_rules(CLIFF, horizon=3_000, learners="full"),
        search=lambda: generators.long_or_short(
            3, 3, 3, st.integers(3_000, 10_000), st.integers(8, 3_000), **SETTINGS
        ),
        examples=80,
        shrink=halve(),
        latex=latex,
    )


CLAIMS = [
    Claim(
        "theorem-25.3.enumerated",
        "As printed: E[ALG] ≥ OPT_LP − E[Reg_P] − (T/B) E[Reg_D] − T/B, with every outcome and every arm "
        "enumerated at T ≤ 4. The control drops the last term.",
        enumerated,
        subject=certificate.stochastic_slack,
        control=lambda reg_p, reg_d, lam: reg_p + lam * reg_d,
        source=SOURCE,
        evidence="exact",
        cases=[
            {"rewards": [[1]], "costs": [[[1]]], "rho": [rho], "horizon": 4, "stop": stop, "learners": name}
            for rho, stop in ((0.25, "strict"), (0.5, "overdraw"), (1.0, "strict"))
            for name in LEARNERS
        ],
        search=lambda: generators.tables(
            2, 2, 2, pays=HIGH, uses=HIGH, paces=HIGH, horizon=st.just(4), **SETTINGS
        ),
        examples=30,
        latex=r"\mathbb{E}[\mathrm{ALG}] \geq \mathrm{OPT}_{LP} - \mathbb{E}[\mathrm{Reg}_P]"
        r" - \frac{T}{B}\mathbb{E}[\mathrm{Reg}_D] - \frac{T}{B}",
    ),
    _every_run_claim(
        "theorem-25.3.every-run",
        "On every run, ALG ≥ OPT_LP − Reg_P − λ Reg_D − T/B + M, and so is each step of the proof.",
        generators.stochastic,
        r"\mathrm{ALG} \geq \mathrm{OPT}_{LP} - \mathrm{Reg}_P - \lambda\,\mathrm{Reg}_D - T/B + M",
    ),
    Claim(
        "theorem-25.3.closed-form",
        "With probability 0.98, LagrangeBwK() loses at most (1 + λ)(5.15 √(Tn ln(n/δ)) + √(T "
        f"ln(1/δ)/2)) + λ √(T ln(d + 1)/2) + λ against OPT_LP. {STINGY}",
        closed_form,
        subject=bwk.LagrangeBwK(),
        control=stingy(bwk.LagrangeBwK()),
        with_policy=as_policy,
        cases=[
            *({**table, "horizon": 10**6} for table in (SPLIT, PACED, PACING)),
            {**SLACK, "horizon": 10**6, "stop": "overdraw"},
        ],
        search=lambda: generators.scarce(3, 2, 2, horizon=st.just(10**6), stop=generators.STOPS),
        examples=8,
        shrink=halve(),
        latex=r"\mathrm{OPT}_{LP} - \mathrm{ALG} \leq (1+\lambda)\left(5.15\sqrt{Tn\ln\frac{n}{\delta}}"
        r" + \sqrt{\frac{T}{2}\ln\frac{1}{\delta}}\right) + \lambda\sqrt{\frac{T}{2}\ln(d+1)} + \lambda",
        illustrate=_closed_form_figures,
    ),
    Claim(
        "theorem-25.3.no-regret",
        "With B = T/2, the regret a round stays under that closed form while it falls from over 30% to 3%. "
        + STINGY,
        falling,
        subject=bwk.LagrangeBwK(),
        control=stingy(bwk.LagrangeBwK()),
        with_policy=as_policy,
        source=SOURCE,
        cases=[
            {**SPLIT, "horizons": [50_000, 250_000, 1_250_000]},
            {**PACING, "horizons": [50_000, 500_000, 5_000_000]},
        ],
        latex=r"(\mathrm{OPT}_{LP} - \mathrm{ALG})/T = O(1/\sqrt{T}) \quad (B = \Omega(T))",
    ),
    Claim(
        "theorem-25.3.algebra",
        "For all T, B, τ ≤ T and OPT ≤ T, the steps of the proof give the theorem and the ratio 1/ρ, under "
        "both stopping rules, and the closed form is o(T). The control drops the term T/B.",
        algebra,
        subject=certificate.stochastic_slack,
        control=lambda reg_p, reg_d, lam: reg_p + lam * reg_d,
        source=SOURCE,
        evidence="symbolic",
        latex=r"\tau\left(\frac{\mathrm{OPT}}{T} - \lambda\frac{B+1-s}{T}\right) + \lambda(B-s)"
        r" \geq \mathrm{OPT} - \frac{T}{B}",
    ),
    _every_run_claim(
        "adversarial-ratio.every-run",
        "On every run of every sequence, ALG ≥ ρU − Reg_P − λ Reg_D − s T/B, where U ≥ OPT_FD is the best "
        "arm's reward with no budget.",
        generators.sequence,
        r"\mathrm{ALG} \geq \rho U - \mathrm{Reg}_P - \lambda\,\mathrm{Reg}_D - sT/B",
    ),
    Claim(
        "adversarial-ratio.closed-form",
        "With probability 0.99, LagrangeBwK() earns ρU less its learners' proven bounds: the "
        f"ratio 1/ρ. {STINGY}",
        competitive,
        subject=bwk.LagrangeBwK(),
        control=stingy(bwk.LagrangeBwK()),
        with_policy=as_policy,
        source="Castiglioni et al. 2022",
        cases=[{**table, "horizon": 10**6} for table in (TRAP, PACED, JUNK_FIRST, SLACK)]
        + generators.both_rules(CLIFF, horizon=10**6),
        search=lambda: generators.scarce(3, 2, 2, horizon=st.just(500_000), stop=generators.STOPS),
        examples=8,
        shrink=halve(),
        latex=r"\rho U - \mathrm{ALG} \leq 5.15(1+\lambda)\sqrt{Tn\ln\frac{n}{\delta}}"
        r" + \lambda\sqrt{\frac{T}{2}\ln(d+1)} + \lambda",
    ),
]
