"""Outcomes that are independent from round to round, drawn in chunks so that memory does not grow with T."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from bwk_ref.benchmarks import lp_bound
from bwk_ref.instances.adversarial import Adversarial, sequence_of
from bwk_ref.model import Array, Matrix, validation
from bwk_ref.model.errors import InputError
from bwk_ref.model.instance import Chunk, Instance, Optimum
from bwk_ref.model.labels import Order
from bwk_ref.model.seeds import RngLike, Seed
from bwk_ref.model.units import Options, order_of

MAX_SCENARIOS = 2**20
"""Of a Bernoulli instance under a preview, for its LP."""


class Stochastic(Instance):
    """Each round is one of S scenarios, of shapes (S, K) and (S, K, d), drawn uniformly or by `weights`.

    The null arm is appended to the K real arms. `budget` is a number, or one for each resource.

    >>> Stochastic([[1.0], [0.0]], [[[1.0]], [[0.5]]], budget=25, horizon=100).means()[0]
    array([0.5, 0. ])
    """

    kind = "stochastic"

    def __init__(
        self,
        rewards: ArrayLike,
        costs: ArrayLike,
        budget: ArrayLike,
        horizon: int,
        weights: ArrayLike | None = None,
        **options: Unpack[Options],
    ) -> None:
        r, c = validation.table(rewards, costs, order := order_of(options))
        super().__init__(r.shape[1], c.shape[2], horizon, budget, options, order)
        self._rewards, self._costs = self.in_model_units(r, c)
        self._weights, self._contexts = None, self._contexts_of(len(r))
        if weights is not None:
            w = validation.in_order(weights, "weights", order, "row")
            if w.shape != (len(r),) or not (w.min() >= 0 and 0 < w.sum() < np.inf):
                raise InputError(f"weights must be {len(r)} finite numbers, none negative and not all 0")
            self._weights = w / w.sum()

    def means(self) -> tuple[Array, Array]:
        return np.average(self._rewards, 0, self._weights), np.average(self._costs, 0, self._weights)

    def situations(self) -> tuple[Array, Matrix, Array]:
        r, c, size = self._rewards, self._costs, len(self._rewards)
        w = np.full(size, 1 / size) if self._weights is None else self._weights
        if "preview" in self.features:
            return self._scenarios(w)
        if self._contexts is None:
            return super().situations()
        group = np.unique(self._contexts, axis=0, return_inverse=True)[1].ravel()
        chance, outcomes = np.bincount(group, w).astype(np.float64), np.dstack([r, c])
        means = np.zeros((len(chance), *outcomes.shape[1:]))
        np.add.at(means, group, outcomes * (w / np.where(w > 0, chance[group], 1))[:, None, None])
        return chance, means[:, :, 0], means[:, :, 1:]

    def _scenarios(self, chance: Array) -> tuple[Array, Matrix, Array]:
        return chance, self._rewards, self._costs

    def chunks(self, rng: np.random.Generator) -> Iterator[Chunk]:
        cdf = None if self._weights is None else np.cumsum(self._weights)
        for start, end in self.spans(drawn=cdf is not None):
            if cdf is None:
                rows = rng.integers(len(self._rewards), size=end - start)
            else:
                draws = np.sort(rng.random(end - start)) * cdf[-1]  # sorted keys are found much faster
                rows = rng.permutation(np.searchsorted(cdf, draws, side="right"))
            yield Chunk(self._rewards, self._costs, rows, self._contexts)

    def benchmark(self) -> Optimum:
        return lp_bound(self)

    def draw(self, rng: RngLike | Seed = None) -> Adversarial:
        """The sequence that `run(policy, self, rng=rng)` meets."""
        return sequence_of(self, rng)


class Bernoulli(Stochastic):
    """Every reward and cost is independently its maximum or 0, with means of shapes (K,) and (K, d).

    A cost with a negative mean is minus its maximum or 0. With `contexts`, which are equally likely, the
    means have a leading axis for them.
    """

    def __init__(
        self,
        rewards: ArrayLike,
        costs: ArrayLike,
        budget: ArrayLike,
        horizon: int,
        **options: Unpack[Options],
    ) -> None:
        if options.get("contexts") is None:
            r, c = validation.numbers(rewards, "rewards"), validation.numbers(costs, "costs")
            if r.ndim != 1 or c.shape[:1] != r.shape or c.ndim > 2:
                raise InputError(f"the means must have shapes (K,) and (K, d), not {r.shape} and {c.shape}")
            rewards, costs = _one_row(rewards), _one_row(costs)
        super().__init__(rewards, costs, budget, horizon, None, **options)
        largest = np.copysign(self.problem.max_cost, self._costs + 0.0)
        self._heads = largest, self._costs / largest  # each cost when it is not 0, and the chance of that

    def chunks(self, rng: np.random.Generator) -> Iterator[Chunk]:
        (largest, chance), z = self._heads, self._contexts
        for start, end in self.spans():
            row = slice(1) if z is None else rng.integers(len(z), size=end - start)
            rewards, costs = (
                _coins(rng, self._rewards[row], end - start),
                _coins(rng, chance[row], end - start),
            )
            if largest.min() < 1:
                costs *= largest[row]
            yield Chunk(rewards, costs, np.arange(end - start), None if z is None else z[row])

    def _scenarios(self, chance: Array) -> tuple[Array, Matrix, Array]:
        largest, heads = self._heads
        p = np.dstack([self._rewards, heads])
        coins = np.argwhere(((p > 0) & (p < 1)).any(axis=0))
        validation.count(len(p) * 2 ** len(coins), "the number of previews for the LP", MAX_SCENARIOS)
        outcomes, row = p.copy(), np.arange(len(p))
        for i, j in coins:
            chance = np.concatenate([chance * p[row, i, j], chance * (1 - p[row, i, j])])
            outcomes, row = np.concatenate([outcomes, outcomes]), np.tile(row, 2)
            outcomes[:, i, j] = np.repeat([1.0, 0.0], len(row) // 2)
        return chance, outcomes[:, :, 0], outcomes[:, :, 1:] * largest[row]


def _one_row(means: Any) -> ArrayLike:
    """A table that keeps the labels of `means`."""
    return [means]


def _coins(rng: np.random.Generator, chance: Array, rounds: int) -> Array:
    """Ones and zeros from 31 random bits each, which is twice as fast as from floats.

    `chance` has a row for each round, or one for all.
    """
    cells = rounds * chance[0].size
    bits = rng.bit_generator.random_raw((cells + 1) // 2).astype("<u8", copy=False).view("<u4")[:cells]
    bits >>= 1
    heads: Array = bits.reshape(rounds, -1) < np.rint(chance.reshape(len(chance), -1) * 2**31).astype(
        np.uint32
    )
    return heads.astype(np.float64).reshape(rounds, *chance.shape[1:])


class Sampled(Stochastic):
    """`sampler(rng, size)` returns `size` independent rounds: shapes (size, K) and (size, K, d).

    `means`, of shapes (K,) and (K, d), are needed only by `lp_bound`. The sampler may return the rounds'
    contexts too; the option `contexts` then lists all labels, or typical features.
    """

    def __init__(
        self,
        sampler: Callable[[np.random.Generator, int], tuple[Any, ...]],
        budget: ArrayLike,
        horizon: int,
        means: tuple[ArrayLike, ArrayLike] | None = None,
        **options: Unpack[Options],
    ) -> None:
        self._sampler, self._means_known = sampler, means is not None
        self._order = order = order_of(options)
        first, again = (self._sample(np.random.default_rng(0), 16, order)[:2] for _ in range(2))
        if not all(np.array_equal(a, b, equal_nan=True) for a, b in zip(first, again, strict=True)):
            raise InputError(
                "the sampler gave two results for one seed. It must draw from the rng that it is given, "
                "or policies would not meet the same outcomes. Recorded outcomes belong in an Adversarial"
            )
        if means is None:
            rewards, costs = first  # only for the shapes
        else:
            rewards, costs = validation.table(_one_row(means[0]), _one_row(means[1]), order)
        if names := order.names("arm"):
            options.setdefault("arm_names", names)
        if names := order.names("resource"):
            options.setdefault("resource_names", names)
        super().__init__(rewards, costs, budget, horizon, None, **options)

    def means(self) -> tuple[Array, Array]:
        if not self._means_known:
            raise InputError(
                "the sampler's means are not known: pass means=(rewards, costs) to Sampled, "
                "or compare with best_fixed(instance.draw(rng))"
            )
        return super().means()

    def situations(self) -> tuple[Array, Matrix, Array]:
        return Instance.situations(self)

    def _contexts_of(self, rows: int) -> None:
        return None

    def _sample(self, rng: np.random.Generator, size: int, order: Order) -> tuple[Any, ...]:
        rewards, costs, *contexts = self._sampler(rng, size)
        return *validation.table(rewards, costs, order), *contexts

    def chunks(self, rng: np.random.Generator) -> Iterator[Chunk]:
        for start, end in self.spans():
            rewards, costs, *contexts = self._sample(rng, end - start, self._order.for_other_rows())
            if costs.shape != (shape := (end - start, self.problem.n_arms - 1, self.problem.n_resources)):
                raise InputError(f"the sampler returned costs of shape {costs.shape}, not {shape}")
            yield self.chunk(rewards, costs, *contexts)
