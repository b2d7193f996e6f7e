"""The algorithms that reply to prices with an arm or a distribution of their own, from any state."""

from fractions import Fraction
from typing import Any

import bwk_ref as bwk
from bwk_ref.algorithms.contextual import inverse_gaps
from bwk_ref.model import Limit
from proofs_check.arithmetic.proof import proof
from proofs_check.arithmetic.world import World, put
from proofs_check.claims.proofs.learners import NEWTON, newton
from proofs_check.claims.proofs.parts import NEAR, Bandit, Full, Part, classical, outcomes


class Forecaster(Part):
    """Any oracle or forecast."""

    y_hat: Any
    w: Any
    update = forget = Part.note

    def predict(self, *shown: Any) -> Any:
        self.note(*shown)
        return self.answer


def best(w: World, arm: Any, values: Any) -> None:
    """Null comes after the arms that have these values, and is worth 0."""
    w.true(isinstance(arm, int) and 0 <= arm <= len(values), "act gives an arm")
    w.at_most([*values, 0], [*values, 0][arm], "it plays the arm of the largest value")


def tells_dual(w: World, policy: Any, dual: Part, arm: int, reward: Any, cost: Any) -> None:
    policy.observe(arm, reward, cost)
    dual.heard(w, "the dual is told the costs", cost)


def sits_out(w: World, policy: Any, dual: Part, cost: Any) -> None:
    policy.forced(cost)
    dual.heard(w, "the dual is told of a forced round")


def dual_descent(w: World, k: Any) -> None:
    dual, (rewards, costs) = Bandit(q := w.reals("q", 2, 0)), outcomes(w, 3, 2, -1)
    policy = w.shipped(bwk.DualDescent)(dual)(classical(w, 3, 2, features=("preview",)), None)
    best(w, arm := policy.act(rewards, costs), values := (rewards - k * costs @ q)[:-1])
    w.true(arm == 2 or values[arm] > 0, "a tie goes to null")
    tells_dual(w, policy, dual, arm, rewards[arm], costs[arm])
    sits_out(w, policy, dual, costs[-1])


def weighs_gaps(w: World, play: Any, L: Any, gamma: Any, guess: Any) -> tuple[Any, Any]:
    """p maximises γ p·L + Σ ln p: γL + 1/p is the same for every arm. Returns p, and its scale."""

    def weights(nu: Any) -> Any:
        return 1 / (nu + gamma * (max(L) - L))

    def value() -> Any:
        return 1 / weights(guess).sum()

    newton(w, "nu", guess, value, lambda: value() ** 2 * (weights(guess) @ weights(guess)))
    p, nu = play()
    w.distribution(p, len(L))
    w.at_most(1, nu, "the next guess is at least 1")
    w.equal(
        p * (mass := weights(nu).sum()), weights(nu), "γL + 1/p is the same for every arm, up to p's scale"
    )
    w.at_most([mass - 1, 1 - mass], NEWTON, "that scale is within 10⁻⁹ of 1")
    return p, mass


def contextual(w: World, k: Any) -> None:
    gamma, q, y_hat, z = w.positive("γ"), w.reals("q", 2, 0), w.reals("ŷ", (1, 3)), w.reals("z", 1)
    dual, oracle, problem = Bandit(q), Forecaster(y_hat), classical(w, 2, 2)
    tuned, size = w.shipped(bwk.LagrangeCBwLC)(oracle, dual)(problem, None), 1
    error = 3 * size * (1 + w.math.log(1 + problem.horizon))
    w.equal(problem.horizon / tuned.rate, tuned.rate * error / 4, "the default γ balances the bound")
    policy = w.shipped(bwk.LagrangeCBwLC)(oracle, dual, gamma)(problem, None)
    w.at_most(1, policy.nu, "the first guess is at least 1")
    put(policy, nu=(guess := w.real("guess", 1)))
    L = w.array([y_hat[0, 0] - k * y_hat[0, 1:] @ q, 0])
    weighs_gaps(w, lambda: (policy.act(z), policy.nu), L, gamma / (1 + sum(q)), guess)
    oracle.heard(w, "the oracle is shown the context", z)
    arm, (rewards, costs) = w.choice("arm", range(2)), outcomes(w, 2, 2, -1)
    tells_dual(w, policy, dual, arm, rewards[arm], costs[arm])
    if arm == 0:
        oracle.heard(w, "the oracle learns a real arm's outcome", z, 0, [rewards[0], *costs[0]])
    sits_out(w, policy, dual, costs[-1])
    w.true(not oracle.calls, "the oracle learns a real arm's outcome")


