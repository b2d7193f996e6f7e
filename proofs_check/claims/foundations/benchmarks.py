"""Every benchmark from both sides: its rule earns it and fits, and its prices show that no rule earns more.

Both are recomputed from the user's numbers. Weak duality holds for any prices, so no solver is trusted.
"""

from __future__ import annotations

import contextlib
import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any
from unittest import mock

import numpy as np

import bwk_ref as bwk
from bwk_ref.benchmarks import dynamic, solver
from bwk_ref.benchmarks.solver import Capacity, solve
from bwk_ref.model import Array, Matrix
from bwk_ref.running.plots import reward_figure
from proofs_check.claims.foundations.compare import fresh, on_valid_input, same
from proofs_check.claims.foundations.draws import coin_table
from proofs_check.claims.foundations.settings import Setting, setting
from proofs_check.framework.claim import Claim, Inequality, round_off
from proofs_check.simulator import Model

Report = Callable[[bwk.Optimum], bwk.Optimum]
SLACK = 1e-9
"""With negative costs, and under a plan, a spend fits if it is within this share of the costs' size."""


@dataclass(frozen=True)
class Budget:
    """The spends c with ‖max(c + held, 0)/amounts‖_p ≤ 1; for p = ∞, those with c + held ≤ amounts."""

    amounts: Array
    held: Array
    norm: float

    @staticmethod
    def of(model: Model, rounds_held: int) -> Budget:
        """Holds back so many largest costs, and one fewer under overdraw."""
        held = np.array(model.max_cost, float) * (rounds_held - (model.stop == "overdraw"))
        return Budget(np.array(model.allowed, float), held, model.norm)

    def worth(self, prices: Array) -> float:
        """The most that such a spend costs at these prices (Hölder)."""
        if self.norm == math.inf:
            return float(prices @ (self.amounts - self.held))
        dual = math.inf if self.norm == 1 else self.norm / (self.norm - 1)
        return float(np.linalg.norm(prices * self.amounts, dual) - prices @ self.held)

    def fits(self, spend: Array) -> bool:
        if self.norm == math.inf or not self.amounts.all():
            return bool((spend + self.held <= self.amounts).all())
        return bool(np.linalg.norm(np.maximum(spend + self.held, 0) / self.amounts, self.norm) <= 1)

    def gap(self, costs: Array) -> float:
        """The share of the unconstrained reward to which the documentation promises a benchmark."""
        return 1e-6 if self.norm < math.inf else 1e-8 + 1e-7 * bool(costs.min() < 0)


def _earns(best: bwk.Optimum, rounds: Array, rewards: Matrix, tolerance: float = 0) -> Iterator[Inequality]:
    """Row g of the table stands for rounds[g] rounds."""
    x, size = best.rule, len(rounds) + rewards.shape[1]
    yield same(x.shape, rewards.shape, "a mixture for each situation")
    yield same(
        [*x.sum(axis=1), x.min(initial=0)], [1] * len(x) + [0], "they are distributions", round_off(size)
    )
    earned = rounds @ (x * rewards).sum(axis=1)
    yield same(best.value, earned, "the rule earns the value", round_off(size, earned) + tolerance)
    yield same(best.mixture, rounds @ x / rounds.sum(), "the mixture is its average", round_off(size))


def certified(
    best: bwk.Optimum, rounds: Array, rewards: Matrix, costs: Array, budget: Budget
) -> Iterator[Inequality]:
    yield from _earns(best, rounds, rewards)
    spend, size = np.einsum("g,gi,gij->j", rounds, best.rule, costs), rounds @ abs(costs).max(axis=1)
    slack = SLACK * (size + abs(budget.amounts))
    yield Inequality.true(
        budget.fits(spend - slack), "not overstated: the rule fits", note=f"it spends {spend}"
    )
    q, free = best.prices, rounds @ rewards.max(axis=1)
    yield Inequality.true((q >= 0).all(), "no price is negative")
    bound = rounds @ (rewards - costs @ q).max(axis=1) + budget.worth(q)
    tolerance = budget.gap(costs) * free + q @ slack / 10
    yield Inequality(
        bound, best.value, "not understated: its prices' bound", tolerance=tolerance, gauge=False
    )


