"""The claim budget-safe: with the loop's guard off, the policy stops by itself."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

import bwk_ref as bwk
from bwk_ref.running.plots import spend_figure
from proofs_check.framework.claim import Case, Claim, Inequality
from proofs_check.oracle import cases, families
from proofs_check.oracle.families import Family
from proofs_check.oracle.request import Request
from proofs_check.oracle.subject import Subject, draw_seed, tolerant
from proofs_check.recording import recount
from proofs_check.report.model import Figure

LABEL = "spend ≤ budget"
SEARCH = cases.generated(
    (1, 0, 0.5, 0.7, 0.3, 0.99, 0.01), (1, 4), 3, 3, budget=[1, 1.5, 2, 3.3, 10, 40.5], horizon=[8, 40, 300]
)


def _unguarded(own: cases.Own, subject: Subject, rng: np.random.Generator, case: Case) -> bwk.Trace:
    instance = cases.build(case, rng, own)
    eager = np.append(rng.dirichlet(np.full(instance.problem.null_arm, 0.5)), 0)  # a prediction without rests
    return subject.run(instance, draw_seed(rng), eager, enforce=False)


def _illustrate(own: cases.Own, subject: Subject, rng: np.random.Generator, **case: Any) -> list[Figure]:
    trace = _unguarded(own, subject, rng, case)
    return [spend_figure({"this run": trace.curve(200)}, trace.instance)]


def _evaluate(
    request: Request, exposes: str, subject: Subject, rng: np.random.Generator, **case: Any
) -> Iterator[Inequality]:
    trace = _unguarded(request.instances, subject, rng, case)
    instance, problem, bound = trace.instance, trace.instance.problem, request.bounds.get("budget-safe")
    limit = problem.budget + (bound(problem) if bound else 0)
    budget = np.where(instance.budget > 0, instance.budget, 1)  # with none, no round is played
    unit = budget / (problem.budget or 1)
    spent = float(np.linalg.norm(recount.totals(trace, enforce=False).spent / unit, problem.norm))
    tolerance = recount.round_off_share(instance) * limit  # the policy's ledger may be a plain running sum
    note = ""
    if spent > limit + tolerance:
        totals = trace.sequence().costs[np.arange(problem.horizon), trace.arms].cumsum(axis=0)
        first = int((np.linalg.norm(totals, problem.norm, axis=1) > limit + tolerance).argmax())
        note = f"first in round {first + 1}, by arm {trace.arms[first]}{families.purpose(exposes)}"
    most = problem.horizon * np.linalg.norm(np.full(problem.n_resources, problem.max_cost), problem.norm)
    vacuous, delta = bool(most <= limit), request.delta or 0
    yield Inequality(spent, limit, LABEL, tolerance=tolerance, delta=delta, vacuous=vacuous, note=note)


def budget_safe(subject: Subject, request: Request) -> list[Claim]:
    bound = request.bounds.get("budget-safe")
    when = f"With probability {1 - request.delta:g}" if request.delta else "On every run"
    limit = f"B + {bound}" if bound else "B"

    def claim(name: str, family: Family, **more: Any) -> Claim:
        return Claim(
            f"budget-safe.{name}",
            f"{when}, with the loop's guard off, each resource's spend is at most {limit}",
            tolerant(functools.partial(_evaluate, request, family.exposes), LABEL),
            subject=subject,
            source="the model",
            evidence="statistical" if request.delta else "pathwise",
            cases=[families.fixed(case) for case in family.cases],
            repeats=family.repeats,
            shrink=cases.smaller,
            latex=r"\max_j \sum_{t \leq T} c_{t,j}(I_t) \leq B" + (r" + \mathrm{bound}" if bound else ""),
            illustrate=functools.partial(_illustrate, request.instances),
            **more,
        )

    if not bound and any(i.problem.stop != "strict" for i in cases.samples(request.instances)):
        raise bwk.InputError(
            'budget-safe is about stop="strict": under "overdraw" a right policy may exceed the budget in '
            "its last round. Change the rule, or give the excess that you allow as its bound"
        )
    if request.instances:
        return [claim("instances", Family("", cases.own_cases(request.instances), 3))]
    hard = [claim(name, family) for name, family in families.BUDGET.items()]
    return [*hard, claim("search", Family("", []), search=SEARCH, examples=150)]
