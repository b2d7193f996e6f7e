"""Each learner's round, from any state: its play, its estimate, and the step that its bound sums."""

from fractions import Fraction
from typing import Any

import bwk_ref as bwk
from bwk_ref.learners import Game
from bwk_ref.numerics import pick
from proofs_check.arithmetic import lemmas
from proofs_check.arithmetic.proof import proof
from proofs_check.arithmetic.world import World, put
from proofs_check.claims.proofs.parts import NEAR, TENTH, uniform, with_ties
from proofs_check.framework.claim import Claim

NEWTON = Fraction(1, 10**9)
BUBECK = "Bubeck, Cesa-Bianchi 2012"


def started(w: World, learner: Any, n: int, T: Any = None, **options: Any) -> Any:
    return w.shipped(learner)(**options)(Game(n, w.count("T", 1) if T is None else T), None)


def hedge_allowance(eta: Any) -> Any:
    """What a round may add to the potential ln(Σ e^(ηG))/η, beyond the mixture's gain."""
    return eta / 8


def descent_allowance(eta: Any, squared_gradient: Any) -> Any:
    """What a round may lose to any point u, beyond the fall of the potential ‖u − y‖²/(2η)."""
    return eta * squared_gradient / 2


def gibbs(w: World, p: Any, scores: Any) -> None:
    """p maximises p·scores + its entropy: scores − ln p is the same for every action."""
    w.distribution(p, len(scores))
    for i in range(1, len(p)):
        w.equal(p[i], p[0] * w.math.exp(scores[i] - scores[0]), "p ∝ exp(ηG)")


def sampling(w: World, k: Any, n: int) -> None:
    p, u = w.mixture("p", n), uniform(w)
    arm = w.shipped(pick)(p, u)
    w.true(0 <= arm < n and sum(p[:arm]) <= k * u < sum(p[: arm + 1]), "u is in the arm's interval")
    w.equal(w.shipped(pick)(n - 1, u), n - 1, "an arm is played as it is")


def hedge(w: World, k: Any, n: int) -> None:
    tuned = started(w, bwk.Hedge, n, T := w.count("T", 1))
    w.equal(w.math.log(n) / tuned.eta, hedge_allowance(tuned.eta) * T, "the default η balances the bound")
    learner = started(w, bwk.Hedge, n, T, rate=(eta := w.positive("η")))
    w.equal(learner.act() * n, 1, "it starts uniform")
    put(learner, G=(G := with_ties(w, w.reals("G", n))), p=w.reals("old p", n))
    gibbs(w, learner.act(), k * eta * G)
    learner.observe_all(g := w.reals("g", n, 0, 1))
    w.equal(learner.G, G + g, "G sums the gains")


def hedge_step(w: World, k: Any, n: int) -> None:
    learner, exp = started(w, bwk.Hedge, n, rate=(eta := w.positive("η"))), w.np.exp
    put(learner, G=(G := with_ties(w, w.reals("G", n))))
    p, g = learner.act().copy(), w.reals("g", n, 0, 1)
    learner.observe_all(g)
    ratio, mean = exp(eta * learner.G).sum() / exp(eta * G).sum(), p @ g
    chord = 1 - mean + mean * exp(eta)
    tangents = [
        (p[i] * exp(eta * g[i]) * weight, w.lemma(lemmas.TANGENT, eta * (end - g[i])))
        for i in range(n)
        for end, weight in ((0, 1 - g[i]), (1, g[i]))
    ]
    w.at_most(ratio, chord, "exp lies below its chord", because=tangents)
    rise, most = w.math.log(ratio), w.math.log(chord)
    hints = [
        (1 / eta, w.lemma(lemmas.HOEFFDING, eta, mean)),
        (1 / eta, w.lemma(lemmas.TANGENT, rise - most)),
        (1 / (eta * chord), chord - ratio),
    ]
    w.at_most(rise / eta, mean + k * hedge_allowance(eta), "the potential rises by at most p·g + η/8", hints)


