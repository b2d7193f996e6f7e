"""What LagrangeBwK and its variants pay their learners, whichever those are."""

import math
from fractions import Fraction
from typing import Any

import bwk_ref as bwk
from bwk_ref.algorithms.switch import Checked
from bwk_ref.learners import Game
from proofs_check.arithmetic.proof import proof
from proofs_check.arithmetic.world import World, put
from proofs_check.claims.proofs.learners import estimates, tsallis_plays
from proofs_check.claims.proofs.parts import NEAR, Bandit, Draws, Full, Part, classical, outcomes

N, D = 3, 2
FEEDBACK = {"full": False}, {"full": True}


def primal(w: World, full: bool, n: int = N) -> Part:
    return (Full if full else Bandit)(w.mixture("x", n))


def paid(w: World, policy: Any, learner: Part, arm: int, rewards: Any, costs: Any) -> tuple[Any, Any]:
    """Plays a round. Returns the arms whose gains the learner was told, and those gains."""
    w.equal(policy.act()[: len(learner.answer)], learner.answer, "it plays the primal's distribution")
    if isinstance(learner, Full):
        policy.observe_all(arm, rewards, costs)
        return slice(len(learner.answer)), learner.once(w, "the primal is paid")[0]
    policy.observe(arm, rewards[arm], costs[arm])
    action, gain = learner.once(w, "the primal is paid")
    w.equal(action, arm, "the primal is paid for the arm played")
    return arm, gain


def lagrangian(w: World, policy: Any, learner: Part, lam: Any, prices: Any, rent: Any) -> Any:
    """The gain is r − prices·c − rent, mapped from [−λ, 1] to [0, 1]. Returns the costs of the arm played."""
    arm, (rewards, costs) = w.choice("arm", range(N)), outcomes(w, N, len(prices))
    arms, gains = paid(w, policy, learner, arm, rewards, costs)
    w.equal(
        (1 + lam) * gains - lam, (rewards - costs @ prices - rent)[arms], "the primal is paid the Lagrangian"
    )
    return costs[arm]


def games(w: World, problem: Any, rho: Any, *sized: tuple[Part, int]) -> None:
    for part, n in sized:
        game = part.setting
        w.equal([game.n_actions, game.horizon, game.rho], [n, problem.horizon, rho], "each learner's game")


def lagrange(w: World, k: Any, full: bool) -> None:
    problem = w.shipped(bwk.Problem)(N, D, w.count("T", 1), w.positive("B"))
    learner, dual, rho = primal(w, full), Full(y := w.mixture("y", D + 1)), min(problem.rho, 1)
    policy = w.shipped(bwk.LagrangeBwK)(learner, dual)(problem, None)
    games(w, problem, rho, (learner, N), (dual, D + 1))
    cost = lagrangian(w, policy, learner, 1 / rho, k * y[:-1] / rho, y[-1])
    dual.heard(w, "the dual is paid the costs, and ρ of time", [*cost, rho])
    _, gains = paid(w, policy, learner, 0, *outcomes(w, N, D))
    w.at_most([0 * gains, gains], [gains, 0 * gains + 1], "a gain is in [0, 1]")


def random_guess(w: World, k: Any, full: bool) -> None:
    problem, learner, dual = classical(w, N, D), primal(w, full), Full(y := w.mixture("y", D))
    given = w.choice("guesses", [False, True])
    low = w.positive("low") if given else w.math.sqrt(problem.horizon)
    high = low * w.real("high/low", 1) if given else problem.horizon
    policy = w.shipped(bwk.RandomGuess)((low, high) if given else None, learner, dual)(
        problem, rng := Draws(w)
    )
    guess = low * w.math.exp(rng.drawn[0] * w.math.log(high / low))
    games(w, problem, problem.rho, (learner, N), (dual, D))
    lam = guess / ((D + 1) * problem.budget)
    dual.heard(w, "the dual is paid the costs", lagrangian(w, policy, learner, lam, k * lam * y, 0))


