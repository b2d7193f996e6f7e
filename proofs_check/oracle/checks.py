"""From what the user names to the list of checks. Every entry point goes through here."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike

import bwk_ref as bwk
from bwk_ref import InputError
from bwk_ref.engine.driver import ENGINES, Engine
from bwk_ref.model import validation
from bwk_ref.model.rule import is_configuration_class
from proofs_check import user_code
from proofs_check.framework.claim import Claim
from proofs_check.oracle import (
    augmented,
    budget,
    comparison,
    competitive,
    contract,
    other_models,
    paired,
    parts,
    regret,
)
from proofs_check.oracle.cases import Own, build, own_cases, samples
from proofs_check.oracle.families import EDGES
from proofs_check.oracle.request import Bound, Request, check_signature
from proofs_check.oracle.subject import TIMEOUT, Subject

NAMES = (
    "no-regret",
    "rate=ALPHA",
    "share=S",
    "no-worse=REFERENCE",
    "competitive",
    "augmented=PI",
    "budget-safe",
    "primal",
    "dual",
)
GATES = ("share", "no-worse")
LEARNERS = ("Hedge", "AdaHedge", "GradientDescent", "Exp3", "Exp3IX", "Exp3P", "TsallisINF", "UCB1")
ROLES = ("primal", "dual")
Allowance = float | Callable[[Any], float]


class Options(TypedDict, total=False):
    """Attributes:
    bound: replaces a claim's allowance, in the model's units: a number, or a function of the Problem (for a
        learner, of the Game). With several claims, a mapping from their names.
    instances: replace the built-in ones in every check: instances, or functions rng -> instance.
    delta: the share of runs that may break a bound.
    same_as: a reference policy or learner, whose distributions yours must match on one history.
    model: "contexts", "preview", "refills", "soft" or "drift", or several: the instances to check on.
    reference: the policy of the claim no-worse, as an object.
    margin: the share of the reference's reward that no-worse may lose. Default 0.01.
    violation: what share and no-worse allow a soft constraint, in your units: one number, or one for each.
    engine: "numba" compiles your class for the long runs.
    timeout: the seconds that one call of your code may take.
    """

    bound: Allowance | Mapping[str, Allowance] | None
    instances: bwk.Instance | Callable[..., bwk.Instance] | Iterable[Any] | None
    delta: float | None
    same_as: Any
    model: str | Sequence[str] | None
    reference: Any
    margin: float | None
    violation: ArrayLike | None
    engine: Engine
    timeout: float


def checks(policy: Any, *claims: str, **options: Unpack[Options]) -> list[Claim]:
    """The contract, and the checks of each claim named."""
    if unknown := options.keys() - Options.__annotations__.keys():
        raise InputError(f"unknown option {min(unknown)!r}; see help(proofs_check.check)")
    models = other_models.named(options.get("model"))
    asked = _parsed(claims or ["no-regret"] * (bool(models) and options.get("same_as") is None))
    names, pi = list(asked), _number(asked, "augmented", "the trust", "augmented=0.5")
    share = _number(asked, "share", "the share of the benchmark", "share=0.9")
    _require_gates(asked, options)
    engine, timeout = options.get("engine", "auto"), options.get("timeout", TIMEOUT)
    if engine not in ENGINES:
        raise InputError(f"engine must be 'auto', 'python' or 'numba', not {engine!r}")
    validation.between(timeout, "timeout")
    if (delta := options.get("delta")) is not None:
        validation.between(delta, "delta", 0, 0.5)
    own = _instances(options.get("instances"))
    rate = _number(asked, "rate", "the power of T", "rate=0.5", most=0.99)
    gates: dict[str, Any] = {"margin": options.get("margin"), "violation": options.get("violation")}
    request = Request(_bounds(options.get("bound"), names, own), own, delta, rate, models, **gates)
    other_models.require_fit(policy, names, request)

    role = next((name for name in names if name in ROLES), None)
    subject = Subject(_factory(policy, role, pi is not None), pi is not None, engine, timeout)
    found = contract.claims(subject, request)
    for name in names:
        if name in ROLES:
            found += parts.claims(replace(subject, policy=parts.learner_of(policy, name)), request, name)
        elif name == "augmented":
            assert pi is not None
            found += augmented.claims(subject, request, pi)
        elif name == "share":
            assert share is not None
            found += paired.share(subject, request, share)
        elif name == "no-worse":
            rival = _factory(
                reference_named(asked[name]) if asked[name] else options["reference"], None, False
            )
            found += paired.no_worse(subject, request, Subject(rival, False, engine, timeout))
        elif name in ("no-regret", "rate") and other_models.apply(request):
            found += other_models.no_regret(subject, request, name)
        elif name in ("no-regret", "rate"):
            found += regret.no_regret(subject, request, name)
        else:
            build_claims = competitive.claims if name == "competitive" else budget.budget_safe
            found += build_claims(other_models.on_classical(subject, request), request)
    if (reference := options.get("same_as")) is not None:
        other = replace(subject, policy=_factory(reference, role, pi is not None))
        found += comparison.same_as(subject, request, other)
    return found


def _parsed(claims: Sequence[str]) -> dict[str, str]:
    """Each claim's name, and what follows its equals sign."""
    asked: dict[str, str] = {}
    for claim in dict.fromkeys(map(str, claims)):
        name, _, value = claim.partition("=")
        if name in asked or not (claim in NAMES or any(known.startswith(f"{name}=") for known in NAMES)):
            raise InputError(f"the claims are {', '.join(NAMES)}, each at most once; not {claim!r}")
        asked[name] = value
    if len(kinds := [name for name in asked if name in (*ROLES, "augmented")]) > 1:
        raise InputError(f"{kinds[0]} and {kinds[1]} are about different kinds of code; check one at a time")
    return asked


