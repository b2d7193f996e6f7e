"""The samplers and the seeds: each draw has its stated law, and no draw depends on another."""

from __future__ import annotations

import copy
import functools
import itertools
import math
import random
import threading
from collections.abc import Callable, Iterator
from typing import Any

import joblib
import numpy as np

import bwk_ref as bwk
from bwk_ref.model import Array
from bwk_ref.model.seeds import Seed
from bwk_ref.model.seeds import streams as at_once
from bwk_ref.numerics import sample
from bwk_ref.running.workers import parallel_map
from proofs_check.claims.foundations.compare import entropy_of, on_valid_input, same
from proofs_check.framework.claim import Claim, Inequality, round_off
from proofs_check.stats import azuma

Change = Callable[[bwk.Stochastic], bwk.Stochastic]
DELTA = 1e-6
"""Of each test. As with any δ, a failure counts only once fresh draws confirm it."""
SHORT = 3
"""Rounds in a chunk, where the boundaries are what is tested."""


def frequencies(counts: Any, trials: int, chances: Any, label: str) -> Inequality:
    """Each count is binomial. By Chernoff's bound, n·KL exceeds x on either side with probability ≤ e^−x."""
    from scipy.special import rel_entr

    seen, p = np.asarray(counts) / trials, np.asarray(chances, float)
    surprise = trials * (rel_entr(seen, p) + rel_entr(1 - seen, 1 - p))
    k = int(surprise.argmax())
    note = (
        f"outcome {k} has the frequency {seen.flat[k]:.6g}, not {np.broadcast_to(p, seen.shape).flat[k]:.6g}"
    )
    most = math.log(2 * seen.size / DELTA)
    return Inequality(min(float(surprise.flat[k]), 1e9), most, label, delta=DELTA, note=note)


def law(symbols: Any, chances: Any, label: str) -> Inequality:
    """Independent symbols 0, 1, … have these chances."""
    return frequencies(np.bincount(symbols, minlength=len(chances)), len(symbols), chances, label)


def uncorrelated(events: Any, chances: Any, label: str) -> Inequality:
    """At every lag, the sum of the products of centred independent events is a martingale."""
    x = (events - np.asarray(chances, float)).ravel()
    size, lags = len(x), np.arange(1, len(x))
    sums = np.fft.irfft(abs(np.fft.rfft(x, 2 * size)) ** 2)[lags]
    width = float(np.maximum(chances, 1 - np.asarray(chances)).max())
    shares = abs(sums) / azuma(size - lags, width, DELTA / (2 * size), np)
    return Inequality(float(shares.max()), 1, label, delta=DELTA, note=f"at the lag {shares.argmax() + 1}")


def _symbols(rounds: Array, table: Array) -> Any:
    """The row of `table` that each round is, or len(table) if it is none. Entries are in [−1, 1]."""
    key = np.sqrt([2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37])[: table.shape[1]]  # no two rows share one
    order = np.argsort(keys := table @ key)
    nearest = order[np.searchsorted((keys[order][1:] + keys[order][:-1]) / 2, rounds @ key)]
    return np.where((abs(rounds - table[nearest]) <= round_off(1)).all(axis=1), nearest, len(table))


def _flat(rewards: Any, costs: Any, labels: Any = None) -> Array:
    return np.column_stack([rewards, np.reshape(costs, (len(costs), -1)), *[labels] * (labels is not None)])


ROWS = np.array([[0.0, 0.5], [1, 0.25], [0.5, 1], [0.75, 0], [0.25, 0.75], [1, 1]])
WEIGHTS = np.array([0, 5, 0.02, 3, 1.98, 0])
COINS: dict[str, tuple[Any, Any, Any]] = {
    "coins": ([[0.5, 0.25]], [[[0.4, 1.0], [0.0, 0.7]]], {}),
    "contexts": ([[0.3, 1], [0.6, 0.5]], [[[0.5, 0], [1, 0]], [[0, 0.2], [0, 0.5]]], {"contexts": [0, 1]}),
    "refunds": ([[0.5]], [[[0.6, -0.3]]], {"soft": [False, True]}),
}
"""The chances of the rewards and of the costs, in each context."""