def _nothing(best: bwk.Optimum, given: Setting) -> Inequality:
    null = np.eye(given.tables[0].shape[1])[-1]
    found = [best.value, best.rounds, *best.prices, *best.mixture, *best.rule.mean(axis=0)]
    return same(found, [0, 0, *0 * given.costs[0, 0], *null, *null], "where no round can be played, it is 0")


def _regret(best: bwk.Optimum, earned: Array) -> Inequality:
    """`earned` has what the benchmark has earned after 0, 1, …, T rounds."""
    rounds = np.arange(len(earned))
    curve = bwk.Curve(rounds, rounds / 4, np.zeros((len(rounds), len(best.prices))))
    (line,) = reward_figure({"run": curve}, best).series
    return same(line.y, earned - rounds / 4, "the regret so far", round_off(len(rounds), 1 + earned[-1]))


def _situations(given: Setting, blind: bool) -> tuple[Array, Matrix, Array]:
    """Rows that a policy cannot tell apart are merged, in the order of their contexts."""
    model, size = given.model, len(given.rewards)
    w = np.ones(size) if given.weights is None else given.weights
    seen = [0] * size if blind else range(size) if model.preview else model.contexts or [0] * size
    kinds = [z for k, z in enumerate(sorted(seen)) if not k or z != sorted(seen)[k - 1]]
    members = np.array([[z == kind for z in seen] for kind in kinds]) * w
    within = members / np.maximum(members.sum(axis=1, keepdims=True), 1e-300)
    r, c = given.tables
    return members.sum(axis=1) / w.sum() * given.horizon, within @ r, np.einsum("gs,sij->gij", within, c)


def _binding(rng: np.random.Generator, **case: Any) -> Setting:
    """Up to five draws, for one in which the most rewarding arms do not fit."""
    for _ in range(5):
        (r, c), model = (given := setting(rng, **case)).tables, given.model
        if not Budget.of(model, 0).fits(c[np.arange(len(r)), r.argmax(axis=1)].mean(axis=0) * given.horizon):
            break
    return given


def _stalled_cone() -> contextlib.AbstractContextManager[Any]:
    """The conic solver fails, as it rarely does, so that an ℓ_p budget is left to its tangents."""
    program = solver._program

    def without_cone(gain: Any, use: Matrix, *rest: Any) -> Any:
        return (np.zeros(len(use)), np.zeros(use.shape[1])) if rest[-1] is None else program(gain, use, *rest)

    return mock.patch.multiple(solver, _program=without_cone, MAX_STEPS=40)  # about 10 are needed at most


@on_valid_input
def lp(
    report: Report, rng: np.random.Generator, blind: bool = False, stalled: bool = False, **case: Any
) -> Iterator[Inequality]:
    given = _binding(rng, **case)
    with _stalled_cone() if stalled else contextlib.nullcontext():
        best = report(bwk.lp_bound(given.instance, blind=True) if blind else bwk.benchmark(given.instance))
    if given.model.classical and not min(given.model.budget):
        yield _nothing(best, given)
        return
    yield from certified(best, *_situations(given, blind), Budget.of(given.model, 0))
    yield _regret(best, np.linspace(0, best.value, given.horizon + 1))
    yield same(float(best._facts()["value"].replace(",", "")), best.value, "the summary", 1e-5 * best.value)


@on_valid_input
def wide(report: Report, rng: np.random.Generator, rows: int, arms: int, norm: Any) -> Iterator[Inequality]:
    """Costs that differ a millionfold, and more arms or rows than the solvers take at a time.

    Most arms use every resource, and look best alone. The optimum mixes the last few, which use one each.
    """
    costs = rng.random((rows, arms, 3)) * 10.0 ** -rng.integers(2, size=(arms, 1)) * [1, 1e-3, 1e3]
    rewards, amounts = np.sqrt(costs.max(axis=2) / 1e3) * rng.uniform(0.8, 1, (rows, arms)), [30, 0.02, 1e4]
    costs[:, -3:], rewards[:, -3:] = np.diag([0.3, 2e-4, 100]), 0.2
    if rows == 1:
        costs[:, :-3], rewards[:, :-3] = rng.uniform(0.9, 1, (arms - 3, 3)) * [0.3, 2e-4, 100], 0.21
    options: Any = {"max_cost": [1, 1e-3, 1e3], "norm": norm or math.inf, "preview": True}
    given = Setting(rewards, costs, amounts, 1_000, options)
    budget, best = Budget(np.array(amounts), np.zeros(3), options["norm"]), bwk.lp_bound(given.instance)
    yield from certified(report(best), np.full(rows, 1_000 / rows), *given.tables, budget)


