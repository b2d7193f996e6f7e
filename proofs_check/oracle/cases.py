"""Instances as plain data, so that they can be searched, shrunk, saved and read.

A case has a `horizon`, a budget (`rho` or `budget`), and the real arms' `rewards` and `costs`:

    independent rounds   rewards[arm], costs[arm][resource]. The arms in `coins` give 0 or 1 with those means.
    a sequence           rewards[phase][arm], costs[phase][arm][resource]. `phases` has their relative
                         lengths. With "phases": "cycle", the rows take turns, a round each.
    the user's own       `instance` is its index. With a `horizon`, it is stretched to that many rounds.
    another model        it has `options`: see models/instances.py.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

import bwk_ref as bwk
from bwk_ref.instances.adversarial import sequence_of
from bwk_ref.model import Array
from proofs_check.framework.claim import Case
from proofs_check.oracle.models import instances as model_instances

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

Own: TypeAlias = Sequence[bwk.Instance | Callable[[np.random.Generator], bwk.Instance]]
"""The user's instances, or functions that draw one."""


def build(case: Case, rng: np.random.Generator, own: Own = ()) -> bwk.Instance:
    if "instance" in case:
        instance = _own(case["instance"], rng, own)
        return _stretched(instance, case["horizon"], rng) if "horizon" in case else instance
    if "options" in case:
        return model_instances.build(case)
    rewards, costs = np.array(case["rewards"], float), np.array(case["costs"], float)
    horizon, stop = case["horizon"], case.get("stop", "strict")
    budget = case["budget"] if "budget" in case else max(case["rho"] * horizon, 1)
    if "phases" in case:
        rows = rows_of(case["phases"], len(rewards), horizon, case.get("early", 0))
        return bwk.Adversarial(rewards.take(rows, 0), costs.take(rows, 0), budget, stop=stop)
    if not case.get("coins"):
        return bwk.Stochastic(rewards[None], costs[None], budget, horizon, stop=stop)
    if len(case["coins"]) == len(rewards):
        return bwk.Bernoulli(rewards, costs, budget, horizon, stop=stop)
    sampler = functools.partial(_toss, rewards, costs, case["coins"])
    return bwk.Sampled(sampler, budget, horizon, (rewards, costs), stop=stop)


def rows_of(phases: Sequence[float] | str, rows: int, horizon: int, early: int = 0) -> Any:
    """The row of each round. Every phase but the last is `early` rounds shorter than its fraction."""
    if isinstance(phases, str):
        return np.arange(horizon) % rows
    ends = np.rint(np.cumsum(phases)[:-1] / sum(phases) * horizon) - early * np.arange(1, rows)
    return np.searchsorted(ends, np.arange(horizon), side="right")


def _toss(
    rewards: Array, costs: Array, coins: list[int], rng: np.random.Generator, size: int
) -> tuple[Array, Array]:
    r, c = np.tile(rewards, (size, 1)), np.tile(costs, (size, 1, 1))
    for arm in coins:
        r[:, arm], c[:, arm] = rng.random(size) < rewards[arm], rng.random(c[:, arm].shape) < costs[arm]
    return r, c


def _own(index: int, rng: np.random.Generator, own: Own) -> bwk.Instance:
    if index >= len(own):
        raise bwk.InputError(f"the case is your instance {index}, so pass the same instances again")
    try:
        instance = source(rng) if callable(source := own[index]) else source
    except Exception as error:
        raise bwk.InputError(f"instances[{index}] raised {type(error).__name__}: {error}") from error
    if not isinstance(instance, bwk.Instance):
        raise bwk.InputError(f"instances[{index}] returned {type(instance).__name__}, not an instance")
    if unknown := set(instance.features) - {"contexts", "preview", "plan", "refills", "soft"}:
        raise bwk.InputError(f"instances[{index}] has {min(unknown)}, which the checks do not know")
    return instance


def _stretched(instance: bwk.Instance, horizon: int, rng: np.random.Generator) -> bwk.Instance:
    """At the same pace. A sequence repeats each round, and independent rounds are resampled from one draw."""
    drawn = sequence_of(instance, rng)
    rewards = np.minimum(drawn.rewards[:, :-1] * instance.max_reward, instance.max_reward)
    costs = np.minimum(drawn.costs[:, :-1] * instance.cost_unit, instance.max_cost)
    budget = instance.budget * horizon / instance.horizon
    if instance.kind == "stochastic":
        return bwk.Stochastic(rewards, costs, budget, horizon, **instance.options)
    rows = np.arange(horizon) * instance.horizon // horizon
    return bwk.Adversarial(rewards[rows], costs[rows], budget, **instance.options)


def samples(own: Own) -> list[bwk.Instance]:
    """One of each of the user's instances, to check them before any run."""
    return [build(case, np.random.default_rng(0), own) for case in own_cases(own)]


def require_separate_budgets(instance: bwk.Instance, what: str) -> None:
    if instance.problem.norm < np.inf and instance.problem.n_resources > 1:
        raise bwk.InputError(
            f"{what} is about a budget for each resource, not norm={instance.problem.norm:g}"
        )


def own_cases(own: Own) -> list[Case]:
    return [{"instance": index} for index in range(len(own))]


def smaller(case: Case) -> Iterator[Case]:
    """Fewer rounds, then fewer arms and resources. None of them goes on to a longer horizon."""
    if "instance" in case or "options" in case:
        return
    case = {key: value for key, value in case.items() if key != "longest"}
    for divisor in (64, 8, 2):
        if case["horizon"] >= divisor:
            horizon = case["horizon"] // divisor
            fits = {"budget": np.minimum(case["budget"], horizon).tolist()} if "budget" in case else {}
            yield {**case, "horizon": horizon, **fits}
    rewards, costs = np.array(case["rewards"]), np.array(case["costs"])
    arms, d = costs.shape[-2:]
    for arm in range(arms if arms > 1 and not isinstance(case.get("prediction"), list) else 0):
        fewer = {"rewards": np.delete(rewards, arm, -1).tolist(), "costs": np.delete(costs, arm, -2).tolist()}
        if "coins" in case:
            fewer["coins"] = [i - (i > arm) for i in case["coins"] if i != arm]
        yield {**case, **fewer}
    for j in range(d if d > 1 and not np.ndim(case.get("budget", 0)) else 0):
        yield {**case, "costs": np.delete(costs, j, -1).tolist()}


def generated(
    values: Sequence[float], arms: tuple[int, int], d: int, phases: int, **choices: Sequence[Any]
) -> Callable[[], SearchStrategy[Case]]:
    """Cases with up to `d` resources and `phases` phases (0: independent rounds), and one of each choice."""

    def strategy() -> SearchStrategy[Case]:
        from hypothesis import strategies as st

        def table(*shape: int) -> SearchStrategy[Any]:
            if not shape:
                return st.sampled_from(values)
            return st.lists(table(*shape[1:]), min_size=shape[0], max_size=shape[0])

        @st.composite
        def case(draw: st.DrawFn) -> Case:
            K, resources = draw(st.integers(*arms)), draw(st.integers(1, d))
            found: Case = {key: draw(st.sampled_from(options)) for key, options in choices.items()}
            if "budget" in found:
                found["budget"] = min(found["budget"], found["horizon"])
            if phases:
                found["phases"] = draw(st.lists(st.integers(1, 4), min_size=1, max_size=phases))
            else:
                found["coins"] = sorted(draw(st.sets(st.integers(0, K - 1))))
            rows = [len(found["phases"])] if phases else []
            return {"rewards": draw(table(*rows, K)), "costs": draw(table(*rows, K, resources)), **found}

        return case()

    return strategy
