"""Labelled arguments mean what their labels say, and input for which no result is right gets none."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import bwk_ref as bwk
from bwk_ref.model.constraints import OVER, Constraint
from bwk_ref.model.instance import Chunk
from proofs_check.claims.foundations.compare import fresh, on_valid_input, same
from proofs_check.framework.claim import Claim, Inequality


class Index(list[Any]):
    def equals(self, other: Any) -> bool:
        return bool(self == other)


class Frame:
    """As much of a pandas frame or series as bwk_ref reads."""

    def __init__(self, values: Any, *axes: Any) -> None:
        self.values, self.axes = np.asarray(values), [Index(axis) for axis in axes]

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return np.asarray(self.values, dtype)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, k: int) -> Any:
        return self.values[k]


def shuffled(rng: np.random.Generator, values: Any, *axes: Any) -> Frame:
    """The same labelled numbers, in another order."""
    orders = [rng.permutation(len(axis)) for axis in axes]
    labels = ([axis[k] for k in order] for axis, order in zip(axes, orders, strict=True))
    return Frame(np.asarray(values)[np.ix_(*orders)], *labels)


def _mislabelled(rng: np.random.Generator, values: Any, *axes: Any) -> Frame:
    return Frame(rng.permutation(values) if len(axes) > 1 else values, *axes)


def _numbers(instance: Any) -> Any:
    p, chunk = instance.problem, next(instance.chunks(np.random.default_rng(0)))
    parts = [*chunk[:3], *[chunk.contexts] * (chunk.contexts is not None), p.plan, p.soft, p.refill]
    return np.concatenate([np.ravel(part) for part in (*parts, instance.budget, instance.cost_unit)])


@on_valid_input
def labels(mix: Callable[..., Any], rng: np.random.Generator) -> Iterator[Inequality]:
    rows, arms, goods, mixed = [30, 10, 20, 50], ["b", "a", "c"], ["oil", "gas", "tin"], partial(mix, rng)
    r, c, w, z = rng.random((4, 3)), rng.random((4, 3, 3)), rng.random(4), rng.random((4, 2))
    each: Any = {
        "budget": [4, 5, 6],
        "max_cost": [1, 2, 3],
        "refill": [0, 0.5, 0.25],
        "soft": [True, False, False],
    }
    plain: Any = {**each, "plan": np.outer([0.5, 1.5], each["budget"]) / 20, "horizon": 20}
    given = plain | {name: mixed(values, goods) for name, values in each.items()}
    given["plan"] = Frame(plain["plan"][:, ::-1], range(2), goods[::-1])
    first, costs = Frame(r, rows, arms), mixed(c, [float(row) for row in rows], arms, goods)
    in_rows = {"weights": mixed(w, rows), "contexts": mixed(z, rows), "resource_names": goods}
    stems = Frame(r, rows, [f"reward_{a}" for a in arms]), mixed(c[..., 0], rows, [f"{a} cost" for a in arms])

    def sampler(r: Any, c: Any) -> Any:
        return lambda rng, size: (r(size), c(size))

    tiled = [lambda size, t=t: np.resize(t, (size, 3)) for t in (r, c[..., 0])]
    framed = (
        lambda size: Frame(tiled[0](size), range(size), arms),
        lambda size: Frame(tiled[1](size)[:, ::-1], range(size), arms[::-1]),
    )
    made, auction = bwk.instances, partial(bwk.instances.bidding, "first-price", [0.5, 1])
    pairs: dict[str, Any] = {
        "every argument": (
            bwk.Stochastic(first, costs, **given, **in_rows),
            bwk.Stochastic(r, c, **plain, weights=w, contexts=z),
        ),
        "names with a common stem": (bwk.Adversarial(*stems, 2), bwk.Adversarial(r, c[..., 0], 2)),
        "the names given set the order": (
            bwk.Adversarial(first, Frame(c[..., 0], rows, arms), 2, arm_names=arms[::-1]),
            bwk.Adversarial(r[:, ::-1], c[:, ::-1, 0], 2),
        ),
        "other names only rename": (
            bwk.Adversarial(first, mixed(c[..., 0], rows, arms), 2, arm_names=["x", "y", "z"]),
            bwk.Adversarial(r, c[..., 0], 2),
        ),
        "means": (
            bwk.Bernoulli(Frame(r[0], arms), mixed(c[0], arms, goods), 5, 20, resource_names=goods),
            bwk.Bernoulli(r[0], c[0], 5, 20),
        ),
        "a sampler's frames": (bwk.Sampled(sampler(*framed), 5, 20), bwk.Sampled(sampler(*tiled), 5, 20)),
        "phases": (
            made.phases(mixed([1, 2, 3, 4], rows), first, mixed(c[..., 0], rows, arms), 2),
            made.phases([1, 2, 3, 4], r, c[..., 0], 2),
        ),
        "auctions": (
            auction(Frame(z[:, 0], rows), mixed(z[:, 1] / 2, rows), 5, 20, mixed(w, rows)),
            auction(z[:, 0], z[:, 1] / 2, 5, 20, w),
        ),
    }
    words = ["sun", "fog", "sun", "ice"]
    for name, forms in {
        "objects": np.array(words, object),
        "a column": np.c_[words],
        "floats": [7.0, 1, 7, 3],
    }.items():
        pairs[f"labels as {name}"] = tuple(
            bwk.Adversarial(r, c, 2, contexts=z) for z in (forms, [2, 0, 2, 1])
        )
    for market in (made.dynamic_pricing, made.dynamic_procurement):
        posted = partial(market, [0.3, 0.7])
        pairs[market.__name__] = (
            posted(Frame(z[:, 0], rows), 5, 20, mixed(w, rows)),
            posted(z[:, 0], 5, 20, w),
        )
    for name, (labelled, right) in pairs.items():
        yield same(_numbers(labelled), _numbers(right), name)
    named: Any = pairs["every argument"][0].arm_names, pairs["a sampler's frames"][0].arm_names
    yield Inequality.true(named == ((*arms, "null"),) * 2, "the labels name the arms")
    sequence, x = bwk.Adversarial(first, c, 2), [0.5, 0.125, 0.25, 0.125]
    value = bwk.fixed_value(sequence, mixed(x, [*arms, "null"]))
    yield same(value, bwk.fixed_value(sequence, x), "a labelled mixture")
    session = bwk.Session(bwk.Fixed([1, 0, 0, 0]), 3, 9, 5, arm_names=arms, resource_names=goods)
    session.act(), session.observe(r[0, 0], mixed(c[0, 0], goods))  # type: ignore[func-returns-value]
    session.act(), session.observe_all(mixed(r[1], arms), mixed(c[1], arms, goods))  # type: ignore[func-returns-value]
    yield same([session.reward, *session.spent], [r[:2, 0].sum(), *c[:2, 0].sum(axis=0)], "a session", 1e-14)


@on_valid_input
def strangers(mix: Callable[..., Any], rng: np.random.Generator, K: int, d: int) -> Iterator[Inequality]:
    arms, goods, others = ["b", "a", "c"][:K], ["oil", "gas", "tin"][:d], ["x", "y", "z", "null"]
    r, c, named = rng.random(K), rng.random((K, d)), dict[str, Any](arm_names=arms, resource_names=goods)

    def sampler(rng: np.random.Generator, size: int) -> Any:
        rows = range(size, 2 * size)
        return mix(rng, [r] * size, rows, arms), mix(rng, [c] * size, rows, arms, goods)

    met = bwk.Sampled(sampler, 5, 9, **named).draw(rng)
    yield same([*met.rewards[-1, :K], *met.costs[-1, :K].flat], [*r, *c.flat], "each call has its own order")
    yield Inequality.true({*bwk.Sampled(sampler, 5, 9).resource_names} == {*goods}, "its labels are names")
    stems = Frame(r, [f"r_{a}" for a in arms]), mix(rng, c, [f"c_{a}" for a in arms], goods)
    yield same(bwk.Bernoulli(*stems, 5, 9, resource_names=goods).means()[1][:K], c, "stems meet")
    made, alien = partial(bwk.Bernoulli, horizon=9, **named), Frame([5] * d, others[:d])
    calls: list[Any] = [partial(made, r, costs, alien) for costs in (c, Frame(c, arms, goods))]
    calls += [partial(bwk.fixed_value, met, Frame(np.eye(K + 1)[0], [*others[:K], "none"]))]
    for first, second in (
        (arms, others[:K]),
        ([*arms[1:], 17], [*arms[1:], 27]),
        (["1a", "1b", 1], ["2a", "2b", 2]),
    ):
        rewards, costs = Frame(np.ones(len(first)), first), Frame(np.ones(len(first)), second)
        calls += [partial(bwk.Bernoulli, rewards, costs, 5, 9, arm_names=[*map(str, first)])] * (
            first != ["b"]
        )
    yield same([_refused(call) for call in calls], [True] * len(calls), "other labels are refused")


class _Answering:
    def __init__(self, answer: Any, *_: Any) -> None:
        self.answer = answer

    def act(self) -> Any:
        return self.answer

    def observe(self, arm: int, reward: float, cost: Any) -> None:
        pass


class _Peeking(_Answering):
    def act(self, rewards: Any, costs: Any) -> Any:  # type: ignore[override]
        return self.answer


class _Greedy(_Answering):
    observe_all = _Answering.observe


class _Listed(bwk.Instance):
    """Four rounds of two arms, from the chunks given."""

    def __init__(self, *chunks: Chunk) -> None:
        super().__init__(2, 1, 4, 9, {})
        self.listed = chunks

    def chunks(self, rng: np.random.Generator) -> Iterator[Chunk]:
        return iter(self.listed)


class _Closed(_Listed):
    def constraint(self) -> Constraint:
        account = super().constraint()
        account.status = OVER
        return account


def _impossible() -> Iterator[tuple[str, Callable[[], Any]]]:
    """Calls that must be refused. Each differs from a valid one in one argument, and by little."""
    r, c, nan, inf, over = [[1, 0.5]], [[1, 0]], math.nan, math.inf, 1 + 1e-9
    valid: Any = {"rewards": r, "costs": c, "budget": 5, "horizon": 10}
    wrong: dict[str, list[Any]] = {
        "rewards": [[[over, 0]], [[-1e-9, 0]], [[nan, 0]], [[1j, 0]], [[1]], [1, 0]],
        "costs": [[[over, 0]], [[-1e-9, 0]], [[0, nan]], c * 2],
        "budget": [-1e-9, nan, inf, [5, 5]],
        "horizon": [0, 10.5, 10**11 + 1],
        "weights": [[-1], [0], [nan], [inf], [1, 1]],
        "max_reward": [1 / over, inf],
        "max_cost": [1 / over, inf],
        "refill": [-1e-9, inf],
        "stop": ["Strict"],
        "norm": [1 / over, nan],
        "soft": [1],
        "preview": ["no"],
        "plan": [[0.5001], [0.4999], [-0.5, 1.5], [nan], [0.5] * 11, [0.25, 0.7501], [[0.5, 0.5]]],
        "contexts": [[0, 1], [], [[[0]]], ["a", [1]], [None], [[nan]], [[inf, 0]]],
        "arm_names": [["one"]],
        "max_costs": [2],
    }
    changes = [{name: value} for name, values in wrong.items() for value in values]
    changes += [
        {"costs": [[-over, 0]], "soft": True},
        {"costs": [[[0, -0.5], [0, 0]]], "soft": [True, False]},
        {"costs": [[[1.5, 0], [0, 0]]], "max_cost": [1, 2]},
        {"costs": [[0, 0]], "max_cost": 0},
        {"rewards": [[0, 0]], "max_reward": 0},
        {"rewards": r * 2, "costs": c * 2, "weights": [2, -1]},
        {"refill": 1, "stop": "overdraw"},
        {"soft": True, "norm": 2},
        {"rewards": Frame(r, [0], "ab"), "costs": Frame(c, [0], "ac")},
        {"rewards": Frame(r, [0], "ab"), "arm_names": ["b", "c"]},
        {"costs": Frame(c, [0], [1, 0])},
        {"rewards": [Frame(r[0], "ab"), Frame(r[0], "ba")], "costs": c * 2},
    ]
    for change in changes:
        yield f"Stochastic with {change.keys()}", partial(bwk.Stochastic, **valid | change)

    iid, fixed = bwk.Stochastic(**valid), bwk.Fixed([1, 0, 0])
    for answer in (3, -1, True, 1.0, None, [1, 0], [0.5, 0.5, 1e-5], [0.5, 0.49999, 0], [1.00001, -1e-5, 0]):
        yield f"the answer {answer}", partial(bwk.run, partial(_Answering, answer), iid)
    yield "the answer NaN", partial(bwk.run, partial(_Answering, [1, nan, 0]), iid)
    yield "two kinds of feedback", partial(bwk.run, partial(_Greedy, 0), iid)
    yield "an unknown engine", partial(bwk.run, fixed, iid, engine="jit")  # type: ignore[arg-type]
    yield "a preview that is not offered", partial(bwk.run, partial(_Peeking, 0), iid)
    for options in ({"refill": 1}, {"soft": True}, {"norm": 2, "costs": np.ones((1, 2, 2))}):
        yield (
            f"UCB-BwK under {options.keys()}",
            partial(bwk.run, bwk.UCBBwK(), bwk.Stochastic(**valid | options)),
        )
    for points in ([3, 3], [-1], [11], 0):
        yield f"the checkpoints {points}", partial(bwk.simulate, fixed, iid, 1, points=points)
    for mixture in ([0.5, 0.49999, 0], [1.1, -0.1, 0], [1, 0], Frame([1, 0, 0], "abc")):
        yield "a mixture", partial(lambda x: bwk.run(bwk.Fixed(x), iid), mixture)
    for rows in ([0] * 3, [0] * 5, [0, 0, 0, 1], [0, 0, 0, -1]):
        chunk = Chunk(np.zeros((1, 3)), np.zeros((1, 3, 1)), np.array(rows))
        yield f"a chunk with the rows {rows}", partial(bwk.run, fixed, _Listed(chunk))

    three = Chunk(np.zeros((1, 3)), np.zeros((1, 3, 1)), np.zeros(3, int))
    yield "chunks that together pass the horizon", partial(bwk.run, fixed, _Listed(three, three))

    def sampled(*extra: Any, top: float = 1, **options: Any) -> bwk.Sampled:
        def sampler(rng: Any, size: int) -> Any:
            return (
                np.full((size, 2), top if size != 16 else 1),
                np.ones((size, 2)),
                *(z * size for z in extra),
            )

        return bwk.Sampled(sampler, 5, 10, **options)

    counter = iter(range(1, 99))
    yield (
        "a sampler with a state",
        lambda: bwk.Sampled(lambda _, n: (np.ones((n, 1)) / next(counter),) * 2, 5, 9),
    )
    yield "a sampler's reward", lambda: bwk.run(fixed, sampled(top=over))
    yield "a sampler's new label", lambda: bwk.run(fixed, sampled([1], contexts=[0, 2]))
    yield "a sampler's contexts", lambda: bwk.run(fixed, sampled([1]))
    yield "the LP of unknown means", lambda: bwk.lp_bound(sampled())
    yield "the LP of unlisted previews", lambda: bwk.lp_bound(sampled(means=([1, 1], [1, 1]), preview=True))
    sequence = partial(bwk.Adversarial, r * 4, [[-0.5, 0]] * 4)
    yield "OPT_FD with refills", lambda: bwk.best_fixed(sequence(1, refill=1))
    yield "V with refills", lambda: bwk.fixed_value(sequence(1, refill=1), [1, 0, 0])
    yield "OPT_dyn beyond reach", lambda: bwk.best_dynamic(sequence(-2.001, soft=True))
    yield "OPT_plan beyond reach", lambda: bwk.best_dynamic(sequence(-2, soft=True), [-0.501, -0.499])
    yield "OPT_LP beyond reach", lambda: bwk.lp_bound(bwk.Stochastic(r, [[-0.5, 0]], -2.001, 4, soft=True))
    uneven = bwk.Adversarial(r * 2, np.ones((2, 2, 2)), 1, norm=2)
    yield "a plan of unequal shares under a norm", lambda: bwk.best_dynamic(uneven, np.eye(2))
    for known, shown in (
        ([[0.5, 1]], [1]),
        ([[0.5, 1]], [nan, 1]),
        ([0, 2], 1),
        ([0, 2], [0, 2]),
        (["a"], "b"),
    ):
        yield f"the context {shown}", partial(bwk.Session(fixed, 2, 5, 10, contexts=known).act, shown)
    made = bwk.instances
    yield "an unknown auction", partial(made.bidding, "third-price", [1], [1], [1], 5, 10)  # type: ignore[arg-type]
    yield "a bid above the value", partial(made.bidding, "second-price", [over], [0.5], [0.1], 5, 10)
    yield "a rival for no auction", partial(made.bidding, "first-price", [1], [1, 1], [1], 5, 10)
    yield "a negative value", partial(made.dynamic_pricing, [1], [-1e-9], 5, 10)
    yield "a negative seller's value", partial(made.dynamic_procurement, [1], [-1e-9], 5, 10)
    yield "a coin that shows 2", partial(made.halving, [2], 3)
    yield "a cheap arm that is none", partial(made.one_cheap_arm, 2, 2, 5, 10)
    yield "a phase that is none", partial(made.rising_rewards, 2, 3, 5)
    yield "a session that overdraws", partial(bwk.Session, fixed, 2, 5, 10, stop="overdraw")


def _misuses(session: bwk.Session, decided: bool, null: bool) -> list[Callable[[], Any]]:
    if not decided:
        return [partial(session.observe, 0, 0), partial(session.act, 1)]
    wrong = [(2.001, [0, 0]), (-0.001, [0, 0]), (math.nan, [0, 0]), (0, [3.001, 0]), (0, [0, -0.001]), (0, 1)]
    wrong += [(0, [0, math.nan])] + [(0.001, [0, 0]), (0, [0, 0.001])] * null
    tables = [([0, 0], [[0, 0]] * 2), ([0], [[0]]), ([2.001], [[0, 0]])]
    observed = [partial(session.observe, *each) for each in wrong]
    return [session.act, *observed, *(partial(session.observe_all, *each) for each in tables)]


def _refused(call: Callable[[], Any]) -> bool:
    try:
        call()
    except (bwk.InputError, bwk.PolicyError):
        return True
    return False


@on_valid_input
def refusals(start: Callable[..., bwk.Session], rng: np.random.Generator) -> Iterator[Inequality]:
    for what, call in _impossible():
        yield Inequality.true(_refused(call), "it is refused", note=what)
    iid, nearly = bwk.Stochastic([[1, 0]], [[0, 0]], 5, 1e1), [1 - 4e-7, -4e-7, 0]  # type: ignore[arg-type]
    yield same(bwk.run(partial(_Answering, nearly), iid, rng).rounds, 10, "round-off in an answer is not")
    yield same(bwk.Fixed(nearly).mixture, [1, 0, 0], "and a mixture is rid of it")
    advised = bwk.Stochastic([[1]], [[1]], 5, 10, contexts=[0], preview=True, plan=[0.5])
    yield Inequality.true(bwk.run(bwk.UCBBwK(), advised, rng).rounds, "nor is advice that may be ignored")
    own = _Closed(Chunk(np.ones((1, 3)), np.zeros((1, 3, 1)), np.zeros(4, int)))
    met = bwk.run(bwk.Fixed([1, 0, 0]), own).sequence()
    yield same(bwk.run(bwk.Fixed([1, 0, 0]), met).rounds, 0, "an instance's own constraint is kept")
    session = start(bwk.Fixed([1, 0]), 1, [6, 9], 3, max_reward=2, max_cost=[3, 4])
    for null in (False, False, True):
        before = list(map(_refused, _misuses(session, False, null)))
        session.act()
        after = list(map(_refused, _misuses(session, True, null)))
        yield Inequality.true(all(before + after), "a session refuses it", note=f"{before + after}")
        session.observe(*(0, 0) if null else (2, [3, 1]))
    yield Inequality.true(_refused(session.act), "and a round beyond the horizon")
    yield same([session.reward, *session.spent], [4, 6, 2], "a refused call changes nothing", 1e-14)
    full = start(bwk.recommended.full, 1, 5, 9)
    yield Inequality.true(
        full.act() and _refused(partial(full.observe, 0, 0)), "full feedback needs all arms"
    )


class _Clipping(bwk.Session):
    def observe(self, reward: float, cost: Any) -> None:
        super().observe(min(reward, self.units.max_reward), cost)


CLAIMS = [
    Claim(
        "inputs.labels",
        "Labelled tables, budgets, weights, contexts, plans, mixtures and outcomes give, in any order, what "
        "the plain arrays give. The control shuffles the rows of a table, and not its labels.",
        labels,
        subject=shuffled,
        control=_mislabelled,
        evidence="exact",
        **fresh(4, {}),
    ),
    Claim(
        "inputs.other-labels",
        "For one or more arms and resources, a sampler may label each call in another order, and labels that "
        "name something else are refused. The control shuffles the rows of a table, and not its labels.",
        strangers,
        subject=shuffled,
        control=_mislabelled,
        evidence="exact",
        **fresh(3, *({"K": K, "d": d} for K in (1, 2, 3) for d in (1, 3))),
    ),
    Claim(
        "inputs.refusals",
        "Just beyond what the model allows, an outcome, a budget, an option, a policy's answer or a "
        "constraint that cannot be met gives an error and no result, and leaves a session as it was. The "
        "control clips a reward that is too large.",
        refusals,
        subject=bwk.Session,
        control=_Clipping,
        evidence="exact",
    ),
]
