"""Check-and-switch: it keeps a good prediction, loses smoothly with its error, and survives a bad one."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import bwk_ref as bwk
from bwk_ref.algorithms.switch import threshold
from bwk_ref.model import Array
from proofs_check import certificate
from proofs_check.arithmetic.symbolic import at_most, fraction, identity, non_negative, positive, sympy
from proofs_check.claims import generators, runs
from proofs_check.claims.learners.rules import before, softmax
from proofs_check.faults import as_algorithm, scaled
from proofs_check.framework.claim import Claim, Inequality, loses_at_most, round_off
from proofs_check.recording import recount
from proofs_check.stats import azuma

SOURCE = "Drago, Celli and Eliáš 2024"


def _checked(prediction: Array, gains: Array, unit: float, problem: bwk.Problem) -> tuple[Array, bool]:
    """What Algorithm 4 plays around Hedge, for gains of this unit; and whether it switches."""
    T, t = problem.horizon, np.arange(1, len(gains) + 1)
    regret = unit * (gains - (gains @ prediction)[:, None]).cumsum(axis=0).max(axis=1)
    refuted = (t * t >= T) & (regret > 3 / problem.rho * np.sqrt(2 * t * math.log(8 * T * T)))
    p, kept = np.tile(prediction, (len(t), 1)), t[refuted].min(initial=len(t))
    if kept < len(t):
        p[kept:] = softmax(math.sqrt(8 * math.log(len(prediction)) / T) * before(gains[kept:]))
    return p, bool(kept < len(t))


def rule(
    algorithm: Any, rng: Any, mixture: Any, prices: Any, switches: int, **case: Any
) -> Iterator[Inequality]:
    run = runs.observed(algorithm(mixture, prices), generators.stochastic(**case), rng, tap=True)
    problem, lam = run.problem, 1 / run.problem.rho
    y = np.array(prices) / max(lam, sum(prices))
    usage = np.column_stack([np.einsum("ti,tij->tj", run.p, run.costs), np.full(len(run.p), 1 / lam)])
    y, dual = _checked(np.append(y, 1 - y.sum()), usage, lam, problem)
    gains = runs.unit_gains(run, lam * y[:, :-1], lam, y[:, -1:])
    p, primal = _checked(np.array(mixture, float), gains, 1 + lam, problem)
    yield Inequality.equal(run.p, p, "the distributions played", tolerance=round_off(problem.horizon))
    yield Inequality(switches, primal + dual, "the case makes this many sides switch", gauge=False)


def _nearly_right(instance: bwk.Stochastic, towards: int) -> tuple[bwk.Optimum, Array, Array, float]:
    """The optimum, a mixture and prices at the edge of the lemmas' hypotheses, and the mixture's error η."""
    best, problem = bwk.lp_bound(instance), instance.problem
    eta, prices = problem.rho / math.sqrt(problem.horizon), best.prices * instance.cost_unit
    prices[0] = max(prices[0] - 1 / math.sqrt(problem.horizon), 0)
    return best, (1 - eta) * best.mixture + eta * np.eye(problem.n_arms)[towards], prices, eta


def keeps(algorithm: Any, rng: np.random.Generator, towards: int, **case: Any) -> Inequality:
    instance, seed = generators.stochastic(**case), rng.integers(2**62)
    (_, mixture, prices, _), problem = _nearly_right(instance, towards), instance.problem
    ours = bwk.run(algorithm(mixture, prices), instance, seed)
    fixed = bwk.run(bwk.Fixed(mixture), instance, seed)
    delta = (problem.n_arms + problem.n_resources + 1) / (8 * problem.horizon)
    label = "the rounds that differ from the prediction's own run"
    return Inequality(np.sum(ours.arms != fixed.arms), 0, label, delta=delta, gauge=False)


def smooth_loss(error: float, opt: float, budget: float) -> float:
    """What is lost if the reward falls, and each spend rises, by at most `error` in total."""
    return error + (error + 2) * opt / budget


def smoothness(subject: tuple[Any, Any], rng: Any, towards: int, **case: Any) -> Iterator[Inequality]:
    (algorithm, loss), instance = subject, generators.stochastic(**case)
    (best, mixture, prices, eta), problem = _nearly_right(instance, towards), instance.problem
    T, B, (rewards, costs) = problem.horizon, problem.budget, instance.means()
    mean = bwk.instances.phases([T], rewards[None, :-1], costs[None, :-1], B, stop=problem.stop)
    at_means = bwk.fixed_value(mean, mixture)
    yield loses_at_most(best.value, at_means, loss(eta * T, best.value, B), "at the means")
    allowance = loss(eta * T + azuma(T, 1, runs.DELTA / (problem.n_resources + 1)), best.value, B)
    reward = recount.run(algorithm(mixture, prices), instance, rng).reward
    yield loses_at_most(best.value, reward, allowance, "on the run", delta=2 * runs.DELTA)


def robustness(algorithm: Any, rng: Any, mixture: Any, prices: Any, **case: Any) -> Inequality:
    instance = generators.stochastic(**case)
    problem, opt = instance.problem, bwk.lp_bound(instance).value
    n, d, T, lam = certificate.sizes(problem)
    checking = 2 * threshold(T, T, problem.rho) + 1 + 2 * lam
    sampling = lam * azuma(T, 1, runs.DELTA / d)  # the stop reads the arms' costs, and the dual the mixtures'
    learning = certificate.closed_form(bwk.Hedge(), bwk.Hedge(), n, d, T, lam, runs.DELTA)
    reward = recount.run(algorithm(mixture, prices), instance, rng).reward
    return loses_at_most(opt, reward, learning + checking + sampling, "regret", delta=3 * runs.DELTA)


def algebra(h: Callable[..., Any], rng: np.random.Generator) -> Iterator[Inequality]:
    sp, (t, T, rho) = sympy(), positive("t T rho")
    noise = azuma(t, 4 / rho, 1 / (8 * T**2), sp)  # a round's regret has range 2(1 + λ) ≤ 4λ
    yield identity(h(t, T, rho, sp), 3 * noise / 2, "noise takes two thirds of h(t)")
    rest = (h(t, T, rho, sp) - noise).subs({rho: fraction("rho"), T: 4 * sp.exp(non_negative("a"))})
    squared = sp.expand(sp.expand_log(rest**2 / t)).subs(sp.log(2), sp.Rational(2, 3))  # it rises with ln 2
    yield at_most(9, squared, "for ρ < 1 and T ≥ 4, the rest covers a drift of 3√t")


OPPOSITES = {"rewards": [[1, 0], [0.875, 0]], "costs": [[[0], [1]], [[0.125], [1]]]}
TWO = {"rewards": [[1, 0.25], [0.75, 0]], "costs": [[[0, 0.25], [1, 0]], [[0.25, 0], [0.75, 0.5]]]}
GOOD = [
    {"rewards": [[1, 0]], "costs": [[[0.1], [1]]], "rho": [0.1], "towards": 1},
    {**runs.THRIFT, "towards": 0},
    {**runs.THRIFT, "towards": 2},
    {**runs.CROSSED, "towards": 1},
]

CLAIMS = [
    RULE := Claim(
        "check-and-switch.rule",
        "Recomputed from the raw run: each side plays its prediction for √T rounds and then while its regret "
        "is at most h(t), and then starts its learner. The dual is paid the mixture's costs. The control's h "
        "is a tenth larger.",
        rule,
        subject=bwk.CheckAndSwitch,
        control=runs.varied(bwk.CheckAndSwitch, scaled, primal_learner__h_1=1.1, dual_learner__h_1=1.1),
        source=f"{SOURCE}, Algorithms 4 and 5",
        evidence="pathwise",
        cases=[
            dict(table, rho=rho, horizon=T, stop=stop, mixture=x, prices=prices, switches=switches)
            for table, rho, T, stop, x, prices, switches in (
                (OPPOSITES, [0.8], 2_500, "strict", [0, 1, 0], [1.25], 2),
                (OPPOSITES, [1.0], 110**2, "strict", [0, 1, 0], [9], 2),
                (TWO, [0.7, 0.9], 3_000, "overdraw", [0.125, 0.75, 0.125], [1.25, 0.5], 2),
                (TWO, [0.9, 0.7], 3_000, "strict", [0, 0.75, 0.25], [0.5, 0.25], 1),
                (OPPOSITES, [0.5], 300, "overdraw", [0.75, 0.25, 0], [0], 0),
            )
        ],
    ),
    Claim(
        "check-and-switch.keeps",
        "If the mixture is within ρ/√T of optimal and the prices within 1/√T, then with probability 1 − (n + "
        "d + 1)/(8T) it plays the prediction throughout.",
        keeps,
        subject=bwk.CheckAndSwitch,
        with_policy=as_algorithm,
        source=f"{SOURCE}, Lemma 4.4",
        cases=generators.both_rules(*GOOD, horizon=40_000),
        repeats=2,
        paired=RULE,
    ),
    Claim(
        "check-and-switch.smoothness",
        "With a mixture error η ≤ ρ/√T it loses at most ηT + (ηT + 2) OPT_LP/B at the means. On a run, with "
        "probability 0.98, add √(T ln((d + 1)/δ)/2) to ηT. The control forgets the early stop.",
        smoothness,
        subject=(bwk.CheckAndSwitch, smooth_loss),
        control=(bwk.CheckAndSwitch, lambda error, opt, budget: error + 2 * opt / budget),
        with_policy=lambda policy: (as_algorithm(policy), smooth_loss),
        source=f"derived, after {SOURCE}, Lemma 4.6",
        evidence="pathwise",
        cases=generators.both_rules(*GOOD, horizon=40_000),
        latex=r"\mathrm{OPT}_{LP} - V(\xi) \leq \eta T + (\eta T + 2)\,\mathrm{OPT}_{LP}/B",
    ),
    Claim(
        "check-and-switch.robustness",
        "Whatever the predictions, with probability 0.97 its regret is within LagrangeBwK's closed form, "
        f"plus 2h(T) and the noise of sampling. {runs.STINGY}",
        robustness,
        subject=bwk.CheckAndSwitch,
        control=runs.varied(bwk.CheckAndSwitch, runs.stingy),
        with_policy=as_algorithm,
        source=f"{SOURCE}, Lemma 4.1",
        cases=[
            {"horizon": 500_000, **table, "mixture": mixture, "prices": prices}
            for table, mixture, prices in (
                (runs.SPLIT, [0, 0, 1, 0], [0, 0]),
                ({**runs.PACED, "horizon": 2_000_000}, [0, 1], [0]),
                (runs.THRIFT, [1, 0, 0], [0]),
                (runs.THRIFT, [0, 0, 1], [2]),
                ({**runs.CROSSED, "stop": "overdraw"}, [0, 1, 0], [2.5, 0]),
                (runs.CROSSED, [1, 0, 0], [0, 0]),
            )
        ],
        latex=r"\mathrm{OPT}_{LP} - \mathrm{ALG} \leq 2h(T) + O(\lambda\sqrt{T\ln(nd/\delta)})",
    ),
    Claim(
        "check-and-switch.algebra",
        "h(t) covers the noise of a good prediction's regret at the level 1/(8T²), and its drift. The "
        "control has ln(8T) for ln(8T²).",
        algebra,
        subject=threshold,
        control=lambda t, T, rho, m: threshold(t, m.sqrt(T), rho, m),
        evidence="symbolic",
    ),
]
