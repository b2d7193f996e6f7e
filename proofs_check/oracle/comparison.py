"""The claim same-as: drives a policy and a reference on one history, and finds where they first differ."""

from __future__ import annotations

import copy
import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

import bwk_ref as bwk
from bwk_ref.model import Action, Array, contract
from bwk_ref.numerics import as_distribution
from proofs_check.framework.claim import Claim, Inconclusive, Inequality
from proofs_check.oracle import cases, families
from proofs_check.oracle.families import arms, sequence
from proofs_check.oracle.models import families as model_families
from proofs_check.oracle.request import Request
from proofs_check.oracle.subject import Subject, draw_seed, tolerant
from proofs_check.stats import azuma

LABEL = "the distributions are the same"
ROUNDS, DELTA = 4_000, 1e-3
"""Importance weights amplify round-off, so two right programs drift apart in a much longer run."""
CASES = [
    arms(0.5, (0.9, 0.8), (0.4, 0.1), horizon=50),
    arms(0.3, (0.9, 0.8, 0.1), (0.5, 0.2, 0.6), (0.1, 0, 0), coins=[0, 1, 2], horizon=ROUNDS),
    arms(0.9, (0.2, 0.1), (0.9, 0.05), coins=[0], horizon=ROUNDS),
    arms(0.1, (1, 1), (0.5, 0.3), horizon=ROUNDS),
    sequence(0.5, [1, 3], [(1, 1), (0, 0)], [(0, 0.3), (1, 0.9)], horizon=ROUNDS),
]


class Lockstep(contract.Player):
    """Plays the first policy's answer, and tells every policy the same outcome."""

    def __init__(
        self, factories: list[bwk.PolicyFactory], problem: bwk.Problem, rng: np.random.Generator
    ) -> None:
        super().__init__(full=True)
        streams = [copy.deepcopy(rng), copy.deepcopy(rng), rng.spawn(1)[0]]
        self.policies = [
            contract.start(factory, problem, stream)
            for factory, stream in zip(factories, streams, strict=True)
        ]
        self.p = np.zeros((len(factories), min(problem.horizon, ROUNDS), problem.n_arms))
        self.rounds = 0

    def act(self, context: Array) -> Action:
        actions = [policy.act(context) for policy in self.policies]
        for action, p in zip(actions, self.p, strict=True):
            as_distribution(action, p[self.rounds])
        return actions[0]

    def observe(self, arm: int, rewards: Array, costs: Array) -> None:
        self.rounds += 1
        for policy in self.policies:
            policy.observe(arm, rewards, costs)

    def forced(self, cost: Array) -> None:
        for policy in self.policies:
            policy.forced(cost)


def _evaluate(
    reference: Subject, own: cases.Own, subject: Subject, rng: np.random.Generator, **case: Any
) -> Iterator[Inequality]:
    instance, seed = cases.build(case, rng, own), draw_seed(rng)
    factories = [subject.factory(seed), reference.factory(seed), reference.factory(seed)]
    built: list[Lockstep] = []

    def lockstep(problem: bwk.Problem, rng: np.random.Generator) -> Any:
        built.append(Lockstep(factories, problem, rng))
        return built[0]

    subject.begin(lockstep, instance, seed, ROUNDS)
    if built:
        mine, theirs, reseeded = built[0].p[:, : built[0].rounds]
        yield from _compare(mine, theirs, random=bool(np.abs(theirs - reseeded).max() > contract.TOLERANCE))


def _compare(mine: Array, theirs: Array, random: bool) -> Iterator[Inequality]:
    """`random`: the reference's answers depend on its generator as well as on the history."""
    gaps = np.abs(mine - theirs).max(axis=1)
    draws = bool((mine.max(axis=1) == 1).all() and (theirs.max(axis=1) < 1).any())
    if random and gaps.max() > contract.TOLERANCE:
        raise Inconclusive(
            f"they differ from round {(gaps > contract.TOLERANCE).argmax() + 1}, but the reference makes "
            "random choices of its own, so the two may only use their generators differently"
        )
    if draws:  # the policy samples for itself: each arm's count, less its probabilities, is a martingale
        drift = np.abs((mine - theirs).cumsum(axis=0))
        limit = azuma(len(mine), 1, DELTA / (2 * mine.shape[1]))
        t, arm = np.unravel_index((drift > limit).argmax(), drift.shape)
        drawn, expected = mine[: t + 1, arm].sum(), theirs[: t + 1, arm].sum()
        note = f"by round {t + 1} arm {arm} was drawn {drawn:g} times, and the reference's "
        note += f"probabilities sum to {expected:.1f}"
        remark = "the policy returns arms, so only their frequencies were compared with the reference"
        label, vacuous = "the draws follow the reference", limit >= len(mine)
        yield Inequality(drift.max(), limit, label, delta=DELTA, vacuous=vacuous, note=note, remark=remark)
        return
    first = int((gaps > contract.TOLERANCE).argmax())
    yours, other = ([round(x, 7) for x in p[first].tolist()] for p in (mine, theirs))
    note = f"first in round {first + 1}: yours is {yours}, the reference's {other}"
    yield Inequality(gaps[first], 0, LABEL, tolerance=contract.TOLERANCE, gauge=False, note=note)


def same_as(subject: Subject, request: Request, reference: Subject) -> list[Claim]:
    return [
        Claim(
            "same-as",
            f"On one history, each round's distribution is the reference's, to within {contract.TOLERANCE:g}",
            tolerant(functools.partial(_evaluate, reference, request.instances), LABEL),
            subject=subject,
            source="yours",
            evidence="pathwise",
            cases=cases.own_cases(request.instances)
            or model_families.short(request.models, ROUNDS)
            or [families.fixed(case) for case in CASES],
            shrink=cases.smaller,
            latex=r"\max_{t,i} |p_t(i) - p_t^{\mathrm{ref}}(i)| \leq 10^{-6}",
        )
    ]
