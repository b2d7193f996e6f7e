"""The certificate that every run of LagrangeBwK carries, recomputed from the raw run and the dual's weights.

The inequalities here hold for any learners, broken ones included, because the regrets are measured. They test
an algorithm together with `regret_bounds`, which holds each regret to its learner's proven bound.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

import bwk_ref as bwk
from bwk_ref.learners import LearnerFactory
from bwk_ref.model import Array, Indices
from bwk_ref.model.seeds import RngLike
from proofs_check.arithmetic.theorems import regret_bound
from proofs_check.framework.claim import Inequality, loses_at_most, round_off
from proofs_check.recording import recount
from proofs_check.recording.taps import LearnerTap
from proofs_check.stats import azuma


@dataclass(frozen=True)
class Certificate(recount.RecordedRun):
    """A run of LagrangeBwK, with its learners' records.

    Attributes:
        y: the dual's weights, time last.
        payoffs: R_t(i), of shape (τ, n).
        usage: c_t(I_t), time last.
        best_arm: U, the best arm's reward over all T rounds.
    """

    primal: LearnerTap
    dual: LearnerTap
    y: Array
    payoffs: Array
    usage: Array
    best_arm: float

    @property
    def lam(self) -> float:
        return self.problem.horizon / self.problem.budget

    @property
    def s(self) -> int:
        return int(self.problem.stop == "strict")

    @property
    def tolerance(self) -> float:
        return round_off(self.problem.horizon + self.problem.n_resources, 4 * (1 + self.lam))

    @property
    def primal_regret(self) -> float:
        return primal_regret(self.payoffs, self.arms)

    @property
    def dual_regret(self) -> float:
        return dual_regret(self.usage, self.y)


def payoffs(rewards: Array, costs: Array, y: Array, rho: float) -> Array:
    """R_t(i) = r_t(i) − λ Σ_j y_{t,j} c_{t,j}(i), time included."""
    priced: Array = np.einsum("tij,tj->ti", costs, y[:, :-1]) + rho * y[:, -1:]
    return rewards - priced / rho


def best_total(gains: Array) -> float:
    """Of the best single action. On a sequence's rewards it is U."""
    return float(np.einsum("ti->i", gains).max())


def primal_regret(payoffs: Array, arms: Indices) -> float:
    return best_total(payoffs) - float(payoffs[np.arange(len(arms)), arms].sum())


def dual_regret(usage: Array, y: Array) -> float:
    return best_total(usage) - float(np.einsum("tj,tj->", usage, y))


def certify(
    instance: bwk.Instance,
    rng: RngLike = None,
    primal: LearnerFactory = bwk.Exp3P(),  # noqa: B008
    dual: LearnerFactory = bwk.Hedge(),  # noqa: B008
    algorithm: Callable[..., bwk.PolicyFactory] = bwk.LagrangeBwK,
) -> Certificate:
    """Run `algorithm(primal=, dual=)` with both learners tapped."""
    primal_tap, dual_tap = LearnerTap(primal), LearnerTap(dual)
    trace = bwk.run(algorithm(primal=primal_tap, dual=dual_tap), instance, rng)
    recount.totals(trace)  # τ is the stopping round
    if not trace.rounds:
        raise bwk.InputError("the budget pays for no round, so there is nothing to certify")
    sequence, tau, rho = trace.sequence(), trace.rounds, instance.problem.rho
    rewards, costs, arms, y = sequence.rewards[:tau], sequence.costs[:tau], trace.arms[:tau], dual_tap.p
    if len(y) != tau:
        raise RuntimeError(f"the dual learner was updated in {len(y)} of {tau} rounds")
    usage = np.column_stack([costs[np.arange(tau), arms], np.full(tau, rho)])
    R, U = payoffs(rewards, costs, y, rho), best_total(sequence.rewards)
    return Certificate(trace, rewards, costs, arms, primal_tap, dual_tap, y, R, usage, U)


def bookkeeping(run: Certificate) -> Iterator[Inequality]:
    """The learners were paid what Kesselheim (2026) says, and the ledger is right."""
    gains, ulps = (run.payoffs + run.lam) / (1 + run.lam), round_off(run.problem.n_resources + 4)
    expected = gains if run.primal.full else run.played(gains)[:, None]
    yield Inequality.true(run.primal.seen.shape == expected.shape, "the primal is updated once a round")
    if run.primal.seen.shape == expected.shape:
        yield Inequality.equal(run.primal.seen, expected, "the primal is paid R_t", tolerance=ulps)
    yield Inequality.equal(run.dual.seen, run.usage, "the dual is paid c_t(I_t)", tolerance=ulps)
    if not run.primal.full:
        yield Inequality.equal(run.primal.arms, run.arms, "the primal is told the arm played")
    priced = run.played(run.payoffs).sum() + run.lam * np.einsum("tj,tj->", run.y, run.usage)
    yield Inequality.equal(run.reward, priced, "step 1: ALG = Σ R_t(I_t) + λ Σ y·c", tolerance=run.tolerance)
    most = run.usage.sum(axis=0).max()
    label = "step 2: some resource has spent B − s"
    yield Inequality(run.problem.budget - run.s, most, label, tolerance=run.tolerance, gauge=False)


