"""Theorem 3.1 for the three learning-augmented algorithms: consistency, robustness and all between."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from hypothesis import strategies as st

import bwk_ref as bwk
from bwk_ref.algorithms.shared import skipping
from bwk_ref.algorithms.shared.skipping import Variant
from proofs_check import certificate, stats
from proofs_check.arithmetic.theorems import deviation, robustness
from proofs_check.claims import generators, runs
from proofs_check.claims.algorithms import augmented_forms as augmented
from proofs_check.claims.algorithms.augmented_forms import DELTA, LEARNERS, VARIANTS, configure
from proofs_check.faults import Stubborn, as_algorithm
from proofs_check.framework.claim import Claim, Inequality, halve, loses_at_most, round_off
from proofs_check.recording import recount
from proofs_check.recording.taps import LearnerTap
from proofs_check.report.model import Figure

SOURCE = "Drago et al., Theorem 3.1"
Configure = Callable[..., Any]


@functools.lru_cache(maxsize=1)
def _named(name: str, horizon: int, stop: Any = "strict", unequal: bool = False) -> bwk.Adversarial:
    """A cliff's budget is the least that lets an arm reach the pay-off under this stopping rule.

    `unequal` adds an unused resource with a smaller budget, so that the costs are scaled down.
    """
    if name == "late reward":
        return bwk.instances.late_reward(horizon)
    base = bwk.instances.cliff(horizon // 2) if name == "cliff" else bwk.instances.double_cliff(horizon // 4)
    budget = (base.budget[0] - (1 if stop == "strict" else 1.75)) * np.array([1, 0.75][: 1 + unequal])
    costs = np.pad(base.costs[:, :-1], ((0, 0), (0, 0), (0, int(unequal))))
    return bwk.Adversarial(base.rewards[:, :-1], costs, budget, stop=stop)


def _setting(prediction: str, name: str = "", **case: Any) -> tuple[bwk.Adversarial, Any]:
    instance = _named(name, **case) if name else generators.sequence(**case)
    n = instance.problem.n_arms
    if prediction == "best":
        return instance, bwk.best_fixed(instance).mixture
    return instance, {"null": np.eye(n)[-1], "first": np.eye(n)[0], "uniform": np.full(n, 1 / n)}[prediction]


def _concentrates(earned: float, mean: float, label: str, deltas: int) -> Inequality:
    return loses_at_most(mean, earned, deviation(mean, DELTA), label, delta=deltas * DELTA)


def finite_form(
    variant: Variant, build: Configure, rng: np.random.Generator, pi: float, **case: Any
) -> Iterator[Inequality]:
    """The forms that need no bound on a learner. On the double cliff, the worst case stays on arm 1."""
    instance, xi = _setting(**case)
    (primal, dual), plan = LEARNERS[variant], configure(variant, xi, pi).plan(instance.problem)
    tap, fixed = LearnerTap(dual), case.get("name") == "double cliff"
    learning = bwk.LagrangeBwK(primal, tap if variant == "bandit" else dual)
    worst_case = bwk.Fixed([0, 1, 0]) if fixed else learning
    run = augmented.dissect(functools.partial(build, variant, xi, pi), worst_case, instance, rng)
    predicted = plan.p_A * bwk.fixed_value(instance, xi)
    if variant != "bandit":
        shadow = run.worst_case.arms
        mean = predicted + plan.p_W * instance.rewards[np.arange(len(shadow)), shadow].sum()
        if fixed and run.trace.rounds < instance.horizon:  # only a fixed shadow run can be finished once cut
            mean = predicted + plan.p_W * bwk.fixed_value(instance, [0, 1, 0])
        yield _concentrates(run.rewards.sum(), mean, "ALG ≥ m − φ(m, δ)", 3)
        return
    yield _concentrates(run.rewards[run.A].sum(), predicted, "the prediction's rounds earn m − φ(m, δ)", 2)
    if tap.record is not None and tap.record.rounds:
        yield from _worst_case_rounds(instance, run, tap.p, plan)


def _worst_case_rounds(
    instance: bwk.Adversarial, run: augmented.Dissection, y: Any, plan: skipping.Plan
) -> Iterator[Inequality]:
    T, rho, tau, lam = instance.horizon, instance.problem.rho, len(y), instance.horizon / plan.B_W
    own, rewards, costs, arms = run.W[:tau], instance.rewards[:tau], instance.costs[:tau], run.worst_case.arms
    totals = np.einsum("ti->i", instance.rewards)
    payoffs = certificate.payoffs(rewards * own[:, None], costs * own[:, None, None], y, 1 / lam)
    usage = np.column_stack([run.costs[:tau] * own[:, None], np.full(tau, 1 / lam)])
    surplus = rewards[:, totals.argmax()] - lam * np.einsum("tj,tj->t", costs[:, totals.argmax()], y[:, :-1])
    martingale, target = rho * surplus @ (own - plan.p_W), rho * plan.p_W * totals.max()
    regrets = certificate.primal_regret(payoffs, arms), certificate.dual_regret(usage, y)
    allowance = certificate.adversarial_slack(*regrets, lam, 1) - martingale
    label = "the worst-case rounds earn ρ p_W U − Reg_P − λ' Reg_D − λ' + M'"
    earned = run.rewards[run.W].sum()
    yield loses_at_most(target, earned, allowance, label, tolerance=round_off(T, 4 * (1 + lam)))
    yield Inequality(-martingale, stats.azuma(T, rho * lam, DELTA), "M' is small", delta=DELTA)


def closed_form(
    variant: Variant, build: Configure, rng: np.random.Generator, pi: float, **case: Any
) -> Inequality:
    """With the learners' proven bounds, so from the outside alone."""
    instance, xi = _setting(**case)
    problem, V, U = instance.problem, bwk.fixed_value(instance, xi), certificate.best_total(instance.rewards)
    floor = augmented.floor(variant, configure(variant, xi, pi).plan(problem), V, U, problem)
    target = pi * V + robustness(pi, problem.rho) * U
    earned = recount.run(build(variant, xi, pi, budget=problem.budget), instance, rng).reward
    label = {"best": "consistency", "null": "robustness"}.get(case["prediction"], "between")
    return Inequality(target - earned, target - floor, label, delta=4 * DELTA, vacuous=floor <= 0)