def coin_table(chances: Array) -> tuple[Array, Array]:
    """Every outcome of these coins, for each equally likely row, and its chance. Heads has the row's sign."""
    heads = np.array(list(itertools.product([0, 1], repeat=chances.shape[1])))
    laws = np.where(heads, abs(chances[:, None]), 1 - abs(chances[:, None])).prod(axis=2)
    return np.concatenate(heads * np.where(chances < 0, -1, 1)[:, None]), laws.ravel() / len(chances)


def _source(kind: str, horizon: int) -> tuple[bwk.Stochastic, Array, Array]:
    """An instance, each outcome that it can have as shares of the largest, and the chances of those."""
    if kind in COINS:
        r, c, options = COINS[kind]
        table, chances = coin_table(_flat(r, c))
        if "contexts" in options:
            table = np.column_stack([table, np.repeat([0, 1], len(table) // 2)])
        else:
            r, c = r[0], c[0]
        given: Any = {"max_reward": 4, "max_cost": [2, 0.5], **options}
        return (
            bwk.Bernoulli(np.multiply(r, 4), np.multiply(c, [2, 0.5]), [20, 8], horizon, **given),
            table,
            chances,
        )
    weights, r, c = WEIGHTS if kind == "weighted" else np.ones(len(ROWS)), ROWS[:, :1], ROWS[:, 1:]

    def sampler(rng: np.random.Generator, size: int) -> tuple[Array, Array]:
        return r[rows := rng.integers(len(ROWS), size=size)], c[rows]

    chosen = weights if kind == "weighted" else None
    made = bwk.Sampled(sampler, 9, horizon) if kind == "sampler" else bwk.Stochastic(r, c, 9, horizon, chosen)
    return made, ROWS, weights / weights.sum()


def _in_short_chunks(instance: bwk.Stochastic) -> bwk.Stochastic:
    short, T = copy.copy(instance), instance.horizon
    vars(short)["spans"] = lambda drawn=True: ((t, min(t + SHORT, T)) for t in range(0, T, SHORT))
    return short


def _drawn(instance: bwk.Stochastic, rng: Any) -> Array:
    met = instance.draw(rng)
    costs = met.costs * instance.cost_unit / instance.max_cost
    return _flat(met.rewards[:, :-1], costs[:, :-1], met.contexts)


@on_valid_input
def outcomes(change: Change, rng: np.random.Generator, kind: str, horizon: int) -> Iterator[Inequality]:
    instance, table, chances = _source(kind, horizon)
    symbols = _symbols(rounds := _drawn(change(instance), rng), table)
    yield law(symbols, [*chances, 0], "the law of a round")
    yield frequencies((rounds > 0.6).sum(axis=0), horizon, (chances @ (table > 0.6)).round(12), "each margin")
    half = np.append(np.cumsum(chances) <= 0.6, False)
    yield uncorrelated(half[symbols], p := chances @ half[:-1], "no serial correlation")
    if kind == "coins":
        yield uncorrelated(rounds[:20_000, [0, 2]], [0.5, 0.4], "nor between a reward and a later cost")
    if kind != "sampler":
        means = instance.means()[0][:-1], (instance.means()[1] * instance.cost_unit / instance.max_cost)[:-1]
        found = np.concatenate([each.ravel() for each in means])
        yield same(found, (chances @ table)[: len(found)], "means() is their mean", round_off(len(table)))
    instance = change(_in_short_chunks(_source(kind, SHORT * 1_000)[0]))
    events = half[_symbols(_drawn(instance, rng), table)]
    pairs = np.outer([1 - p, p], [1 - p, p]).ravel()
    yield law(2 * events[SHORT - 1 : -1 : SHORT] + events[SHORT::SHORT], pairs, "across a chunk's end")
    yield uncorrelated(events, p, "no chunk repeats another")


@on_valid_input
def coins(tilt: float, rng: np.random.Generator, horizon: int) -> Iterator[Inequality]:
    chances = np.array([0, 1e-4, 0.003, 0.3, 0.5, 0.9, 1 - 1e-4, 1])
    tilted = chances * np.where(chances == 0.5, tilt, 1)
    chunks = bwk.Bernoulli(tilted, chances[::-1], 5, horizon).chunks(rng)
    heads = sum(np.hstack([np.ones(len(r)) @ r, np.ones(len(r)) @ c[:, :, 0]]) for r, c, *_ in chunks)
    yield frequencies(heads, horizon, [*chances, 0, *chances[::-1], 0], "the chance of heads")


@on_valid_input
def arms(play: Callable[..., Any], rng: np.random.Generator, horizon: int) -> Iterator[Inequality]:
    p = np.array([0, 0.37, 1e-4, 0.13, 0, 0.3, 0.1999, 0])
    instance = bwk.Stochastic(np.outer([0, 1], np.ones(7)), np.zeros((2, 7)), 5, horizon)
    trace = bwk.run(play(p), instance, rng, engine="numba")
    paid = np.concatenate([rewards for rewards, _ in trace.played()]).astype(int)
    yield same(paid.sum(), trace.reward, "the outcomes that are redrawn are those that were met")
    yield law(trace.arms, p, "each arm has its probability")
    yield law(2 * trace.arms + paid, np.repeat(p, 2) / 2, "whatever the round's outcome")
    yield uncorrelated(np.column_stack([trace.arms < 4, paid]), [0.5001, 0.5], "and whatever went before")
    short = [sample(np.array([0, 0.5, 0.5 - 1e-7, 0]), u) for u in (0, 0.5, 1 - 1e-9)]
    yield same(short, [1, 2, 2], "no draw selects an arm of probability 0")


class _Global:
    """A policy, or a learner, that plays by a global generator."""

    def __init__(self, problem: bwk.Problem, rng: np.random.Generator, draw: Callable[[], float]) -> None:
        self.draw = draw

    def act(self) -> int:
        return int(self.draw() < 0.5)

    def observe(self, *feedback: Any) -> None:
        pass


class _Copying(joblib.parallel.BACKENDS["sequential"]):  # type: ignore[misc,name-defined]
    """Is sent its work as processes are. It stays in this thread, which holds the lock that parcels need."""

    uses_threads = False


@on_valid_input
def seeds(make: Callable[[int, int], Seed], rng: np.random.Generator, size: int) -> Iterator[Inequality]:
    seed = int(rng.integers(2**62))
    names: Any = ("outcomes", "policy", "sampling", "instance")
    streams = [
        make(Seed.of(s).entropy, k).stream(n) for s in (seed, seed + 1) for k in range(3) for n in names
    ]
    draws = np.concatenate([each.random(size) for each in streams])
    yield law((draws * 16).astype(int), np.full(16, 1 / 16), "uniform draws")
    yield uncorrelated(draws < 0.5, 0.5, "no two streams, replicas or seeds are correlated, at any shift")
    for entropy, n in itertools.product((seed, seed << 66, 2**128 + seed, 2**160 + seed), names):
        singly = [Seed(entropy, k).stream(n).random() for k in (0, 1, size)]
        yield same([each.random() for each in at_once(entropy, (0, 1, size), n)], singly, "made at once")
    generator = np.random.default_rng(seed)
    first, second = (Seed.of(generator).entropy for _ in range(2))
    yield Inequality.true(
        first == Seed.of(seed).entropy == entropy_of(seed), "a seed gives what it always did"
    )
    yield Inequality.true(first != second and Seed.of(None) != Seed.of(None), "a generator moves on")

    # A run's reward spells its arms in binary, so two agree by chance with probability 2⁻⁵⁰.
    spelling = bwk.Adversarial(2.0 ** -np.arange(50)[:, None], np.zeros((50, 1)), 5)
    own, learner = (functools.partial(_Global, draw=draw) for draw in (np.random.random, random.random))
    for policy in (own, bwk.BudgetBlind(learner)):  # type: ignore[arg-type]
        before = np.random.get_state()[1].tobytes(), np.random.get_state()[2], random.getstate()  # type: ignore[index]
        again = [bwk.simulate(policy, spelling, 3, s, workers=1).totals for s in (seed, seed, seed + 1)]
        after = np.random.get_state()[1].tobytes(), np.random.get_state()[2], random.getstate()  # type: ignore[index]
        yield same(again[0], again[1], "a seed fixes the global generators")
        yield Inequality(6, len({*again[0], *again[2]}), "each replica its own way", delta=DELTA, gauge=False)
        yield Inequality.true(before == after, "and the caller's are given back")
    usual = bwk.simulate(bwk.Fixed([0.5, 0.5]), spelling, rng=seed, workers=1)
    yield same([len(usual.totals), len(usual.curve.rounds)], [100, 20], "the usual replicas and checkpoints")
    yield Inequality(100, len(set(usual.totals)), "no replica repeats another", delta=DELTA, gauge=False)
    alone = bwk.simulate(fair := bwk.Fixed([0.5, 0.5]), spelling, 5, seed, workers=1)
    third = threading.Event()

    def overtaken(k: int) -> int:
        third.set() if k == 2 else third.wait(0 if k else 5)
        return k

    with joblib.parallel_config(backend="threading"):
        yield same(list(parallel_map(overtaken, range(3), 2, 2)), range(3), "results keep their order")
    with joblib.parallel_config(backend=_Copying()):
        shared = bwk.simulate(fair, spelling, 5, seed, workers=2)
    yield same([*shared.totals, *shared.curve.reward], [*alone.totals, *alone.curve.reward], "on any workers")


def _with_rows(instance: bwk.Stochastic, edit: Callable[[Any, Any], None]) -> bwk.Stochastic:
    """`edit(rows, previous)` changes each chunk's rows, given the row before each of them."""

    def chunks(rng: np.random.Generator) -> Iterator[Any]:
        last = 1
        for chunk in instance.chunks(rng):
            edit(chunk.rows, np.append(last, chunk.rows[:-1]))
            last = chunk.rows[-1]
            yield chunk

    changed = copy.copy(instance)
    vars(changed)["chunks"] = chunks
    return changed


def _repeating(rounds: slice) -> Change:
    return lambda instance: _with_rows(instance, lambda rows, before: np.copyto(rows[rounds], before[rounds]))


def _favouring(instance: bwk.Stochastic) -> bwk.Stochastic:
    return _with_rows(instance, lambda rows, _: rows[::40].fill(1))


CLAIMS = [
    Claim(
        "draws.outcomes",
        "The rounds of Stochastic, Bernoulli and Sampled have the stated joint law and means, with weights, "
        "contexts, units and refunds, and are uncorrelated at every lag, across chunks too. In the control, "
        "every twentieth round repeats the one before.",
        outcomes,
        subject=lambda instance: instance,
        control=_repeating(slice(None, None, 20)),
        faults={
            "a chunk begins as the last one ended": _repeating(slice(1)),
            "one row is favoured": _favouring,
        },
        cases=[{"kind": kind, "horizon": 100_000} for kind in ("weighted", "uniform", *COINS, "sampler")],
    ),
    Claim(
        "draws.coins",
        "Bernoulli's coins have their chances, 0, 10⁻⁴ and 1 among them. The control's fair coin has 0.504.",
        coins,
        subject=1.0,
        control=1.008,
        cases=[{"horizon": 2_000_001}],
    ),
    Claim(
        "draws.arms",
        "The loop draws each arm with the policy's probability, independently of all outcomes and of the "
        "other rounds. The control explores uniformly in one round of a thousand.",
        arms,
        subject=bwk.Fixed,
        control=lambda p: bwk.Fixed(0.999 * p + 0.001 / len(p)),
        cases=[{"horizon": 2**18}],
    ),
    Claim(
        "draws.seeds",
        "The streams of outcomes, policy, sampling and instance are uniform and uncorrelated, across "
        "replicas and neighbouring seeds. A seed fixes a simulation on any workers, the global generators "
        "included. In the control, replica 2 repeats replica 0.",
        seeds,
        subject=Seed,
        control=lambda entropy, replica: Seed(entropy, replica % 2),
        cases=[{"size": 2**13}],
    ),
]
