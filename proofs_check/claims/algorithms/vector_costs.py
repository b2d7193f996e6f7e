"""Online learning with vector costs: its rule, and Theorems 1 and 2 with their constants."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

import bwk_ref as bwk
from bwk_ref.algorithms.vector_costs import adversarial_load, stochastic_load
from proofs_check.arithmetic.symbolic import identity, positive
from proofs_check.claims import runs
from proofs_check.claims.algorithms.potential import SOURCE, constants, gradient, norm
from proofs_check.faults import scaled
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
    algorithm: Any, rng: np.random.Generator, d: int, p: float | None, horizon: int, sequence: bool
) -> Inequality:
    """Arm 0 costs least in total, all on one resource at a time. Arm 1 spreads half as much again evenly."""
    p, T = p or math.inf, horizon
    (N, A), opt = constants(d, p), 1.5 * T / d * constants(d, p)[0]
    costs = np.array([[np.eye(d)[j], np.full(d, 1.5 / d)] for j in (0, 0, 0, 1)])
    instance: bwk.Instance
    if sequence:
        instance = bwk.instances.phases([T // 4] * 4, np.zeros((4, 2)), costs, T, norm=p)
    else:
        instance = bwk.Stochastic(np.zeros((4, 2)), costs, T, T, norm=p)
    spent = recount.run(algorithm(opt if sequence else None, bwk.Hedge()), instance, rng, enforce=False).spent
    regret = runs.proven_regret("full", instance.problem)
    if sequence:
        bound = adversarial_load(opt, regret, N, A)
    else:  # the last term is the noise of the comparator's surrogate cost
        bound = stochastic_load(opt, regret + azuma(T, 1, runs.DELTA), math.sqrt(A / (N * T)), N, A)
    label, worst = "Theorem 2" if sequence else "Theorem 1", norm(T * costs.mean(axis=0), p).max()
    return Inequality(float(norm(spent, p)), bound, label, delta=2 * runs.DELTA, vacuous=bound >= worst)


def algebra(bound: Any, rng: np.random.Generator) -> Iterator[Inequality]:
    opt, R, epsilon, N, A = positive("OPT R epsilon N A")
    yield identity(bound(opt, R, epsilon, N, A), A / epsilon + (1 + epsilon) * (opt + N * R), "Theorem 1")
    proof = (A + N) * (1 + 5 * opt / N) + 4 * N * R  # 1/ε ≤ 1 + 5·OPT/N
    yield identity(adversarial_load(opt, R, N, A), proof, "Theorem 2")


CLAIMS = [
    runs.rule_claim(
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
        "(1 + ε)(OPT + NR) + A/ε on i.i.d. input. The control never moves its gradient.",
        load,
        subject=bwk.VectorCosts,
        control=runs.varied(bwk.VectorCosts, scaled, potential__rate=0),
        source=f"{SOURCE}, Theorems 1 and 2",
        cases=[
            {"d": d, "p": p, "horizon": 20_000, "sequence": sequence}
            for d, p, sequence in ((8, None, False), (8, 2, False), (80, None, True))
        ],
        latex=r"\|\Lambda_T\|_p \leq 5(1 + A/N)\,\mathrm{OPT} + 4NR + A + N",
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
