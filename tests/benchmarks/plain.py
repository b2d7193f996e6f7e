"""Each algorithm as a plain NumPy loop, the way published BwK code is written: the baseline for speed.

Learners and policies are coroutines. A learner yields its distribution and is sent (arm, gains). A policy
yields its distribution or arm and is sent (arm, rewards, costs). Bandit ones read one arm's entry.
One that looks before it acts yields a function of (context, rewards, costs). A forced round has the arm None.
"""

import collections

import numpy as np
from scipy.optimize import linprog

import bwk_ref as bwk


def softmax(scores):
    weights = np.exp(scores - scores.max())
    return weights / weights.sum()


def hedge(n, T, rate=None):
    total, rate = np.zeros(n), np.sqrt(8 * np.log(n) / T) if rate is None else rate
    while True:
        _, gains = yield softmax(rate * total)
        total += gains


def adahedge(n, T):
    total, gap = np.zeros(n), 1e-9
    while True:
        eta = np.log(n) / gap
        p = softmax(eta * total)
        _, gains = yield p
        mix = (np.logaddexp.reduce(eta * (total + gains)) - np.logaddexp.reduce(eta * total)) / eta
        gap, total = gap + max(mix - p @ gains, 0), total + gains


def descent(n, T, scale):
    y = np.zeros(n - 1)
    while True:
        _, gains = yield np.append(y, 1 - y.sum())
        y = np.maximum(y + scale / np.sqrt((n - 1) * T) * (gains[:-1] - gains[-1]), 0)
        if y.sum() > 1:
            y = np.maximum(y - ((np.sort(y)[::-1].cumsum() - 1) / np.arange(1, n)).max(), 0)


def exp3_p(n, T):
    total, root, beta = np.zeros(n), np.sqrt(np.log(n) / (T * n)), np.sqrt(np.log(n / 0.01) / (T * n))
    gamma = min(1.05 * n * root, 1)
    while True:
        p = (1 - gamma) * softmax(0.95 * root * total) + gamma / n
        arm, gain = yield p
        total += beta / p
        total[arm] += gain / p[arm]


def exp3_ix(n, T):
    losses, eta = np.zeros(n), np.sqrt(2 * np.log(n + 1) / (T * n))
    while True:
        p = softmax(-eta * losses)
        arm, gain = yield p
        losses[arm] += (1 - gain) / (p[arm] + eta / 2)


def checked(prediction, learner, T, allowance):
    regrets, t = np.zeros(len(prediction)), 0
    while t < np.sqrt(T) or regrets.max() <= allowance * np.sqrt(t):
        _, gains = yield prediction
        regrets, t = regrets + gains - prediction @ gains, t + 1
    yield from learner


def lagrange(primal, dual, rho, full=False, lam=None, mixture=False):
    """With `lam` given, the dual may have no weight for time."""
    lam, p, y = lam or 1 / rho, next(primal), next(dual)
    while True:
        arm, rewards, costs = yield p
        d, seen = costs.shape[1], slice(None) if full else arm
        time = rho * y[d] if len(y) > d else 0
        gains = (rewards[seen] - lam * (costs[seen] @ y[:d] + time) + lam) / (1 + lam)
        used = p @ costs if mixture else costs[arm]
        p, y = primal.send((arm, gains)), dual.send((arm, np.append(used, rho) if len(y) > d else used))


def scaled(n, d, T, rho):
    dual, total, squares, x = descent(d + 1, T, 0.25), np.zeros(n), 0, 1
    y = next(dual)
    while True:
        prices = y[:d] / rho
        squares += max(prices.sum(), 1) ** 2
        eta = 8 / np.sqrt(squares)
        while abs((p := (eta / 2 * (total.max() - total) + x) ** -2).sum() - 1) > 1e-9:
            x = max(x + p.sum() * (np.sqrt(p.sum()) - 1) / (p**1.5).sum(), 1)
        arm, rewards, costs = yield (p := p / p.sum())
        baseline = p < eta**2
        total += baseline
        total[arm] += (rewards[arm] - prices @ costs[arm] - baseline[arm]) / p[arm]
        y = dual.send((arm, np.append(costs[arm], rho)))