def inverse_gap_step(w: World, k: Any, n: int) -> None:
    L, errors, gamma, guess = w.reals("L̂", n), w.reals("L̂ − L", n), w.positive("γ"), w.real("guess", 1)
    out = w.np.zeros(n)
    p, mass = weighs_gaps(w, lambda: (out, w.shipped(inverse_gaps)(L, gamma, guess, out)), L, gamma, guess)
    true, rate = L - errors, gamma * mass  # p is exact for this rate
    for i, other in enumerate(w.np.eye(n)):
        squares = [
            (1 / (rate * x), (rate * x * e / 2 - x + y) ** 2)
            for x, y, e in zip(p, other, errors, strict=True)
        ]
        allowed = k * (n - 1) / rate + rate * (p @ (errors * errors)) / 4
        w.at_most(true[i] - p @ true, allowed, "the loss is at most (n − 1)/γ + (γ/4) p·error²", squares)


def window_choice(w: World, k: Any) -> None:
    dual, limits = Bandit(q := w.reals("q", 2, 0)), (Limit(5), Limit(5, 0, True))
    problem = w.shipped(bwk.Problem)(3, 2, 10, 5, limits=limits)
    policy = w.shipped(bwk.SlidingWindow)(2, dual)(problem, None)
    w.equal(
        [*policy.mean.flat, *policy.rad],
        [*[Fraction(1, 2), 0, Fraction(1, 2)] * 2, 1, 1],
        "an interval starts whole",
    )
    put(policy, mean=(mean := w.reals("mean", (2, 3))), rad=(rad := w.reals("rad", 2, 0, 1)))
    best(w, policy.act(), mean[:, 2] + k * rad - (mean[:, 0] - rad) * q[0] - (mean[:, 1] - 2 * rad) * q[1])


def window_slides(w: World, k: Any, size: int) -> None:
    """The state is a function of the last rounds, so any `size` rounds and one more reach each step."""
    delta, dual = w.positive("δ", Fraction(1, 2)), Bandit(w.array([0]))
    policy = w.shipped(bwk.SlidingWindow)(size, dual, delta)(w.shipped(bwk.Problem)(2, 1, 10, 5), None)
    w.equal(policy.ell, w.math.log(2 * 2 * 2 * 10 * size / delta), "ℓ = ln(2(d + 1)nTw/δ)")
    put(policy, ell=(ell := w.positive("ℓ")))
    rounds: list[Any] = []
    for _ in range(2 * size):
        kind, y = (
            w.choice("round", ["pull", "null", "forced"] if not rounds else ["pull", "null"]),
            w.reals("y", 2),
        )
        rounds.append(y if kind == "pull" else None)
        if kind == "forced":
            sits_out(w, policy, dual, y[:1])
        else:
            tells_dual(w, policy, dual, int(kind == "null"), y[1], y[:1])
        pulls = [y for y in rounds[-size:] if y is not None]
        mean = k * sum(pulls) / len(pulls) if pulls else Fraction(1, 2)
        w.equal(policy.mean[0], mean, "the mean is over the pulls in the window")
        w.equal(policy.rad[0] ** 2, min(1, ell / (2 * len(pulls))) if pulls else 1, "rad = min(1, √(ℓ/(2N)))")


