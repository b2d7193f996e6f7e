"""From what the user names to the list of checks. Every entry point goes through here."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypedDict, Unpack

import numpy as np

import bwk_ref as bwk
from bwk_ref import InputError
from bwk_ref.engine.driver import ENGINES, Engine
from bwk_ref.model import validation
from bwk_ref.model.rule import is_configuration_class
from proofs_check.framework.claim import Claim
from proofs_check.oracle import augmented, budget, comparison, contract, parts, regret
from proofs_check.oracle.cases import Own, build, own_cases, samples
from proofs_check.oracle.families import EDGES
from proofs_check.oracle.request import Bound, Request, check_signature
from proofs_check.oracle.subject import TIMEOUT, Subject

NAMES = ("no-regret", "rate=ALPHA", "competitive", "augmented=PI", "budget-safe", "primal", "dual")
ROLES = ("primal", "dual")
Allowance = float | Callable[[Any], float]


class Options(TypedDict, total=False):
    """Attributes:
    bound: replaces a claim's allowance, in the model's units: a number, or a function of the Problem (for a
        learner, of the Game). With several claims, a mapping from their names.
    instances: replace the built-in ones in every check: instances, or functions rng -> instance.
    delta: the share of runs that may break a bound.
    same_as: a reference policy or learner, whose distributions yours must match on one history.
    engine: "numba" compiles your class for the long runs.
    timeout: the seconds that one call of your code may take.
    """

    bound: Allowance | Mapping[str, Allowance] | None
    instances: bwk.Instance | Callable[..., bwk.Instance] | Iterable[Any] | None
    delta: float | None
    same_as: Any
    engine: Engine
    timeout: float


def checks(policy: Any, *claims: str, **options: Unpack[Options]) -> list[Claim]:
    """The contract, and the checks of each claim named."""
    if unknown := options.keys() - Options.__annotations__.keys():
        raise InputError(f"unknown option {min(unknown)!r}; see help(proofs_check.check)")
    names, pi = _parsed(claims)
    engine, timeout = options.get("engine", "auto"), options.get("timeout", TIMEOUT)
    if engine not in ENGINES:
        raise InputError(f"engine must be 'auto', 'python' or 'numba', not {engine!r}")
    validation.between(timeout, "timeout")
    if (delta := options.get("delta")) is not None:
        validation.between(delta, "delta", 0, 0.5)
    own = _instances(options.get("instances"))
    request = Request(_bounds(options.get("bound"), names, own), own, delta, _rate(claims))

    role = next((name for name in names if name in ROLES), None)
    subject = Subject(_factory(policy, role, pi is not None), pi is not None, engine, timeout)
    found = contract.claims(subject, request)
    for name in names:
        if name in ROLES:
            found += parts.claims(replace(subject, policy=parts.learner_of(policy, name)), request, name)
        elif name == "augmented":
            assert pi is not None
            found += augmented.claims(subject, request, pi)
        elif name in ("no-regret", "rate"):
            found += regret.no_regret(subject, request, name)
        else:
            builders = {"competitive": regret.competitive}
            found += builders.get(name, budget.budget_safe)(subject, request)
    if (reference := options.get("same_as")) is not None:
        other = replace(subject, policy=_factory(reference, role, pi is not None))
        found += comparison.same_as(subject, request, other)
    return found


def _parsed(claims: Sequence[str]) -> tuple[list[str], float | None]:
    names, pi = [], None
    for claim in dict.fromkeys(map(str, claims)):
        name, _, value = claim.partition("=")
        if name == "augmented" and pi is None:
            try:
                pi = float(value)
            except ValueError:
                raise InputError(f"give the trust as in augmented=0.5, not {claim!r}") from None
            validation.between(pi, "the trust in augmented=PI", 0, 1, closed=True)
        elif (claim not in NAMES and name != "rate") or name in ("augmented", *names):
            raise InputError(f"the claims are {', '.join(NAMES)}, each at most once; not {claim!r}")
        names.append(name)
    if len(kinds := [name for name in names if name in (*ROLES, "augmented")]) > 1:
        raise InputError(f"{kinds[0]} and {kinds[1]} are about different kinds of code; check one at a time")
    return names, pi


def _rate(claims: Sequence[str]) -> float | None:
    for name, _, value in (str(claim).partition("=") for claim in claims):
        if name == "rate":
            try:
                rate = float(value)
            except ValueError:
                raise InputError(f"give the power of T as in rate=0.5, not {value!r}") from None
            validation.between(rate, "the power in rate=ALPHA", 0, 0.99, closed=True)
            return rate
    return None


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
            raise InputError(f"there is a bound for {name!r}, which is not among the claims")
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
