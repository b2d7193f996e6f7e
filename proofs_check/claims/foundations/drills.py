# mypy: ignore-errors
"""Users' code, written as users write it, with the constructs that the engine translates.

Each drill takes a policy, a number v, an integer k from −4 to 4, a vector x of 5 and a matrix A of 3 by 5.
It returns every value that it computes. The entries of x are halves, so that they tie.
"""

import math
from collections import defaultdict, deque
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np


def numbers(self, v, k, x, A):
    n, size, late = k + 5, abs(v) + 0.5, k > 0
    whole = (
        k + n,
        k - n,
        k * n,
        k / n,
        k // 3,
        k % 3,
        k**2,
        n**-1,
        k << 2,
        k >> 1,
        k & 6,
        k | 1,
        k ^ n,
        ~k,
        -k,
        +k,
    )
    real = (
        v + k,
        v - k,
        v * k,
        v / n,
        v // 0.3,
        v % 0.3,
        size**v,
        -v,
        abs(k),
        pow(n, 3),
        x[0] / 3,
    )
    order = (
        k < 1,
        k <= 1,
        k > 1,
        k >= 1,
        k == 1,
        k != 1,
        x[0] < 0,
        x[0] <= 0,
        x[0] > 0,
        x[0] >= 0,
        x[0] == x[1],
    )
    truth = (
        x[0] != k,
        -2 < k <= 2,
        late and v,
        k or v,
        not k,
        late & (v > 0),
        late + late,
        ~(x[0] > 0),
        bool(v),
    )
    casts = (int(3 * v), float(k), round(x[0]), round(v, 2), round(x[0] / 3, 1), math.floor(v), math.ceil(v))
    logs = (math.exp(v), math.expm1(v), math.log(size), math.log(size, 3), math.log1p(size), math.log2(n))
    curves = (
        math.sqrt(size),
        math.tanh(v),
        math.sin(v),
        math.cos(v),
        math.erf(v),
        math.pow(size, v),
        math.fabs(v),
    )
    odd = (float("inf"), float("-inf"), float("nan"), v)[k % 4]
    edges = (
        odd,
        math.isfinite(odd),
        math.isinf(odd),
        math.isnan(odd),
        odd != odd,
        odd < 1,
        max(odd, 0),
        min(0, odd),
    )
    return whole, real, order, truth, casts, logs, curves, edges


def lists(self, v, k, x, A):
    items, n = x.tolist(), k + 5
    more = [*items, v] + [0.25] * n
    more += [1.0]
    more.extend(items[::2])
    popped = more.pop(), more.pop(0), more.pop(2)
    more.remove(0.25)
    more[-1] = 7.0
    first, *middle, last = items
    ranked = sorted(range(5), key=lambda i: items[i]), sorted(range(5), key=lambda i: items[i], reverse=True)
    again = sorted(items.copy())
    found = (
        items.index(items[3]),
        0.5 in items,
        v not in items,
        again < items,
        again == items,
    )
    cuts = items[k:], items[:k], items[k::-1], items[1:k:2], items[k], len(more), tuple(items)[1]
    best = (
        max(items),
        min(items),
        max(range(5), key=lambda i: items[i]),
        min(range(k), default=9),
    )
    sums = sum(more), sum(i * i for i in range(n)), any(y > 0.5 for y in items), all(y > -1 for y in items)
    spans = (
        list(range(k, 7, 2)),
        list(range(5, k, -3)),
        len(range(k, 7, 3)),
        len(range(5, k, -2)),
        range(2, 20, 2)[k],
    )
    pairs = [i * a - b for i, (a, b) in enumerate(zip(items, reversed(more), strict=False), 1) if a]
    return more, popped, (first, middle, last), ranked, again, found, cuts, best, sums, spans, pairs


class Pair(NamedTuple):
    low: float
    high: float = 1.0


@dataclass
class Tally:
    total: float
    count: int = 1
    seen: list = field(default_factory=list)
    SCALE = 3

    @property
    def mean(self):
        return self.total / self.count

    def add(self, value, weight=2, *, times=1):
        self.total += value * weight
        self.count += times

    @staticmethod
    def half(value):
        return value / 2

    @classmethod
    def scaled(cls, value):
        return cls.SCALE * value


class Doubling(Tally):
    def add(self, value):
        super().add(2 * value, times=3)
        self.seen.append(value)