def balance(n, d, T):
    learner, dual = exp3_p(n - 1, T), hedge(d, T, np.sqrt(np.log(d) / T))
    p, g = next(learner), next(dual)
    while True:
        arm, _, costs = yield np.append(p, 0)
        p, g = learner.send((arm, 1 - costs[arm] @ g)), dual.send((arm, costs[arm]))


def ucb1(n, T):
    totals, pulls = np.zeros(n), np.zeros(n)
    for t in range(T + 1):
        arm, rewards, _ = yield t if t < n else np.argmax(totals / pulls + np.sqrt(2 * np.log(t) / pulls))
        totals[arm] += rewards[arm]
        pulls[arm] += 1


def primal_dual(n, d, T, B):
    totals, pulls, v = np.zeros((n - 1, d + 1)), np.zeros((n - 1, 1)), np.ones(d + 1)
    c_rad, epsilon = 2 * np.log(2 * (n - 1) * (d + 1) * T / 0.05), np.sqrt(np.log(d + 1) / B)
    for t in range(T + 1):
        if (arm := t) >= n - 1:
            mean = totals / pulls
            radius = np.sqrt(c_rad * mean / pulls) + c_rad / pulls
            low = np.column_stack([np.maximum(mean - radius, 0)[:, 1:], np.full(n - 1, B / T)])
            arm = np.argmax(np.minimum(mean[:, 0] + radius[:, 0], 1) / (low @ v))
            v *= (1 + epsilon) ** low[arm]
            v /= v.sum()
        arm, rewards, costs = yield arm
        totals[arm] += np.append(rewards[arm], costs[arm])
        pulls[arm] += 1


def paced(n, d, T, B, rng, estimate, updated):
    """Calls SciPy's linprog in every round."""
    totals, pulls, left = np.zeros((n - 1, d + 1)), np.zeros((n - 1, 1)), np.full(d, B)
    squares, restart = totals.copy(), estimate == "bernstein"
    draws, coins = rng.spawn(2)
    left -= restart  # the strict rule's reserve
    for t in range(T + 1):
        if estimate == "posterior":
            successes = np.roll(totals, -1, axis=1)  # the reward is drawn last
            high = low = np.roll(draws.beta(1 + successes, 1 + pulls - successes), 1, axis=1)
        else:
            N = np.maximum(pulls, 1e-9)
            x = np.log(4 * (n - 1) * (d + 1) * T / 0.05)
            mean = totals / N
            sides = np.array([mean, 1 - mean])
            if estimate == "bounds":
                radii = reach(sides, x / N)
            else:
                affordable = B / np.maximum(mean[:, 1:].max(axis=1, keepdims=True), B / T)
                z = np.log1p(affordable / (n - 1) / N) / N
                bernstein = np.sqrt(2 * z * np.maximum(squares / N - mean**2, 0)) + (1 - sides) * z
                floor = 1.3 * np.log(np.maximum(0.1 * B / (n - 1) / N, 1)) / N
                radii = np.maximum(np.minimum(bernstein, reach(sides, z)), reach(sides, floor))
            high, low = np.minimum(mean + radii[0], 1), np.maximum(mean - radii[1], 0)
        pace = np.maximum(left, 0) / max(T - t, 1) if updated else np.full(d, B / T)
        x = linprog(-high[:, 0], np.vstack([low[:, 1:].T, np.ones(n - 1)]), np.append(pace, 1)).x
        p = np.maximum(np.append(x, 1 - x.sum()), 0)
        arm, rewards, costs = yield p / p.sum()
        if arm < n - 1:
            outcome = np.append(rewards[arm], costs[arm])
            totals[arm] += coins.random(d + 1) < outcome if estimate == "posterior" else outcome
            squares[arm] += outcome**2
            pulls[arm] += 1
            left -= costs[arm]
            if restart and rewards[arm] > 0:
                totals[:] = squares[:] = pulls[:] = restart = False


def reach(mean, z):
    return np.minimum(np.sqrt(2 * z * np.minimum(0.25, 1 - mean)), z + np.sqrt(z * (z + 2 * mean)))


def fixed(mixture):
    while True:
        yield mixture