def primal_dual(w: World, k: Any) -> None:
    most, C = w.positive("max_cost", 1), w.positive("C_rad")
    problem = classical(w, 3, 1, max_cost=(most,))
    tuned = w.shipped(bwk.PrimalDualBwK)(delta := w.positive("δ", Fraction(1, 2)))(problem, None)
    w.equal(tuned.C_rad / 2, w.math.log(8 * problem.horizon / delta), "C_rad = 2 ln(2K(d + 1)T/δ)")
    policy = w.shipped(bwk.PrimalDualBwK)(c_rad=C)(problem, None)
    w.equal(
        (w.math.exp(policy.v.eta) - 1) ** 2 * problem.budget, w.math.log(2), "v grows by 1 + √(ln(d + 1)/B)"
    )
    w.equal([policy.act(), *policy.N, *policy.rewards, *policy.costs.flat], 0, "it starts with nothing")
    t, u, low = w.choice("t", range(3)), w.reals("u", 2, 0, 1), w.reals("L", 2, 0, 1)
    L, v = w.array([[x, problem.rho] for x in low]), Full(w.mixture("v", 2))
    w.equal(policy.L[:, 1], problem.rho, "every arm uses ρ of time")
    w.assume(v.answer[1] * problem.rho >= Fraction(1, 10**300))
    put(policy, t=t, u=u, L=L, v=v)
    arm = policy.act()
    w.true(arm == t or (t == 2 and arm in (0, 1)), "it pulls each arm once")
    if t == 2:
        w.at_most(
            u * (L[arm] @ v.answer), u[arm] * (L @ v.answer), "then it pulls the best bang for the buck"
        )
    N, r, c = w.count("N", 1), w.real("mean r", 0, 1), w.real("mean c", 0, 1)
    reward, cost = w.real("r", 0, 1), w.real("c/max_cost", 0, 1)
    policy.N[arm], policy.rewards[arm], policy.costs[arm] = N - 1, N * r - reward, N * c - cost
    policy.observe(arm, reward, w.array([cost * most]))
    w.equal(v.calls, [(L[arm],)] * (t == 2), "v is paid the lower bounds that chose the arm")
    w.equal(
        [policy.t, policy.N[arm], policy.rewards[arm], *policy.costs[arm]],
        [t + 1, N, N * r, N * c],
        "it counts the pull",
    )
    upper, lower = r + w.math.sqrt(C * r / N) + k * C / N, c - w.math.sqrt(C * c / N) - C / N
    w.equal(
        [policy.u[arm], policy.L[arm, 0]], [min(upper, 1), max(lower, 0) * most], "the bounds are mean ± rad"
    )


def optimist_choice(w: World, k: Any) -> None:
    explore, revisit, (q,) = w.positive("c"), w.positive("v"), (prices := w.reals("q", 1, 0))
    problem = w.shipped(bwk.Problem)(2, 1, T := w.count("T", 2), w.positive("B", T))
    policy = w.shipped(bwk.OptimisticLagrange)(Bandit(prices), explore, revisit)(problem, None)
    w.equal(policy.act(w.array([1])), 0, "it tries each arm first")
    forecast, left, free, wait = (
        Forecaster(None),
        w.count("rounds left", 1, T),
        w.count("free", 1),
        w.count("wait"),
    )
    forecast.y_hat, forecast.w = w.reals("ŷ", (1, 2)), w.reals("w", 1, 0)
    usual, doubt, least, N = w.positive("usual"), w.real("doubt", 0), w.real("least", -1, 0), w.count("N", 1)
    mean, variances = w.reals("mean", (1, 2), [least, 0], 1), w.reals("variance", 2, 0)
    put(policy, forecast=forecast, t=T - left, free=free, earned=usual * (1 + free) - 1, last=[free - wait])
    put(policy, doubt=doubt, least=[least], N=[N], mean=mean, squares=[variances * N])
    arm, (c_hat, r_hat), (relative,) = policy.act(z := w.array([1])), forecast.y_hat[0], forecast.w
    forecast.heard(w, "the forecast is shown the context", z, [N], mean)
    pulls = left * usual / (usual + max(q * mean[0, 0], 0))
    zw = (explore * w.math.log(1 + pulls * relative) + doubt) * relative
    payoff, variance = r_hat - q * c_hat, variances[1] + q * q * variances[0]
    hope = payoff + w.math.sqrt(2 * zw * variance) + k * zw * (1 + q * (mean[0, 0] - least))
    index = hope + revisit / w.math.sqrt(T) * usual * wait
    w.equal([*policy.U, policy.hope, *policy.q], [index, max(hope, 0), q], "the index is the stated one")
    best(w, arm, policy.U)
    hopeless = max(payoff, 0) + q * problem.rho <= 0
    w.equal(policy.doubt, hopeless * (doubt + Fraction(1, 10)), "doubt grows while no forecast is positive")


