"""An instance at one point of a sweep: built, measured by its benchmark, and with its prediction."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

import bwk_ref as bwk
from bwk_ref.model import Array, Indices, Matrix, validation
from bwk_ref.model.labels import Order
from bwk_ref.model.seeds import seeded_globals
from bwk_ref.running.replicas import Worth
from proofs_check.experiments.entries import signature
from proofs_check.experiments.sizes import resized

SIZES = ("horizon", "budget", "rho")
SYMBOLS = {"horizon": "T", "budget": "B"}
"""What a user's function may call them."""


@dataclasses.dataclass(frozen=True, eq=False)
class Setting:
    """Attributes:
    best: the benchmark, or else `lacking` says why there is none.
    chosen: whether the user gave it, in place of the instance's own.
    worth: the sum of the mean rewards of the arms played, where that differs from the reward.
    """

    instance: bwk.Instance
    best: bwk.Optimum | None
    lacking: str
    chosen: bool
    worth: Worth | None

    @staticmethod
    def of(source: Any, given: Mapping[str, Any]) -> Setting:
        """`source` is an instance, a benchmark of one, or a function that returns either."""
        if {"budget", "rho"} <= given.keys() and not (
            callable(source) and {"budget", "rho"} <= {*signature(source)}
        ):
            raise bwk.InputError("budget and rho each decide the budget, so give only one")
        made, sizes = _called(source, dict(given)) if callable(source) else (source, dict(given))
        if isinstance(made, bwk.Optimum):
            if sizes:
                raise bwk.InputError(f"a benchmark has one size: pass a function of `{min(sizes)}` instead")
            return Setting(made.instance, made, "", True, _worth(made.instance))
        if not isinstance(made, bwk.Instance):
            raise bwk.InputError(
                f"expected an Instance, or a function that returns one, not {type(made).__name__}"
            )
        instance, best, lacking = resized(made, **sizes) if sizes else made, None, ""
        try:
            best = bwk.benchmark(instance)
        except bwk.InputError as error:
            lacking = str(error)
        return Setting(instance, best, lacking, False, _worth(instance))

    def advice(self, prediction: Any = None, error: float = 0.0) -> bwk.Optimum:
        """The benchmark, with the share `error` of the predicted mixture moved to the worst arm."""
        instance, n = self.instance, self.instance.problem.n_arms
        best = self.best or bwk.Optimum(instance, np.nan, np.full(n, np.nan), instance.budget * np.nan, 0)
        if prediction is None and not error:
            return best
        mixture = best.mixture
        if prediction is not None:
            mixture = validation.distribution(prediction, "the prediction", n, Order(instance.arm_names))
        if error and self.best:
            validation.between(error, "error", 0, 1, closed=True)
            mixture = (1 - error) * mixture + error * np.eye(1, n, _worst_arm(best))[0]
        return dataclasses.replace(best, mixture=mixture, rule=mixture[None])


def _called(source: Any, given: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """What the function returns for the values that it takes, and the sizes that are still to be set."""
    takes = signature(source)
    T, B = (name if name in takes else symbol for name, symbol in SYMBOLS.items())
    given = {{"horizon": T, "budget": B}.get(name, name): value for name, value in given.items()}
    keywords = {name: given.pop(name) for name in list(given) if name in takes}
    sizes = {{T: "horizon", B: "budget"}.get(name, name): value for name, value in given.items()}
    if T in keywords:
        keywords[T] = validation.count(keywords[T], T)
    usual = {name: p.default for name, p in takes.items() if p.default is not p.empty}
    if B in takes and B not in keywords and "rho" not in keywords:
        if "rho" in sizes and B not in usual:  # any budget will do, as `resized` then sets it
            keywords[B] = sizes["rho"] * keywords.get(T, usual.get(T) or 1)
        elif T in keywords and usual.get(T) and usual.get(B) is not None:
            scaled = (np.multiply(usual[B], keywords[T]) / usual[T]).tolist()
            keywords[B] = int(scaled) if isinstance(usual[B], int) and scaled.is_integer() else scaled
    if missing := [name for name in takes if name not in keywords and name not in usual]:
        how = ", or set rho to scale it with the horizon" * (missing[0] == B)
        raise bwk.InputError(f"its function needs `{missing[0]}`: vary it, set it or give it a default{how}")
    try:
        with seeded_globals(0):
            made = source(**keywords)
    except bwk.InputError:
        raise
    except Exception as error:
        raise bwk.InputError(f"its function raised {type(error).__name__}: {error}") from error
    if "horizon" in sizes and isinstance(made, bwk.Instance) and B in keywords and "rho" not in sizes:
        sizes["budget"] = made.budget
    return made, sizes


def _worst_arm(best: bwk.Optimum) -> int:
    """Of the real arms that the benchmark plays least, the one worth least at its prices. Or else null."""
    instance, weights = best.instance, best.mixture[:-1].round(9)
    if len(weights) == 1:
        return 1
    r, c = (
        (x.mean(axis=0) for x in instance.outcomes()) if instance.kind == "adversarial" else instance.means()
    )
    worth = r * instance.max_reward - c @ (best.prices * instance.cost_unit)
    return int(np.lexsort((worth[:-1], weights))[0])


def _worth(instance: bwk.Instance) -> Worth | None:
    """A sequence or a preview leaves no noise between the choice of an arm and its reward."""
    space = instance.context_space
    if "preview" in instance.features or (
        space and type(instance).situations is not bwk.Stochastic.situations
    ):
        return None
    try:
        means = instance.situations()[1] * instance.max_reward
    except bwk.InputError:
        return None
    if space is None or space.names is not None:
        return functools.partial(_by_label, means)
    keys = _keys(np.unique(space.rows, axis=0))
    return functools.partial(_by_features, means[np.argsort(keys)], np.sort(keys))


def _keys(features: Any) -> Any:
    """Each row as one value. Adding 0 makes −0 and 0 alike."""
    return np.ascontiguousarray(features + 0.0).view(f"V{features.shape[1] * 8}").ravel()


def _by_label(means: Matrix, contexts: Matrix, rows: Indices, arms: Indices) -> float:
    if len(means) == 1:
        return float((np.bincount(arms, minlength=means.shape[1]) * means[0]).sum())
    return float(means[contexts.argmax(axis=1)[rows], arms].sum())


def _by_features(means: Matrix, keys: Array, contexts: Matrix, rows: Indices, arms: Indices) -> float:
    return float(means[np.searchsorted(keys, _keys(contexts[rows])), arms].sum())
