"""Hypothesis strategies for instances, as plain data. Outcomes are quarters, which floats hold exactly."""

from typing import Any

import numpy as np
from hypothesis import strategies as st
from hypothesis.strategies import SearchStrategy

import bwk_ref as bwk
from bwk_ref.model import Indices
from proofs_check.framework.claim import Case

QUARTERS = st.sampled_from([0.0, 1.0, 0.5, 0.25, 0.75])
STOPS = st.sampled_from(["strict", "overdraw"])


def _lists(element: SearchStrategy[Any], *shape: int) -> SearchStrategy[Any]:
    for size in reversed(shape):
        element = st.lists(element, min_size=size, max_size=size)
    return element


@st.composite
def tables(draw: st.DrawFn, /, rows: int, arms: int, resources: int, **others: SearchStrategy[Any]) -> Case:
    """`rewards`, `costs` and `rho` (one for each resource), of at most these sizes, and the other keys."""
    size, k, d = (draw(st.integers(1, most)) for most in (rows, arms, resources))
    rho = _lists(st.sampled_from([0.5, 0.25, 0.75, 1.0, 0.125, 1.25]), d)
    parts = {"rewards": _lists(QUARTERS, size, k), "costs": _lists(QUARTERS, size, k, d), "rho": rho}
    return {key: draw(strategy) for key, strategy in {**parts, **others}.items()}


def stochastic(
    rewards: Any, costs: Any, rho: list[float], horizon: int, stop: Any = "strict"
) -> bwk.Stochastic:
    """The rows are equally likely scenarios."""
    return bwk.Stochastic(rewards, costs, [r * horizon for r in rho], horizon, stop=stop)


def sequence(
    rewards: Any, costs: Any, rho: list[float], horizon: int, stop: Any = "strict"
) -> bwk.Adversarial:
    """The rows are phases of equal length."""
    lengths = _lengths(len(rewards), horizon)
    return bwk.instances.phases(lengths, rewards, costs, [r * horizon for r in rho], stop=stop)


def both_rules(*tables: Case, **shared: Any) -> list[Case]:
    """Each table under each stopping rule."""
    return [{**table, **shared, "stop": stop} for table in tables for stop in ("strict", "overdraw")]


def phase_of_round(phases: int, horizon: int) -> Indices:
    """The row that each round of `sequence` repeats."""
    return np.repeat(np.arange(phases), _lengths(phases, horizon))


def _lengths(phases: int, horizon: int) -> list[int]:
    return [(i + 1) * horizon // phases - i * horizon // phases for i in range(phases)]