def augmented(xi, problem, rng, variant):
    n, d, T, B = problem.n_arms, problem.n_resources, problem.horizon, problem.budget
    bandit = variant == "bandit"
    p_A, p_W, B_A, B_W = (bwk.AugmentedBandit(xi) if bandit else bwk.AugmentedFull(xi, budgets=variant)).plan(
        problem
    )
    own = B_W if bandit else B
    worst_case = lagrange(exp3_p(n, T) if bandit else hedge(n, T), hedge(d + 1, T), own / T, not bandit)
    p, spent_A, spent_W, shadow = next(worst_case), np.zeros(d), np.zeros(d), np.zeros(d)
    while True:
        live_A = (spent_A <= (B if variant == "virtual" else B_A) - 1).all()
        live_W = (shadow <= own - 1).all() and (variant != "split" or (spent_W <= B_W - 1).all())
        proposal, u = rng.choice(n, p=p) if (shadow <= own - 1).all() else 0, rng.random()
        A, W = u < p_A and live_A, p_A <= u < p_A + p_W and live_W
        arm, rewards, costs = yield rng.choice(n, p=xi) if A else proposal if W else n - 1
        spent_A += xi @ costs if variant == "virtual" else A * costs[arm]
        spent_W += W * costs[arm]
        if bandit and not W:
            rewards, costs = np.zeros(n), np.zeros((n, d))
        p, shadow = worst_case.send((proposal, rewards, costs)), shadow + costs[proposal]