@on_valid_input
def previewed_coins(
    report: Report, rng: np.random.Generator, contexts: int, soft: bool
) -> Iterator[Inequality]:
    r, c = (
        rng.uniform(0.1, 0.9, (contexts, 2)),
        rng.uniform(0.3, 0.9, (contexts, 2, 2)) * [1, -1 if soft else 1],
    )
    r[:, 0], c[0, 0, 0], c[:, 1, 1] = 0.5, 1, 1
    options: Any = {"max_reward": 3, "max_cost": [2, 5], "soft": [False, soft], "preview": True}
    rewards, costs = (3 * r, c * [2, 5]) if contexts > 1 else (3 * r[0], c[0] * [2, 5])
    coins = bwk.Bernoulli(
        rewards, costs, [30, 10], 100, contexts=range(contexts) if contexts > 1 else None, **options
    )
    table, chances = coin_table(np.column_stack([r, c.reshape(contexts, -1)]))
    listed = Setting(
        3 * table[:, :2], table[:, 2:].reshape(-1, 2, 2) * [2, 5], [30, 10], 100, options, None, chances
    )
    best, budget = bwk.lp_bound(listed.instance), Budget.of(listed.model, 0)
    yield from certified(best, 100 * chances, *listed.tables, budget)
    value = report(bwk.lp_bound(coins)).value
    yield same(value, best.value, "coins are the table of their outcomes", 2 * budget.gap(c) * 300)


def _programs(report: Report, rng: np.random.Generator, of: str = "", **case: Any) -> Any:
    return {"": lp, "wide": wide, "coins": previewed_coins}[of](report, rng, **case)


def _by_round(given: Setting) -> tuple[Matrix, Array]:
    return given.tables[0][given.order], given.tables[1][given.order]


def _so_far(best: bwk.Optimum, rewards: Matrix) -> Array:
    return np.append(0, (best.rule * rewards).sum(axis=1).cumsum())


@on_valid_input
def opt_dyn(report: Report, rng: np.random.Generator, **case: Any) -> Iterator[Inequality]:
    given = _binding(rng, kind="sequence", **case)
    (r, c), model = _by_round(given), given.model
    best = report(bwk.benchmark(given.instance) if model.features() else bwk.best_dynamic(given.instance))
    if model.classical and not min(model.budget):
        yield _nothing(best, given)
        return
    yield from certified(best, np.ones(len(r)), r, c, Budget.of(model, 0))
    yield _regret(best, _so_far(best, r))


@contextlib.contextmanager
def _nothing_certified() -> Iterator[None]:
    """So that every round of a plan goes to the solver of last resort."""

    def fail(rewards: Matrix, costs: Array, *_: Any) -> Any:
        return np.zeros(rewards.shape), np.zeros(costs.shape[::2]), np.zeros(len(rewards), bool)

    with mock.patch.multiple(dynamic, solve_each=fail, solve_each_in_norm=fail):
        yield


@on_valid_input
def opt_plan(
    report: Report, rng: np.random.Generator, fallback: bool = False, **case: Any
) -> Iterator[Inequality]:
    given = _binding(rng, kind="sequence", **case)
    (r, c), model, T = _by_round(given), given.model, given.horizon
    even = [np.array(model.budget, float) / T]
    with _nothing_certified() if fallback else contextlib.nullcontext():
        best = report(bwk.benchmark(given.instance) if model.plan else bwk.best_dynamic(given.instance, even))
    if model.classical and not min(model.budget):
        yield _nothing(best, given)
        return
    yield from _earns(best, np.ones(T), r)
    yield _regret(best, _so_far(best, r))
    paces, spends = np.array(model.paces, float), np.einsum("ti,tij->tj", best.rule, c)
    alike = list(zip(np.ravel(given.order).tolist(), map(model.stretch, range(T)), strict=True))  # type: ignore[arg-type]
    bound, slack = 0.0, 2 * SLACK * (np.array(model.max_cost, float) + abs(paces).max(axis=0))
    for (row, stretch), count in Counter(alike).items():
        budget, (rewards, costs) = (
            Budget(paces[stretch], 0 * slack, model.norm),
            (t[row] for t in given.tables),
        )
        most = spends[[each == (row, stretch) for each in alike]].max(axis=0)
        yield Inequality.true(budget.fits(most - slack), "not overstated: each round keeps to the plan")
        q = _prices(rewards, costs, budget)
        bound += count * ((rewards - costs @ q).max() + budget.worth(q))
    tolerance = 3 * budget.gap(c) * r.max(axis=1).sum()
    yield Inequality(
        bound, best.value, "not understated: each round's bound", tolerance=tolerance, gauge=False
    )
    if len(set(alike)) == 1:
        yield from certified(best, np.ones(T), r, c, replace(budget, amounts=budget.amounts * T))