def adahedge(w: World, k: Any, n: int) -> None:
    learner = started(w, bwk.AdaHedge, n)
    w.true(0 < learner.Delta < Fraction(1, 10**99), "Δ starts next to 0")
    w.equal(learner.act() * n, 1, "it starts uniform")
    G, Delta, g = with_ties(w, w.reals("G", n, high=0)), w.positive("Δ"), w.reals("g", n, 0, 1)
    G[w.choice("leader", range(n))] = 0
    G = w.array([0 if x == 0 else x for x in G])
    put(learner, G=G, Delta=Delta, W=w.real("old W"))
    eta = w.math.log(n) / Delta
    gibbs(w, p := learner.act().copy(), k * eta * G)
    learner.observe_all(g)
    w.equal(learner.G, G + g - (lead := max(G + g)), "G sums the gains, with the leader at 0")
    mix = lead + w.math.log(p @ w.np.exp(eta * (g - lead))) / eta
    w.equal(learner.Delta, Delta + max(mix - p @ g, 0), "Δ sums the mixability gaps")


def projects(w: World, before: Any, step: Any, after: Any, cap: Any) -> None:
    """`after` is the point nearest before + step that is at least 0 and sums to at most `cap`, if any.

    That is so exactly when it is in that set, and no direction within the set leads nearer.
    """
    w.at_most(0, after, "the point is feasible")
    outward = before + step - after
    w.at_most(0, outward @ after, "it is the projection")
    if cap is None:
        w.at_most(outward, 0, "it is the projection")
    else:
        w.at_most(sum(after), cap, "the point is feasible")
        w.at_most(cap * outward, outward @ after, "it is the projection")


def descends(w: World, k: Any, before: Any, eta: Any, g: Any, after: Any, u: Any, hints: Any) -> None:
    fall = ((u - before) @ (u - before) - (u - after) @ (u - after)) / (2 * eta)
    squares = [(1 / (2 * eta), x * x) for x in before + eta * g - after]
    allowed = fall + k * descent_allowance(eta, g @ g)
    w.at_most((u - before) @ g, allowed, "(u − y)·g ≤ the potential's fall + η‖g‖²/2", [*squares, *hints])


def gradient_descent(w: World, k: Any, n: int) -> None:
    T, scale, start = w.count("T", 1), w.positive("scale"), w.real("start", 0, 1)
    tuned = started(w, bwk.GradientDescent, n, T, scale=scale, start=start)
    w.equal(tuned.act(), [*[start / (n - 1)] * (n - 1), 1 - start], "the first weights share `start`")
    w.equal(scale * scale / (2 * tuned.eta), descent_allowance(tuned.eta, n - 1) * T, "η balances the bound")
    learner = started(w, bwk.GradientDescent, n, T, rate=(eta := w.positive("η")))
    put(learner, y=(y := w.mixture("y", n)))
    learner.observe_all(gains := w.reals("g", n, 0, 1))
    w.distribution(after := learner.act(), n)
    projects(w, y[:-1], k * eta * (gains[:-1] - gains[-1]), after[:-1], 1)


def gradient_descent_step(w: World, k: Any, n: int) -> None:
    learner = started(w, bwk.GradientDescent, n, rate=(eta := w.positive("η")))
    put(learner, y=(y := w.mixture("y", n)))
    learner.observe_all(gains := w.reals("g", n, 0, 1))
    after, g = learner.act()[:-1], gains[:-1] - gains[-1]
    for u in w.np.eye(n)[:, :-1]:  # both sides are linear in u, so the corners suffice
        descends(w, k, y[:-1], eta, g, after, u, [(1 / eta, (y[:-1] + eta * g - after) @ (after - u))])


def estimates(w: World, learner: Any, G: Any, p: Any, *outcomes: Any) -> Any:
    """A row for each action that could be drawn: what `observe` then adds to G."""
    rows = []
    for action in range(len(p)):
        put(learner, G=G, p=p)
        learner.observe(action, *(outcome[action] for outcome in outcomes))
        rows.append(learner.G - G)
    return w.array(rows)