def priced(problem, capped, margin=None):
    """The dual of every model. It is sent a free round's cost, or None."""
    T, plan, soft, top = problem.horizon, problem.plan, problem.soft, np.array(problem.max_cost)
    paces, least = plan[:, ~soft], -top * (soft | (problem.refill > 0))
    lam = 1 / paces[paces > 0].min(initial=np.inf)
    lam = lam if not soft.any() else lam + 2 / margin if capped else max(lam, 1)
    eta = lam / np.linalg.norm(np.maximum(top - plan, plan - least), axis=1).max() / np.sqrt(T)
    q = np.zeros(len(soft))
    for t in range(T + 1):
        if (cost := (yield q)) is not None:
            q = np.maximum(q + eta * (cost - plan[t * len(plan) // T]), 0)
            if capped and q.sum() > lam:
                q = np.maximum(q - ((np.sort(q)[::-1].cumsum() - lam) / np.arange(1, len(q) + 1)).max(), 0)


def best_reply(dual):
    def act(context, rewards, costs):
        payoffs = rewards - costs @ q
        return payoffs.argmax() if payoffs.max() > 0 else len(payoffs) - 1

    q = next(dual)
    while True:
        arm, _, costs = yield act
        q = dual.send(None if arm is None else costs[arm])


def inverse_gap(problem, dual):
    """With labels, the ridge regression is a table of sums."""
    K, d, T, m = problem.n_arms - 1, problem.n_resources, problem.horizon, problem.context_size
    if problem.labelled:
        size, pulls, sums = K * m, np.zeros((m, K, 1)), np.zeros((m, K, 1 + d))
    else:
        size, inverse, b = K * (m + 1), np.tile(np.eye(m + 1), (K, 1, 1)), np.zeros((K, m + 1, 1 + d))
    gamma = 2 * np.sqrt(K * T / ((d + 1) * size * (1 + np.log(1 + T / size))))
    scale, q, nu, z, u = np.array(problem.context_scale), next(dual), 1, None, None

    def act(context, rewards, costs):
        nonlocal nu, z, u
        if problem.labelled:
            z = context.argmax()
            y = sums[z] / (pulls[z] + 2)
        else:
            z = np.append(context / scale, 1) / np.sqrt(m + 1)
            u = inverse @ z
            y = np.einsum("ik,ikj->ij", u, b) / (1 + u @ z)[:, None]
        payoffs = np.append(y[:, 0] - y[:, 1:] @ q, 0)
        gaps = gamma / (1 + q.sum()) * (payoffs.max() - payoffs)
        while abs((mass := (p := 1 / (nu + gaps)).sum()) - 1) > 1e-9:
            nu = max(nu + mass * (mass - 1) / (p @ p), 1)
        return p / mass

    while True:
        arm, rewards, costs = yield act
        if arm is not None and arm < K:
            outcome = np.append(rewards[arm], costs[arm])
            if problem.labelled:
                pulls[z, arm] += 1
                sums[z, arm] += outcome
            else:
                inverse[arm] -= np.outer(u[arm], u[arm]) / (1 + u[arm] @ z)
                b[arm] += np.outer(z, outcome)
        q = dual.send(None if arm is None else costs[arm])


def window(problem, dual):
    n, d, T = problem.n_arms, problem.n_resources, problem.horizon
    w = int(min(T, 1 + (T**2 * np.log(2 * (d + 1) * n * T**2 / 0.05) * n / 2) ** (1 / 3)))
    ell, width = np.log(2 * (d + 1) * n * T * w / 0.05), 1 + (problem.soft | (problem.refill > 0))
    totals, pulls, middle = np.zeros((n, 1 + d)), np.zeros((n, 1)), np.append(0.5, 1 - width / 2)
    q, recent = next(dual), collections.deque()
    while True:
        N = np.maximum(pulls, 1e-9)
        mean, radius = np.where(pulls > 0, totals / N, middle), np.minimum(np.sqrt(ell / 2 / N[:, 0]), 1)
        high = (mean[:, 0] - mean[:, 1:] @ q + (1 + q @ width) * radius)[:-1]
        arm, rewards, costs = yield high.argmax() if high.max() > 0 else n - 1
        q, arm = dual.send(None if arm is None else costs[arm]), n - 1 if arm is None else arm
        recent.append((arm, outcome := np.append(rewards[arm], costs[arm])))
        totals[arm] += outcome
        pulls[arm] += 1
        if len(recent) > w:
            arm, outcome = recent.popleft()
            totals[arm] -= outcome
            pulls[arm] -= 1


def scale_free(problem):
    T, plan, (q, theta, G) = problem.horizon, problem.plan, np.zeros((3, problem.n_resources))
    deficit = np.maximum(problem.max_cost - problem.refill, 0) * ~problem.soft
    for t in range(T + 1):
        cost = yield q
        excess = (0 if cost is None else cost) - plan[t * len(plan) // T]
        if cost is not None:
            G = G + excess**2
            root = np.where(G > 0, np.sqrt(G), np.inf)
            theta = np.clip(theta + (excess + deficit / (T - t)) / root, 0, np.log(1 + 5 * T))
            q = 0.2 * np.expm1(theta) / root
        deficit = deficit + excess


def optimistic(problem, dual):
    K, d, T, m = problem.null_arm, problem.n_resources, problem.horizon, problem.context_size
    blind, size, pace = "contexts" not in problem.features, m + (not problem.labelled), problem.pace
    explore, revisit = 1 if blind else 0.25, 3 if "plan" in problem.features else 0.5 if blind else 0.25
    surprise, left, idle = np.zeros(K), problem.budget * d, 0
    (N, last), (mean, squares), least = np.zeros((2, K)), np.zeros((2, K, d + 1)), np.zeros(d)
    pulls, sums = np.zeros((m, K)), np.zeros((m, K, d + 1))
    inverse, b = np.tile(np.diag([0.1] * m + [1e3]), (K, 1, 1)), np.zeros((K, m + 1, d + 1))
    q, z, u, w, centre, spread, free, earned, hope, doubt = next(dual), *[0] * 9

    def act(context, rewards, costs):
        nonlocal z, u, w, centre, spread, hope, doubt
        if problem.labelled:
            h = 1 / (pulls[z := context.argmax()] + 10)
            y, w = (sums[z] + 10 * mean) * h[:, None], h + (10 * h) ** 2 / np.maximum(N, 1)
        else:
            spread = spread + (context - centre) ** 2 * free / (free + 1)
            centre = centre + (context - centre) / (free + 1)
            z = np.append((context - centre) / np.sqrt(m * spread / (free + 1) + 1e-300), 1)
            u = inverse @ z
            y, w = np.einsum("ik,ikj->ij", u, b), u @ z
        if N.min() == 0 or idle:
            return N.argmin() if N.min() == 0 else K
        usual, price, weights = (1 + earned) / (1 + free), mean[:, :-1] @ q, np.append(-q, 1)
        affordable = (T - t) * usual / (usual + np.maximum(price, 0))
        zw = (np.log1p(affordable * w / (K * size)) * explore + doubt) * w
        high = y @ weights + np.sqrt(2 * zw * (squares @ weights**2) / N) + zw * (1 + price - q @ least)
        hope = max(high.max(), 0)
        high += revisit * usual * (free - last) / (K * np.sqrt(T))
        doubt = 0 if (y @ weights).max(initial=0) + q @ pace > 0 else doubt + 0.1
        return high.argmax() if high.max() > 0 else K

    for t in range(T + 1):
        arm, rewards, costs = yield act
        if idle and arm == K:
            arm, idle = None, idle - 1
        if arm is not None and arm < K:
            outcome, least = np.append(costs[arm], rewards[arm]), np.minimum(least, costs[arm])
            surprise[arm] += (rewards[arm] - mean[arm, -1]) * (N[arm] > 0)
            if blind and abs(surprise[arm]) > 4 * (np.sqrt(squares[arm, -1]) + 4 / 3):
                N[arm] = surprise[arm] = squares[arm] = pulls[:, arm] = sums[:, arm] = 0
            N[arm] += 1
            squares[arm] += (outcome - mean[arm]) ** 2 * (1 - 1 / N[arm])
            mean[arm] += (outcome - mean[arm]) / N[arm]
            last[arm] = free if rewards[arm] - q @ costs[arm] < hope else last[arm]
            if problem.labelled:
                pulls[z, arm] += 1
                sums[z, arm] += outcome
            else:
                inverse[arm] -= np.outer(u[arm], u[arm]) / (1 + w[arm])
                b[arm] += np.outer(z, outcome)
        if arm is not None:
            free, earned = free + 1, earned + rewards[arm]
        if arm is not None and not problem.features:
            left, paying = left - costs[arm].sum(), mean[mean[:, -1] > 0]
            spare = paying[:, :-1].sum(axis=1) >= 1.25 * left / max(T - t - 1, 1)
            idle = 15 if earned and spare.all() and mean[:, -1].max() <= 4 / T ** (1 / 3) else idle
        q = dual.send(None if arm is None else costs[arm])


def handover(problem, first, fallback, rng):
    K, d, T, rho = problem.null_arm, problem.n_resources, problem.horizon, problem.rho
    gamma, log = rho * min(0.01, (K / problem.budget) ** (1 / 3) / 4), np.log(200 * K * (d + 1))
    Delta = (K / gamma + 1) / 2 * (np.sqrt(2 * gamma * T / K * log) + 2 * log / 3)
    totals, own, act = np.zeros((K, d + 1)), np.zeros(d + 1), next(first)
    for t in range(1, T + 2):
        arm, exploring = act(np.ones(1), None, None), rng.random(2)[1] < gamma
        arm, rewards, costs = yield int(K * rng.random()) if exploring else arm
        act, outcome = first.send((arm, rewards, costs)), np.append(rewards[arm], costs[arm])
        own += outcome
        if exploring:
            totals[arm] += (outcome - 0.5) * K / gamma
        if t % int(T**0.5) == 0:
            low, high = ((0.5 + (totals + side * Delta) / t).clip(0, 1) for side in (-1, 1))
            best = -linprog(-low[:, 0], np.vstack([high[:, 1:].T, np.ones(K)]), [*[rho] * d, 1]).fun
            if own[0] < t * best or own[1:].max() > rho * (t + Delta):
                yield from fallback


def _margin(advice):
    return 1 / max(advice.prices @ advice.instance.cost_unit / advice.instance.max_reward, 1)


ON_ONE_DUAL = {
    "dual-descent": lambda problem, _: best_reply(priced(problem, False)),
    "lagrange-cbwlc": lambda problem, _: inverse_gap(problem, priced(problem, not problem.soft.any())),
    "refill-primal-dual": lambda problem, _: inverse_gap(problem, priced(problem, True)),
    "soft-capped": lambda problem, advice: inverse_gap(problem, priced(problem, True, _margin(advice))),
    "soft-uncapped": lambda problem, _: inverse_gap(problem, priced(problem, False)),
    "sliding-window": lambda problem, _: window(problem, priced(problem, not problem.soft.any())),
}


def policy(name, problem, advice, rng):
    if name == "recommended-default":
        dual = scale_free(problem)
        if not problem.features:
            safe = policy("recommended-adversarial", problem, advice, rng)
            return handover(problem, optimistic(problem, dual), safe, rng)
        return best_reply(dual) if "preview" in problem.features else optimistic(problem, dual)
    if name in ON_ONE_DUAL:
        return ON_ONE_DUAL[name](problem, advice)
    n, d, T, B, rho = problem.n_arms, problem.n_resources, problem.horizon, problem.budget, problem.rho
    xi, y, h = advice.mixture, np.append(rho * advice.prices, 0), 3 * np.sqrt(2 * np.log(8 * T**2))
    y[-1] = max(1 - y.sum(), 0)
    rate, guess = min(2 * np.log(d) / B, 1), 0
    if name.endswith("guess"):
        guess = T ** ((1 + rng.random()) / 2) if name == "random-guess" else 2 ** rng.integers(T.bit_length())
    return {
        "recommended-stochastic": paced(n, d, T, B, rng, "bernstein", True),
        "recommended-adversarial": scaled(n, d, T, rho),
        "recommended-full": lagrange(adahedge(n, T), descent(d + 1, T, 0.5), rho, True),
        "lagrange": lagrange(exp3_p(n, T), hedge(d + 1, T), rho),
        "lagrange-ix": lagrange(exp3_ix(n, T), hedge(d + 1, T), rho),
        "lagrange-full": lagrange(hedge(n, T), hedge(d + 1, T), rho, True),
        "primal-dual": primal_dual(n, d, T, B),
        "ucb-bwk": paced(n, d, T, B, rng, "bounds", False),
        "thompson": paced(n, d, T, B, rng, "posterior", False),
        "thompson-updated": paced(n, d, T, B, rng, "posterior", True),
        "random-guess": lagrange(exp3_p(n, T), hedge(d, T), rho, lam=guess / (d + 1) / B),
        "vector-costs": balance(n, d, T),
        "vector-bwk-guess": lagrange(exp3_p(n, T), hedge(d, T, rate), rho, lam=guess / (2 * B)),
        "ucb1": ucb1(n, T),
        "fixed": fixed(xi),
        "augmented-full": augmented(xi, problem, rng, "virtual"),
        "augmented-split": augmented(xi, problem, rng, "split"),
        "augmented-bandit": augmented(xi, problem, rng, "bandit"),
        "vector-bwk": lagrange(exp3_p(n, T), hedge(d, T, rate), rho, lam=advice.value / (2 * B)),
        "vector-bwk-stochastic": lagrange(
            exp3_p(n, T), hedge(d + 1, T, np.sqrt(np.log(d + 1) / B)), rho, lam=advice.value / B
        ),
        "check-and-switch": lagrange(
            checked(xi, hedge(n, T), T, h / (1 + rho)),
            checked(y, hedge(d + 1, T), T, h),
            rho,
            True,
            mixture=True,
        ),
    }[name]


def rounds(name, rewards, costs, problem, advice, contexts=None):
    """Plays scenarios that are drawn uniformly, and yields the reward of each round."""
    rng = np.random.default_rng(0)
    player, spent = policy(name, problem, advice, rng), np.zeros(problem.n_resources)
    contexts, refill = np.ones((len(rewards), 1)) if contexts is None else contexts, problem.refill
    limit, refills = np.where(problem.soft, np.inf, problem.budgets - 1 + refill), refill.any()
    action = next(player)
    for row in rng.integers(len(rewards), size=min(problem.horizon, 10**6)):
        if (spent > limit).any():
            if not refills:
                return
            arm = None
        else:
            action = action(contexts[row], rewards[row], costs[row]) if callable(action) else action
            arm = rng.choice(problem.n_arms, p=action) if isinstance(action, np.ndarray) else action
            spent += costs[row, arm]
        if refills:
            limit += refill
        action = player.send((arm, rewards[row], costs[row]))
        yield 0 if arm is None else rewards[row, arm]
