"""The forecasters' rounds, from any state. A forecast is stated by the least squares that it solves."""

from typing import Any

import bwk_ref as bwk
from bwk_ref.learners import Ridge
from bwk_ref.learners.forecasts import ByFeatures, ByLabel
from proofs_check.arithmetic.proof import proof
from proofs_check.arithmetic.world import World, put
from proofs_check.claims.proofs.parts import NEAR

PRIOR, FREE_INTERCEPT = 10, 1000


def shown(w: World, labelled: bool, scale: Any) -> Any:
    """2 real arms, one resource, and 2 labels or one feature."""
    scales = (1, 1) if labelled else (scale,)
    return w.shipped(bwk.Problem)(3, 1, 10, 5, context_scale=scales, labelled=labelled)


def definite(w: World, name: str, size: int) -> Any:
    """Any positive definite matrix, as LDLᵀ."""
    L = w.np.eye(size)
    for i in range(size):
        L[i, :i] = w.reals(f"{name} L[{i}]", i)
    return L @ w.np.diag(w.array([w.positive(f"{name} D[{i}]") for i in range(size)])) @ L.T


def absorbs(w: World, before: Any, after: Any, psi: Any) -> None:
    """These are the inverses of A and of A + ψψᵀ."""
    w.equal(after + w.np.outer(after @ psi, psi @ before), before, "A gains ψψᵀ")


def ridge(w: World, k: Any, labelled: bool) -> None:
    scale, arm = w.positive("scale"), w.choice("arm", range(2))
    oracle = w.shipped(Ridge)()(shown(w, labelled, scale), None)
    if labelled:
        label = w.choice("label", range(2))
        context, psi, block = w.np.eye(2)[label], w.array([1]), 2 * label + arm
    else:
        x = w.real("context/scale", -1, 1)
        context, psi, block = w.array([x * scale]), w.array([x, 1]) / w.math.sqrt(2), arm
    w.equal(oracle.A_inv, [w.np.eye(len(psi))] * (4 if labelled else 2), "A starts at I")
    w.equal(oracle.b, 0, "b starts at 0")
    A_inv, b, y = oracle.A_inv.copy(), oracle.b.copy(), w.reals("y", 2)
    A_inv[block], b[block] = definite(w, "A⁻¹", len(psi)), w.reals("b", (len(psi), 2))
    put(oracle, A_inv=A_inv, b=b)
    y_hat = oracle.predict(context).copy()
    oracle.update(context, arm, y)
    after, sums = oracle.A_inv[block], oracle.b[block]
    absorbs(w, A_inv[block], after, psi)
    w.equal(sums, b[block] + w.np.outer(psi, y), "b gains ψy")
    w.equal(y_hat[arm], k * psi @ after @ b[block], "ŷ is the ridge fit that counts this round, with y = 0")
    w.equal(y_hat[1 - arm], 0, "each arm and label has its own fit")
    for other in set(range(len(b))) - {block}:
        w.equal(
            [*oracle.A_inv[other].flat, *oracle.b[other].flat],
            [*A_inv[other].flat, *b[other].flat],
            "each arm and label has its own fit",
        )
    old, new, guess, h = b[block][:, 0], sums[:, 0], y_hat[arm, 0], psi @ after @ psi
    rise = y[0] ** 2 - new @ after @ new + old @ A_inv[block] @ old  # of the objective's minimum
    hint = [(psi @ A_inv[block] @ psi, guess * guess)]
    w.at_most((y[0] - guess) ** 2, rise + h * y[0] ** 2, "the error is within the minimum's rise + hy²", hint)


def by_label(w: World, k: Any) -> None:
    forecast = w.shipped(ByLabel)()(shown(w, True, 1), None)
    w.equal([*forecast.N.flat, *forecast.sums.flat], 0, "it starts with nothing")
    N, sums, means, y = (
        w.reals("N", (2, 2), 0),
        w.reals("sums", (2, 2, 2)),
        w.reals("mean", (2, 2)),
        w.reals("y", 2),
    )
    pulls, z, arm = w.reals("pulls", 2, 0), w.choice("label", range(2)), w.choice("arm", range(2))
    put(forecast, N=N, sums=sums)
    forecast.predict(w.np.eye(2)[z], pulls, means)
    n, y_hat = N[z, arm], forecast.y_hat[arm]
    w.equal(sums[z, arm] - n * y_hat, k * PRIOR * (y_hat - means[arm]), "ŷ is the least-squares fit")
    lean = PRIOR / (n + PRIOR)
    w.equal(forecast.w[arm], 1 / (n + PRIOR) + lean**2 / max(pulls[arm], 1), "w is its relative variance")
    forecast.update(arm, y)
    N[z, arm], sums[z, arm] = n + 1, sums[z, arm] + y
    w.equal([*forecast.N.flat, *forecast.sums.flat], [*N.flat, *sums.flat], "it counts the pull")
    forecast.forget(arm)
    N[:, arm], sums[:, arm] = 0, 0
    w.equal([*forecast.N.flat, *forecast.sums.flat], [*N.flat, *sums.flat], "it forgets that arm alone")


