"""BwK with an ℓ_p budget: the rules, Theorem 5's explicit ratio, Proposition 7, and the lower bound."""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from hypothesis import strategies as st

import bwk_ref as bwk
from bwk_ref.model import Array
from proofs_check import certificate
from proofs_check.claims import generators, runs
from proofs_check.claims.algorithms.potential import SOURCE, constants, gradient, norm
from proofs_check.claims.algorithms.vector_costs import NORMED
from proofs_check.claims.learners.rules import softmax
from proofs_check.faults import as_algorithm, scaled
from proofs_check.framework.claim import Claim, Inequality, loses_at_most, round_off
from proofs_check.recording import recount
from proofs_check.stats import azuma


def _gains(run: runs.Run, guess: float) -> tuple[float, Array]:
    """λN, and the learner's gains."""
    (_, d, _, B), p = run.sizes, run.problem.norm
    (N, A), lam = constants(d, p), guess / (2 * B)
    return lam * N, runs.unit_gains(run, lam * gradient(run.loads, p, min(2 * A / B, 1)), lam * N)


def _rates(problem: bwk.Problem) -> tuple[float, float, float]:
    """N, r and ε of the stochastic algorithm."""
    d, p, B = problem.n_resources, problem.norm, problem.budget
    if p == math.inf:
        return 1, math.inf, math.sqrt(math.log(d + 1) / B)
    N = constants(d, p)[0]
    r = next(r for r in itertools.count(1) if r**3 >= B / N)
    return N, r, math.sqrt((p + r) * N / B)


def rule(algorithm: Any, instance: bwk.Instance, rng: Any, opt: float | None = None) -> Iterator[Inequality]:
    run = runs.observed(algorithm() if opt is None else algorithm(opt, bwk.Hedge()), instance, rng, tap=True)
    drawn = 2.0 ** run.trace.seed.stream("policy").integers(math.floor(math.log2(instance.horizon)) + 1)
    yield runs.learns(run, _gains(run, drawn if opt is None else opt)[1], "bandit" if opt is None else "full")


def stochastic_rule(
    algorithm: Any, instance: bwk.Instance, rng: Any, opt: float, feedback: str
) -> Iterator[Inequality]:
    policy = algorithm(opt, bwk.Hedge()) if feedback == "full" else algorithm(opt)
    run, p, rho = runs.observed(policy, instance, rng, tap=True), instance.problem.norm, instance.problem.rho
    (N, r, epsilon), lam, time = _rates(run.problem), opt / run.problem.budget, rho * np.arange(len(run.arms))
    if p == math.inf:
        g = softmax(epsilon * np.column_stack([run.loads, time]))
    else:
        u, u0 = 1 + epsilon / (p + r) * run.loads, 1 + epsilon / (p + r) * time[:, None]
        n = norm(u, p)[:, None]
        M = (u0**r + n**r) ** (1 / r)
        g = np.hstack([(n / M) ** (r - 1) * (u / n) ** (p - 1), (u0 / M) ** (r - 1)])
    gains = runs.unit_gains(run, lam * g[:, :-1], lam * 2 ** (1 / r) * N, lam * rho * g[:, -1:])
    yield runs.learns(run, gains, feedback)


def _options(rho: list[float], horizon: int, p: float | None, stop: Any = "strict") -> dict[str, Any]:
    return {"budget": np.array(rho) * horizon, "norm": p or math.inf, "stop": stop}