def _number(asked: Mapping[str, str], name: str, what: str, example: str, most: float = 1) -> float | None:
    """The number that this claim takes, if the claim is made."""
    if name not in asked:
        return None
    try:
        top, slash, bottom = asked[name].partition("/")
        value = float(top) / (float(bottom) if slash else 1)
    except (ValueError, ZeroDivisionError):
        raise InputError(
            f"give {what} as in {example}, not {f'{name}={asked[name]}'.rstrip('=')!r}"
        ) from None
    validation.between(value, f"{what}, as in {example},", 0, most, closed=True)
    return value


def _require_gates(asked: Mapping[str, str], options: Options) -> None:
    for option, takers in {"reference": GATES[1:], "margin": GATES[1:], "violation": GATES}.items():
        if options.get(option) is not None and asked.keys().isdisjoint(takers):
            raise InputError(f"{option} belongs to the claim {' or '.join(takers)}, which is not made")
    if "no-worse" in asked and bool(asked["no-worse"]) == (options.get("reference") is not None):
        raise InputError(
            "no-worse takes one reference: no-worse=recommended-default, no-worse=FILE.py:NAME, "
            'or from Python the claim "no-worse" with reference=policy'
        )
    if (margin := options.get("margin")) is not None:
        validation.between(margin, "the margin, as in 0.01 for 1%,", 0, 1)
    if options.get("delta") is not None and asked and asked.keys() <= set(GATES):
        raise InputError("share and no-worse are about the mean reward, so they take no delta")


def reference_named(text: str) -> Any:
    """A user's FILE.py:NAME, an algorithm of the catalog that needs no advice, or a built-in learner."""
    if ":" in text:
        return user_code.load_object(text)
    if text in LEARNERS:
        return getattr(bwk, text)()
    plain: dict[str, Any] = {name: entry.build for name, entry in bwk.ALGORITHMS.items() if not entry.advised}
    if text not in plain:
        known = ", ".join([*plain, *LEARNERS])
        raise InputError(f"a reference is FILE.py:NAME or one of: {known}; not {text!r}")
    return plain[text](None)


def _factory(policy: Any, role: str | None, advised: bool) -> Any:
    """A learner is checked as a policy inside LagrangeBwK()."""
    if role:
        return parts.inside(parts.learner_of(policy, role), role)
    if is_configuration_class(policy):
        raise InputError(f"pass a configuration, {policy.__name__}(...), not the class {policy.__name__}")
    if isinstance(policy, bwk.Prices) or parts.keeps_prices(policy):
        raise InputError("this is a dual learner, not a policy: name the claim dual")
    if type(policy).__module__.startswith("bwk_ref.learners"):
        raise InputError("this is a learner, not a policy: name the claim primal or dual")
    if advised:
        check_signature(policy, "under augmented=PI, the policy", "problem", "rng", "prediction")
    else:
        hint = ". A policy that takes a prediction needs the claim augmented=PI"
        check_signature(policy, "the policy", "problem", "rng", hint=hint)
    return policy


def _bounds(given: Any, names: list[str], own: Own) -> dict[str, Bound]:
    if given is None:
        return {}
    names = [name for name in names if name not in GATES]
    if not isinstance(given, Mapping):
        takers = [name for name in names if name not in ("budget-safe", "rate")] or names
        if len(takers) != 1:
            raise InputError(
                "a bound belongs to one claim: name one, or give a mapping from claims to bounds"
            )
        given = {takers[0]: given}
    bounds = {str(name).partition("=")[0]: Bound(bound) for name, bound in given.items()}
    problem = build(own_cases(own)[0] if own else EDGES[-1], np.random.default_rng(0), own).problem
    for name, bound in bounds.items():
        if name == "rate":
            raise InputError("rate=ALPHA needs no constant; a bound belongs to the claim no-regret")
        if name not in names:
            raise InputError(f"there is a bound for {name!r}, which is not among the claims that take one")
        bound(bwk.Game(3, 1_000, 0.5) if name in ROLES else problem)  # a bad one is bad input
    return bounds


def _instances(given: Any) -> Own:
    if given is None:
        return ()
    own = list(given) if isinstance(given, Iterable) else [given]
    if not own or not all(isinstance(item, bwk.Instance) or callable(item) for item in own):
        raise InputError("instances must be one or more instances, or functions rng -> instance")
    for item in filter(callable, own):
        check_signature(item, "what draws an instance", "rng")
    samples(own)
    return own
