"""The rules hold beyond the sizes of their own cases, and no run leaves anything behind for the next."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any
from unittest import mock

import numpy as np

import bwk_ref as bwk
from bwk_ref.algorithms.shared.simplex import Simplex
from bwk_ref.engine import fusion, running
from bwk_ref.model import contract
from proofs_check import claims
from proofs_check.claims.foundations.compare import on_valid_input, same
from proofs_check.faults import misinformed
from proofs_check.framework.claim import Case, Claim, Inequality

SIZES = {"arms": (40, 1, 200), "resources": (2, 12, 200), "rounds": (2, 1, 6_000)}
"""K, d and T."""
LEARNERS = ("hedge", "adahedge", "gradient-descent", "exp3", "exp3-p", "exp3-ix", "tsallis-inf", "ucb1")
ON_SHAPES: dict[str, Case] = {
    "primal-dual.rule": {"c_rad": 0.1},
    "ucb-bwk.rule": {"vanish": 1, "pace": "updated"},
    "bernstein-ucb.rule": {},
    "thompson.rule": {},
    "scaled-lagrange.rule": {"rate": 8},
    "handover.rule": {"arm": 0, "room": 0.1},
    "random-guess.rule": {},
    "vector-costs.rule": {},
    "vector-bwk.rule": {"opt": 100},
    "vector-bwk-stochastic.rule": {"opt": 100, "feedback": "full"},
}
ON_TABLES: dict[str, Case] = {
    "theorem-25.3.every-run": {"learners": "descent"},
    "adversarial-ratio.every-run": {"learners": "full"},
    "augmented.virtual.rule": {"pi": 0.5, "skip": "none"},
    "augmented.bandit.rule": {"pi": 0.5, "skip": "none"},
    "check-and-switch.rule": {"switches": 0},
    "prices.rule": {"capped": True, "preview": True},
    "preview.rule": {"preview": True},
    "contexts.rule": {"contexts": [0, 1, 2, 0]},
    "drift.rule": {"window": 150, "sequence": True},
    "recommended-default.rule": {"refill": 0.0625},
}


@functools.cache
def _claim(id: str) -> Claim:
    return next(claim for claim in claims.registry() if claim.id == id)


def _case(id: str, rng: np.random.Generator, K: int, d: int, T: int) -> Case:
    rho = (rng.integers(4, 8, size=d) / 16).tolist()
    if id.startswith("learner."):
        return {"n": max(K, 3), "horizon": T, "skew": 0.3}
    if id in ON_SHAPES:
        shape = {"arms": K, "rho": rho, "horizon": T, "stop": "strict"}
        return {"shape": shape | ({"norm": 3} if id.startswith("vector") else {}), "setting": ON_SHAPES[id]}
    K = min(K, 14) if id.startswith("augmented") else K  # its prediction has sixteenths
    rewards, costs = (rng.integers(17, size=size) / 16 for size in ((4, K), (4, K, d)))
    case = {"rewards": rewards.tolist(), "costs": costs.tolist(), "rho": rho, "horizon": T, **ON_TABLES[id]}
    if id.startswith("check"):
        case |= {"mixture": rng.dirichlet(np.ones(K + 1)).tolist(), "prices": (rng.random(d) / d).tolist()}
    return case


def rules(part: Callable[[Claim], Any], rng: np.random.Generator, of: str, many: str) -> Iterator[Inequality]:
    K, d, T = SIZES[many]
    T = min(T, 400) if of == "recommended-default.rule" else T  # recomputing it takes T² steps
    found: Any = _claim(of).evaluate(part(_claim(of)), rng, **_case(of, rng, K, d, T))
    for each in found:
        if not each.vacuous:
            yield Inequality(
                each.lhs, each.rhs, each.label, tolerance=each.tolerance, delta=each.delta, gauge=False
            )


def _instance(seed: int, **options: Any) -> bwk.Stochastic:
    rng = np.random.default_rng(seed)
    return bwk.Stochastic(rng.random((4, 3)), rng.random((4, 3, 4)), [50, 70, 60, 90], 200, **options)


def _named(name: str) -> Any:
    mixture, prices = np.array([0.25, 0.25, 0.125, 0.375]), np.full(4, 0.125)
    return bwk.ALGORITHMS[name].build(bwk.Optimum(_instance(0), 60.0, mixture, prices, 200))


@on_valid_input
def fresh_starts(
    wrap: Callable[[Any], Any], rng: np.random.Generator, name: str, options: Case
) -> Iterator[Inequality]:
    table, seed = rng.integers(2**62, size=2).tolist()
    policy, used = wrap(_named(name)), _instance(table, **options)
    run = functools.partial(bwk.run, policy, rng=seed, engine="python")
    first = run(used)
    run(used, rng=seed + 1), run(_instance(table + 1, **options))
    yield same(run(used).arms, first.arms, "the same run on the same objects")
    yield same(run(_instance(table, **options)).arms, first.arms, "and on new ones")


def _as_written() -> contextlib.AbstractContextManager[Any]:
    """NumPy runs the methods of a round as they stand. Unlike the fused loops, it checks every shape."""
    unfused = SimpleNamespace(**vars(fusion) | {"fused": lambda function, owner: function})
    return mock.patch.multiple(running, fusion=unfused, _classes={})


def _fields(part: Any) -> Iterator[Any]:
    for value in vars(part).values():
        if isinstance(value, (float, np.ndarray)):
            yield np.nan_to_num(np.ravel(value).astype(float))
        elif hasattr(value, "_mark") and not isinstance(value, Simplex):
            yield from _fields(value)


@on_valid_input
def unfused(
    wrap: Callable[[Any], Any], rng: np.random.Generator, name: str, options: Case
) -> Iterator[Inequality]:
    table, seed = rng.integers(2**62, size=2).tolist()
    instance, policy, ends = _instance(table, **options), _named(name), []
    chunk = next(instance.chunks(rng))
    contexts, rewards, costs, rows = next(chunk.shown(instance.problem, instance.horizon))
    for factory, manner in ((wrap(policy), contextlib.nullcontext()), (policy, _as_written())):
        with manner:
            player = contract.start(factory, instance.problem, np.random.default_rng(seed))
        for t, row in enumerate(
            rows[:24]
        ):  # both are told of the same arms, whatever round-off does to a tie
            player.act(contexts[row])
            player.observe(t % (4 if name == "ucb1" else 3), rewards[row], costs[row])
        ends.append(np.concatenate([[0.0], *_fields(player)]))
    yield same(ends[0], ends[1], "every number that it keeps", 1e-7 * (1 + abs(ends[1])))


def _remembering(policy: Any) -> Callable[..., Any]:
    built: list[Any] = []

    def build(problem: bwk.Problem, rng: np.random.Generator) -> Any:
        built.append(policy(problem, rng))
        vars(built[-1]).update({k: v for k, v in vars(built[0]).items() if k == "dual_learner"})
        return built[-1]

    return build


MODELS: list[Case] = [
    {"contexts": [0, 1, 0, 1]},
    {"contexts": [[0.5], [2], [1], [0]]},
    {"refill": 0.1},
    {"norm": 2},
]
NAMED: list[Case] = [
    *({"name": name, "options": {"preview": entry.preview}} for name, entry in bwk.ALGORITHMS.items()),
    *({"name": "recommended-default", "options": options} for options in MODELS),
    *({"name": "lagrange-cbwlc", "options": options} for options in MODELS[:2]),
    *({"name": name, "options": {"norm": 2}} for name in ("vector-bwk", "vector-bwk-stochastic")),
]
CLAIMS = [
    Claim(
        "sizes.rules",
        "Each learner and algorithm follows its rule with 40 arms, with 12 resources, and for 6,000 rounds, "
        "by the evaluation of its own claim. The control is that claim's.",
        rules,
        subject=lambda claim: claim.subject,
        control=lambda claim: claim.control,
        evidence="pathwise",
        cases=[
            {"of": id, "many": many}
            for many in SIZES
            for id in (
                *(f"learner.{name}.rule" for name in LEARNERS if many != "resources"),
                *ON_SHAPES,
                *ON_TABLES,
            )
        ],
    ),
    Claim(
        "model.fresh-starts",
        "A run of any named algorithm is the same after other runs with the same configuration and instance. "
        "The control keeps its first run's dual.",
        fresh_starts,
        subject=lambda policy: policy,
        control=_remembering,
        evidence="exact",
        cases=NAMED,
    ),
    Claim(
        "engine.as-written",
        "Every named algorithm keeps the same numbers, up to round-off, when NumPy runs its statements as "
        "written and checks their shapes. The control's fused copy has a budget a thousandth larger.",
        unfused,
        subject=lambda policy: policy,
        control=lambda policy: misinformed(policy, budget=lambda budget: 1.001 * budget),
        evidence="pathwise",
        cases=NAMED,
    ),
]