def stochastic_slack(reg_p: Any, reg_d: Any, lam: Any) -> Any:
    """What Theorem 25.3 lets the algorithm lose against OPT_LP."""
    return reg_p + lam * reg_d + lam


def adversarial_slack(reg_p: Any, reg_d: Any, lam: Any, s: Any) -> Any:
    """What the algorithm may lose against ρU."""
    return reg_p + lam * reg_d + s * lam


def stochastic(run: Certificate, best: bwk.Optimum, delta: float = 0.01) -> Iterator[Inequality]:
    """ALG ≥ OPT_LP − Reg_P − λ Reg_D − T/B + M, with the last two steps of its proof and the size of M."""
    instance, (T, B), lam = run.trace.instance, (run.problem.horizon, run.problem.budget), run.lam
    (rewards, costs), x, opt = instance.means(), best.mixture, best.value / instance.max_reward
    real = run.payoffs @ x
    mean = rewards @ x - lam * (run.y @ np.append(x @ costs, B / T))
    martingale, tolerance = float(real.sum() - mean.sum()), run.tolerance
    played = run.played(run.payoffs).sum()
    yield Inequality(real.sum() - played, run.primal_regret, "step 3", tolerance=tolerance, gauge=False)
    floor = opt / T - lam * (B + 1 - run.s) / T
    yield Inequality(floor, mean.min(), "step 4", tolerance=tolerance / T, gauge=False)
    allowance = stochastic_slack(run.primal_regret, run.dual_regret, lam) - martingale
    label = "OPT_LP − ALG ≤ Reg_P + λ Reg_D + T/B − M"
    yield loses_at_most(opt, run.reward, allowance, label, tolerance=tolerance)
    deviation = azuma(T, 1 + lam, delta)
    yield Inequality(-martingale, deviation, "M is small", delta=delta, vacuous=deviation >= T * (1 + lam))


def adversarial(run: Certificate) -> Iterator[Inequality]:
    """ALG ≥ ρU − Reg_P − λ Reg_D − s·T/B."""
    allowance = adversarial_slack(run.primal_regret, run.dual_regret, run.lam, run.s)
    label = "ρU − ALG ≤ Reg_P + λ Reg_D + s·T/B"
    yield loses_at_most(run.best_arm / run.lam, run.reward, allowance, label, tolerance=run.tolerance)


def sampled_bound(learner: Any, n: int, T: int, delta: float, m: Any = math) -> Any:
    """A bound on the regret of the sampled actions, with probability 1 − δ, for gains in [0, 1]."""
    if learner.guarantee not in ("pathwise", "realised"):
        raise bwk.InputError(f"a {learner.guarantee} bound does not bound the regret of a single run")
    sampling = azuma(T, 1, delta, m) if learner.guarantee == "pathwise" else 0
    return regret_bound(learner, n, T, delta, m) + sampling


def sizes(problem: bwk.Problem) -> tuple[int, int, int, float]:
    """n, d, T and λ, as the closed forms take them."""
    return problem.n_arms, problem.n_resources, problem.horizon, 1 / problem.rho


def closed_form(primal: Any, dual: Any, n: Any, d: Any, T: Any, lam: Any, delta: Any, m: Any = math) -> Any:
    """OPT_LP − ALG is at most this, with probability 1 − 2δ."""
    reg_p = (1 + lam) * sampled_bound(primal, n, T, delta, m)
    return stochastic_slack(reg_p, regret_bound(dual, d + 1, T, delta, m), lam) + azuma(T, 1 + lam, delta, m)


def adversarial_closed_form(
    primal: Any, dual: Any, n: Any, d: Any, T: Any, lam: Any, delta: Any, m: Any = math
) -> Any:
    """ρU − ALG is at most this, with probability 1 − δ, under either stopping rule."""
    reg_p = (1 + lam) * sampled_bound(primal, n, T, delta, m)
    return adversarial_slack(reg_p, regret_bound(dual, d + 1, T, delta, m), lam, 1)


def regret_bounds(run: Certificate, primal: Any, dual: Any, delta: float = 0.01) -> Iterator[Inequality]:
    """Each measured regret is within the bound of the configuration given, times its payoffs' range."""
    n, d, T, tau = run.problem.n_arms, run.problem.n_resources, run.problem.horizon, len(run.arms)
    bound = sampled_bound(primal, n, T, delta)
    yield Inequality(run.primal_regret, (1 + run.lam) * bound, "Reg_P", delta=delta, vacuous=bound >= tau)
    bound = regret_bound(dual, d + 1, T, delta)
    yield Inequality(run.dual_regret, bound, "Reg_D", tolerance=run.tolerance, vacuous=bound >= tau)