def optimist_counts(w: World, k: Any) -> None:
    dual, forecast = Bandit(w.array([0])), Forecaster(None)
    policy = w.shipped(bwk.OptimisticLagrange)(dual)(w.shipped(bwk.Problem)(2, 1, 100, 50), None)
    counters = [policy.t, policy.free, policy.earned, policy.doubt, *policy.N, *policy.last, *policy.least]
    w.equal([*counters, *policy.squares.flat], 0, "it starts with nothing")
    t, free, N, last, earned = w.count("t"), w.count("free"), w.count("N"), w.count("last"), w.real("earned")
    mean, squares, y, q = w.reals("mean", 2), w.reals("squares", 2, 0), w.reals("y", 2), w.real("q", 0)
    hope, least, arm = w.real("hope", 0), w.real("least", -1, 0), w.choice("arm", range(2))
    put(policy, forecast=forecast, t=t, free=free, earned=earned, hope=hope, q=[q])
    put(policy, N=[N], last=[last], least=[least], mean=[mean], squares=[squares])
    tells_dual(w, policy, dual, arm, y[1], y[:1])
    sits_out(w, policy, dual, y[:1])
    w.equal([policy.t, policy.free, policy.earned], [t + 2, free + 1, earned + y[1]], "it counts the rounds")
    pulled, after = int(arm == 0), policy.mean[0]
    w.equal(policy.N, [N + pulled], "it counts the pull")
    w.equal((N + pulled) * after, N * mean + k * pulled * y, "the mean is the outcomes'")
    total = squares + N * mean * mean + pulled * y * y
    w.equal(policy.squares[0] + (N + pulled) * after * after, total, "it sums their squared deviations")
    w.equal(policy.least, [min(least, y[0]) if pulled else least], "it keeps the least cost")
    w.equal(
        policy.last,
        [free if pulled and y[1] - q * y[0] < hope else last],
        "a pull below its hope ends the wait",
    )
    if pulled:
        forecast.heard(w, "the forecast learns a real arm's outcome", 0, y)
    w.true(not forecast.calls, "the forecast learns a real arm's outcome")


def optimist_ranks(w: World, k: Any) -> None:
    policy = w.shipped(bwk.OptimisticLagrange)(Bandit(q := w.reals("q", 1, 0)))(classical(w, 3, 1), None)
    forecast = Forecaster(None)
    forecast.y_hat, forecast.w = w.reals("ŷ", (2, 2)), w.np.zeros(2)
    put(policy, forecast=forecast, N=[1, 1], free=2, last=[2, 2])
    best(w, policy.act(w.array([1])), forecast.y_hat @ w.array([-k * q[0], 1]))


def optimist_forgets(w: World, k: Any) -> None:
    s, forecast, N, y = w.positive("s"), Forecaster(None), w.count("N"), w.reals("y", 2, 0, 1)
    policy = w.shipped(bwk.OptimisticLagrange)(Bandit(w.array([0])), change=s)(classical(w, 2, 1), None)
    w.equal(policy.surprise, 0, "it starts with nothing")
    mean, deviation, before = w.reals("mean", 2, 0, 1), w.real("deviation", 0), w.real("surprise")
    put(policy, forecast=forecast, N=[N], mean=[mean], squares=[[1, deviation**2]], surprise=[before])
    policy.observe(0, y[1], y[:1])
    surprise = before + (y[1] - mean[1] if N > 0 else 0)
    if abs(surprise) <= s * deviation + k * s * s / 3:
        found = [*policy.N, *policy.surprise, len(forecast.calls)]
        return w.equal(found, [N + 1, surprise, 1], "an arm that keeps to its average is kept")
    found = [*policy.N, *policy.surprise, *policy.mean[0], *policy.squares[0], len(forecast.calls)]
    w.equal(found, [1, 0, *y, 0, 0, 2], "an arm that has changed starts again from this pull")
    w.equal(forecast.calls[0], [0], "its forecast is forgotten before it learns this pull")


