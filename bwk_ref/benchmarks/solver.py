"""The one program behind both benchmarks. The only module of bwk_ref that imports cvxpy."""

from __future__ import annotations

import functools
import math
import threading
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bwk_ref.errors import SolverError
from bwk_ref.model import Array

_lock = threading.Lock()  # the cached programs hold their parameters


class Solution(NamedTuple):
    mixture: Array  # feasible, the null arm last
    prices: Array
    value: float


@dataclass(frozen=True)
class Capacity:
    """The spends c with ‖max(c + reserve, 0)‖_p ≤ budget."""

    budget: float
    reserve: Array
    norm: float

    @property
    def gap(self) -> float:
        """The relative duality gap accepted: a hundred times the tolerance that each solver is given."""
        return 1e-8 if self.norm == math.inf else 1e-6

    def worth(self, prices: Array) -> float:
        """An upper bound on prices · c over these spends (Hölder)."""
        q = 1 if self.norm == math.inf else math.inf if self.norm == 1 else self.norm / (self.norm - 1)
        return float(self.budget * _norm(prices, q) - prices @ self.reserve)

    def fraction(self, spend: Array) -> float:
        """The largest multiple of `spend`, up to 1, that fits."""
        if self.norm == math.inf:
            room = np.maximum(self.budget - self.reserve, 0)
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


@functools.lru_cache(maxsize=32)
def _program(arms: int, d: int, norm: float) -> Any:
    import cvxpy as cp

    z, load = cp.Variable(arms, nonneg=True, name="z"), cp.Variable(d, nonneg=True)
    gain, cap = cp.Parameter(arms, name="gain"), cp.Parameter(arms, name="cap")
    use, held = cp.Parameter((d, arms), name="use"), cp.Parameter(d, name="held")
    if norm == math.inf:
        limits = [use @ z <= 1]
    else:  # cvxpy's pnorm would round p to a fraction
        powers = cp.Variable(d)
        cone = load <= powers if norm == 1 else cp.PowCone3D(powers, np.ones(d), load, 1 / norm)
        limits = [use @ z + held <= load, cone, cp.sum(powers) <= 1]
    return cp.Problem(cp.Maximize(gain @ z), [*limits, cap @ z <= 1])


def solve(rewards: Array, costs: Array, capacity: Capacity) -> Solution:
    """max rewards · x over the distributions x whose spend x @ costs fits. The last arm is null.

    Solvers' tolerances are absolute, so each arm is first scaled by the most of it that fits. The answer is
    made feasible and then checked against the bound that its own prices give.
    """
    import cvxpy as cp

    r, c, d = rewards[:-1], costs[:-1], costs.shape[1]
    room = np.maximum(capacity.budget - capacity.reserve, 0)
    cap = np.divide(room, c, out=np.ones_like(c), where=c > room).min(axis=1)
    x, prices, top = np.zeros(len(r)), np.zeros(d), float((r * cap).max())
    if top > 0:
        linear = capacity.norm == math.inf
        row = np.where(room > 0, room, 1.0) if linear else np.full(d, capacity.budget)
        values = {"gain": r * cap / top, "cap": cap, "use": (c * cap[:, None] / row).T}
        values["held"] = capacity.reserve / row
        tolerances = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
        options = {"solver": cp.HIGHS, "small_matrix_value": 1e-12, **tolerances}
        with _lock:
            program = _program(len(r), d, capacity.norm)
            for name, parameter in program.param_dict.items():
                parameter.value = values[name]
            try:
                program.solve(warm_start=False, **(options if linear else {"solver": cp.CLARABEL}))
            except cp.SolverError as error:
                raise SolverError(str(error)) from error
            if program.status not in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE):
                raise SolverError(f"the solver ended with the status {program.status}")
            x = np.maximum(program.var_dict["z"].value, 0) * cap
            prices = np.maximum(program.constraints[0].dual_value, 0) * top / row
        x /= max(x.sum(), 1.0)
        x *= capacity.fraction(x @ c)
    for j in np.flatnonzero(room == 0):  # a resource with no room prices every arm that uses it out
        prices[j] = np.max(r[c[:, j] > 0] / c[c[:, j] > 0, j], initial=0.0)

    value = float(r @ x)
    bound = float((rewards - costs @ prices).max()) + capacity.worth(prices)
    if not bound - value <= capacity.gap * max(value, float(r.max())):
        raise SolverError(f"the solver's mixture earns {value!r}, but its prices bound only {bound!r}")
    return Solution(np.append(x, max(1 - x.sum(), 0.0)), prices, value)
