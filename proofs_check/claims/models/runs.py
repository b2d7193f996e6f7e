"""A certified run of a case, and what it should have been, in code that the algorithms do not share."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

import bwk_ref as bwk
from bwk_ref.model import Array, Indices, Matrix
from proofs_check import price_certificate
from proofs_check.claims.models.cases import Setting
from proofs_check.framework.claim import Inequality, round_off
from proofs_check.price_certificate import Comparator, PricedRun

DELTA = 0.01


def _same(part: Any) -> Any:
    return part


@dataclass(frozen=True)
class Parts:
    """The subject of a claim about runs. Each function is applied to the right part; a fault changes one.

    The first two are the shipped factories, and the others are terms of the theorems.
    """

    dual: Callable[[Any], Any] = _same
    policy: Callable[[Any], Any] = _same
    largest_cost: Callable[[float], float] = _same
    violation: Callable[[float], float] = _same
    shortfall: Callable[[float], float] = _same

    def algorithm(self, setting: Setting, kind: Any = None) -> Callable[..., bwk.PolicyFactory]:
        kind = kind or (bwk.DualDescent if setting.preview else bwk.LagrangeCBwLC)
        return lambda dual: self.policy(kind(dual=dual))

    def certify(self, setting: Setting, rng: np.random.Generator, dual: Any, kind: Any = None) -> PricedRun:
        return price_certificate.certify(
            self.algorithm(setting, kind), self.dual(dual), setting.instance, rng
        )

    def run(self, setting: Setting, rng: np.random.Generator, dual: Any) -> bwk.Trace:
        return bwk.run(self.algorithm(setting)(self.dual(dual)), setting.instance, rng)


SHIPPED = Parts()


class Tuning(NamedTuple):
    """A shipped dual, the λ, Γ and η that it should have found, and the margin ζ, in the model's units."""

    dual: Any
    lam: float
    width: float
    eta: float
    zeta: float


def paces(setting: Setting) -> Matrix:
    """A row for each stretch of the plan."""
    return np.asarray((setting.plan + setting.refill) / setting.instance.cost_unit)


def means(setting: Setting) -> tuple[Matrix, Array]:
    """For each row, the mean rewards and costs of the rows that look like it."""
    alike = setting.groups[:, None] == setting.groups
    r, c = (np.tensordot(alike / alike.sum(axis=0), table, 1) for table in setting.tables)
    return r, c / setting.instance.cost_unit


def tuning(setting: Setting, capped: bool) -> Tuning:
    """ζ is the margin of the safest arm, in every context and stretch."""
    plan, soft = paces(setting), np.full(len(setting.rho), setting.soft)
    top = setting.max_cost / setting.instance.cost_unit
    zeta = float((plan.min(axis=0) - means(setting)[1])[:, :, soft].min(axis=(0, 2), initial=np.inf).max())
    hard = 1 / float(plan[:, ~soft].min(where=plan[:, ~soft] > 0, initial=np.inf))
    lam = (hard + 2 / zeta if capped else max(hard, float(soft.any()))) or 1.0
    least = np.where(soft | (np.array(setting.refill) > 0), -top, 0)
    reach = np.maximum(top - plan, plan - least)[:, plan.min(axis=0) < top]  # other prices never leave 0
    width = float(np.linalg.norm(reach, axis=1).max()) or 1.0
    dual = bwk.Capped(margin=zeta if soft.any() else None) if capped else bwk.Uncapped()
    return Tuning(dual, lam, width, lam / (width * math.sqrt(setting.horizon)), zeta)


def comparator(setting: Setting, run: PricedRun) -> Comparator:
    """The rules of the shipped benchmarks, which attain OPT_plan."""
    rows, (r, c) = setting.rows(run.trace), means(setting)
    if setting.sequence:
        x = bwk.best_dynamic(setting.instance, setting.plan).rule
        return Comparator(x, (x * r[rows]).sum(axis=1), np.einsum("ti,tij->tj", x, c[rows]))
    x = np.array([bwk.lp_bound(setting.paced(rho).instance).rule[setting.groups] for rho in setting.plan])
    value, cost = np.einsum("ksi,si->k", x, r) / len(r), np.einsum("ksi,sij->kj", x, c) / len(r)
    return Comparator(x[setting.stretch, rows], value[setting.stretch], cost[setting.stretch])