def _prices(rewards: Array, costs: Matrix, budget: Budget) -> Array:
    """Good prices for one program. They only have to be non-negative to give a true bound."""
    if budget.norm == math.inf or not budget.amounts.all():
        return abs(solve(rewards, costs, Capacity(0, budget.held - budget.amounts, math.inf)).prices)
    found = solve(rewards, costs / budget.amounts, Capacity(1, budget.held / budget.amounts, budget.norm))
    return np.asarray(abs(found.prices) / budget.amounts)


@on_valid_input
def opt_fd(report: Report, rng: np.random.Generator, **case: Any) -> Iterator[Inequality]:
    given = _binding(rng, kind="sequence", **case)
    if case.get("rows"):  # phases, of which the later pay less, so that it matters where a mixture stops
        fading = np.linspace(1, 0, len(given.rewards))[:, None] ** rng.choice([0, 0.5, 1, 3])
        given = replace(given, rewards=given.rewards * fading, order=np.sort(given.order))  # type: ignore[arg-type]
    (r, c), model, T = _by_round(given), given.model, given.horizon
    rows, tolerance = np.ravel(given.order).tolist(), round_off(T, float(model.max_reward))  # type: ignore[arg-type]
    eighths = rng.multinomial(8, rng.dirichlet(np.ones(r.shape[1]))) / 8
    value = model.fixed_value(rows, list(map(Fraction, eighths)))[-1]
    yield same(bwk.fixed_value(given.instance, eighths), value, "fixed_value is V(ξ)", tolerance)
    best = report(bwk.benchmark(given.instance))
    if model.status([Fraction(0)] * c.shape[2], 0) != "free":
        yield _nothing(best, given)
        return
    x = best.mixture
    yield same([x.sum(), x.min(initial=0)], [1, 0], "the mixture is a distribution", round_off(len(x)))
    for ulps in (0, 16, -16):  # a spend within round-off of a limit may count as that limit
        budgets = [b * (1 + Fraction(ulps, 2**52)) for b in model.budget]
        earned = np.array(replace(model, budget=budgets).fixed_value(rows, list(map(Fraction, x))), float)
        if len(earned) - 1 == best.rounds:
            break
    yield same([best.value, best.rounds], [earned[-1], len(earned) - 1], "not overstated: it is V", tolerance)
    yield _regret(best, np.pad(earned, (0, T + 1 - len(earned)), "edge"))

    # Round τ is played if the costs before it fit. Any prices bound the program of every τ.
    R, C, budget = r.cumsum(axis=0), c.cumsum(axis=0) - c, Budget.of(model, 1)
    tolerance = 3 * budget.gap(c) * R.max()
    bounds = (R - C @ best.prices).max(axis=1) + budget.worth(best.prices)
    yield same(abs(bounds - best.value).min(), 0, "its prices are those of its last round", tolerance)
    solved = set()
    while bounds.max() > best.value + tolerance and (tau := int(bounds.argmax())) not in solved:
        solved.add(tau)
        q = _prices(R[tau], C[tau], budget)
        bounds = np.minimum(bounds, (R - C @ q).max(axis=1) + budget.worth(q))
    yield Inequality(
        bounds.max(), best.value, "not understated: every τ's bound", tolerance=tolerance, gauge=False
    )


def _understated(best: bwk.Optimum) -> bwk.Optimum:
    """Earns what it says and fits, as it plays null a little more often."""
    keep, null = 1 - 1e-4, np.eye(len(best.mixture))[-1]
    mixture, rule = (keep * x + (1 - keep) * null for x in (best.mixture, best.rule))
    return replace(best, value=keep * best.value, mixture=mixture, rule=rule)


def _claim(id: str, statement: str, evaluate: Any, cases: dict[str, Any]) -> Claim:
    statement += " The control plays null in one round of 10,000 more, and says what that earns."
    return Claim(
        id, statement, evaluate, subject=lambda best: best, control=_understated, evidence="pathwise", **cases
    )


