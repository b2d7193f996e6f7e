"""The one program behind the benchmarks. The only module of bwk_ref that imports cvxpy."""

from __future__ import annotations

import contextlib
import math
import threading
import warnings
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bwk_ref.model import Array
from bwk_ref.model.errors import SolverError

BATCH = 256
"""The arms that join the program at a time. An optimum needs at most d + 1 of them."""
MAX_STEPS = 200
TOLERANCE = 1e-10
CONIC_GAP = 1e-6
RARE = 1e-3
"""If less than this of an arm fits, the solver knows its profit to worse than TOLERANCE / RARE."""
SLACK = 10 * TOLERANCE
"""Where costs have both signs, a spend fits if it is beyond its limit by at most this share of their size."""
HIGHS: dict[str, object] = {
    "solver": "HIGHS",
    "primal_feasibility_tolerance": TOLERANCE,
    "dual_feasibility_tolerance": TOLERANCE,
    "small_matrix_value": 1e-12,
    "simplex_scale_strategy": 0,  # the program is scaled already, and tiny costs would mislead it
}
FAN = np.exp([0, -1, 1, -1 / 8, 1 / 8, -1 / 64, 1 / 64])[:, None]
"""Around each trial, tangents are added where the p-th power of the load is this many times as large."""
_lock = threading.Lock()  # warning filters are global


class Solution(NamedTuple):
    mixture: Array  # feasible, the null arm last
    prices: Array
    value: float

    def certified(self, bound: float, accepted: float, costs: Array, room: Array) -> Solution:
        """Negative costs widen the gap, by what round-off in a limit is worth and the error of a profit."""
        if (refund := -costs.min(axis=0, initial=0)).any():
            accepted += TOLERANCE * (self.prices @ (abs(room) + refund) + max(self.value, 0) / RARE)
        if not bound - self.value <= accepted:
            raise SolverError(
                f"the solver's mixture earns {self.value!r}, but its prices bound only {bound!r}"
            )
        return self


@dataclass
class Infeasible(Exception):
    """At these prices, even the cheapest arm costs more than the capacity is worth."""

    prices: Array


@dataclass(frozen=True)
class Capacity:
    """The spends c with ‖max(c + reserve, 0)‖_p ≤ budget. Without a budget, those with c ≤ −reserve."""

    budget: float
    reserve: Array
    norm: float

    @property
    def room(self) -> Array:
        """The most of each resource that fits. It is negative where a soft constraint asks for cover."""
        return np.maximum(self.budget - self.reserve, 0) if self.budget else -self.reserve

    @property
    def gap(self) -> float:
        """The relative duality gap accepted: a hundred times the tolerance of the solvers."""
        return 1e-8 if self.norm == math.inf else CONIC_GAP

    def worth(self, prices: Array) -> float:
        """An upper bound on prices · c over these spends (Hölder)."""
        q = 1 if self.norm == math.inf else math.inf if self.norm == 1 else self.norm / (self.norm - 1)
        return float(self.budget * _norm(prices, q) - prices @ self.reserve)

    def fraction(self, spend: Array) -> float:
        """The largest multiple of `spend`, up to 1, that fits."""
        if self.norm == math.inf:
            room = np.maximum(self.room, 0)
            return float(np.min(room[spend > room] / spend[spend > room], initial=1.0))
        fraction = 0.0
        for step in 2.0 ** -np.arange(53):  # bisection
            trial = min(fraction + step, 1.0)
            if _norm(np.maximum(trial * spend + self.reserve, 0), self.norm) <= self.budget:
                fraction = float(trial)
        return fraction


def _norm(vector: Array, p: float) -> float:
    top = float(vector.max())
    return top * float(np.linalg.norm(vector / top, p)) if top > 0 else 0.0


