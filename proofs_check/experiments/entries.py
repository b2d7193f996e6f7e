"""A user's policy as an entry beside the built-in algorithms, and the parameters that either takes."""

import dataclasses
import inspect
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

import bwk_ref as bwk
from bwk_ref.catalog import Entry
from bwk_ref.model.rule import is_configuration_class

DEFAULT_PI = 0.5


def signature(function: Any) -> dict[str, inspect.Parameter]:
    """Without *args and **kwargs."""
    try:
        found = inspect.signature(function).parameters
    except (TypeError, ValueError):
        return {}  # the loop says what is wrong with it
    return {name: p for name, p in found.items() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}


def _fields(factory: Any) -> list[str]:
    configuration = dataclasses.is_dataclass(factory) and not isinstance(factory, type)
    return [field.name for field in dataclasses.fields(factory) if field.init] if configuration else []


def _arguments(factory: Any, given: Collection[str]) -> tuple[list[str], bool]:
    """Other than the problem and the generator; and whether it takes only them, and returns the factory."""
    names = list(signature(factory))
    maker = is_configuration_class(factory) or (
        not hasattr(factory, "act") and any(x in given for x in names[:2])
    )
    return names[0 if maker else 2 :], maker


def parameters(factory: Any, given: Collection[str] = ()) -> list[str]:
    """Its arguments, and a configuration's fields. `given` tells `make(eta)` from `policy(problem, rng)`."""
    return _fields(factory) + _arguments(factory, given)[0]


def takes_pi(factory: Any) -> bool:
    return "pi" in signature(factory)


def configured(factory: Any, values: Mapping[str, Any]) -> Any:
    """The factory with these values of its `parameters`."""
    fields = {name: values[name] for name in _fields(factory) if name in values}
    factory = dataclasses.replace(factory, **fields) if fields else factory
    keywords = {name: value for name, value in values.items() if name not in fields}
    if not keywords:
        return factory
    if _arguments(factory, keywords)[1]:
        return factory(**keywords)
    unnamed = [
        name for name, p in signature(factory).items() if name in keywords and p.kind == p.POSITIONAL_ONLY
    ]

    def bound(problem: bwk.Problem, rng: Any) -> Any:
        own = {name: x.copy() if isinstance(x, np.ndarray | list) else x for name, x in keywords.items()}
        return factory(problem, rng, *map(own.pop, unnamed), **own)

    vars(bound).update({name: getattr(factory, name, None) for name in ("supports", "regret_bound")})
    return bound


def own_entry(factory: Any, pi: float | None = None, values: Mapping[str, Any] | None = None) -> Entry:
    """`pi` gets the trust, and one argument that still has no value gets the predicted mixture."""
    given, found = dict(values or {}), signature(factory)
    needed = [
        name for name in _arguments(factory, given)[0] if found[name].default is inspect.Parameter.empty
    ]
    if takes_pi(factory) and (pi is not None or "pi" in needed):
        given.setdefault("pi", DEFAULT_PI if pi is None else pi)
    missing = [name for name in needed if name not in given]
    if len(missing) > 1:
        raise bwk.InputError(f"the policy needs {' and '.join(missing)}, and only one can be the prediction")

    def build(advice: bwk.Optimum) -> Any:
        return configured(factory, given | dict.fromkeys(missing, advice.mixture))

    return Entry("Your policy", "bandit", build, advised=bool(missing))
