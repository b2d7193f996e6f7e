"""The guarantee of each recommended configuration, at its own parameters."""

from typing import Any

import numpy as np

import bwk_ref as bwk
from bwk_ref import recommended
from proofs_check import certificate
from proofs_check.claims import generators, runs
from proofs_check.claims.algorithms import bernstein, scaled
from proofs_check.faults import as_policy
from proofs_check.framework.claim import Claim, Inequality, loses_at_most
from proofs_check.framework.means import Expectation
from proofs_check.recording import recount

JUNK_FIRST = {**runs.BAIT, "rho": [0.5]}
EVERY_SETTING = [
    {**runs.SPLIT, "horizon": 200_000, "sequence": False},
    {**runs.TRAP, "horizon": 600_000, "sequence": True},
    *generators.both_rules(
        runs.THRIFT, runs.PACED, JUNK_FIRST, runs.CROSSED, horizon=200_000, sequence=False
    ),
    *generators.both_rules(runs.THRIFT, JUNK_FIRST, runs.CROSSED, runs.CLIFF, horizon=200_000, sequence=True),
]


def _target(sequence: bool, **case: Any) -> tuple[bwk.Instance, float]:
    """The instance, and what LagrangeBwK's guarantee is measured against: ρU or OPT_LP."""
    if not sequence:
        return (iid := generators.stochastic(**case)), bwk.lp_bound(iid).value
    instance = generators.sequence(**case)
    return instance, instance.problem.rho * certificate.best_total(instance.rewards)


def stochastic(policy: bwk.PolicyFactory, rng: np.random.Generator, **case: Any) -> Inequality:
    (instance, opt), delta = _target(False, **case), 0.05
    p, reward = instance.problem, recount.run(policy, instance, rng).reward
    bound = recommended.stochastic.bound(opt, p.null_arm, p.n_resources, p.horizon, p.budget, delta)
    return loses_at_most(opt, reward, bound, "regret", delta=2 * delta)


def adversarial(policy: bwk.PolicyFactory, rng: np.random.Generator, **case: Any) -> Expectation:
    (instance, target), config = _target(**case), recommended.adversarial
    n, d, T, lam = certificate.sizes(instance.problem)
    dual: Any = config.dual
    bound = certificate.stochastic_slack(config.primal_bound(n, lam**2 * T), dual.bound(d + 1, T), lam)
    most = instance.outcomes()[0].max(axis=1).sum() if case["sequence"] else T
    label = "ρU" if case["sequence"] else "OPT_LP"
    return Expectation(
        lambda: target - recount.run(policy, instance, rng).reward,
        bound,
        label,
        within=(target - most, target),
        runs=400,
    )


def full(policy: bwk.PolicyFactory, rng: np.random.Generator, **case: Any) -> Inequality:
    (instance, target), config = _target(**case), recommended.full
    sizes = certificate.sizes(instance.problem)
    bound = certificate.closed_form(config.primal, config.dual, *sizes, runs.DELTA)
    label, reward = "ρU" if case["sequence"] else "OPT_LP", recount.run(policy, instance, rng).reward
    return loses_at_most(target, reward, bound, label, delta=2 * runs.DELTA)


CLAIMS = [
    Claim(
        "recommended-stochastic.regret",
        "With probability 0.9, it is within BernsteinUCB's bound.",
        stochastic,
        subject=recommended.stochastic,
        with_policy=as_policy,
        cases=[
            {**runs.SPLIT, "horizon": 7_000_000},
            {**runs.THRIFT, "horizon": 4_000_000},
            {**runs.CROSSED, "horizon": 3_000_000, "stop": "overdraw"},
        ],
        thorough=generators.both_rules(runs.THRIFT, runs.CROSSED, horizon=8_000_000),
        latex=r"\mathrm{OPT}_{LP} - \mathrm{ALG} \leq \tilde O(\sqrt{KT/\rho}\,(1 + \mathrm{OPT}_{LP}/B))",
        paired=bernstein.RULE,
    ),
    Claim(
        "recommended-adversarial.guarantee",
        "In expectation it earns OPT_LP on i.i.d. input and ρU on a sequence, less its learners' proven "
        "bounds.",
        adversarial,
        subject=recommended.adversarial,
        with_policy=as_policy,
        cases=[
            {**runs.TRAP, "horizon": 600_000, "sequence": True},
            {**runs.SPLIT, "horizon": 200_000, "sequence": False},
            {**runs.THRIFT, "horizon": 200_000, "sequence": False},
            {**JUNK_FIRST, "horizon": 200_000, "sequence": True},
            {**runs.CLIFF, "horizon": 200_000, "sequence": True, "stop": "overdraw"},
        ],
        thorough=EVERY_SETTING,
        latex=r"\mathbb{E}[\mathrm{ALG}] \geq \rho U - O(\lambda\sqrt{(n+d)T})",
        paired=scaled.RULE,
    ),
    Claim(
        "recommended-full.guarantee",
        "With probability 0.98 it earns OPT_LP on i.i.d. input and ρU on a sequence, less its learners' "
        f"proven bounds. {runs.STINGY}",
        full,
        subject=recommended.full,
        control=runs.stingy(recommended.full),
        with_policy=as_policy,
        cases=EVERY_SETTING,
        latex=r"\mathrm{ALG} \geq \rho U - O(\lambda\sqrt{T(d + \ln(n/\delta))})",
    ),
]
