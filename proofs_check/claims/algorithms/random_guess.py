"""Adversarial LagrangeBwK with a random guess, and the lower bounds on every algorithm's ratio."""

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any

import numpy as np
from hypothesis import strategies as st

import bwk_ref as bwk
from bwk_ref.algorithms.random_guess import expected_share, multiplier
from bwk_ref.model import Array
from proofs_check import certificate
from proofs_check.arithmetic import exact
from proofs_check.arithmetic.symbolic import identity, positive, sympy
from proofs_check.claims import generators, runs
from proofs_check.claims.learners.rules import softmax
from proofs_check.faults import as_algorithm, scaled
from proofs_check.framework.claim import Claim, Inequality, halve, loses_at_most, round_off
from proofs_check.recording import recount

SOURCE = "Immorlica et al. 2022"


def _game(run: runs.Run, guess: float, rate: float | None = None) -> tuple[float, Array, Array]:
    """λ, the dual's weights and the primal's gains."""
    _, d, T, B = run.sizes
    lam, y = guess / (d + 1) / B, softmax((rate or math.sqrt(8 * math.log(d) / T)) * run.loads)
    return lam, y, runs.unit_gains(run, lam * y, lam)


def rule(
    algorithm: Any, instance: bwk.Instance, rng: Any, guesses: Any = None, rate: float | None = None
) -> Iterator[Inequality]:
    own = {"guesses": guesses, "primal": bwk.Hedge(), "dual": bwk.Hedge(rate)} if guesses else {}
    run, T = runs.observed(algorithm(**own), instance, rng, tap=True), instance.horizon
    low, high = np.log(guesses or (math.sqrt(T), T))
    guess = math.exp(run.trace.seed.stream("policy").uniform(low, high))
    yield runs.learns(run, _game(run, guess, rate)[2], "full" if guesses else "bandit")


def core(
    floor: Callable[..., float], rng: np.random.Generator, guess: float, feedback: str, **case: Any
) -> Iterator[Inequality]:
    instance = generators.sequence(**case)
    best = bwk.best_fixed(instance)
    guess *= max(best.value, 1)
    run = runs.observed(bwk.RandomGuess((guess, guess), runs.PRIMALS[feedback]), instance, rng)
    (_, d, T, _), (lam, y, gains), m = run.sizes, _game(run, guess), min(best.rounds, len(run.arms))
    reg_p = certificate.primal_regret(gains[:m], run.arms[:m])
    reg_d = certificate.dual_regret(run.played(run.costs)[:m], y[:m])
    target, allowance = floor(best.value, guess / (d + 1), d), d * lam + (1 + lam) * reg_p + lam * reg_d
    yield loses_at_most(target, run.reward, allowance, "the core", tolerance=round_off(T, 1 + lam))


def ratio(
    algorithm: Any, rng: np.random.Generator, feedback: str = "bandit", **case: Any
) -> Iterator[Inequality]:
    instance = generators.sequence(**case)
    problem, d, opt = instance.problem, instance.problem.n_resources, bwk.best_fixed(instance).value
    for guess in (opt, opt / 2):
        lam = guess / (d + 1) / problem.budget
        reward = recount.run(algorithm((guess, guess), runs.PRIMALS[feedback]), instance, rng).reward
        reg_p, reg_d = runs.proven_regret(feedback, problem), bwk.Hedge().bound(d, problem.horizon)
        allowance = (1 + lam) * reg_p + lam * (d + reg_d)
        yield loses_at_most(guess / (d + 1), reward, allowance, "g/(d + 1) − ALG", delta=runs.DELTA)


