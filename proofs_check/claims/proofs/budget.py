"""Budget safety, by induction: an account opens within its invariant, and a round of the loop keeps it."""

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any

import numpy as np

import bwk_ref as bwk
from bwk_ref.algorithms.augmented import PREDICTION, SKIP, WORST_CASE
from bwk_ref.model import Limit, contract
from bwk_ref.model.constraints import FORCED, FREE, OVER, open_account
from bwk_ref.running.loop import Loop
from proofs_check.arithmetic.proof import proof
from proofs_check.arithmetic.world import World, put
from proofs_check.claims.proofs.parts import NEAR, Bandit, Draws, Full, classical, outcomes, uniform

EPS = Fraction(1, 2**49)
"""The share of a budget by which an account may be off, to allow for round-off: 8 units in the last place."""
STOPS = ("strict", "overdraw")
Invariant = Callable[[Any, int, Any], Iterator[tuple[bool, str]]]
"""(spent, status, rounds) -> its conditions."""


class Anyone(Bandit):
    """Any policy, as the loop sees it."""

    def act(self, *context: Any) -> Any:
        self.shown = context
        return self.answer

    def forced(self, *cost: Any) -> None:
        self.note(*cost)


def loop_of(w: World, player: Any, account: Any, n: int) -> Any:
    history = w.np.zeros((1, 1 + len(account.spent)))
    return w.shipped(Loop)(player, account, True, n - 1, np.array([1, 2]), history)


def play(w: World, loop: Any, rewards: Any, costs: Any, *context: Any) -> int | None:
    """The arm of one round of `Loop.play`, or None if the run is over."""
    table = (w.array([0 * w.array(row), row]) for row in (context, rewards, costs))
    played = loop.play(*table, np.array([1]), w.array([uniform(w)]), arms := np.array([-1]))
    return int(arms[0]) if played else None


def induction(w: World, account: Any, invariant: Invariant, state: Any, rewards: Any, costs: Any) -> None:
    for condition, label in invariant(w.array(account.spent), account.status, 0):
        w.true(condition, f"at the start, {label}")
    w.equal([account.spent, account.lost], 0, "an account opens empty")
    (spent, status, t), null = state, len(rewards) - 1
    w.assume(all(condition for condition, _ in invariant(spent, status, t)))
    put(account, spent=spent, status=status)
    player = Anyone(w.choice("arm", range(null + 1)) if status == FREE else 0)
    put(loop := loop_of(w, player, account, null + 1), reward=(earned := w.real("earned")))
    w.equal(loop.decide(None, 0), player.answer if status == FREE else null, "only a free round is chosen")
    if (arm := play(w, loop, rewards, costs, z := w.real("z"))) is None:
        w.true(status == OVER and not player.calls, "a run ends only when it is over")
        return w.equal([*account.spent, account.status], [*spent, OVER], "and then nothing changes")
    w.true(
        status != OVER and arm == (player.answer if status == FREE else null), "only a free round is chosen"
    )
    player.heard(w, "the policy is told", *((arm, rewards, costs) if status == FREE else (costs[arm],)))
    if status == FREE:
        w.equal(player.shown, [[z]], "the policy is shown the round's context")
    totals = [earned + rewards[arm], *(spent + costs[arm])]
    w.equal([[loop.reward, *account.spent], loop.history[0]], [totals, totals], "the arm played is charged")
    w.equal(account.lost, 0, "nothing is rounded away")
    for condition, label in invariant(w.array(account.spent), account.status, t + 1):
        w.true(condition, label)


def hard(w: World, k: Any, stop: str, norm: int | None) -> None:
    B, most = w.real("B", 0), w.array([w.positive(f"max_cost[{j}]", 1) for j in range(2)])
    problem = w.shipped(bwk.Problem)(3, 2, w.count("T", 1), B, stop, norm or math.inf, tuple(most))
    before, (held, over) = w.reals("spent", 2, 0), (most, 0) if stop == "strict" else (0, most)
    ceiling = B * (1 + EPS if stop == "strict" else 1 - EPS)

    def room(x: Any) -> Any:
        """Is positive throughout exactly when ‖x‖ is below the ceiling."""
        return w.array([ceiling**norm - (x**norm).sum()]) if norm else ceiling - x

    def invariant(spent: Any, status: int, t: Any) -> Iterator[tuple[bool, str]]:
        free = all(x > 0 for x in room(spent + held))
        yield status == (FREE if free else OVER), "a round is free exactly when the rule says so"
        beyond = k * (np.maximum(spent - over, 0) if norm else spent - over)
        if norm and t:
            hints = zip(before + held - beyond, before + held + beyond, strict=True)
            w.at_most(0, room(beyond)[0], "the spend is within the budget, or one round of it", hints)
        yield all(x >= 0 for x in room(beyond)), "the spend is within the budget, or one round of it"

    state = before, w.choice("status", [FREE, OVER]), 0
    induction(w, w.shipped(open_account)(problem), invariant, state, *outcomes(w, 3, 2, 0, most))


