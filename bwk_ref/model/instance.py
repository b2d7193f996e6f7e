"""What the loop and the reports ask of an instance: its rounds, its constraint and its benchmark."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bwk_ref import display
from bwk_ref.model import Array, Indices, Matrix, Problem, contexts, validation
from bwk_ref.model.constraints import Constraint, open_account
from bwk_ref.model.errors import InputError
from bwk_ref.model.units import Units

if TYPE_CHECKING:
    import matplotlib.figure

CHUNK_CELLS = 2**17
CHUNK_ROUNDS = 2**14
"""Outcomes are drawn this many at a time at most. A change here changes what a seed gives."""


class Chunk(NamedTuple):
    """Consecutive rounds, in the model's units. The t-th has the row rows[t] of each table."""

    rewards: Matrix
    costs: Array
    rows: Indices
    contexts: Indices | Matrix | None = None  # as `Contexts.rows`

    def shown(
        self, problem: Problem, most: int, kept: dict[Any, Any] | None = None
    ) -> Iterator[tuple[Matrix, Matrix, Array, Indices]]:
        """What policies see, the rewards, the costs and the rows, as the loop takes them, in parts.

        With `kept`, a table that cannot change is laid out once for all chunks, if it is small.
        """
        r, c, rows = self._checked(problem, most)
        z, m, preview = self.contexts, problem.context_size, "preview" in problem.features
        if not preview and (z is None or z.ndim == 2):
            yield np.empty((len(r), 0)) if z is None else np.ascontiguousarray(z, np.float64), r, c, rows
            return

        def laid_out(part: Indices) -> tuple[Matrix, Matrix, Array]:
            R, C = r.take(part, 0), c.take(part, 0)
            Z = np.ones((len(part), 1)) if z is None else contexts.vectors(z[part], m)
            return np.hstack([Z, R, C.reshape(len(C), -1)]) if preview else Z, R, C

        step = max(CHUNK_CELLS // (m + r[0].size + c[0].size), 1)
        fixed = all(x.flags.owndata and not x.flags.writeable for x in (r, c, z) if x is not None)
        if kept is not None and fixed and len(r) <= min(16 * step, problem.horizon):
            if (key := (id(r), id(c), id(z))) not in kept:
                kept.clear()
                kept[key] = laid_out(np.arange(len(r)))[0], self  # which keeps the ids in use
            yield kept[key][0], r, c, rows
            return
        for start in range(0, len(rows), step):
            yield *laid_out(part := rows[start : start + step]), np.arange(len(part))

    def _checked(self, problem: Problem, most: int) -> tuple[Matrix, Array, Indices]:
        """Compiled code checks no index itself."""
        size, rows = len(self.rewards), np.ascontiguousarray(self.rows, np.int64)
        r, c = np.ascontiguousarray(self.rewards, np.float64), np.ascontiguousarray(self.costs, np.float64)
        fitting = [(size,), (size, problem.context_size)] if "contexts" in problem.features else [()]
        if (given := () if self.contexts is None else np.shape(self.contexts)) not in fitting:
            raise InputError(
                f"a chunk's contexts have the shape {given}; the option `contexts` asks {fitting[-1]}"
            )
        shape = (size, problem.n_arms, problem.n_resources)
        if (r.shape, c.shape) != (shape[:2], shape):
            raise InputError(f"a chunk has the shapes {r.shape} and {c.shape}; its costs need {shape}")
        if rows.ndim != 1 or len(rows) > most or rows.view(np.uint64).max(initial=0) >= size:
            raise InputError("a chunk has rows beyond its tables, or rounds beyond the horizon")
        return r, c, rows


class Instance(Units, ABC):
    """A kind of input. A new kind defines `chunks`, and may bring its own `constraint` and `benchmark`.

    Attributes:
        kind: "stochastic" if the rounds are i.i.d., and "adversarial" if they are fixed in advance.
    """

    kind: ClassVar[str] = "other"

    @abstractmethod
    def chunks(self, rng: np.random.Generator) -> Iterator[Chunk]:
        """All T rounds, drawn from `rng` alone."""

    def constraint(self) -> Constraint:
        """A fresh one, for one run."""
        return open_account(self.problem)

    def benchmark(self) -> Optimum:
        raise InputError(f"{type(self).__name__} defines no benchmark; try best_fixed(trace.sequence())")

    def earnings(self, best: Optimum, rounds: Indices) -> Array:
        """What the benchmark expects to have earned after each of these rounds."""
        return np.asarray(rounds * (best.value / self.horizon))

    def means(self) -> tuple[Array, Matrix]:
        """r̄ and c̄, of shapes (n,) and (n, d), in the model's units."""
        raise InputError(
            "lp_bound takes a stochastic instance, with means(); a sequence has best_fixed and best_dynamic"
        )

    def situations(self) -> tuple[Array, Matrix, Array]:
        """What a policy can tell apart before it acts: the G chances, and r̄ and c̄ in each."""
        rewards, costs = self.means()
        if told := {"contexts", "preview"} & set(self.features):
            raise InputError(
                f"{type(self).__name__} does not list its outcomes, as the LP over its {min(told)} needs: "
                "use Stochastic on a large sample, or best_dynamic(trace.sequence())"
            )
        return np.ones(1), rewards[None], costs[None]

    def outcomes(self) -> tuple[Matrix, Array]:
        """Every round's rewards and costs, in the model's units, if they are fixed in advance."""
        raise InputError("this takes a sequence, such as trace.sequence(); or use lp_bound(instance)")

    def spans(self, drawn: bool = True) -> Iterator[tuple[int, int]]:
        """The first round and the end of each chunk, so that memory does not grow with T.

        They are longer if no outcome is `drawn`, but only rows of a table are named.
        """
        cells = self.problem.n_arms * (self.problem.n_resources + 1)
        size = max(1, min(CHUNK_ROUNDS, CHUNK_CELLS * (1 if drawn else 16) // cells))
        return ((start, min(start + size, self.horizon)) for start in range(0, self.horizon, size))

    def chunk(self, rewards: ArrayLike, costs: ArrayLike, contexts: Any = None) -> Chunk:
        """A round for each row of the real arms' outcomes, which are in the user's units."""
        r, c = validation.table(rewards, costs)
        if c.shape[1:] != (shape := (self.problem.null_arm, self.problem.n_resources)):
            raise InputError(f"the costs of a round have the shape {c.shape[1:]}, not {shape}")
        if (contexts is None) != (self.context_space is None):
            raise InputError(
                "rounds have contexts exactly if the option `contexts` lists all labels, or typical features"
            )
        z = self.context_space.encode(contexts) if self.context_space else None
        return Chunk(*self.in_model_units(r, c), np.arange(len(r)), z)

    def _contexts_of(self, rows: int) -> Indices | Matrix | None:
        """The option `contexts`, if it has one for each of these rows."""
        if self.context_space and (given := len(self.context_space.rows)) != rows:
            raise InputError(f"there are {given:,} contexts for {rows:,} rows")
        return self.context_space.rows if self.context_space else None

    def __repr__(self) -> str:
        p = self.problem
        return (
            f"{type(self).__name__}({p.n_arms - 1} arms and null, horizon={p.horizon:,}, "
            f"budget={self.budget.tolist()}, stop={p.stop!r}{''.join(f', {name}' for name in self.features)})"
        )


@dataclass(frozen=True, eq=False, repr=False)
class Optimum(display.Summarised):
    """A benchmark, in the user's units.

    Attributes:
        value: the total reward.
        mixture: the distribution over the arms that earns it, the null arm last. For a rule, its average.
        prices: the reward that one more unit of each resource would bring.
        rounds: how long the mixture is played.
        rule: a mixture for each of the instance's `situations()`, or for each round, or one for all.
    """

    instance: Instance
    value: float
    mixture: Array
    prices: Array
    rounds: int
    rule: Matrix = field(default_factory=lambda: np.empty((0, 0)))

    def __post_init__(self) -> None:
        if not self.rule.size:
            object.__setattr__(self, "rule", np.atleast_2d(self.mixture))

    def earned(self, rounds: Indices) -> Array:
        """What the benchmark has earned, in expectation, after each of these rounds."""
        return self.instance.earnings(self, np.minimum(rounds, self.rounds))

    def plot(self) -> matplotlib.figure.Figure:
        """The mixture, as bars."""
        arms = display.shown(self.mixture)
        bars = [display.Series("", np.arange(len(arms)), self.mixture[arms], style="bars")]
        title, names = f"The mixture that earns {self.value:,.6g}", [self.instance.arm_names[i] for i in arms]
        return display.show(display.Figure("mixture", title, "probability", "", bars, names))

    def _facts(self) -> dict[str, str]:
        arms = np.flatnonzero(self.mixture > 1e-9)
        return {
            "value": f"{self.value:,.6g}",
            "mixture": display.named([self.instance.arm_names[i] for i in arms], self.mixture[arms]),
            "prices": display.named(self.instance.resource_names, self.prices),
            "rounds": f"{self.rounds:,} of {self.instance.horizon:,}",
        }