def features(setting: Setting) -> Any:
    """ψ for each row: its label one-hot, or its scaled features and a constant."""
    z: Any = np.array(setting.contexts or [0] * len(setting.rewards))
    if z.ndim == 1:
        return np.eye(z.max() + 1)[z]
    largest = abs(z).max(axis=0)
    return np.column_stack([z / np.where(largest, largest, 1), np.ones(len(z))]) / math.sqrt(z.shape[1] + 1)


def forecasts(psi: Matrix, arms: Indices, outcomes: Matrix, real: int) -> Array:
    """ψᵀA⁻¹b for each round, arm and outcome, where A includes the round's own ψ. Null's are 0."""
    found, square = np.zeros((len(arms), real + 1, outcomes.shape[1])), np.einsum("ta,tb->tab", psi, psi)
    for i in range(real):
        own = (arms == i)[:, None, None]
        A, b = ((x.cumsum(axis=0) - x) for x in (own * square, own * psi[:, :, None] * outcomes[:, None]))
        weights = np.linalg.solve(np.eye(psi.shape[1]) + A + square, psi[:, :, None])
        found[:, i] = (weights * b).sum(axis=1)
    return found


def ridge_tuning(setting: Setting) -> tuple[float, float]:
    """Ē, for means of at most 1, and γ."""
    real, T = len(setting.rewards[0]), setting.horizon
    size = real * features(setting).shape[1]
    error = (len(setting.rho) + 1) * size * (1 + math.log(1 + T / size))
    return error, 2 * math.sqrt(real * T / error)


def likely_error(setting: Setting) -> float:
    """Err is at most this with probability 1 − δ, on i.i.d. input with labels (derived).

    By Hoeffding's lemma, an outcome's noise hides at most half of its squared error, and 4 ln(1/δ′) more.
    A sum of conditional means of terms in [0, 4] is at most their sum and 4 ln(1/δ′), over 1 − 1/e.
    """
    d = len(setting.rho)
    return (2 * ridge_tuning(setting)[0] + (8 * d + 12) * math.log((d + 2) / DELTA)) / (1 - 1 / math.e)


def predictions(setting: Setting, run: PricedRun) -> Array:
    outcomes = np.column_stack([run.played(run.rewards), run.played(run.costs)])
    psi = features(setting)[setting.rows(run.trace)[run.times]]
    return forecasts(psi, run.arms, outcomes, run.problem.null_arm)


def squared_errors(setting: Setting, run: PricedRun) -> Array:
    """The terms of Err."""
    truth = np.dstack(means(setting))[setting.rows(run.trace)[run.times]]
    return np.asarray((run.p * abs(predictions(setting, run) - truth).max(axis=2) ** 2).sum(axis=1))


def primal_steps(setting: Setting, run: PricedRun) -> Iterator[Inequality]:
    """What bounds the primal's regret on every interval: a best reply, or the weights and Err."""
    tolerance = round_off(setting.horizon, float(run.scale.max()))
    if setting.preview:
        loss = (run.payoffs.max(axis=1) - run.played(run.payoffs)).max()
        yield Inequality(loss, 0, "Reg_P ≤ 0 in every round", tolerance=tolerance, gauge=False)
        return
    r, c = (table[setting.rows(run.trace)[run.times]] for table in means(setting))
    errors = squared_errors(setting, run)
    mean, (_, gamma) = run.priced(r, c), ridge_tuning(setting)
    loss = mean.max(axis=1) - (run.p * mean).sum(axis=1)
    allowed = bwk.LagrangeCBwLC(gamma=gamma).primal_bound(r.shape[1], 1, run.scale, errors)
    t, idle = (loss / allowed).argmax(), bool((np.ptp(mean, axis=1) <= allowed).all())
    yield Inequality(loss[t], allowed[t], "a round's loss", tolerance=gamma * tolerance, vacuous=idle)
    if not setting.sequence and run.problem.labelled:
        bound = likely_error(setting)
        yield Inequality(errors.sum(), bound, "Err", delta=DELTA, vacuous=bound >= len(errors))