def vector_bwk(w: World, k: Any, p: int | None, stochastic: bool) -> None:
    """The potential's weights are proved on their own, so here they are any."""
    T, B, opt = w.count("T", 1), w.positive("B", 8), w.positive("opt", 10**11)
    problem, learner = w.shipped(bwk.Problem)(N, D, T, B, norm=p or math.inf), primal(w, True)
    policy = w.shipped(bwk.StochasticVectorBwK if stochastic else bwk.VectorBwK)(opt, learner)(problem, None)
    ones = w.math.sqrt(D) if p else 1
    if stochastic:
        psi, r = policy.dual_learner, (1 if ones >= B else 2) if p else math.inf  # the least r with r³ ≥ B/N
        w.true(psi.r == r, "r = ⌈(B/N)^(1/3)⌉")
        w.equal(psi.epsilon**2 * B, (p + r) * ones if p else w.math.log(D + 1), "the potential's ε")
        lam, y = opt / B * ones * (w.math.pow(2, Fraction(1, int(r))) if p else 1), w.mixture("y", D + 1)
        put(policy, dual_learner=(dual := Full(y)))
    else:
        psi, smoothing = (
            policy.dual_learner.learner,
            p * (w.math.exp(w.math.log(D) / p) - 1) if p else w.math.log(D),
        )
        w.equal(psi.epsilon, min(2 * smoothing / B, 1), "the potential's ε")
        lam, y = opt / (2 * B) * ones, w.array([*w.mixture("y", D), 0])
        put(policy.dual_learner, learner=(dual := Full(y[:-1])))
    w.true(
        psi.p == (p or math.inf) and len(psi.load) == D + stochastic, "the potential has the budget's norm"
    )
    cost = lagrangian(w, policy, learner, lam, k * lam * y[:-1], lam * y[-1] * B / T)
    dual.heard(w, "the load gains the costs", [*cost, *[B / T] * stochastic])


def vector_costs(w: World, k: Any, full: bool) -> None:
    problem, learner = classical(w, N, D), primal(w, full, N - 1)
    opt = w.choice("opt", [None, w.positive("opt")])
    policy = w.shipped(bwk.VectorCosts)(opt, learner)(problem, None)
    epsilon = 1 / (5 * opt) if opt else w.math.sqrt(w.math.log(D) / problem.horizon)
    w.equal(policy.potential.epsilon, min(epsilon, 1), "the potential's ε")
    put(policy, potential=(potential := Full(y := w.mixture("y", D))))
    w.distribution(policy.act(), N)
    arm, (rewards, costs) = w.choice("arm", range(N - 1)), outcomes(w, N, D)
    arms, gains = paid(w, policy, learner, arm, rewards, costs)
    w.equal(1 - gains, k * (costs @ y)[arms], "the loss is the weighted cost")
    potential.heard(w, "the load gains the costs", costs[arm])


def check_and_switch(w: World, k: Any) -> None:
    problem, x, prices = classical(w, N, D), w.mixture("prediction", N), w.reals("prices", D, 0)
    policy, rho = w.shipped(bwk.CheckAndSwitch)(x, prices)(problem, None), problem.rho
    w.equal(policy.act(), x, "it starts with the predicted mixture")
    w.distribution(y := policy.dual_learner.act(), D + 1)
    w.equal(y[:-1] * max(1 / rho, sum(prices)), prices, "it starts with the predicted prices, within 1/ρ")
    units = [policy.primal_learner.unit, policy.dual_learner.unit]
    w.equal(units, [1 + 1 / rho, 1 / rho], "regrets are in the Lagrangian's units")
    learner, dual = primal(w, True), Full(y := w.mixture("y", D + 1))
    put(policy, primal_learner=learner, dual_learner=dual)
    _, gains = paid(w, policy, learner, 0, *(outcome := outcomes(w, N, D)))
    rewards, costs = outcome
    payoffs = rewards - k * costs @ y[:-1] / rho - y[-1]
    w.equal((1 + 1 / rho) * gains - 1 / rho, payoffs, "the primal is paid the Lagrangian")
    dual.heard(w, "the dual is paid the mixture's costs", [*(learner.answer @ costs), rho])


def checked(w: World, k: Any) -> None:
    T, rho, unit, x = w.count("T", 1), w.positive("ρ", 1), w.positive("unit"), w.mixture("prediction", 2)
    learner = w.shipped(Checked)(x, fallback := Full(w.mixture("x", 2)), unit)(Game(2, T, rho), None)
    w.equal([*learner.regrets, learner.t, learner.switched], 0, "it starts with the prediction")
    h_1 = 3 / rho * w.math.sqrt(2 * w.math.log(8 * T * T))
    w.equal(learner.h_1 * unit, k * h_1, "h(t) = (3/ρ)√(2t ln(8T²))")
    regrets, t, switched, h_1 = (
        w.reals("regret", 2),
        w.count("t", 1),
        w.choice("switched", [False, True]),
        w.positive("h"),
    )
    put(learner, regrets=regrets, t=t - 1, switched=switched, h_1=h_1)
    w.equal(learner.act(), fallback.answer if switched else x, "it plays the prediction until it switches")
    learner.observe_all(gains := w.reals("g", 2, 0, 1))
    if switched:
        fallback.heard(w, "after the switch its learner is paid", gains)
        return w.true(learner.switched, "a switch is for good")
    regrets += gains - x @ gains
    w.equal([*learner.regrets, learner.t, len(fallback.calls)], [*regrets, t, 0], "it sums the regrets")
    due = t >= w.math.sqrt(T) and max(regrets) > h_1 * w.math.sqrt(t)
    w.true(learner.switched == due, "it switches once √T rounds have passed and the regret exceeds h(t)")