def objects(self, v, k, x, A):
    self.recent.append(v)
    self.queue.append(k)
    oldest = self.queue.popleft() if len(self.queue) > 3 else None
    self.counts[k] += 1
    self.table[k % 3] = self.table.get(k % 3, 0.5) + v
    squares = {i: i * v for i in range(3)}
    looked = squares.setdefault(k % 5, -1.0), k in squares, list(squares), list(squares.values())
    weighted = sum(key * value for key, value in self.table.items())
    tally, pair, steps = Doubling(v), Pair(v), 0
    tally.add(k)
    if not hasattr(self, "previous"):
        self.previous = None
    gap, self.previous = 0.0 if self.previous is None else v - self.previous, v
    for i in range(6):
        if i == 1:
            continue
        if i == k:
            break
        steps += i
    else:
        steps += 100
    while (steps := steps - 7) > 0:
        pass

    def shifted(by=1):
        return v + by

    parts = (
        tally.mean,
        tally.half(v),
        tally.scaled(k),
        tally.seen,
        pair.low + pair.high,
        shifted(),
        shifted(k),
    )
    kinds = (
        isinstance(x[0], np.floating),
        isinstance(k, float),
        (k, 1) == (1, 1),
        next((y for y in x if y > 0), v),
    )
    return oldest, sum(self.recent), looked, weighted, gap, steps, parts, kinds


def arrays(self, v, k, x, A):
    made = np.zeros(2), np.ones((2, 2), int), np.full(2, v), np.full_like(x, k), np.eye(2), np.arange(k, 5, 2)
    built = np.array([[v, k], [1, 2]]), x.astype(int), np.diag(x[:2]), np.diag(A).copy(), np.zeros_like(x)
    joined = np.concatenate([A, A[:1]]), np.append(x, v), np.hstack([A, A]), np.vstack([A, x])
    turned = np.stack([x, -x], axis=1), A.T.flatten(), A.reshape(5, -1) + 0, A.size
    cuts = x[k], x[k:] + 0, x[:k] + 0, x[k::-2] + 0, A[1:, k] + 0, A[..., 1] + 0, x[:, None] * x[:2], A.shape
    picked = (
        x[x > 0],
        x[[4, 0, k]],
        A[:, x >= 0],
        A[A > 0],
        A[1, [k, 2]],
        np.flatnonzero(x),
        np.nonzero(x < 0)[0],
    )
    y, B = x.copy(), A.copy()
    y[1:] += y[:-1]
    y[y < 0] = v
    y[:] = y[::-1]
    B[:, [0, 2]] = x[:2]
    B[1].fill(k)
    B *= 2
    return made, built, joined, turned, cuts, picked, y, B


def entries(self, v, k, x, A):
    size = abs(x) + 0.25
    plain = (
        A + x,
        A - v,
        k * x,
        A / size,
        x // 0.75,
        x % 0.75,
        -x,
        x >= 0,
        ~(x > 0) & (x != 0),
        np.arange(3) * k,
    )
    powers = (
        size**2,
        size**0.5,
        size**-1,
        size**v,
        2.0**x,
        np.exp(A),
        np.log(size),
        np.sign(x),
        np.sqrt(k + 5),
    )
    limits = (
        np.maximum(x, v),
        np.where(x > 0, x, A),
        np.clip(x, -0.5, 0.7),
        x.clip(min=0),
        np.clip(x, None, 0),
    )
    odd = np.array([np.nan, np.inf, -np.inf, v])
    tidy = np.round(A, 2), np.nan_to_num(odd), np.isclose(x, x + k * 4e-6), np.allclose(x, x + k * 1e-8)
    out = np.divide(1, x, out=np.full(5, v), where=x != 0)
    return plain, powers, limits, tidy, out, np.outer(x, A[0]), odd[k % 4 :].argmax()


def reductions(self, v, k, x, A):
    long = np.concatenate([A.ravel(), A.ravel() / 3])
    sums = (
        long.sum(),
        A.sum(),
        A.sum(axis=0),
        A.sum(axis=1, keepdims=True),
        (x > 0).sum(),
        A[0].prod(),
    )
    ends = x.max(), A.min(axis=0), x.argmax(), x.argmin(), A.argmax(axis=1), (x > 0).any(), (x > -1).all()
    moments = A.mean(), A.mean(axis=0), A.var(axis=1), x.std(ddof=1)
    running = x.cumsum(), A.cumsum(axis=1), np.maximum.accumulate(x), np.count_nonzero(x)
    ranks = np.sort(x), np.argsort(x, kind="stable")
    places = np.searchsorted(ranks[0], x[0]), np.searchsorted(ranks[0], x[0], side="right")
    return sums, ends, moments, running, ranks, places


