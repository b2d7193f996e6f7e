"""The guarantee of each recommended configuration, at its own parameters."""

from typing import Any

import numpy as np

import bwk_ref as bwk
from bwk_ref import recommended
from proofs_check import certificate
from proofs_check.claims import generators, runs
from proofs_check.faults import altered, misinformed
from proofs_check.framework.claim import Claim, Inequality, loses_at_most
from proofs_check.recording import recount
from proofs_check.stats import azuma

REPLICAS, MEAN_DELTA = 64, 0.1
JUNK_FIRST = {**runs.BAIT, "rho": [0.5]}
EVERY_SETTING = [
    *generators.both_rules(runs.THRIFT, JUNK_FIRST, runs.CROSSED, horizon=200_000, sequence=False),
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


def adversarial(policy: bwk.PolicyFactory, rng: np.random.Generator, **case: Any) -> Inequality:
    (instance, target), config = _target(**case), recommended.adversarial
    n, d, T, lam = certificate.sizes(instance.problem)
    dual: Any = config.dual
    bound = certificate.stochastic_slack(config.primal_bound(n, lam**2 * T), dual.bound(d + 1, T), lam)
    most = instance.outcomes()[0].max(axis=1).sum() if case["sequence"] else T
    margin = azuma(REPLICAS, most, MEAN_DELTA) / REPLICAS
    mean = bwk.simulate(policy, instance, REPLICAS, rng, workers=1).mean
    label = "ρU" if case["sequence"] else "OPT_LP"
    return loses_at_most(target, mean, bound + margin, label, delta=MEAN_DELTA)


def full(policy: bwk.PolicyFactory, rng: np.random.Generator, **case: Any) -> Inequality:
    (instance, target), config = _target(**case), recommended.full
    sizes = certificate.sizes(instance.problem)
    bound = certificate.closed_form(config.primal, config.dual, *sizes, runs.DELTA)
    label, reward = "ρU" if case["sequence"] else "OPT_LP", recount.run(policy, instance, rng).reward
    return loses_at_most(target, reward, bound, label, delta=2 * runs.DELTA)


def _cheap(policy: Any) -> Any:
    return altered(policy, lam=lambda lam: lam / 10)


CLAIMS = [
    Claim(
        "recommended-stochastic.regret",
        "With probability 0.9, it is within BernsteinUCB's bound. The control believes that the budget is "
        "twice as large.",
        stochastic,
        subject=recommended.stochastic,
        control=misinformed(recommended.stochastic, budget=lambda budget: 2 * budget),
        cases=[
            {**runs.THRIFT, "horizon": 12_000_000},
            {**runs.CROSSED, "horizon": 3_000_000, "stop": "overdraw"},
        ],
        thorough=generators.both_rules(runs.THRIFT, runs.CROSSED, horizon=8_000_000),
        latex=r"\mathrm{OPT}_{LP} - \mathrm{ALG} \leq \tilde O(\sqrt{KT/\rho}\,(1 + \mathrm{OPT}_{LP}/B))",
    ),
    Claim(
        "recommended-adversarial.guarantee",
        "In expectation it earns OPT_LP on i.i.d. input and ρU on a sequence, less its learners' proven "
        "bounds. The control's prices are a tenth as large.",
        adversarial,
        subject=recommended.adversarial,
        control=_cheap(recommended.adversarial),
        cases=[
            {**runs.THRIFT, "horizon": 200_000, "sequence": False},
            {**JUNK_FIRST, "horizon": 200_000, "sequence": True},
            {**runs.CLIFF, "horizon": 200_000, "sequence": True, "stop": "overdraw"},
        ],
        thorough=EVERY_SETTING,
        latex=r"\mathbb{E}[\mathrm{ALG}] \geq \rho U - O(\lambda\sqrt{(n+d)T})",
    ),
    Claim(
        "recommended-full.guarantee",
        "With probability 0.98 it earns OPT_LP on i.i.d. input and ρU on a sequence, less its learners' "
        "proven bounds. The control's prices are a tenth as large.",
        full,
        subject=recommended.full,
        control=_cheap(recommended.full),
        cases=EVERY_SETTING,
        latex=r"\mathrm{ALG} \geq \rho U - O(\lambda\sqrt{T(d + \ln(n/\delta))})",
    ),
]
