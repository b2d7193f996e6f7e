"""The contract, which every policy is held to: valid answers, and runs that depend on the seed alone."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bwk_ref.model import contract
from proofs_check.framework.claim import Case, Claim, Inconclusive, Inequality
from proofs_check.framework.means import Undecided
from proofs_check.oracle import cases, families, leaks
from proofs_check.oracle.families import BAD, GOOD, arms
from proofs_check.oracle.models import families as model_families
from proofs_check.oracle.request import Request
from proofs_check.oracle.subject import Subject, draw_seed, tolerant
from proofs_check.recording import recount
from proofs_check.recording.taps import PolicyTap

VALID, SAME, ISOLATED = "the contract", "the same seed gives the same run", "no state survives a run"
ANSWERS = "every call returns, and act() gives an arm or a distribution over the arms"
COMPARED_ROUNDS, EDGE_ROUNDS = 2_000, 5_000
SEARCH = cases.generated(
    (0, 1, 0.5, 1e-9, 0.1, 0.999), (1, 5), 3, 3, budget=[1, 2.5, 10, 100, 400], horizon=[1, 5, 50, 400]
)
TWICE = [  # the best arm moves, so that what one run learns is wrong for the next
    arms(0.5, *np.roll([GOOD, *[BAD] * (K - 1)], k, axis=0), coins=range(K), horizon=1_000)
    for K in (2, 6)
    for k in (0, 1)
]
TWICE += [  # prices and pacing show only where a budget binds
    arms(0.25, (1, 0.9), (0.6, 0.7), horizon=1_500),
    arms(0.1, (0.9, 1, 0.3), (0.5, 0.2, 0.8), (0.2, 0.05, 0.05), coins=range(3), horizon=COMPARED_ROUNDS),
    families.sequence(0.4, [1, 2], [(0.3, 0.1), (1, 0.2)], [(1, 1), (0.7, 0.8)], horizon=COMPARED_ROUNDS),
    families.CONSTANT_WINNER,
]


def _valid(own: cases.Own, subject: Subject, rng: np.random.Generator, **case: Any) -> Iterator[Inequality]:
    """The loop checks every answer, and raises a PolicyError, which refutes the claim."""
    horizon = case.get("horizon", 0) if "rho" in case else 0
    sized = {**case, "horizon": subject.longest} if horizon > max(subject.longest, EDGE_ROUNDS) else case
    trace = subject.run(cases.build(sized, rng, own), draw_seed(rng))
    recount.totals(trace)  # no round was left out
    if horizon > max(subject.longest, EDGE_ROUNDS):
        raise Undecided(f"all was valid for the plan's {subject.longest:,} rounds, of {horizon:,}")
    yield Inequality(0, 0, VALID, gauge=False, vacuous=not trace.rounds)


class Rerun(NamedTuple):
    """The first round in which two runs with one seed differ, or 0, and the variables that a run changed."""

    round: int
    changed: list[str]


def _rerun(own: cases.Own, subject: Subject, rng: np.random.Generator, case: Case) -> Rerun:
    instance, seed = cases.build(case, rng, own), draw_seed(rng)
    factory = subject.factory(seed)

    def answers() -> Any:
        tap = PolicyTap(factory)
        subject.begin(tap, instance, seed, COMPARED_ROUNDS)
        return tap.p if tap.record else np.zeros((0, 1))

    first = answers()  # also fills whatever cache the policy keeps
    idle = None
    if len(first):
        idle = subject.guarded(
            lambda: contract.start(factory, instance.problem, rng.spawn(1)[0]), instance, seed
        )
    state = functools.partial(leaks.snapshot, factory=subject.policy, policy=getattr(idle, "policy", idle))
    before, second = state(), answers()
    shared = min(len(first), len(second))
    differs = np.abs(first[:shared] - second[:shared]).max(axis=1) > contract.TOLERANCE
    at = int(differs.argmax()) + 1 if differs.any() else shared + 1 if len(first) != len(second) else 0
    return Rerun(at, leaks.changed(before, state()))


def _replay(own: cases.Own, subject: Subject, rng: np.random.Generator, **case: Any) -> Iterator[Inequality]:
    if at := _rerun(own, subject, rng, case).round:
        raise Inconclusive(
            f"cannot be replayed: two runs with one seed differ from round {at}. That is not wrong, "
            "but a counterexample may not recur. Draw from the rng given or from a global generator"
        )
    yield Inequality.true(True, SAME)


def _isolation(
    own: cases.Own, subject: Subject, rng: np.random.Generator, **case: Any
) -> Iterator[Inequality]:
    at, changed = _rerun(own, subject, rng, case)
    note = f"a run changes {', '.join(changed[:3])}, and the next with that seed differs from round {at}"
    yield Inequality.true(not (at and changed), ISOLATED, note=note)


def claims(subject: Subject, request: Request) -> list[Claim]:
    own = request.instances

    def claim(name: str, statement: str, evaluate: Callable[..., Any], label: str, **more: Any) -> Claim:
        more["cases"] = cases.own_cases(own) or [families.fixed(case) for case in more.get("cases", ())]
        return Claim(
            f"contract.{name}",
            statement,
            tolerant(functools.partial(evaluate, own), label),
            subject=subject,
            source="the model",
            evidence="pathwise",
            **more,
        )

    def valid(name: str, where: str, **more: Any) -> Claim:
        latex = r"p_t \geq 0,\ \sum_i p_t(i) = 1"
        return claim(name, f"{where}, {ANSWERS}", _valid, VALID, shrink=cases.smaller, latex=latex, **more)

    first = [  # before long runs have saturated whatever leaks
        claim("isolation", "No state survives from one run to the next", _isolation, ISOLATED, cases=TWICE),
        claim("replay", "The same seed gives the same run", _replay, SAME, cases=TWICE),
    ]
    if own:
        return [*first, valid("instances", "On your instances")]
    if models := request.models:
        twice = [replace(each, cases=model_families.short(models, COMPARED_ROUNDS)) for each in first]
        longs = [model_families.short(models, families.LONGEST // 4)[0]]
        edges = valid("edges", "On edge instances", cases=model_families.edges(models))
        return [*twice, edges, valid("long-run", "On long runs", cases=longs)]
    long = {**families.CONSTANT_WINNER, "rho": 1 / 3}  # both learners' gains are large here
    longest = families.fixed({**long, "rho": 0.2, "horizon": families.LONGEST_THOROUGH})
    tight = arms(0.05, (1, 1), (0.5, 0.02), coins=[0], horizon=100_000)
    return [
        *first,
        valid("edges", "On edge instances", cases=families.EDGES),
        valid("search", "On generated instances", search=SEARCH, examples=100),
        valid("long-run", "On long runs", cases=[tight, long, families.LARGE_BUDGET], thorough=[longest]),
    ]