def refills(w: World, k: Any, stop: str, soft: bool) -> None:
    """The first resource has an income. The second is soft, or else hard and without one."""
    T, income, most = w.count("T", 1), w.array([w.positive("refill"), 0]), w.reals("max_cost", 2, 0, 1)
    B = w.array([w.real("B[0]", 0), w.real("B[1]", -math.inf if soft else 0)])
    limits = Limit(B[0], income[0]), Limit(B[1], 0, soft)
    problem = w.shipped(bwk.Problem)(2, 2, T, B[0], stop, max_cost=tuple(most), limits=limits)
    hard = [0] if soft else [0, 1]

    def invariant(spent: Any, status: int, t: Any) -> Iterator[tuple[bool, str]]:
        allowed = B + income * t
        held, over = (np.maximum(most - income, 0), 0 * most) if stop == "strict" else (0 * most, most)
        if status == FREE:
            yield (
                all(spent[j] + held[j] <= allowed[j] * (1 + EPS) for j in hard),
                "a free round can be paid for",
            )
        else:
            j = 1 if status == OVER else 0
            yield j in hard and spent[j] + held[j] > allowed[j], "only a lack ends or forces a round"
        if status == FORCED and not soft:
            yield spent[1] + held[1] <= allowed[1] * (1 + EPS), "a lack that no income can end, ends the run"
        within = all(k * spent[j] <= allowed[j] * (1 + EPS) + over[j] for j in hard)
        yield within, "the spend is within the budget and the income so far"

    ledger, t = w.shipped(open_account)(problem), w.count("t", 0, T - 1)
    w.equal(ledger.rounds, 0, "an account opens empty")
    put(ledger, rounds=t)
    rewards, costs = outcomes(w, 2, 2, [-most[0], -most[1] if soft else 0], most)
    costs[-1, 0] = w.real("null's cost", -most[0], 0)
    state = w.reals("spent", 2), w.choice("status", [FREE, FORCED, OVER]), t
    induction(w, ledger, invariant, state, rewards, costs)