def algebra(self, v, k, x, A):
    G = A @ A.T + np.eye(3)
    products = G, A @ x, A[:, 0] @ A, x @ A[0], np.dot(A, x), x.dot(A[1]), np.stack([A, -A]) @ x
    norm = np.linalg.norm
    norms = norm(A[0]), norm(A), norm(A, axis=1), norm(x, 1), norm(x, np.inf)
    solved = np.linalg.inv(G), np.linalg.cholesky(G), np.linalg.solve(G, x[:3]), np.linalg.solve(G, A)
    return products, norms, solved


def chances(self, v, k, x, A):
    rng, size, n = self.rng, abs(x) + 0.25, k + 5
    flat = rng.random(), rng.random((2, 2)), rng.uniform(v, v + 2), rng.uniform(size=2)
    shaped = rng.normal(x, size), rng.gumbel(), rng.laplace(v), rng.beta(size, 2), rng.gamma(n, 0.5)
    others = rng.exponential(2.0), rng.binomial(n, 0.3)
    whole = rng.integers(n), rng.integers(k, 9, 3)
    chosen = rng.choice(n), rng.choice(x), rng.choice(5, p=size / size.sum()), rng.choice(x, 2)
    return flat, shaped, others, whole, chosen


DRILLS = {f.__name__: f for f in (objects, numbers, lists, arrays, entries, reductions, algebra, chances)}


class Drilled:
    """Runs its drill in each round after the first `idle`, and logs the results."""

    def __init__(self, problem, rng, idle):
        self.rng, self.idle, self.log = rng, idle, []
        self.recent, self.queue, self.counts, self.table = deque(maxlen=3), deque(), defaultdict(int), {}

    def act(self):
        return self.idle % 3

    def observe(self, arm, reward, cost):
        self.idle -= 1
        if self.idle < 0:
            v, k = self.rng.normal(), int(self.rng.integers(-4, 5))
            x, A = self.rng.integers(-2, 3, 5) / 2, self.rng.standard_normal((3, 5))
            self.log.append(self.drill(v, k, x, A))


class Reckless:
    """In one round it does something that machine code, left alone, does unlike Python."""

    def __init__(self, problem, rng, trap, when):
        self.trap, self.when, self.rng, self.large, self.arm = trap, when, rng, 2**62, 0
        self.total = self.odd = 0  # integers at first
        self.p, self.sums = np.array([0.5, 0.25, 0.25]), np.ones(4)

    def act(self):
        return self.arm or self.p

    def observe(self, arm, reward, cost):
        self.when -= 1
        self.total += reward * self.rng.random()
        self.sums[arm] += cost[1]
        cost[0] = 1.0
        if self.when == 0:
            self.odd = float(self.stumble(self.trap, self.large, self.sums))

    def stumble(self, trap, large, x):
        zero, whole = large - large, np.arange(2)
        if trap == 1:
            return large * large
        if trap == 2:
            return large + large
        if trap == 3:
            return large << 2
        if trap == 4:
            return large**2
        if trap == 5:
            return int(large * 1e9)
        if trap == 6:
            return large >> 64
        if trap == 7:
            return large + 1 > float(large)
        if trap == 8:
            return 7 // (zero - 2) + 7 % (zero - 2)
        if trap == 9:
            return round(zero + 2.675, 2)
        if trap == 10:
            return math.sqrt(zero - 1)
        if trap == 11:
            return 1.0 / zero
        if trap == 12:
            return 1.5 % zero
        if trap == 13:
            return (zero - 8.0) ** 0.5
        if trap == 14:
            return x[zero + 4]
        if trap == 15:
            return x[zero - 5]
        if trap == 16:
            return [1.0][zero + 1]
        if trap == 17:
            return {1: 1.0}[zero]
        if trap == 18:
            return (x + self.p)[0]
        if trap == 19:
            return x @ self.p
        if trap == 20:
            return (x[0] > 0) + (x[1] > 0)
        if trap == 21:
            return self.rng.choice(4, p=x)
        if trap == 22:
            return self.rng.beta(zero, 1)
        if trap == 23:
            return max(x[:zero])
        if trap == 24:
            whole += 0.5
        if trap == 25:
            self.p[0] = 0.51
        if trap == 26:
            self.arm = 3
        if trap == 27:
            self.arm = -1
        return whole[1]


TRAPS = 28