def _figures(
    variant: Variant, build: Configure, rng: np.random.Generator, pi: float, **case: Any
) -> list[Figure]:
    from proofs_check.report.figures import run_figures

    instance, xi = _setting(**case)
    return run_figures(configure(variant, xi, pi), instance, rng)


def _trusting(factor: float) -> Configure:
    return lambda variant, xi, pi, budget=0, **tap: configure(variant, xi, min(factor * pi, 1), **tap)


def _whole_pace(variant: Variant, xi: Any, pi: float, budget: float) -> Any:
    worst_case = augmented.whole_pace(bwk.LagrangeBwK(*LEARNERS[variant]), budget)
    return configure(variant, xi, pi, worst_case=worst_case)


def _as_prediction(policy: Stubborn) -> Configure:
    """The algorithm gives every round and all of the budget to this policy."""
    return lambda variant, xi, pi, **tap: configure(variant, policy.mixture(len(xi)), 1, skip="none", **tap)


def _generated(horizon: int) -> Callable[[], Any]:
    """Mostly both sides have something to earn."""

    def drawn(make: Any, trusts: list[float], predictions: list[str]) -> Any:
        sides = {"pi": st.sampled_from(trusts), "prediction": st.sampled_from(predictions)}
        return make(3, 2, 2, horizon=st.just(horizon), stop=generators.STOPS, **sides)

    return lambda: generators.mostly(
        drawn(generators.scarce, [0.5, 0.125, 0.25], ["best", "uniform"]),
        drawn(generators.tables, [0.875, 0.0, 1.0], ["null", "first", "best"]),
    )


def _claims(variant: Variant) -> Iterator[Claim]:
    cliff = {"name": "double cliff" if variant == "virtual" else "cliff", "prediction": "first", "pi": 0.5}
    cliffs = generators.both_rules(cliff, {**cliff, "unequal": True}, horizon=8_000)
    trap = {**runs.TRAP, "prediction": "best", "pi": 0.5, "horizon": 30_000}
    form = (
        "the prediction's rounds earn m − φ(m, δ), m = p_A V(ξ_A), with probability 1 − 2δ, and the "
        "worst-case policy's earn ρ p_W U − Reg_P − λ' Reg_D − λ' + M' on every run"
        if variant == "bandit"
        else "ALG ≥ m − φ(m, δ) with probability 1 − 3δ, where m = p_A V(ξ_A) + p_W W "
        "and W is the shadow run's reward"
    )
    mean = r"p_A V(\xi_A)" if variant == "bandit" else r"p_A V(\xi_A) + p_W W"
    common: dict[str, Any] = {"subject": configure, "source": SOURCE, "shrink": halve(least=200)}
    common["with_policy"] = _as_prediction
    common["latex"] = rf"\mathrm{{ALG}} \geq m - \varphi(m, \delta), \quad m = {mean}"
    yield Claim(
        f"theorem-3.1.{variant}.cliff",
        f"On the {cliff['name']}, under both stopping rules and with unequal budgets, {form}. The control "
        "skips no rounds, and dies before the pay-off.",
        functools.partial(finite_form, variant),
        control=functools.partial(configure, skip="none"),
        cases=[trap, *cliffs],
        repeats=10,
        **common,
    )
    yield Claim(
        f"theorem-3.1.{variant}.generated",
        f"For any sequence and prediction, {form}. The control has 0.9π for π.",
        functools.partial(finite_form, variant),
        control=_trusting(0.9),
        cases=[trap, {"name": "late reward", "prediction": "best", "pi": 0.875, "horizon": 100_000}],
        search=_generated(150_000 if variant == "bandit" else 20_000),
        examples=25,
        **common,
    )
    late = {"name": "late reward", "pi": 0.5}
    yield Claim(
        f"theorem-3.1.{variant}.closed-form",
        "With probability 1 − 4δ, ALG is π V(ξ_A) + (1 − π)ρU less an explicit o(T) term, so (π + (1 − π)ρ) "
        "OPT_FD for an optimal prediction and (1 − π)ρ OPT_FD for any. The control has 1.1π for π.",
        functools.partial(closed_form, variant),
        subject=lambda *args, budget: configure(*args),
        control=_trusting(1.1),
        faults={"the pace B/T for the worst-case policy": _whole_pace} if variant == "bandit" else {},
        with_policy=as_algorithm,
        source=SOURCE,
        cases=[
            {**trap, "horizon": 300_000, "pi": 0.875},
            {**runs.PACED, "prediction": "null", "pi": 0.5, "horizon": 1_600_000},
            {**late, "prediction": "null", "horizon": 4_000_000 if variant == "bandit" else 400_000},
            *({**late, "prediction": prediction, "horizon": 400_000} for prediction in ("best", "uniform")),
            *({**case, "horizon": 100_000, "pi": 0.875} for case in cliffs),
        ],
        search=_generated(400_000),
        examples=10,
        latex=r"\mathrm{ALG} \geq \pi V(\xi_A) + (1-\pi)\rho\,\mathrm{OPT}_{FD} - o(T)",
        illustrate=functools.partial(_figures, variant) if variant == "virtual" else None,
    )


CLAIMS = [claim for variant in VARIANTS for claim in _claims(variant)]
