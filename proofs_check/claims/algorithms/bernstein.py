"""BernsteinUCB: its rule and the terms of its bound. `recommended` checks the bound on runs."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

import bwk_ref as bwk
from bwk_ref.algorithms.shared.pacing import drift, unpaced
from bwk_ref.algorithms.ucb import PEELING
from bwk_ref.model import Array
from proofs_check.arithmetic.symbolic import identity, positive, sympy, with_fields
from proofs_check.claims import runs
from proofs_check.claims.algorithms import ucb
from proofs_check.faults import altered
from proofs_check.framework.claim import Claim, Inequality


def rule(algorithm: Any, instance: bwk.Instance, rng: Any, **setting: float) -> Iterator[Inequality]:
    run = runs.observed(algorithm(**setting), instance, rng, tap=True)
    (K, _, T, B), unit, outcomes = run.sizes, np.array(run.problem.max_cost), run.outcomes
    values = np.column_stack([outcomes, outcomes**2])
    first = np.append(outcomes[:, 0] > 0, True).argmax()
    fresh = replace(run, arms=np.where(np.arange(len(values)) > first, run.arms, K))
    pulls, totals = (
        np.concatenate([early[: first + 1], late[first + 1 :]])
        for early, late in zip(run.tallies(values), fresh.tallies(values), strict=True)
    )
    n = np.maximum(pulls, 1)
    mean, square = np.split(totals / n, 2, axis=2)
    affordable = B / np.maximum((mean[:, :, 1:] * unit).max(axis=2, keepdims=True), B / T)
    z = setting.get("explore", 1) * np.log(1 + affordable / (K * n)) / n
    floor = 1.3 * np.log(setting.get("vanish", 0.1) * B / (K * n)).clip(0) / n

    def radius(m: Array) -> Any:
        bernstein = np.sqrt(2 * z * (square - mean**2).clip(0)) + (1 - m) * z
        return np.maximum(np.minimum(bernstein, ucb.chernoff(m, z)), ucb.chernoff(m, floor))

    rewards = np.where(pulls > 0, np.minimum(mean + radius(mean), 1), 1)[:, :, 0]
    costs = np.maximum(mean - radius(1 - mean), 0)[:, :, 1:] * unit
    yield from runs.solves_lp(run, rewards, costs, B - unit * (run.problem.stop == "strict"), "updated")


def algebra(bound: Any, rng: np.random.Generator) -> Iterator[Inequality]:
    sp, (opt, K, d, T, B, delta, c, v) = sympy(), positive("OPT K d T B delta c v")
    Delta = drift(2 * K, d, T, delta, sp)  # after the restart, each arm is a new one
    gamma = ucb.worst_error(2 * (d + 1) ** 2, v * B / K, delta)
    proved = ucb.proved_loss(opt, T, B, Delta, gamma, 1 + unpaced("updated", Delta, B, sp))
    config = with_fields(bwk.BernsteinUCB(), explore=c, vanish=v)
    yield identity(bound(config, opt, K, d, T, B, delta, sp), proved, "the bound")
    mean_log = sp.log(3) + 2 * sp.sqrt(2) * sp.atan(1 / sp.sqrt(2))  # of 1 + 1/s², for s up to 1/√2
    widths = 2 * sp.sqrt(PEELING * mean_log)  # over √(KT), by Jensen's inequality
    yield Inequality(float(widths), float(2 * sp.sqrt(sp.log(64))), "the radii sum to less than Hoeffding's")


CLAIMS = [
    RULE := runs.rule_claim(
        "bernstein-ucb",
        "each round's distribution solves the LP of the Bernstein bounds, which restart after the first "
        "reward, at the updated pace of B less the reserve. The control never restarts.",
        rule,
        bwk.BernsteinUCB,
        runs.varied(bwk.BernsteinUCB, altered, paid=lambda _: True),
        "derived",
        [{}, {"explore": 0.25, "vanish": 1}],
    ),
    Claim(
        "bernstein-ucb.algebra",
        "For all δ and v, UCB-BwK's proof for 2K arms, with one unit held back, gives the bound. The "
        "control forgets the restart.",
        algebra,
        subject=bwk.BernsteinUCB.bound,
        control=lambda config, opt, K, *rest: bwk.BernsteinUCB.bound(config, opt, K / 2, *rest),
        evidence="symbolic",
    ),
]
