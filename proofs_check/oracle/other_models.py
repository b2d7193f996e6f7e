"""The claims no-regret and rate=ALPHA in the other models, and which claims a model admits."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import bwk_ref as bwk
from bwk_ref import InputError
from bwk_ref.model.rule import require_support
from proofs_check.framework import rates
from proofs_check.framework.claim import Case, Claim, Inequality, loses_at_most
from proofs_check.oracle import cases, vanishing
from proofs_check.oracle.families import COARSE, DELTA, HORIZON, LONGEST
from proofs_check.oracle.models import families, instances
from proofs_check.oracle.models.worth import BROKEN, Appraiser, Worth
from proofs_check.oracle.request import Bound, Request
from proofs_check.oracle.subject import Subject, draw_seed, tolerant
from proofs_check.report.model import Figure

MAX_CHANGES = 20
"""Of a sequence without a preview. OPT_plan knows every round's outcomes, and a policy must learn them."""
EXCUSED = 12
"""About Exp3.P's constant, 5.15 √ln(n/δ)."""
REGRET = "OPT − ALG ≤ bound"


def named(given: str | Sequence[str] | None) -> tuple[str, ...]:
    models = [] if given is None else list(given) if isinstance(given, (list, tuple)) else [given]
    for model in models:
        if model not in families.MODELS:
            raise InputError(f"the models are {', '.join(families.MODELS)}; not {model!r}")
    return tuple(model for model in families.MODELS if model in models)


def apply(request: Request) -> bool:
    """Whether anything is asked beyond the classical model."""
    return bool(request.models) or any(instance.features for instance in cases.samples(request.instances))


def require_fit(policy: Any, names: Sequence[str], request: Request) -> None:
    """Refuses a claim that is not about these models, and a policy that says it cannot play them."""
    own = cases.samples(request.instances)
    chosen = own or [instances.build(case) for case in families.short(request.models, HORIZON)]
    limited = any(instance.problem.limits for instance in chosen)
    for name in (name for name in names if name not in ("no-regret", "rate", "share", "no-worse")):
        if limited or (request.models and not own and name not in ("competitive", "budget-safe")):
            raise InputError(
                f"{name} is about the classical model. The claims of every model are no-regret, "
                "rate=ALPHA, share=S and no-worse=REFERENCE"
            )
    for instance in chosen:
        if instance.problem.limits:
            require_support(policy, instance.problem)
    act = getattr(policy, "act", None)
    previews = inspect.isfunction(act) and act.__code__.co_argcount - len(act.__defaults__ or ()) > 2
    if previews and not (chosen and all("preview" in instance.features for instance in chosen)):
        how = "give every instance preview=True" if own else "name the model preview"
        raise InputError(f"the policy's act() takes the round's rewards and costs, so {how}")


@dataclass(frozen=True)
class Previewing(Subject):
    """Sees a preview of classical instances. The claims, and their benchmarks, do not know that."""

    def run(self, instance: bwk.Instance, *args: Any, **kwargs: Any) -> bwk.Trace:
        return replace(super().run(instances.previewed(instance), *args, **kwargs), instance=instance)

    def figures(self, instance: bwk.Instance, *args: Any, **kwargs: Any) -> list[Figure]:
        return super().figures(instances.previewed(instance), *args, **kwargs)


def on_classical(subject: Subject, request: Request) -> Subject:
    """The subject of a claim whose families are classical."""
    return Previewing(**vars(subject)) if "preview" in request.models and not request.instances else subject


def _require_attainable(instance: bwk.Instance, request: Request) -> None:
    if instance.kind == "stochastic":
        instance.situations()  # an estimate of OPT_LP would look like a lasting loss
        return
    if "plan" not in instance.features and "drift" not in request.models:
        raise InputError(
            f"no policy keeps up with the best of all plans, and {instance!r} has none. Give it a plan, "
            "name the model drift for an even one, or use share=S. bwk.Stochastic makes the rows i.i.d."
        )
    changes = np.logical_or(
        *((t[1:] != t[:-1]).reshape(len(t) - 1, t[0].size).any(axis=1) for t in instance.outcomes())
    )
    if changes.sum() > MAX_CHANGES and "preview" not in instance.features and not request.bounds:
        raise InputError(
            f"the outcomes of {instance!r} change in {changes.sum():,} rounds, and without a preview "
            f"no-regret takes at most {MAX_CHANGES}: give each phase's means, or use share=S or no-worse"
        )