def exp3(w: World, k: Any, n: int, implicit: bool) -> None:
    learner = started(w, bwk.Exp3IX if implicit else bwk.Exp3, n, T := w.count("T", 1))
    eta, gamma = learner.eta, learner.eta / 2 if implicit else 0
    w.equal(w.math.log(n + implicit) / eta, eta * T * n / 2, "η balances the bound")
    w.equal(learner.act() * n, 1, "it starts uniform")
    p, gains = w.mixture("p", n, positive=True), w.reals("g", n, 0, 1)
    losses = -estimates(w, learner, G := with_ties(w, w.reals("G", n)), p, gains)
    w.equal(losses, w.np.diag(losses.diagonal()), "only the action drawn has a loss")
    w.equal(p @ losses, k * (1 - gains) * p / (p + gamma), "the mean estimate is the loss times p/(p + γ)")
    put(learner, G=G, eta=(eta := w.positive("η")))
    gibbs(w, learner.act(), eta * G)


def exp3_step(w: World, k: Any, n: int) -> None:
    learner, exp = started(w, w.choice("learner", [bwk.Exp3, bwk.Exp3IX]), n), w.np.exp
    put(learner, G=(G := with_ties(w, w.reals("G", n))), eta=(eta := w.positive("η")))
    p, action = learner.act().copy(), w.choice("action", range(n))
    learner.observe(action, w.real("g", 0, 1))
    loss, ratio = G - learner.G, exp(eta * learner.G).sum() / exp(eta * G).sum()
    hints = [(p[action], w.lemma(lemmas.LOSS, eta * loss[action]))]
    allowed = 1 - eta * (p @ loss) + k * eta * eta * (p @ (loss * loss)) / 2
    w.at_most(ratio, allowed, "W′/W ≤ 1 − η p·ℓ + η² p·ℓ²/2", hints)


def exp3_p(w: World, k: Any, n: int) -> None:
    T, delta = w.count("T", 1), w.positive("δ", 1)
    w.assume(delta < 1)
    learner, log = started(w, bwk.Exp3P, n, T, delta=delta), w.math.log
    w.equal(learner.beta * T * n, log(n / delta) / learner.beta, "β balances the bound")
    w.equal(learner.eta**2 * T * n, Fraction(95, 100) ** 2 * log(n), "η = 0.95 √(ln n/(Tn))")
    w.equal(learner.gamma, min(learner.eta * n * 105 / 95, 1), "γ = 1.05 √(n ln n/T), up to 1")
    w.equal(learner.act() * n, 1, "it starts uniform")
    eta, beta, gamma = w.positive("η"), w.positive("β"), w.real("γ", 0, 1)
    put(learner, eta=eta, beta=beta, gamma=gamma, G=(G := with_ties(w, w.reals("G", n))))
    w.distribution(p := learner.act().copy(), n)
    weights = w.np.exp(eta * (G - G[0]))
    w.equal(p - gamma / n, (1 - gamma) * weights / weights.sum(), "γ is spread evenly, the rest ∝ exp(ηG)")
    p, gains = w.mixture("p", n, positive=True), w.reals("g", n, 0, 1)
    found = estimates(w, learner, G, p, gains) - k * beta / p
    w.equal(p @ found, gains, "the mean estimate is the gain plus β/p")
    w.equal(found, w.np.diag(found.diagonal()), "only the action drawn has more than β/p")


def exp3_p_step(w: World, k: Any, n: int) -> None:
    learner, exp = started(w, bwk.Exp3P, n, 1000), w.np.exp
    eta, beta, p = w.positive("η", 1), w.positive("β", 1), w.mixture("p", n, positive=True)
    w.assume(all((1 + beta) * eta <= x for x in p))  # as p ≥ γ/n, and (1 + β)nη ≤ γ
    put(learner, eta=eta, beta=beta, G=(G := w.reals("G", n)), p=p)
    learner.observe(w.choice("action", range(n)), w.real("g", 0, 1))
    x, weights = eta * (learner.G - G), exp(eta * G)
    hints = [(weights[i], w.lemma(lemmas.GAIN, x[i])) for i in range(n)]
    allowed = weights @ (1 + x + k * lemmas.GAIN.constant * x * x)
    w.at_most(exp(eta * learner.G).sum(), allowed, "W′ ≤ Σ e^(ηG)(1 + ηĝ + 0.72 η²ĝ²)", hints)