def ratio(
    algorithm: Any, rng: np.random.Generator, rewards: Any, costs: Any, feedback: str, **case: Any
) -> Iterator[Inequality]:
    lengths = [case["horizon"] // len(rewards)] * len(rewards)
    instance = bwk.instances.phases(lengths, rewards, costs, **_options(**case))
    best, p = bwk.best_fixed(instance), instance.problem.norm
    run = runs.observed(algorithm(best.value, runs.PRIMALS[feedback]), instance, rng)
    (_, d, T, B), (most, gains), m = run.sizes, _gains(run, best.value), min(best.rounds, len(run.arms))
    target, reward = bwk.VectorBwK.share(d, p, B) * best.value, run.reward
    measured = most + (1 + most) * certificate.primal_regret(gains[:m], run.arms[:m])
    yield loses_at_most(target, reward, measured, "with the measured regret", tolerance=round_off(T))
    proven = most + (1 + most) * runs.proven_regret(feedback, run.problem)
    yield loses_at_most(target, reward, proven, "with the proven regret", delta=runs.DELTA)


def regret(
    algorithm: Any, rng: np.random.Generator, rewards: Any, costs: Any, feedback: str, **case: Any
) -> Inequality:
    instance = bwk.Stochastic(rewards, costs, horizon=case["horizon"], **_options(**case))
    problem, opt = instance.problem, bwk.lp_bound(instance).value
    learning = runs.proven_regret(feedback, problem) + azuma(problem.horizon, 1, runs.DELTA)
    reward = recount.run(algorithm(opt, runs.PRIMALS[feedback]), instance, rng).reward
    allowance = bwk.StochasticVectorBwK(opt).bound(learning, problem)
    return loses_at_most(opt, reward, allowance, "regret", delta=2 * runs.DELTA)


def proof_constants(share: Callable[..., float], rng: Any, d: int, p: float | None) -> Iterator[Inequality]:
    p, ulps = p or math.inf, round_off(16)
    N, A = constants(d, p)
    for B in (0.999 * 2 * A + 1e-9, 1.001 * 2 * A + 1e-9, 3 * A + 1, 1e4):
        epsilon, h = 2 * A / B, A / N
        proved = 1 / 2 if d == 1 else min(1 / (4 * (1 + epsilon)), 1 / (5 * h) - 1 / (8 * h)) * (epsilon <= 1)
        yield Inequality.equal(
            share(d, p, B), proved, "the share is the worse of the two cases", tolerance=ulps
        )
        if d > 1 and epsilon <= 1:
            yield Inequality(1 / (20 * min(p, math.log(d))), share(d, p, B), "Theorem 5's constant")
    for problem in (bwk.Problem(3, d, T, 1_000, norm=p) for T in (800, 4_000)):
        (N, r, epsilon), lam = _rates(problem), 700 / 1_000
        spread, step = 2 ** (1 / r), epsilon * max(problem.rho, 1)
        spent = lam * 1_000 * (1 - epsilon - step)
        earned = spent - (spread - 1) * 700 - spread * lam * N - (1 + spread * lam * N) * 9
        bound = bwk.StochasticVectorBwK(700).bound(9, problem)
        yield Inequality.equal(bound, 700 - earned, "the steps of Proposition 7", tolerance=700 * ulps)
    if d == 2 and p == math.inf:
        yield Inequality.equal(share(d, p, 2 * A), 3 / (40 * A), "B = 2A is covered", tolerance=ulps)


def lower_bound(phases: Any, rng: Any, k: int, p: float | None, stop: Any) -> Iterator[Inequality]:
    """With one seed for all coins a policy is deterministic, so its mean over them is exact."""
    p, L, seed, earned = p or math.inf, 50, rng.integers(2**62), []
    for index, coins in enumerate(itertools.product((0, 1), repeat=k)):
        instance, arms = bwk.instances.halving(coins, L, norm=p, stop=stop), np.eye(2**k + 1)
        thinned = bwk.fixed_value(instance, arms[index] * (1 - 1 / L) + arms[-1] / L)
        yield Inequality.equal(thinned, k * (L - 1), "the thinned arm lasts", tolerance=round_off(k * L))
        if p == math.inf:
            pure = recount.run(bwk.Fixed(arms[index]), instance, seed).reward
            yield Inequality.equal(pure, L, "the arm itself stops after one phase")
        uniform = (1 - arms[-1]) / 2**k
        policies = bwk.Fixed(arms[0]), bwk.Fixed(uniform), bwk.VectorBwK(k * L, bwk.Hedge())
        earned.append([recount.run(policy, instance, seed).reward for policy in policies])
    allowed = L * phases(k, p) + 2 * (stop == "overdraw")
    yield Inequality(np.mean(earned, axis=0).max(), allowed, "the mean reward", vacuous=allowed >= k * L)


def _twice(table: dict[str, Any]) -> dict[str, Any]:
    """The table with a second resource, which every arm uses half as much."""
    return {**table, "costs": (np.array(table["costs"]) * [1, 0.5]).tolist(), "rho": table["rho"] * 2}


DRAWN = {"p": st.sampled_from([None, 1, 2]), "feedback": st.just("full"), "stop": generators.STOPS}

CLAIMS = [
    runs.rule_claim(
        "vector-bwk",
        "the learner is paid r − (G/(2B)) c·∇Ψ(Λ) at ε = 2A/B, and an unknown G is a random power of 2. The "
        "control's λ is a tenth larger.",
        rule,
        bwk.VectorBwK,
        runs.varied(bwk.VectorBwK, scaled, lam=1.1),
        f"{SOURCE}, §4",
        [{}, {"opt": 150}, {"opt": 0}],
        NORMED,
    ),
    Claim(
        "vector-bwk.ratio",
        "On every sequence, ALG ≥ c·OPT_FD − λN − the learner's regret, with c = min(1/(4(1 + ε)), "
        "3N/(40A)); and c = 1/2 for one resource. The control's λ is a tenth smaller.",
        ratio,
        subject=bwk.VectorBwK,
        control=runs.varied(bwk.VectorBwK, scaled, lam=0.9),
        with_policy=as_algorithm,
        source=f"{SOURCE}, Theorem 5",
        evidence="pathwise",
        cases=[
            {**table, "p": p, "horizon": 100_000, "feedback": feedback, "stop": stop}
            for table, p, feedback, stop in (
                (runs.TRAP, None, "full", "strict"),
                (runs.NEARLY_WORTH, None, "full", "strict"),
                (runs.BAIT, None, "full", "strict"),
                (_twice(runs.BAIT), None, "full", "overdraw"),
                (_twice(runs.BAIT), 2, "full", "strict"),
                ({**runs.BAIT, "rewards": [[0.55, 0], [0, 1]]}, None, "full", "strict"),
                (runs.CROSSED, 3, "bandit", "overdraw"),
                (runs.CLIFF, None, "full", "overdraw"),
                (runs.CLIFF, 2, "full", "strict"),
            )
        ],
        search=lambda: generators.long_or_short(3, 3, 3, st.just(60_000), st.sampled_from([12, 60]), **DRAWN),
        examples=15,
        latex=r"\mathrm{ALG} \geq \min(\frac{1}{4(1+\varepsilon)}, \frac{3N}{40A})\,\mathrm{OPT}_{FD}"
        r" - \lambda N - \mathrm{Reg}",
    ),
    Claim(
        "vector-bwk.constants",
        "The constants are those of the proofs, and c ≥ 1/(20 min(p, ln d)). The control forgets that the "
        "theorem needs B ≥ 2A.",
        proof_constants,
        subject=bwk.VectorBwK.share,
        control=lambda d, p, B: bwk.VectorBwK.share(d, p, max(B, 2.002 * constants(d, p)[1])),
        source=f"{SOURCE}, Theorem 5",
        evidence="pathwise",
        cases=[{"d": d, "p": p} for d in (2, 1, 5, 1_000) for p in (None, 1, 2, 7)],
    ),
    Claim(
        "vector-bwk.lower-bound",
        "On the halving instance one arm, mixed with null at the weight 1/L, is worth k(L − 1). Run on all "
        "coins, fixed mixtures and VectorBwK earn at most 2^(1 + k/p) phases on average, and two rounds more "
        "under overdraw. The control has a tenth less.",
        lower_bound,
        subject=lambda k, p: 2 ** (1 + k / p),
        control=lambda k, p: 0.9 * 2 ** (1 + k / p),
        source=f"{SOURCE}, Proposition 9",
        evidence="exact",
        cases=generators.both_rules({"k": 3, "p": None}, {"k": 4, "p": 8}),
    ),
    runs.rule_claim(
        "vector-bwk-stochastic",
        "the learner is paid r − (OPT/B) c·∇Ψ_{p,r}, time included. The control's λ is a tenth smaller.",
        stochastic_rule,
        bwk.StochasticVectorBwK,
        runs.varied(bwk.StochasticVectorBwK, scaled, lam=0.9),
        f"{SOURCE}, Appendix A",
        [{"opt": 150, "feedback": "bandit"}, {"opt": 20, "feedback": "full"}, {"opt": 0, "feedback": "full"}],
        NORMED,
    ),
    Claim(
        "vector-bwk-stochastic.regret",
        "With probability 0.98, OPT_LP − ALG ≤ (2ε + 2^(1/r) − 1) OPT_LP + W(R + 1), where W = 1 + 2^(1/r) "
        f"λN is the range of the payoffs. {runs.STINGY}",
        regret,
        subject=bwk.StochasticVectorBwK,
        control=runs.varied(bwk.StochasticVectorBwK, runs.stingy),
        with_policy=as_algorithm,
        source=f"{SOURCE}, Proposition 7",
        cases=[
            {**table, "p": p, "horizon": 200_000, "feedback": feedback, "stop": stop}
            for table, p, feedback, stop in (
                (runs.SPLIT, None, "bandit", "strict"),
                (runs.PACED, None, "full", "strict"),
                (_twice(runs.THRIFT), 2, "full", "strict"),
                (runs.CROSSED, None, "full", "overdraw"),
                (runs.CROSSED, 4, "bandit", "strict"),
                (runs.CROSSED, 2, "full", "overdraw"),
                (runs.CROSSED, None, "full", "strict"),
            )
        ],
        latex=r"\mathrm{OPT}_{LP} - \mathrm{ALG} \leq (2\varepsilon + 2^{1/r} - 1)\mathrm{OPT}_{LP}"
        r" + W(R + 1)",
    ),
]