def algebra(share: Callable[..., Any], rng: np.random.Generator) -> Iterator[Inequality]:
    sp, (opt, low, span, d, B, g, T) = sympy(), positive("OPT low span d B g T")
    mean = sp.integrate(g / (d + 1) / (g * span), (g, low, opt))  # the density of g is 1/(g·span)
    yield identity(share(opt, low, low * sp.exp(span), d, sp), mean, "the mean over the guesses")
    by_default = (opt - sp.sqrt(T)) / share(opt, sp.sqrt(T), T, d, sp)
    yield identity(by_default, (d + 1) * sp.log(T) / 2, "the ratio is (d + 1) ln T/2 by default")
    T0 = multiplier(opt, d, B) * B
    yield identity(T0, opt - d * T0, "a right guess balances the two cases")


def lower_bound(best_ratio: Callable[[int], Fraction], rng: Any, n: int) -> Iterator[Inequality]:
    rewards, optima = [], [Fraction(last + 1, 2 * n) for last in range(1, n + 1)]
    for last, opt in enumerate(optima, 1):
        instance = bwk.instances.rising_rewards(n, last, budget=10_000)
        rewards.append([Fraction(round(r * n), n) for r in instance.rewards[::10_000, 0]])
        if last in (1, n // 2, n):  # one round of the budget is the stopping rule's
            found = bwk.best_fixed(instance).value / 10_000
            yield Inequality.equal(found, float(opt), "OPT_FD = B(last + 1)/(2n)", tolerance=1 / 10_000)
    # The variables are the shares of B spent in each phase, which cannot depend on `last`, and the fraction.
    rows = [[*(-r for r in row), opt] for row, opt in zip(rewards, optima, strict=True)]
    fraction = exact.maximum([0] * n + [1], np.array([*rows, [1] * n + [0]], object), [0] * n + [1])
    yield Inequality.equal(1 / fraction, best_ratio(n), "the best ratio, in rationals")


def every_n(first_share: Any, rng: np.random.Generator) -> Iterator[Inequality]:
    sp = sympy()
    n, last, k = sp.symbols("n last k", positive=True, integer=True)
    c = (1 + sp.harmonic(n)) / 2
    first, later = first_share / c, 1 / (2 * c * k)
    spent = first + (sp.summation(1 / k, (k, 1, n)) - 1) * sp.simplify(later * k)
    yield identity(spent, 1, "the shares spend B")
    earned = first / n + sp.summation(later * k / n, (k, 2, last))
    yield identity(earned * c, (last + 1) / (2 * n), "they earn OPT_FD/c on every member")
    # Weigh member k by 1/k − 1/(k + 1), and the last by 1/n: then every phase pays the same, 1/n.
    weighed = sp.summation(sp.cancel((1 / k - 1 / (k + 1)) * (k + 1)), (k, 1, n - 1)) + (n + 1) / n
    yield identity(sp.expand_func(weighed) / 2, c, "no shares do better")
    yield identity(c.subs(n, 2), sp.Rational(5, 4), "two phases give 5/4")


def _harmonic(n: int) -> Fraction:
    return sum((Fraction(1, k) for k in range(1, n + 1)), Fraction(0))


EXPENSIVE = {"rewards": [[0.25]], "costs": [[[1]]], "rho": [0.5]}
TEMPTING = {**runs.BAIT, "rewards": [[0.25, 0], [0, 1]]}

DRAWN: dict[str, Any] = {
    "stop": generators.STOPS,
    "guess": st.sampled_from([1.0, 0.5, 0.25, 1.25]),
    "feedback": st.sampled_from(list(runs.PRIMALS)),
}

CLAIMS = [
    runs.rule_claim(
        "random-guess",
        "ln g is uniform, the dual weighs the d resources, and the primal is paid r − (g/((d + 1)B)) y·c. "
        "The control's λ is a tenth larger.",
        rule,
        bwk.RandomGuess,
        runs.varied(bwk.RandomGuess, scaled, lam=1.1),
        SOURCE,
        [{}, {"guesses": [3, 200], "rate": 0.3}, {"guesses": [50, 50]}],
    ),
    Claim(
        "random-guess.core",
        "On every run, for T₀ = g/(d + 1), ALG ≥ min(T₀, OPT_FD − d T₀) − dλ − Reg_P − λ Reg_D, with the "
        "regrets up to the earlier of the two stops. The control charges the optimum for d − 1 resources.",
        core,
        subject=lambda opt, T0, d: min(T0, opt - d * T0),
        control=lambda opt, T0, d: min(T0, opt - (d - 1) * T0),
        evidence="pathwise",
        cases=[
            {**EXPENSIVE, "horizon": 20_000, "guess": 2.4, "feedback": "full"},
            {**TEMPTING, "horizon": 20_000, "guess": 0.4, "feedback": "full", "stop": "overdraw"},
            {**runs.CROSSED, "horizon": 20_000, "guess": 1, "feedback": "bandit"},
            *generators.both_rules(runs.CLIFF, horizon=20_000, guess=1, feedback="full"),
        ],
        search=lambda: generators.long_or_short(
            3, 3, 3, st.integers(15_000, 30_000), st.integers(8, 3_000), **DRAWN
        ),
        examples=30,
        shrink=halve(),
        latex=r"\mathrm{ALG} \geq \min(T_0, \mathrm{OPT}_{FD} - dT_0) - d\lambda - \mathrm{Reg}_P"
        r" - \lambda\,\mathrm{Reg}_D",
    ),
    Claim(
        "random-guess.ratio",
        "With probability 0.99, a guess g ≤ OPT_FD earns g/(d + 1) less the learners' proven bounds. The "
        "control's λ is a tenth smaller.",
        ratio,
        subject=bwk.RandomGuess,
        control=runs.varied(bwk.RandomGuess, scaled, lam=0.9),
        with_policy=as_algorithm,
        source=SOURCE,
        cases=[
            {**runs.TRAP, "horizon": 600_000},
            {**runs.NEARLY_WORTH, "horizon": 200_000, "feedback": "full"},
            {**TEMPTING, "horizon": 600_000},
            *generators.both_rules(runs.CROSSED, runs.CLIFF, horizon=300_000),
        ],
        latex=r"\mathrm{ALG} \geq \frac{g}{d+1} - O(\sqrt{Tn\ln(n/\delta)})",
    ),
    Claim(
        "random-guess.algebra",
        "Over the guesses, that is a mean of (OPT_FD − low)/((d + 1) ln(high/low)): the ratio O(d log T) "
        "once B is far above the learners' regrets. The control counts the guesses below `low` too.",
        algebra,
        subject=expected_share,
        control=lambda opt, low, high, d, m: expected_share(opt + low, low, high, d, m),
        source=SOURCE,
        evidence="symbolic",
        latex=r"\mathbb{E}[\mathrm{ALG}] \gtrsim \frac{\mathrm{OPT}_{FD} - \sqrt{T}}{(d+1)\ln(T)/2}",
    ),
    Claim(
        "random-guess.lower-bound",
        "On n phases of rising rewards that may end at any phase, the best competitive ratio of any "
        "algorithm is (1 + H_n)/2 for large B, and 5/4 for n = 2, by an exact LP. The control drops the 1.",
        lower_bound,
        subject=lambda n: (1 + _harmonic(n)) / 2,
        control=lambda n: _harmonic(n) / 2,
        evidence="exact",
        cases=[{"n": n} for n in (2, 3, 10)],
        latex=r"\min_{\mathrm{ALG}}\max_{\mathrm{last}} \mathrm{OPT}_{FD}/\mathrm{ALG} = (1 + H_n)/2",
    ),
    Claim(
        "random-guess.lower-bound-algebra",
        "For every n, spending B/c in phase 1 and B/(2ck) in phase k attains c = (1 + H_n)/2, and a dual "
        "solution shows that nothing beats it. The control treats phase 1 like the others.",
        every_n,
        subject=1,
        control=Fraction(1, 2),
        evidence="symbolic",
    ),
]