BROKE = {"rewards": [[1], [0]], "costs": [[[1]], [[1]]], "rho": [0], "horizon": 4, "stop": "overdraw"}
SEEN, LIMITS = "contexts? preview?", "safe refunds"
CLAIMS = [
    _claim(
        "benchmarks.lp",
        "`lp_bound` is neither overstated nor understated: its rule fits and earns it, and its prices bound "
        "every other rule. So for any units, weights, contexts, previews, stopping rule, ℓ_p budget, refills "
        "and soft constraints, and for 600 arms.",
        _programs,
        fresh(
            5,
            {"features": "", "kind": "weighted"},
            {"features": "norm", "kind": "sampler", "stalled": True},
            {"features": f"{SEEN} soft covering {LIMITS}", "kind": "weighted"},
            {"features": "norm", "kind": "table"},
            {"features": "contexts preview? norm?", "kind": "weighted", "rows": 5},
            {"features": f"{SEEN} soft refills? {LIMITS}", "kind": "table"},
            {"features": f"{SEEN} refills refunds? plan?", "kind": "weighted"},
            {"features": f"{SEEN} norm? edges", "kind": "table"},
            {"features": f"{SEEN} norm?", "kind": "sampler", "blind": True},
            listed=[
                *(
                    {"features": "norm", "kind": "table", "norm": p, "stop": "overdraw"}
                    for p in (1, 1.5, 2, 8)
                ),
                *({"of": "coins", "contexts": size, "soft": size == 2} for size in (1, 2)),
                *({"of": "wide", "rows": 1, "arms": 600, "norm": p} for p in (None, 2)),
                {**BROKE, "sequence": False},
                {
                    "rewards": [[1, 0.5]],
                    "costs": [[[1], [0]]],
                    "rho": [0],
                    "horizon": 4,
                    "soft": True,
                    "sequence": False,
                },
                {"of": "wide", "rows": 1_000, "arms": 30, "norm": None},
            ],
        ),
    ),
    _claim(
        "benchmarks.opt-dyn",
        "OPT_dyn is neither overstated nor understated, by the same certificate and under the same options.",
        opt_dyn,
        fresh(
            4,
            {"features": SEEN},
            {"features": f"soft covering {LIMITS}"},
            {"features": f"{SEEN} norm"},
            {"features": f"soft refills? {LIMITS}"},
            {"features": "refills refunds?"},
            {"features": "edges"},
            listed=[BROKE],
        ),
    ),
    _claim(
        "benchmarks.opt-plan",
        "OPT_plan is neither overstated nor understated: each round's mixture keeps to the plan, and prices "
        "bound each round's program. So too when every round is left to cvxpy.",
        opt_plan,
        fresh(
            5,
            {"features": "plan"},
            {"features": f"soft covering {LIMITS}"},
            {"features": "plan norm", "rows": 2},
            {"features": f"plan? soft refills? {LIMITS}"},
            {"features": "plan refills refunds?"},
            {"features": "norm? edges?", "rows": 1},
            listed=[
                BROKE,
                {"features": "plan", "rows": 2, "horizon": 6, "fallback": True},
                {"features": "norm", "rows": 1, "horizon": 4, "fallback": True},
                {"features": "plan", "rows": 2, "arms": 30, "resources": 3, "horizon": 1_000},
                {"features": "", "rows": 1, "arms": 30, "resources": 3, "horizon": 1_000},
            ],
        ),
    ),
    _claim(
        "benchmarks.opt-fd",
        "OPT_FD is neither overstated nor understated: the independent simulator replays its mixture, and "
        "prices bound the program of every last round τ. So under both stopping rules, ℓ_p budgets and any "
        "units, and over 1,600 rounds. `fixed_value` is the simulator's V.",
        opt_fd,
        fresh(
            8,
            {"features": ""},
            {"features": "norm?", "rows": 5},
            {"features": "norm"},
            {"features": "edges"},
            {"features": "", "rows": 8, "arms": 3, "horizon": 1_600},
            listed=[
                {"features": "norm", "rows": 5, "arms": 2, "horizon": 1_100},
                BROKE,
                *({**BROKE, "rho": [B / 1024], "horizon": 1024, "stop": "strict"} for B in (511, 512, 513)),
            ],
        ),
    ),
]