def standardised(w: World, k: Any) -> None:
    scale, t, mean, spread = w.positive("scale"), w.count("t"), w.real("mean"), w.real("spread", 0)
    forecast, z = w.shipped(ByFeatures)()(shown(w, False, scale), None), w.real("context/scale")
    w.equal(forecast.size, 2, "it has a slope and an intercept")
    w.equal([forecast.seen, *forecast.centre, *forecast.spread], 0, "it starts with nothing")
    put(forecast, seen=t, centre=[mean], spread=[spread], psi=[w.real("old ψ"), forecast.psi[-1]])
    forecast.predict(w.array([z * scale]), w.np.zeros(2), w.np.zeros((2, 2)))
    (centre,), (after,) = forecast.centre, forecast.spread
    w.equal((t + 1) * centre, t * mean + z, "the centre is the mean of the contexts")
    w.equal(
        after + (t + 1) * centre**2, spread + t * mean**2 + z * z, "the spread sums their squared deviations"
    )
    psi = (z - centre) / w.math.sqrt(after / (t + 1)) if after > 0 else 0
    w.equal(forecast.psi, [k * psi, 1], "ψ is the standard score, and a constant")


def by_features(w: World, k: Any) -> None:
    forecast, arm = w.shipped(ByFeatures)()(shown(w, False, 1), None), w.choice("arm", range(2))
    w.equal(forecast.A_inv * PRIOR, [[[1, 0], [0, FREE_INTERCEPT * PRIOR]]] * 2, "only the slopes are shrunk")
    w.equal(forecast.theta, 0, "θ starts at 0")
    A_inv, theta, y = forecast.A_inv.copy(), forecast.theta.copy(), w.reals("y", 2)
    A_inv[arm], theta[arm] = definite(w, "A⁻¹", 2), w.reals("θ", (2, 2))
    put(forecast, A_inv=A_inv, theta=theta, seen=w.count("t", 1), spread=[w.positive("spread")])
    forecast.predict(w.reals("context", 1), w.np.zeros(2), w.np.zeros((2, 2)))
    psi = forecast.psi.copy()
    w.equal(forecast.y_hat, psi @ theta, "ŷ = θ·ψ")
    w.equal(forecast.w, psi @ A_inv @ psi, "w = ψᵀA⁻¹ψ")
    if w.choice("forget", [False, True]):  # then the update is the arm's first
        forecast.forget(arm)
        A_inv[arm], theta[arm] = A_inv[1 - arm], theta[1 - arm]
    forecast.update(arm, y)
    absorbs(w, A_inv[arm], forecast.A_inv[arm], psi)
    moved = w.np.outer(A_inv[arm] @ psi, k * y - psi @ forecast.theta[arm])
    w.equal(forecast.theta[arm] - theta[arm], moved, "θ solves the normal equations again")
    w.equal(
        [forecast.A_inv[1 - arm], forecast.theta[1 - arm]],
        [A_inv[1 - arm], theta[1 - arm]],
        "each arm has its own fit",
    )


CLAIMS = [
    proof(
        "ridge.update",
        "For 2 arms with 2 labels or one feature, Ridge keeps the normal equations and predicts as Vovk, "
        "Azoury and Warmuth do. A round's squared error is at most hy² + the rise of the least objective.",
        ridge,
        {"labelled": True},
        {"labelled": False},
        control=NEAR,
        source="Vovk, Azoury, Warmuth",
    ),
    proof(
        "forecast.labels",
        "For 2 arms and 2 labels, the forecast is the least-squares fit with 10 more pulls at the arm's "
        "mean.",
        by_label,
        control=NEAR,
    ),
    proof(
        "forecast.standardised",
        "For one feature, the forecast by features sees the standard score among the contexts so far.",
        standardised,
        control=NEAR,
    ),
    proof(
        "forecast.features",
        "For 2 arms and one feature, the forecast by features keeps solving the normal equations.",
        by_features,
        control=NEAR,
    ),
]