def solve(rewards: Array, costs: Array, capacity: Capacity, certify: bool = True) -> Solution:
    """max rewards · x over the distributions x whose spend x @ costs fits. The last arm is null.

    Each step solves a program over some of the arms. Its answer, made feasible, bounds the optimum from
    below, and its prices bound it from above. Until the two meet, the arms that are best at those prices
    join. An ℓ_p budget is a cone in the first step, which usually suffices, and then its tangents at the
    answers so far, since the simplex method is accurate where the conic solver stalls. While the arms so
    far cannot meet a soft constraint, rewards do not count, and the prices are those of the least shortfall.
    """
    r, c, d, p = rewards[:-1], costs[:-1], costs.shape[1], capacity.norm
    room, refund = capacity.room, -costs.min(axis=0)
    reach, signed = abs(room) + refund, (room < 0) | (refund > 0)
    # The solver's tolerances are absolute, so each arm is scaled by the most of it that fits.
    cap = np.divide(reach, c, out=np.ones_like(c), where=c > reach).min(axis=1)
    top, unit = float((r * cap).max()), np.where(reach > 0, reach, 1.0)
    arms, tangents = np.sort(np.argsort(-r * cap)[:BATCH]), np.full((1, d), 1 / d)
    best = Solution(np.append(np.zeros(len(r)), 1.0), np.zeros(d), 0.0 if room.min() >= 0 else -math.inf)
    bound, limit, easing = math.inf, np.where(reach > 0, room / unit, 1.0), SLACK / 2 * signed
    for step in range(MAX_STEPS):
        conic = step == 0 and p < math.inf
        x, prices, paid = np.zeros(len(r)), np.zeros(d), r
        if top > 0 or room.min() < 0:
            terms = c[arms] * cap[arms, None] / unit, limit, cap[arms], capacity
            z, duals = _program(r[arms] * cap[arms] / (top or 1), *terms, None if conic else tangents)
            if room.min() < 0 and not z.any():
                paid, duals = 0 * r, _program(None, *terms, None)[1]
            x[arms], prices = z * cap[arms], duals * (top or 1) / unit
        for j in np.flatnonzero((reach == 0) | (refund > 0)):
            # The solver overlooks an arm of which next to nothing fits, so its price is raised to deter it.
            profit, rare = paid - c @ prices, c[:, j] > reach[j] / RARE
            usual = profit[(x > 0) & (cap >= RARE)].max(initial=0)
            prices[j] += np.max((profit[rare] - usual) / c[rare, j], initial=0.0)
        x /= max(x.sum(), 1.0)
        spend, profit = x @ c, paid - c @ prices
        x *= capacity.fraction(
            np.where(signed, 0.0, spend)
        )  # less of x mends only a budget that nothing refunds
        if r @ x > best.value and (x @ c - room <= SLACK * unit)[signed].all():
            best = Solution(np.append(x, max(1 - x.sum(), 0.0)), best.prices, float(r @ x))
        trial = float(profit.max(initial=0)) + capacity.worth(prices)
        if paid is not r and trial < -TOLERANCE / 10 * (prices @ reach):
            raise Infeasible(prices)
        if paid is r and trial < bound:
            best, bound = best._replace(prices=prices), trial
        if bound - best.value <= capacity.gap * best.value / (1 if conic else 100):
            break
        joining = np.argsort(-profit)[:BATCH]
        joining = joining[profit[joining] > profit[arms].max(initial=0)]
        load = np.maximum(spend + capacity.reserve, 0)
        if p < math.inf and (size := _norm(load, p)) > capacity.budget * (1 + 10 * TOLERANCE):
            tangents = np.vstack([tangents, np.minimum((load / size) ** p * FAN, 1)])
        elif not (conic or len(joining)):
            if best.value >= 0 or not easing.any():
                break
            limit, easing = limit + easing, 0 * easing  # a constraint that can only just be met
        arms = np.union1d(arms, joining)
    return best.certified(bound, capacity.gap * max(best.value, float(r.max())), c, room) if certify else best


def _program(
    gain: Array | None, use: Array, limit: Array, cap: Array, capacity: Capacity, tangents: Array | None
) -> tuple[Array, Array]:
    """The best z ≥ 0 with cap · z ≤ 1, and the prices; zeros if the solver fails.

    z @ use is the share taken of each resource, up to `limit`. With no `gain`, z exceeds that by the least.
    """
    import cvxpy as cp

    p, d, held = capacity.norm, use.shape[1], capacity.reserve / (capacity.budget or 1)
    z, load, power = cp.Variable(len(cap), nonneg=True), cp.Variable(d, nonneg=True), cp.Variable(d)
    options, scale, short = HIGHS, np.ones(d), cp.Variable(nonneg=True)
    if p == math.inf:
        limits = [use.T @ z <= (limit + short if gain is None else limit)]
    elif tangents is None:  # cvxpy's pnorm would round p to a fraction
        options, scale = {"solver": cp.CLARABEL}, 1 - held
        cone = load <= power if 1 in (p, d) else cp.PowCone3D(power, np.ones(d), load, 1 / p)
        limits = [(use * scale).T @ z + held <= load, cone, cp.sum(power) <= 1]
    else:  # Σ_j (load_j (1 − held_j) + held_j)^p ≤ 1, where each term over p lies above its tangents
        j = np.tile(np.arange(d), len(tangents))
        slope, height = tangents.ravel() ** (1 - 1 / p), tangents.ravel() * (1 - 1 / p)
        above = cp.multiply(slope * (1 - held[j]), load[j]) - power[j] <= height - slope * held[j]
        limits = [use.T @ z <= load, load <= 1, above, power >= 0, cp.sum(power) <= 1 / p]
    program = cp.Problem(cp.Maximize(-short if gain is None else gain @ z), [*limits, cap @ z <= 1])
    with _lock, contextlib.suppress(cp.SolverError), warnings.catch_warnings(action="ignore"):
        program.solve(**options)  # the answer is checked, whatever the solver thinks of it
    if z.value is None or limits[0].dual_value is None:
        return np.zeros(len(cap)), np.zeros(d)
    return np.maximum(z.value, 0), np.maximum(limits[0].dual_value, 0) * scale