def newton(w: World, name: str, guess: Any, value: Any, slope: Any) -> None:
    """A loop repeats only from Newton's step toward value = 1, and with a guess that is again at least 1."""
    w.on_repeat = lambda now: w.equal(now[name], max(guess + (1 - value()) / slope(), 1), "Newton's step")


def tsallis_plays(w: World, learner: Any, n: int, eta: Any) -> None:
    """p maximises p·G + (4/η) Σ √p: the gradient G + 2/(η√p) is the same for every action."""
    gaps = w.reals("η(max G − G)/2", n, 0)
    gaps[w.choice("leader", range(n))] = 0

    def roots(x: Any) -> Any:
        return 1 / (x + gaps)

    put(learner, G=w.real("max G") - 2 * gaps / eta, x=(guess := w.real("guess", 1)))

    def value() -> Any:
        return 1 / w.math.sqrt(roots(guess) @ roots(guess))

    newton(w, "x", guess, value, lambda: value() ** 3 * (roots(guess) ** 3).sum())
    w.distribution(p := learner.act(), n)
    w.at_most(1, learner.x, "the next guess is at least 1")
    mass = (root := roots(learner.x)) @ root
    w.equal(p * mass, root * root, "G + 2/(η√p) is the same for every action, up to p's scale")
    w.at_most([mass - 1, 1 - mass], NEWTON, "that scale is within 10⁻⁹ of 1")


def tsallis(w: World, k: Any, n: int, reduced: bool) -> None:
    learner = started(w, bwk.TsallisINF, n, reduced_variance=reduced)
    w.equal([*learner.G, learner.t, min(learner.x, 1)], [*[0] * n, 0, 1], "it starts with no losses")
    put(learner, t=(t := w.real("√t", 1) ** 2) - 1)
    tsallis_plays(w, learner, n, eta := k * (4 if reduced else 2) / w.math.sqrt(t))
    w.equal([learner.t, learner.eta], [t, eta], "it keeps the round and its η")


def tsallis_estimate(w: World, k: Any, n: int, reduced: bool) -> None:
    learner = started(w, bwk.TsallisINF, n, reduced_variance=reduced)
    put(learner, eta=(eta := w.positive("η")))
    p, gains = w.mixture("p", n, positive=True), w.reals("g", n, 0, 1)
    losses = -estimates(w, learner, w.reals("G", n), p, gains)
    w.equal(p @ losses, k * (1 - gains), "the estimate is unbiased")
    for i in range(n):
        baseline = Fraction(1, 2) if reduced and p[i] >= eta * eta else 0
        w.equal([*losses[:i, i], *losses[i + 1 :, i]], baseline, "an action not drawn has its baseline")


def ucb1(w: World, k: Any, n: int) -> None:
    learner, gains = started(w, bwk.UCB1, n), w.reals("first g", n, 0, 1)
    for action in range(n):
        w.equal(learner.act(), w.np.eye(n)[action], "it plays each action once")
        learner.observe(action, gains[action])
    w.equal([learner.G, learner.N], [gains, [1] * n], "it counts from 0")
    N, means, t = (
        w.array([w.count(f"N[{i}]", 1) for i in range(n)]),
        w.reals("mean", n, 0, 1),
        w.count("t", n),
    )
    put(learner, G=(G := means * N), N=N, t=t)
    p, index = learner.act().copy(), means + k * w.np.sqrt(2 * w.math.log(t) / N)
    w.equal(p, w.np.eye(n)[action := int(p.argmax())], "act gives a distribution")
    w.at_most(index, index[action], "it plays the largest index")
    learner.observe(action, gain := w.real("g", 0, 1))
    w.equal([*learner.G, *learner.N, learner.t], [*(G + gain * p), *(N + p), t + 1], "it counts the pull")


