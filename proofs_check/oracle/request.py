"""What the user asked for, checked before any run."""

import inspect
import math
import numbers
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from bwk_ref import InputError
from proofs_check.oracle.cases import Own


@dataclass(frozen=True)
class Bound:
    """The user's allowance: a number, or a function of the Problem (for a learner, of the Game)."""

    given: float | Callable[[Any], float]

    def __call__(self, setting: Any) -> float:
        try:
            value = self.given(setting) if callable(self.given) else self.given
        except Exception as error:
            raise InputError(f"the bound raised {type(error).__name__}: {error}, on {setting}") from error
        if not isinstance(value, numbers.Real) or math.isnan(value):
            raise InputError(f"the bound must be a number, or a function that returns one, not {value!r}")
        return float(value)

    def __str__(self) -> str:
        if not callable(self.given):
            return str(self.given)
        summary = (
            (self.given.__doc__ or "").strip().partition("\n")[0] if inspect.isfunction(self.given) else ""
        )
        return summary or f"your bound {getattr(self.given, '__name__', '')}".removesuffix("<lambda>").strip()


@dataclass(frozen=True)
class Request:
    """Attributes:
    bounds: the user's allowance for each claim that has one.
    instances: they replace the hard families and the search, in every check.
    delta: the share of runs that may break a bound.
    rate: the ALPHA of rate=ALPHA.
    models: whose hard families replace the classical ones.
    margin, violation: what share and no-worse allow, if the user says.
    """

    bounds: Mapping[str, Bound] = field(default_factory=dict)
    instances: Own = ()
    delta: float | None = None
    rate: float | None = None
    models: tuple[str, ...] = ()
    margin: float | None = None
    violation: Any = None


def check_signature(function: Any, what: str, *parameters: str, hint: str = "") -> None:
    """Refuse something that cannot be called with these arguments."""
    wanted = f"{what} must be a class or a function that takes ({', '.join(parameters)})"
    if not callable(function):
        raise InputError(f"{wanted}, not an object of type {type(function).__name__}")
    try:
        inspect.signature(function).bind(*parameters)
    except TypeError as error:
        raise InputError(f"{wanted}: {error}{hint}") from error
    except ValueError:
        pass  # a compiled callable may have no signature
