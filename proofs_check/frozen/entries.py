"""A user's policy as an entry beside the built-in algorithms, for `run` and the scoreboard."""

import inspect
from typing import Any

import bwk_ref as bwk
from bwk_ref.catalog import Entry

DEFAULT_PI = 0.5


def _parameters(factory: Any) -> dict[str, inspect.Parameter]:
    try:
        return dict(inspect.signature(factory).parameters)
    except (TypeError, ValueError):
        return {}  # the loop says what is wrong with it


def takes_pi(factory: Any) -> bool:
    return "pi" in _parameters(factory)


def own_entry(factory: Any, pi: float | None = None) -> Entry:
    """A factory that needs a third argument gets the predicted mixture, and one that has `pi` the trust."""
    parameters = _parameters(factory)
    trust = parameters.pop("pi", None)
    if trust and pi is None and trust.default is trust.empty:
        pi = DEFAULT_PI
    keywords = {"pi": pi} if trust and pi is not None else {}
    advised = (
        sum(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters.values()) == 3
    )

    def build(advice: bwk.Optimum) -> Any:
        mixtures = [advice.mixture] * advised
        if not advised and not keywords:
            return factory
        return lambda problem, rng: factory(problem, rng, *(x.copy() for x in mixtures), **keywords)

    return Entry("Your policy", "bandit", build, advised=advised)
