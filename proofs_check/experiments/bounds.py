"""The proven bound on a policy's regret, where it has one that needs nothing from the run."""

from typing import Any, NamedTuple

import bwk_ref as bwk
from bwk_ref.learners.duals import hard_price, largest_excess
from proofs_check import certificate
from proofs_check.experiments.settings import Setting

DELTA = 0.025
LIKELY, MEAN = f"with probability {1 - 2 * DELTA:g}", "in expectation"
DUALS = (bwk.Hedge, bwk.AdaHedge, bwk.GradientDescent)


class Bound(NamedTuple):
    value: float
    holds: str


def proven(policy: Any, setting: Setting) -> Bound | None:
    """In the user's units. A policy may state its own, as `regret_bound(problem, opt)` in the model's."""
    instance, best, p = setting.instance, setting.best, setting.instance.problem
    if best is None:
        return None
    opt, found = best.value / instance.max_reward, None
    if callable(own := getattr(policy, "regret_bound", None)):
        try:
            value = own(p, opt)
            found = None if value is None else Bound(float(value), "as the policy states it")
        except Exception as error:
            found = Bound(float("nan"), f"regret_bound(problem, opt) raised {type(error).__name__}: {error}")
    elif not (setting.chosen or p.normed or p.soft.any()) and p.pace.min() > 0:
        policy = policy.choose(p) if policy is bwk.recommended.default else policy
        if instance.kind == "stochastic":
            found = _priced(policy, p) or (None if p.features else _classical(policy, p, opt))
        elif instance.kind == "adversarial" and not p.features and (slack := _lagrangian(policy, p, p.rho)):
            found = slack._replace(value=slack.value + (1 - p.rho) * opt)
    return found and found._replace(value=found.value * instance.max_reward)


def _lagrangian(policy: Any, p: bwk.Problem, weight: float) -> Bound | None:
    """On OPT_LP − ALG, and on ρ OPT_FD − ALG. `weight` is that of Handover's bound."""
    n, d, T, lam = certificate.sizes(p)
    if type(policy) is bwk.Handover and (safe := _lagrangian(policy.fallback, p, weight)):
        own = policy.bound(weight, n - 1, d, T, T / max(lam, 1))
        return Bound(
            own + safe.value, MEAN if safe.holds == MEAN else f"with probability {0.99 - 2 * DELTA:g}"
        )
    if type(getattr(policy, "dual", None)) not in DUALS:
        return None
    if type(policy) is bwk.ScaledLagrangeBwK:
        regrets = policy.primal_bound(n, lam**2 * T), policy.dual.bound(d + 1, T)  # type: ignore[attr-defined]
        return Bound(certificate.stochastic_slack(*regrets, lam), MEAN)
    plain = type(policy) is bwk.LagrangeBwK and policy.multiplier is None
    if plain and type(policy.primal) in (*DUALS, bwk.Exp3P, bwk.Exp3IX):
        return Bound(certificate.closed_form(policy.primal, policy.dual, n, d, T, lam, DELTA), LIKELY)
    return None


def _classical(policy: Any, p: bwk.Problem, opt: float) -> Bound | None:
    sizes = opt, p.null_arm, p.n_resources, p.horizon, p.budget
    if type(policy) is bwk.BernsteinUCB:
        return Bound(policy.bound(*sizes, DELTA), LIKELY)
    if type(policy) is bwk.UCBBwK:
        return Bound(
            policy.bound(*sizes), f"with probability {1 - policy.delta * (1 + bool(policy.vanish)):g}"
        )
    return _lagrangian(policy, p, 1 + opt / p.budget)


def _priced(policy: Any, p: bwk.Problem) -> Bound | None:
    """The algorithms of the further models, with their default parts, under hard budgets."""
    if type(policy) not in (bwk.DualDescent, bwk.LagrangeCBwLC) or p.stop != "strict" or "plan" in p.features:
        return None
    lam, Gamma, T, refills = hard_price(p), largest_excess(p), p.horizon, "refills" in p.features
    if policy == bwk.DualDescent() and not refills:
        return Bound(policy.bound(lam, Gamma, T), MEAN)
    capped = policy in (bwk.LagrangeCBwLC(), bwk.LagrangeCBwLC(dual=bwk.Capped()))
    if capped and p.labelled and "preview" not in p.features:
        primal = policy.primal_bound(p.n_arms, T, 1 + lam, policy.error_bound(p))
        return Bound(primal + bwk.Capped().bound(lam, Gamma, T, lam if refills else None) + lam, MEAN)
    return None
