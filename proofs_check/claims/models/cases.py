"""Instances that combine the features, as plain data. Their numbers are dyadic, so that sums are exact."""

from __future__ import annotations

import functools
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from hypothesis import strategies as st

import bwk_ref as bwk
from bwk_ref.model import Array, Indices, Matrix
from proofs_check.claims import generators
from proofs_check.framework.claim import Case

SHAPES = [None, [0.5, 1.5], [1.5, 0.5], [0, 2], [1, 0.5, 1.5]]
HORIZONS = st.integers(32, 200)
SAFE = -0.875
"""What the first arm costs of each soft resource. No generated plan asks for as much."""


@dataclass(frozen=True)
class Setting:
    """A case, in the user's units. Its rows are equally likely scenarios or, in a `sequence`, equal phases.

    Attributes:
        rho: each resource's budget over T.
        contexts: each row's label, counted from 0, or its features.
        shape: the plan, in proportion.
    """

    rewards: Any
    costs: Any
    rho: list[float]
    horizon: int
    sequence: bool = False
    contexts: Any = None
    preview: bool = False
    refill: Any = 0.0
    soft: Any = False
    shape: list[float] | None = None
    max_cost: float = 1.0

    @property
    def tables(self) -> tuple[Matrix, Array]:
        """The rewards and the costs, the null arm included."""
        rewards, costs = np.array(self.rewards, float), np.array(self.costs, float)
        return np.pad(rewards, ((0, 0), (0, 1))), np.pad(costs, ((0, 0), (0, 1), (0, 0)))

    @property
    def budget(self) -> Array:
        return np.array([rho * self.horizon for rho in self.rho], float)

    @property
    def stretch(self) -> Indices:
        """Each round's row of the plan."""
        return np.arange(self.horizon) * len(self.shape or [1]) // self.horizon

    @property
    def plan(self) -> Matrix:
        """Refills aside."""
        shape = np.array(self.shape or [1], float)
        return np.outer(shape / shape[self.stretch].mean(), self.rho)

    @property
    def groups(self) -> Indices:
        """A number for each row. Rows that a policy cannot tell apart before it acts share one."""
        if self.preview or self.sequence:
            return np.arange(len(self.rewards))
        labels = self.contexts or [0] * len(self.rewards)
        return np.unique(labels, axis=0, return_inverse=True)[1].ravel()

    @functools.cached_property
    def instance(self) -> bwk.Instance:
        rows = generators.phase_of_round(len(self.rewards), self.horizon) if self.sequence else slice(None)
        options: Any = {name: getattr(self, name) for name in ("preview", "refill", "soft", "max_cost")}
        options["contexts"] = self.contexts and np.array(self.contexts)[rows]
        options["plan"] = self.plan if self.shape else None
        tables = np.array(self.rewards, float)[rows], np.array(self.costs, float)[rows]
        if self.sequence:
            return bwk.Adversarial(*tables, self.budget, **options)
        return bwk.Stochastic(*tables, self.budget, self.horizon, **options)

    def rows(self, trace: bwk.Trace) -> Indices:
        """The row of each round of that run."""
        if self.sequence:
            return generators.phase_of_round(len(self.rewards), self.horizon)
        return np.concatenate([chunk.rows for chunk in self.instance.chunks(trace.seed.stream("outcomes"))])

    def paced(self, rho: Array) -> Setting:
        """The same input with this budget a round. It is soft, since a hard one of 0 has no benchmark."""
        return replace(self, rho=rho.tolist(), shape=None, soft=True)


@st.composite
def settings(draw: st.DrawFn, /, rows: int = 3, arms: int = 3, resources: int = 2, **fixed: Any) -> Case:
    """Any combination of the features. A keyword fixes an entry, or gives its strategy.

    If a resource is soft, the first arm meets every constraint with room to spare.
    """

    def pick(name: str, *values: Any) -> Any:
        given = fixed.get(name, st.sampled_from(values))
        return draw(given) if isinstance(given, st.SearchStrategy) else given

    case = draw(pick("tables", generators.tables)(rows, arms, resources))
    costs, size = np.array(case["costs"]), len(case["costs"])
    soft = [pick("soft", False, True) for _ in case["rho"]]
    refill = [pick("refill", 0.0, 0.25, 0.125) for _ in soft]
    for j in np.flatnonzero(np.add(soft, refill)):
        costs[:, :, j] -= pick("refund", 0.0, 0.25, 0.5)
        case["rho"][j] = pick("spare", 0.0, 0.25, -0.25 * soft[j] + 0.0)
    if any(soft):
        costs[:, 0] = np.where(soft, SAFE, 0.0)
    labels, features = [s % 2 for s in range(size)], [[1.0, s / 2, 0.25 - s % 2] for s in range(size)]
    options = {
        "horizon": (64,),
        "sequence": (False, True),
        "contexts": (None, labels, features),
        "preview": (False, True),
        "shape": SHAPES,
        "max_cost": (1.0, 1.25, 2.0),
    }
    others = {name: pick(name, *options.get(name, [None])) for name in {**options, **fixed}}
    others = {name: value for name, value in others.items() if name not in ("refund", "spare", "tables")}
    return {**case, **others, "costs": costs.tolist(), "soft": soft, "refill": refill}


def mostly_long(**fixed: Any) -> st.SearchStrategy[Case]:
    """`settings`, most of which have much to earn, and are long enough for the primal's bounds."""
    long = settings(tables=generators.scarce, horizon=st.integers(800, 1_000), **fixed)
    return generators.mostly(long, settings(horizon=HORIZONS, **fixed))


def _noisy(*means: float) -> list[list[float]]:
    return [[mean + noise for mean in means] for noise in (-0.0625, 0.0625)]


REFILLING = {
    "rewards": _noisy(0.875, 0.625),
    "costs": [[[1.25], [0.5]]] * 2,
    "rho": [0.0],
    "refill": 0.25,
    "max_cost": 1.25,
}
"""The cheaper arm earns more for what it costs, and only the income pays for either."""
ALLOCATION = {
    "rewards": [[(2 * k + 1) / 16] for k in range(8)],
    "costs": [[[1]]] * 8,
    "rho": [0.25],
    "preview": True,
}
TWO_CONTEXTS = {
    "rewards": _noisy(0.875, 0.125) + _noisy(0.125, 0.5),
    "costs": [[[1], [1]]] * 4,
    "rho": [0.75],
    "contexts": [0, 0, 1, 1],
}
GREEDY_TRAP = {"rewards": _noisy(0.375, 0.875), "costs": [[[0.5], [0.5]]] * 2, "rho": [0.75]}
ROI = {
    "rewards": [[1, 0]] * 2,
    "costs": [[[0.0625], [-0.1875]], [[0.1875], [-0.0625]]],
    "rho": [0.0],
    "soft": True,
}
"""ζ = 1/8 and q* = 4."""
COVERING = {
    "rewards": _noisy(0.875, 0.25),
    "costs": [[[0.25, 0], [0.5, -1]]] * 2,
    "rho": [0.75, -0.5],
    "soft": True,
}
SWITCH = {"rewards": [[0.5, 0.125], [0.5, 0.875]], "costs": [[[1], [1]]] * 2, "rho": [0.5], "sequence": True}
