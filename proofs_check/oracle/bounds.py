"""The default allowances: proven bounds of the slowest textbook algorithms."""

import math
from dataclasses import replace

import bwk_ref as bwk
from proofs_check import certificate
from proofs_check.arithmetic import theorems

DELTA = 0.005
"""In the formulas below. A run of the algorithm that a bound is proven for exceeds it with probability 2δ."""

LAGRANGE = "L = (1 + λ)(5.15 √(nT ln(n/δ)) + √(T ln(1/δ)/2)) + λ √(T ln(d + 1)/2) + λ, λ = T/B, δ = 0.005"
UCB = "Δ = n + (2√n + 1) √(2T ln(4n(d + 1)T/δ))"
SKIPPED = "μ = 2 √(2 ln(dT))/(ρ √T)"


def lagrange(problem: bwk.Problem) -> float:
    """L: the closed form of Theorem 25.3 for Exp3.P and Hedge. It also bounds ρ OPT_FD − ALG."""
    n, d, T = problem.n_arms, problem.n_resources, problem.horizon
    if problem.budget == 0:
        return math.inf
    lam = max(T / problem.budget, 1)
    return float(certificate.closed_form(bwk.Exp3P(DELTA), bwk.Hedge(), n, d, T, lam, DELTA))


def ucb(problem: bwk.Problem, opt: float) -> float:
    """Δ(1 + OPT_LP/B): the bound of UCB-BwK when it holds back ε = Δ/B of the budget."""
    n, d, T = problem.n_arms, problem.n_resources, problem.horizon
    error = n + (2 * math.sqrt(n) + 1) * math.sqrt(2 * T * math.log(4 * n * (d + 1) * T / DELTA))
    return error * (1 + opt / problem.budget) if problem.budget else math.inf


def no_regret(problem: bwk.Problem, opt: float) -> float:
    return max(lagrange(problem), ucb(problem, opt))


def competitive(problem: bwk.Problem, opt: float) -> float:
    return lagrange(problem)


def mu(problem: bwk.Problem) -> float:
    """The published skipping probability, at the confidence 1/T."""
    T = problem.horizon
    return theorems.skipped_share(problem.n_resources, T, problem.rho, 1 / T) if problem.rho else 1.0


def robustness(pi: float, problem: bwk.Problem, opt: float) -> float:
    """The worst-case side skips μ of the rounds and learns with the budget (1 − π)B."""
    return mu(problem) * problem.rho * opt + lagrange(replace(problem, budget=(1 - pi) * problem.budget))


def consistency(pi: float, problem: bwk.Problem, opt: float) -> float:
    """The prediction skips μ of the rounds and is sampled. The other side may lose its whole guarantee."""
    other = min(robustness(pi, problem, opt), theorems.robustness(pi, problem.rho) * opt)
    return float(mu(problem) * opt + theorems.deviation(pi * opt, DELTA) + other)
