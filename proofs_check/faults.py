"""Near misses, for negative controls. Each changes a number in a right part, so it needs no new compile."""

import functools
import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np


def altered(factory: Callable[..., Any], **changes: Callable[[Any], Any]) -> Callable[..., Any]:
    """Builds what `factory` builds, and applies a function to each field named. dual__eta is dual.eta."""

    def build(setting: Any, rng: np.random.Generator) -> Any:
        part = factory(setting, rng)
        for path, change in changes.items():
            *owners, name = path.split("__")
            owner = functools.reduce(getattr, owners, part)
            setattr(owner, name, change(getattr(owner, name)))
        return part

    return build


def scaled(factory: Callable[..., Any], **factors: float) -> Callable[..., Any]:
    """`altered`, where each change is a multiplication."""
    return altered(factory, **{path: functools.partial(operator.mul, k) for path, k in factors.items()})


def misinformed(factory: Callable[..., Any], **changes: Callable[[Any], Any]) -> Callable[..., Any]:
    """Builds what `factory` builds for a Problem or a Game to whose fields these functions were applied."""

    def build(setting: Any, rng: np.random.Generator) -> Any:
        wrong = {name: change(getattr(setting, name)) for name, change in changes.items()}
        return factory(replace(setting, **wrong), rng)

    return build
