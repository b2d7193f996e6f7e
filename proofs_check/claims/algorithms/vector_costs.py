"""Online learning with vector costs: its rule, and Theorems 1 and 2 with their constants."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

import bwk_ref as bwk
from bwk_ref.algorithms.vector_costs import adversarial_load, stochastic_load
from proofs_check.arithmetic.symbolic import at_most, fraction, identity, positive, solved, sympy
from proofs_check.claims import runs
from proofs_check.claims.algorithms.potential import SOURCE, constants, gradient, norm
from proofs_check.faults import as_algorithm, scaled
from proofs_check.framework.claim import Claim, Inequality
from proofs_check.recording import recount
from proofs_check.stats import azuma

NORMED = [{**shape, "norm": p} for shape in runs.SHAPES for p in (None, 3)] + [{**runs.SHAPES[0], "norm": 1}]


def rule(algorithm: Any, instance: bwk.Instance, rng: Any, opt: float | None = None) -> Iterator[Inequality]:
    run = runs.observed(algorithm(opt, bwk.Hedge()) if opt else algorithm(), instance, rng, tap=True)
    (_, d, T, _), p = run.sizes, run.problem.norm
    N, A = constants(d, p)
    g = gradient(run.loads, p, min(1, N / (5 * opt) if opt else math.sqrt(A / (N * T))))
    yield runs.learns(run, 1 - np.einsum("tij,tj->ti", run.costs[:, :-1], g) / N, "full" if opt else "bandit")


def load(
    algorithm: Any,
    rng: np.random.Generator,
    d: int,
    p: float | None,
    horizon: int,
    sequence: bool,
    even: int = 1,
) -> Iterator[Inequality]:
    """One arm costs least in total, all on one resource at a time. Arm `even` spreads half as much again."""
    p, T = p or math.inf, horizon
    (N, A), opt = constants(d, p), 1.5 * T / d * constants(d, p)[0]
    costs = np.array([[np.eye(d)[j], np.full(d, 1.5 / d)] for j in (0, 0, 0, 1)])[:, [1 - even, even]]
    instance: bwk.Instance
    if sequence:
        instance = bwk.instances.phases([T // 4] * 4, np.zeros((4, 2)), costs, T, norm=p)
    else:
        instance = bwk.Stochastic(np.zeros((4, 2)), costs, T, T, norm=p)
    trace = bwk.run(algorithm(opt if sequence else None, bwk.Hedge()), instance, rng, enforce=False)
    yield Inequality.true(trace.arms.max() < 2, "null, which has no load, is never played")
    spent = recount.totals(trace, enforce=False).spent
    regret = runs.proven_regret("full", instance.problem)
    if sequence:
        bound = adversarial_load(opt, regret, N, A)
    else:  # the last term is the noise of the comparator's surrogate cost
        bound = stochastic_load(opt, regret + azuma(T, 1, runs.DELTA), math.sqrt(A / (N * T)), N, A)
    label, worst = "Theorem 2" if sequence else "Theorem 1", norm(T * costs.mean(axis=0), p).max()
    yield Inequality(float(norm(spent, p)), bound, label, delta=2 * runs.DELTA, vacuous=bound >= worst)


def algebra(bound: Any, rng: np.random.Generator) -> Iterator[Inequality]:
    sp, (opt, R, epsilon, N, A, paid) = sympy(), positive("OPT R epsilon N A paid")

    def load(paid: Any) -> Any:
        """The norm is at most Ψ, which starts at A/ε and rises by (1 + ε) Σ c·∇Ψ at most."""
        return A / epsilon + (1 + epsilon) * paid

    # ‖∇Ψ‖_q ≤ 1, so the optimum expects to pay at most OPT, and the learner N·R more.
    yield identity(bound(opt, R, epsilon, N, A), load(opt + N * R), "Theorem 1")
    growth = sp.Rational(1, 4)
    yield at_most(sp.exp(sp.Rational(1, 5)) - 1, growth, "Lemma 3's factor, at ε ≤ N/(5·OPT)")
    most = load(solved(paid, growth * ((1 + epsilon) * paid + N / epsilon) + N * R, paid))
    found = adversarial_load(opt, R, N, A)
    # `most` is (A + N)/ε + 4NR at ε = 1, and less below. And 1/ε = max(1, 5·OPT/N) is at most their sum.
    simpler = (A + N) / epsilon + 4 * N * R
    yield identity(most.subs(epsilon, 1), simpler.subs(epsilon, 1), "Lemma 3, solved at ε = 1")
    yield at_most(0, sp.factor((simpler - most).subs(epsilon, fraction("e"))), "and below")
    yield identity(found, simpler.subs(epsilon, 1 / (1 + 5 * opt / N)), "Theorem 2")


CLAIMS = [
    RULE := runs.rule_claim(
        "vector-costs",
        "the learner's loss is c·∇Ψ(Λ)/N, over the real arms. The control's ε is a tenth smaller.",
        rule,
        bwk.VectorCosts,
        runs.varied(bwk.VectorCosts, scaled, potential__rate=0.9),
        SOURCE,
        [{}, {"opt": 4}, {"opt": 0.1}],
        NORMED,
    ),
    Claim(
        "vector-costs.load",
        "With probability 0.98, the load's norm is at most 5(1 + A/N) OPT + 4NR + A + N on a sequence, and "
        "(1 + ε)(OPT + NR) + A/ε on i.i.d. input.",
        load,
        subject=bwk.VectorCosts,
        with_policy=as_algorithm,
        source=f"{SOURCE}, Theorems 1 and 2",
        cases=[
            {"d": d, "p": p, "horizon": 20_000, "sequence": sequence, "even": even}
            for d, p, sequence, even in ((8, None, False, 1), (8, 2, False, 0), (80, None, True, 1))
        ],
        latex=r"\|\Lambda_T\|_p \leq 5(1 + A/N)\,\mathrm{OPT} + 4NR + A + N",
        paired=RULE,
    ),
    Claim(
        "vector-costs.algebra",
        "The steps of both proofs give these constants. The control leaves the factor 1 + ε off the regret.",
        algebra,
        subject=stochastic_load,
        control=lambda opt, R, epsilon, N, A: (1 + epsilon) * opt + N * R + A / epsilon,
        evidence="symbolic",
    ),
]
