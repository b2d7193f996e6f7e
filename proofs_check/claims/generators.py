"""Hypothesis strategies for instances, as plain data. Outcomes are quarters, which floats hold exactly."""

from typing import Any

import numpy as np
from hypothesis import strategies as st
from hypothesis.strategies import SearchStrategy

import bwk_ref as bwk
from bwk_ref.model import Indices
from proofs_check.framework.claim import Case

QUARTERS = st.sampled_from([0.0, 1.0, 0.5, 0.25, 0.75])
PACES = st.sampled_from([0.5, 0.25, 0.75, 1.0, 0.125, 1.25])
HIGH = st.sampled_from([1.0, 0.75])
STOPS = st.sampled_from(["strict", "overdraw"])


def _lists(element: SearchStrategy[Any], *shape: int) -> SearchStrategy[Any]:
    for size in reversed(shape):
        element = st.lists(element, min_size=size, max_size=size)
    return element


@st.composite
def tables(
    draw: st.DrawFn,
    /,
    rows: int,
    arms: int,
    resources: int,
    *,
    pays: SearchStrategy[float] = QUARTERS,
    uses: SearchStrategy[float] = QUARTERS,
    paces: SearchStrategy[float] = PACES,
    **others: SearchStrategy[Any],
) -> Case:
    """`rewards`, `costs` and `rho` (one for each resource), of at most these sizes, and the other keys."""
    size, k, d = (draw(st.integers(1, most)) for most in (rows, arms, resources))
    parts = {"rewards": _lists(pays, size, k), "costs": _lists(uses, size, k, d), "rho": _lists(paces, d)}
    return {key: draw(strategy) for key, strategy in {**parts, **others}.items()}


@st.composite
def scarce(draw: st.DrawFn, /, rows: int, arms: int, resources: int, **others: SearchStrategy[Any]) -> Case:
    """Tables with much to earn, in which every budget binds: one arm pays most, and outruns every pace."""
    pays, paces = st.sampled_from([0.0, 0.75, 0.5, 0.25]), st.sampled_from([0.5, 0.25, 0.375])
    case = draw(tables(rows, arms, resources, pays=pays, paces=paces, **others))
    best = draw(st.integers(0, len(case["rewards"][0]) - 1))
    for rewards, costs in zip(case["rewards"], case["costs"], strict=True):
        rewards[best], costs[best] = 1.0, draw(_lists(HIGH, len(case["rho"])))
    return case


def mostly(usual: SearchStrategy[Case], rare: SearchStrategy[Case]) -> SearchStrategy[Case]:
    """For a claim whose bound needs the usual cases, while its identities also need the degenerate ones."""
    return st.sampled_from([usual] * 5 + [rare]).flatmap(lambda strategy: strategy)


def long_or_short(
    rows: int, arms: int, resources: int, long: Any, short: Any, **others: Any
) -> SearchStrategy[Case]:
    """Mostly scarce tables at a `long` horizon, and else any table at a `short` one."""
    sizes = rows, arms, resources
    return mostly(scarce(*sizes, horizon=long, **others), tables(*sizes, horizon=short, **others))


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