def _instance(own: cases.Own, case: Case, seed: int) -> bwk.Instance:
    if "instance" not in case:
        return instances.build(case)
    instance = cases.build({"instance": case["instance"]}, np.random.default_rng(seed), own)
    return instances.stretched(instance, case.get("horizon", instance.horizon))


def _worth(own: cases.Own, subject: Subject, case: Case, seed: int) -> Worth:
    instance = _instance(own, case, seed)
    return Appraiser(instance)(subject.run(instance, seed))


def _loss(own: cases.Own, subject: Subject, case: Case, seed: int) -> Worth:
    """The regret, and with it the worst running violation, which no reward makes up for."""
    worth = _worth(own, subject, case, seed)
    if not worth.best.instance.problem.soft.any():
        return worth
    worst = float(worth.tally.worst.max())
    return replace(worth, total=max(worth.total, 0) + worst, causes={**worth.causes, BROKEN: worst})


def _within(
    bound: Bound, request: Request, subject: Subject, rng: np.random.Generator, **case: Any
) -> Iterator[Inequality]:
    if "instance" not in case:
        subject.afford(case["horizon"])
    worth = _worth(request.instances, subject, case, draw_seed(rng))
    instance, how = worth.best.instance, {"delta": request.delta or DELTA, "note": str(worth)}
    opt, allowance = worth.best.value / instance.max_reward, bound(instance.problem)
    yield loses_at_most(opt, worth.tally.reward, allowance, REGRET, **how)
    if instance.problem.soft.any():
        vacuous = allowance >= 2 * instance.horizon
        yield Inequality(worth.tally.worst.max(), allowance, "violation ≤ bound", vacuous=vacuous, **how)  # type: ignore[arg-type]


def _own_case(case: Case, appraiser: Appraiser) -> Case:
    """Its arms may be close and its prices high, so a loss of a textbook bound's order never convicts."""
    problem = appraiser.instance.problem
    excused = EXCUSED * (1 + appraiser.q.sum()) * (problem.n_arms * problem.context_size) ** 0.5
    least, scale = min(problem.horizon, rates.LONGEST), appraiser.opt / problem.horizon or 1.0
    return {**case, "least": least, "scale": scale, "excused": float(excused)}


def no_regret(subject: Subject, request: Request, name: str) -> list[Claim]:
    own = request.instances
    for instance in cases.samples(own):
        _require_attainable(instance, request)
    appraisers = [Appraiser(instances.stretched(each, each.horizon)) for each in cases.samples(own)]

    def claim(key: str, listed: list[Case]) -> Claim:
        problems = [_instance(own, {**case, "horizon": HORIZON}, 0).problem for case in listed]
        soft = any(problem.soft.any() for problem in problems)
        what = "OPT_plan − ALG" if key.startswith("drift") else "OPT − ALG" if own else "OPT_LP − ALG"
        if (bound := request.bounds.get(name)) is None:
            what = f"{what}, plus the worst running violation," if soft else what
            measure = functools.partial(_loss, own)
            return vanishing.claim(
                f"{name}.{key}",
                subject,
                measure,
                listed,
                what,
                request.rate if name == "rate" else None,
                delta=request.delta,
            )
        return Claim(
            f"{name}.{key}",
            f"With probability {1 - (request.delta or DELTA):g}, {what} ≤ {bound}"
            + ", and so is the worst running violation" * soft,
            tolerant(functools.partial(_within, bound, request), REGRET),
            subject=subject,
            source="yours",
            cases=listed if own else [{**case, "horizon": T} for T in (HORIZON, LONGEST) for case in listed],
            repeats=3 if own else 1,
        )

    if own:
        if not any(each.opt > 0 or each.instance.problem.soft.any() for each in appraisers):
            raise InputError("nothing can be earned on these instances, so no policy has any regret")
        listed = cases.own_cases(own)
        return [
            claim("instances", listed if name in request.bounds else list(map(_own_case, listed, appraisers)))
        ]
    hard = families.hard(request.models)
    return [
        claim(key, [case if key.endswith(families.FINE) else case | COARSE]) for key, case in hard.items()
    ]