def optimist_waits(w: World, k: Any) -> None:
    dual, root, left, earned = (
        Bandit(w.array([0])),
        w.count("T^(1/3)", 2),
        w.real("left"),
        w.real("earned", 0),
    )
    problem = w.shipped(bwk.Problem)(3, 1, root**3, w.positive("B", root**3))
    policy = w.shipped(bwk.OptimisticLagrange)(dual, wait=2)(problem, None)
    w.equal([policy.left, policy.idle], [problem.budget, 0], "it starts with the budget")
    mean, rounds, cost = w.reals("mean", (2, 2), 0, 1), w.count("rounds left", 1), w.reals("c", 1, 0, 1)
    put(policy, mean=mean, N=[1, 1], free=2, t=root**3 - rounds - 1, left=left + cost[0], earned=earned)
    tells_dual(w, policy, dual, 2, 0, cost)
    poor = all(r * root <= 4 * k for r in mean[:, 1])
    spare = all(r == 0 or 4 * c * rounds >= 5 * left for c, r in mean)
    waits = poor and spare and earned > 0
    w.equal([policy.idle, policy.left], [2 * waits, left], "it waits if every arm is poor and leaves time")
    for idle in (1, 0) if waits else ():
        w.equal(policy.act(w.array([1])), 2, "it waits with null")
        policy.observe(2, 0, 0 * cost)
        dual.heard(w, "to the dual, a wait is a forced round")
        w.equal([policy.idle, policy.free], [idle, 3], "it counts the wait down")


SLIVKINS = "Slivkins, Sankararaman, Foster 2023"
CLAIMS = [
    proof(
        "dual-descent.update",
        "For 3 arms and 2 resources, DualDescent plays the best reply to any prices.",
        dual_descent,
        control=NEAR,
        source="Balseiro, Lu, Mirrokni",
    ),
    proof(
        "lagrange-cbwlc.update",
        "For 2 arms and 2 resources, LagrangeCBwLC's search takes Newton's steps, and ends only at the "
        "inverse-gap weights of r̂ − q·ĉ at γ/(1 + ‖q‖₁), within 10⁻⁹.",
        contextual,
        control=NEAR,
        source=SLIVKINS,
    ),
    proof(
        "inverse-gaps.step",
        "For 2 arms, inverse-gap weights lose to the best arm at most (n − 1)/γ + (γ/4) p·error², at a γ "
        "within 10⁻⁹ of the one asked for.",
        inverse_gap_step,
        {"n": 2},
        control=1 / NEAR,
    ),
    proof(
        "sliding-window.choice",
        "For 3 arms, a hard and a soft resource, SlidingWindow plays the arm whose intervals allow the most.",
        window_choice,
        control=NEAR,
    ),
    proof(
        "sliding-window.update",
        "For one real arm and a window of 2, over any 4 rounds, its intervals are those of the pulls in "
        "the window.",
        window_slides,
        {"size": 2},
        control=NEAR,
    ),
    proof(
        "primal-dual.update",
        "For 2 real arms and one resource, PrimalDualBwK pulls the best bang for the buck, and keeps the "
        "paper's confidence bounds.",
        primal_dual,
        control=NEAR,
        source="Badanidiyuru, Kleinberg, Slivkins 2018",
    ),
    proof(
        "optimistic-lagrange.choice",
        "For one real arm and one resource, OptimisticLagrange plays it exactly when its stated index is "
        "positive.",
        optimist_choice,
        control=NEAR,
    ),
    proof(
        "optimistic-lagrange.update",
        "For one real arm and one resource, it keeps the mean and the variance of the arm's outcomes.",
        optimist_counts,
        control=NEAR,
    ),
    proof(
        "optimistic-lagrange.ranking",
        "For 2 real arms whose forecasts are certain, it plays the best reply to its prices.",
        optimist_ranks,
        control=NEAR,
    ),
    proof(
        "optimistic-lagrange.forgetting",
        "For one real arm, it starts afresh exactly when the rewards stray by over s deviations and s²/3.",
        optimist_forgets,
        control=NEAR,
    ),
    proof(
        "optimistic-lagrange.waiting",
        "For 2 real arms, it waits exactly when each pays at most 4/T^(1/3) and leaves time to spare.",
        optimist_waits,
        control=NEAR,
    ),
]