def violation(w: World, k: Any, horizon: int) -> None:
    plan = w.reals("plan", (2, 1))
    rows = [plan[2 * t // horizon, 0] for t in range(horizon)]
    limits = (Limit(sum(rows), 0, True),)
    problem = w.shipped(bwk.Problem)(2, 1, horizon, horizon, limits=limits, schedule=plan)
    ledger, t = w.shipped(open_account)(problem), w.choice("t", range(horizon))
    w.equal(ledger.peak, 0, "an account opens empty")
    spent, peak, cost = w.reals("spent", 1), w.reals("peak", 1, 0), w.reals("c", 1, -1, 1)
    put(ledger, rounds=t, spent=spent, peak=peak)
    ledger.charge(cost)
    allowed = k * sum(rows[: t + 1])
    top = max(peak[0], spent[0] + cost[0] - allowed)
    w.at_most(
        [ledger.peak[0], top], [top, ledger.peak[0] + EPS * abs(allowed)], "the peak is the largest excess"
    )
    w.equal([ledger.status, ledger.rounds], [FREE, t + 1], "a soft constraint forces nothing")


def compensated(w: World, k: Any, refill: bool) -> None:
    limits = (Limit(1, 1),) if refill else ()
    account = w.shipped(open_account)(w.shipped(bwk.Problem)(2, 1, 10, 1, limits=limits))
    spent, lost, cost = w.reals("spent", 1), w.reals("lost", 1), w.reals("c", 1)
    put(account, spent=spent, lost=lost)
    account.charge(cost)
    w.equal([account.spent, account.lost], [spent - k * lost + cost, [0]], "what was rounded away is made up")


def share(w: World, account: Any, B: Any, name: str, k: Any = 1) -> Callable[[Any], None]:
    """Puts one resource's account into any state of the strict rule. Returns the check of its next state."""

    def span(status: int) -> tuple[Any, Any]:
        return (0, B * (1 + EPS) - 1) if status == FREE else (B * (1 + EPS) - 1, B * (1 + EPS))

    status = w.choice(f"{name} status", [FREE, OVER])
    put(account, status=status, spent=[spent := w.real(f"{name} spent", *span(status))])

    def charged(cost: Any) -> None:
        w.equal(account.spent[0], spent + cost, f"{name}: its own costs are charged")
        low, high = span(account.status)
        w.at_most([low, k * account.spent[0]], [account.spent[0], high], f"{name}: it is within its budget")

    return charged


def shares(w: World, k: Any, variant: str) -> None:
    """The real arm 0 is the worst-case policy's proposal, and the prediction mixes it with null."""
    problem, pi, xi = classical(w, 2, 1), w.real("π", 0, 1), w.mixture("ξ", 2, positive=True)
    worst, rng, B = (Bandit if variant == "bandit" else Full)(0), Draws(w), problem.budget
    w.assume(pi * B >= 1 and (1 - pi) * B >= 1)  # or else a share is over from the start
    options = {"skip": "none", "worst_case": worst} | ({} if variant == "bandit" else {"budgets": variant})
    factory = w.shipped(bwk.AugmentedBandit if variant == "bandit" else bwk.AugmentedFull)(xi, pi, **options)
    policy = (player := w.shipped(contract.start)(factory, problem, rng)).policy
    w.equal(worst.setting.budget, (1 - pi) * B if variant == "bandit" else B, "the worst-case policy's pace")
    p_A, p_W, _ = w.mixture("p", 3)
    put(policy, p_A=p_A, p_W=p_W, side=SKIP)
    A = share(w, policy.account_A, B if variant == "virtual" else pi * B, "the prediction", k)
    W = share(w, policy.account_W, (1 - pi) * B, "the worst-case side", k) if variant != "virtual" else None
    shadow = share(w, policy.shadow, B, "the shadow run", k) if variant != "bandit" else None
    asked = (policy.shadow if shadow else policy.account_W).status == FREE
    free_A, free_W = policy.account_A.status == FREE, asked and policy.account_W.status == FREE

    loop, (rewards, costs) = loop_of(w, player, w.shipped(open_account)(problem), 2), outcomes(w, 2, 1)
    loop.settle(arm := loop.decide(None, 0), rewards, costs)
    coin, *draws = rng.drawn[asked:]
    side = PREDICTION if coin < p_A else WORST_CASE if coin < p_A + p_W else SKIP
    by_A, by_W, cost = side == PREDICTION and free_A, side == WORST_CASE and free_W, costs[0, 0]
    w.true(len(draws) == by_A, "the prediction has a draw of its own")
    real = by_W or (by_A and draws[0] < xi[0])
    w.equal(arm, 0 if real else 1, "a side plays with its probability while it is free, or else null does")
    if variant != "virtual":
        A(cost * (real and by_A))
    elif free_A:
        A(xi[0] * cost)
    else:
        w.true(policy.account_A.status == OVER, "a side that has stopped stays so")
    for charged, spent in ((W, by_W), (shadow, asked)):
        if charged:
            charged(cost * spent)
    seen = (rewards[0] * by_W, costs[0] * by_W) if variant == "bandit" else (rewards, costs)
    if asked:
        worst.heard(w, "what the worst-case policy sees", 0, *seen)
    w.true(not worst.calls, "what the worst-case policy sees")


CLAIMS = [
    proof(
        "budget.hard",
        "For 3 arms and 2 resources, whatever is played, the spend stays within the budget under the strict "
        "rule and within one round of it under overdraw, and a run ends only when the rule says so.",
        hard,
        *({"stop": stop, "norm": None} for stop in STOPS),
        control=NEAR,
    ),
    proof(
        "budget.norm",
        "The same for an ℓ₂ budget over 2 resources.",
        hard,
        *({"stop": stop, "norm": 2} for stop in STOPS),
        control=NEAR,
    ),
    proof(
        "budget.refills",
        "For a resource that refills beside a hard or a soft one, under both stopping rules, the spend stays "
        "within the budget and the income so far, and only a lack forces null or ends the run.",
        refills,
        *({"stop": stop, "soft": soft} for stop in STOPS for soft in (False, True)),
        control=NEAR,
    ),
    proof(
        "budget.soft",
        "For a plan of 2 stretches over 5 rounds, a soft constraint's peak is its largest excess over the "
        "plan.",
        violation,
        {"horizon": 5},
        control=NEAR,
    ),
    proof(
        "budget.compensation",
        "Both kinds of account add back what the last addition rounded away.",
        compensated,
        {"refill": False},
        {"refill": True},
        control=NEAR,
        source="Kahan summation",
    ),
    proof(
        "budget.shares",
        "For one real arm and one resource, each side of an augmented algorithm plays with its probability, "
        "is charged its own costs, and stays within its share; and the worst-case policy sees what it "
        "should.",
        shares,
        *({"variant": variant} for variant in ("split", "virtual", "bandit")),
        control=NEAR,
        source="Drago, Celli, Eliáš",
    ),
]