TWO, THREE = {"n": 2}, {"n": 3}
CLAIMS = [
    Claim(
        "proof.lemmas",
        f"For all real x in range: {'; '.join(lemma.statement for lemma in lemmas.LEMMAS.values())}.",
        lemmas.established,
        subject=1,
        control=1 / NEAR,
        source="textbook",
        evidence="proof",
        cases=[{"name": name} for name in reversed(lemmas.LEMMAS)],
    ),
    proof(
        "sampling",
        "For 4 arms, the draws that play an arm are an interval as long as its probability.",
        sampling,
        {"n": 4},
        control=NEAR,
    ),
    proof(
        "hedge.update",
        "For 3 actions, Hedge plays the distribution ∝ exp(ηG), G sums the gains, and η balances its bound.",
        hedge,
        THREE,
        control=NEAR,
        source="textbook",
    ),
    proof(
        "hedge.step",
        "For 3 actions, a round raises Hedge's potential ln(Σ e^(ηG))/η by at most p·g + η/8.",
        hedge_step,
        THREE,
        control=1 / TENTH,
        source="textbook",
    ),
    proof(
        "adahedge.update",
        "For 2 actions, AdaHedge plays Hedge's distribution at η = ln n/Δ, and Δ sums the mixability gaps.",
        adahedge,
        TWO,
        control=NEAR,
        source="de Rooij et al. 2014",
    ),
    proof(
        "gradient-descent.update",
        "For 2 and 3 actions, gradient descent moves to the distribution that is nearest to its step.",
        gradient_descent,
        TWO,
        THREE,
        control=NEAR,
        source="textbook",
    ),
    proof(
        "gradient-descent.step",
        "For 3 actions, a round of gradient descent loses to any u at most η‖g‖²/2 + the fall of ‖u − "
        "y‖²/(2η).",
        gradient_descent_step,
        THREE,
        control=1 / NEAR,
        source="textbook",
    ),
    proof(
        "exp3.update",
        "For 3 actions, Exp3 plays exponential weights on an unbiased estimate of the losses. Exp3-IX's "
        "estimate has the mean loss·p/(p + η/2).",
        exp3,
        THREE | {"implicit": False},
        THREE | {"implicit": True},
        control=NEAR,
        source=BUBECK,
    ),
    proof(
        "exp3.step",
        "For 2 actions, Exp3 and Exp3-IX multiply their total weight by at most 1 − η p·ℓ + η² p·ℓ²/2.",
        exp3_step,
        TWO,
        control=1 / NEAR,
        source=BUBECK,
    ),
    proof(
        "exp3-p.update",
        "For 3 actions, Exp3.P mixes exponential weights with γ of uniform play, at the printed rates, "
        "and its estimate has the bias β/p.",
        exp3_p,
        THREE,
        control=NEAR,
        source=BUBECK,
    ),
    proof(
        "exp3-p.step",
        "For 2 actions, if (1 + β)η ≤ p, Exp3.P multiplies each weight by at most 1 + ηĝ + 0.72 η²ĝ².",
        exp3_p_step,
        TWO,
        control=1 / TENTH,
        source=BUBECK,
    ),
    proof(
        "tsallis-inf.update",
        "For 2 actions, Tsallis-INF's search takes Newton's steps, and ends only at the regularised leader, "
        "within 10⁻⁹.",
        tsallis,
        TWO | {"reduced": True},
        TWO | {"reduced": False},
        control=NEAR,
        source="Zimmert, Seldin 2021",
    ),
    proof(
        "tsallis-inf.estimate",
        "For 3 actions, both of Tsallis-INF's estimates are unbiased, and have the paper's baseline.",
        tsallis_estimate,
        THREE | {"reduced": True},
        THREE | {"reduced": False},
        control=NEAR,
        source="Zimmert, Seldin 2021",
    ),
    proof(
        "ucb1.update",
        "For 2 actions, UCB1 plays each once, and then the largest mean + √(2 ln t/N).",
        ucb1,
        TWO,
        control=TENTH,
        source="Auer et al. 2002",
    ),
]