def scaled(w: World, k: Any, estimate: bool) -> None:
    most, n = w.reals("max_cost", D, 0, 1), N if estimate else 2
    problem, dual = classical(w, n, D, max_cost=tuple(most)), Full(y := w.mixture("y", D + 1))
    eta, root = w.positive("η"), w.positive("√S")  # S after this round
    policy, prices = w.shipped(bwk.ScaledLagrangeBwK)(eta * root, dual)(problem, None), y[:-1] / problem.rho
    games(w, problem, problem.rho, (dual, D + 1))
    w.equal([*policy.G, policy.S, min(policy.x, 1)], [*[0] * n, 0, 1], "it starts with no payoffs")
    if not estimate:
        size = max(prices @ most, 1)
        put(policy, S=root * root - size * size)
        tsallis_plays(w, policy, n, k * eta)
        return w.equal(
            [*policy.prices, policy.S, policy.eta], [*prices, root * root, eta], "S sums the squared ranges"
        )
    put(policy, prices=prices, eta=eta)
    p, (rewards, costs) = w.mixture("p", n, positive=True), outcomes(w, n, D)
    found = estimates(w, policy, w.reals("G", n), p, rewards, costs)
    w.equal(p @ found, rewards - k * costs @ prices, "the estimate of r − prices·c is unbiased")
    for i in range(n):
        w.equal(
            [*found[:i, i], *found[i + 1 :, i]], int(p[i] < eta * eta), "an arm not drawn has its baseline"
        )
    w.equal(
        dual.calls, [([*cost, problem.rho],) for cost in costs], "the dual is paid the costs, and ρ of time"
    )


def baselines(w: World, k: Any) -> None:
    problem, x, (rewards, costs) = classical(w, N, D), w.mixture("ξ", N), outcomes(w, N, D)
    fixed = w.shipped(bwk.Fixed)(x)(problem, None)
    fixed.observe(0, rewards[0], costs[0])
    w.equal(fixed.act(), x, "Fixed plays its mixture")
    policy, arm = (
        w.shipped(bwk.BudgetBlind)(learner := primal(w, False))(problem, None),
        w.choice("arm", range(N)),
    )
    w.equal(paid(w, policy, learner, arm, rewards, costs)[1], k * rewards[arm], "BudgetBlind pays the reward")


SIZES = f"For {N} arms and {D} resources"
SINGLA, DRAGO = "Kesselheim and Singla 2020", "Drago, Celli, Eliáš"
CLAIMS = [
    proof(
        "lagrange.payoffs",
        f"{SIZES}, under both kinds of feedback, LagrangeBwK pays its primal r − λ y·c, mapped to [0, 1], "
        "and its dual the costs.",
        lagrange,
        *FEEDBACK,
        control=NEAR,
        source="Kesselheim, §3",
    ),
    proof(
        "random-guess.payoffs",
        f"{SIZES}, RandomGuess pays the same without time, at λ = g/((d + 1)B), where ln g is uniform.",
        random_guess,
        *FEEDBACK,
        control=NEAR,
        source="Immorlica et al. 2022",
    ),
    proof(
        "vector-bwk.payoffs",
        f"{SIZES}, B ≤ 8 and p = 2 and ∞, both algorithms for an ℓ_p budget pay r − λ c·∇Ψ, at the stated "
        "λ and ε.",
        vector_bwk,
        *({"p": p, "stochastic": stochastic} for p in (2, None) for stochastic in (False, True)),
        control=NEAR,
        source=SINGLA,
    ),
    proof(
        "vector-costs.payoffs",
        f"{SIZES}, VectorCosts never plays null, and its learner's loss is the cost weighted by the "
        "potential.",
        vector_costs,
        *FEEDBACK,
        control=NEAR,
        source=SINGLA,
    ),
    proof(
        "check-and-switch.payoffs",
        f"{SIZES}, CheckAndSwitch starts at its predictions, and pays its dual the mixture's costs.",
        check_and_switch,
        control=NEAR,
        source=DRAGO,
    ),
    proof(
        "check-and-switch.update",
        "For 2 actions, a side switches for good exactly when √T rounds have passed and its regret "
        "exceeds h(t).",
        checked,
        control=NEAR,
        source=DRAGO,
    ),
    proof(
        "scaled-lagrange.update",
        "For 2 arms and 2 resources, ScaledLagrangeBwK plays Tsallis-INF's distribution at η = rate/√S.",
        scaled,
        {"estimate": False},
        control=NEAR,
    ),
    proof(
        "scaled-lagrange.estimate",
        f"{SIZES}, its estimate of r − prices·c is unbiased.",
        scaled,
        {"estimate": True},
        control=NEAR,
    ),
    proof(
        "baselines.payoffs",
        f"{SIZES}, Fixed plays its mixture, and BudgetBlind pays its learner the reward.",
        baselines,
        control=NEAR,
    ),
]
