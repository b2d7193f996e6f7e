"""The base of the algorithms and the learners, which lets each be one class."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np

from bwk_ref.engine import running
from bwk_ref.model import Problem
from bwk_ref.model.errors import InputError

ROUND = ("act", "observe", "observe_all", "forced")
IGNORABLE = ("contexts", "preview", "plan")


class Rule:
    """A frozen dataclass of parameters. Calling it gives a running copy, to which `begin` adds the state.

    The methods of a round change that state in place, with whole-array statements. A class that has both
    `observe` and `observe_all` sets `self.full` in `begin`, to say which of them its copy has.
    """

    _entries: ClassVar[tuple[str, ...]] = ROUND

    def begin(self, setting: Any, rng: np.random.Generator, /) -> None:
        raise NotImplementedError

    def __call__(self, setting: Any, rng: np.random.Generator) -> Any:
        slots = {name: getattr(self, name) for name in getattr(self, "__slots__", ())}
        copy = running.thawed(type(self), vars(self) | slots)
        copy.begin(setting, rng)
        if hasattr(self, "observe") and hasattr(self, "observe_all"):
            return running.ready(copy, self._entries, hidden=("observe" if copy.full else "observe_all",))
        return running.ready(copy, self._entries)


class Algorithm(Rule):
    """A Rule that plays a Problem. `supports` names the features of a model that it can play; None is all.

    The classical model has no features. "norm" is an ℓ_p budget over several resources, and "refills" and
    "soft" are the other constraints. Any algorithm may ignore "contexts", a "preview" or a "plan".
    """

    @property
    def supports(self) -> tuple[str, ...] | None:
        return ()

    def __call__(self, problem: Problem, rng: np.random.Generator) -> Any:
        require_support(self, problem)
        return super().__call__(problem, rng)


def require_support(factory: object, problem: Problem) -> None:
    """Refuses a feature that the factory's `supports`, if it has one, leaves out. Advice can be ignored."""
    if (supports := getattr(factory, "supports", None)) is None:
        return
    for feature in (*problem.features, *["norm"] * problem.normed):
        if feature not in (*supports, *IGNORABLE):
            what = f"an ℓ_{problem.norm:g} budget; use StochasticVectorBwK or VectorBwK"
            other = (
                f"{feature!r}; use recommended.default" if feature in ("refills", "soft") else repr(feature)
            )
            name = getattr(factory, "__name__", type(factory).__name__)
            raise InputError(f"{name} does not support {what if feature == 'norm' else other}")


def is_configuration_class(thing: object) -> bool:
    """Whether this is a class, such as Hedge, where one of its objects, Hedge(), is the factory."""
    if not isinstance(thing, type):
        return False
    return issubclass(thing, Rule) or ("__call__" in vars(thing) and not hasattr(thing, "act"))
