"""Hard instances of each further model. instances.py gives the format.

Contexts are labels, which a table can learn and a linear model too. Every soft constraint can be kept with a
margin of 0.1 or more, at a price of at most 5.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from proofs_check.framework.claim import Case

MODELS = ("contexts", "preview", "refills", "soft", "drift")
Row = Sequence[Sequence[float]]
"""A (reward, cost, cost, ...) for every arm."""


def _case(rho: Any, *rows: Row, coins: bool = False, weights: Any = None, **options: Any) -> Case:
    table = np.array(rows, float)
    outcomes = {"rewards": table[..., 0].tolist(), "costs": table[..., 1:].tolist(), "coins": coins}
    return {**outcomes, **({"weights": weights} if weights else {}), "rho": rho, "options": options}


def _labelled(rho: Any, *rows: Row, **more: Any) -> Case:
    return _case(rho, *rows, contexts=list(range(len(rows))), **more)


def _shown(rho: Any, *rows: Row, **more: Any) -> Case:
    return _case(rho, *rows, preview=True, **more)


def _planned(plan: Sequence[float], *rows: Row, **more: Any) -> Case:
    return _case(sum(plan) / len(plan), *rows, plan=list(plan), **more)


HARD: dict[str, dict[str, Case]] = {
    "contexts": {
        "best-arm": _labelled(0.75, [(1, 0.5), (0, 0.5)], [(0, 0.5), (1, 0.5)]),
        "exploration": _labelled(0.75, *[[(0.4, 0.5), (0.7, 0.5)], [(0.5, 0.5), (0.1, 0.5)]] * 3, coins=True),
        "shared-budget": _labelled(0.75, [(0.9, 1), (0.1, 1)], [(0.1, 1), (0.5, 1)], coins=True),
        "costs": _labelled(0.45, [(0.9, 0.3), (1, 1)], [(1, 1), (0.9, 0.3)]),
        "rare": _labelled(1, [(1, 0.2), (0.3, 0.2)], [(0, 0.2), (1, 0.2)], weights=[0.95, 0.05]),
        "pace": _labelled(0.9, [(1, 1), (0, 1)], [(0, 1), (1, 1)]),
    },
    "preview": {
        "threshold": _shown(0.2, *([(k / 20, 1)] for k in range(1, 20, 2))),
        "auction": _shown(0.2, *([(value, paid)] for value in (0.3, 0.6, 1) for paid in (0.1, 0.4, 0.8))),
        "best-arm": _shown(0.8, [(1, 0.3), (0, 1)], [(0, 1), (1, 0.3)]),
        "slack": _shown(0.95, *([(value, 0.9)] for value in (0.04, 0.08, 0.16, 0.9))),
        "resources": _shown([0.3, 0.8], [(1, 1, 0), (0.7, 0, 0.9)], [(0.2, 0.1, 1), (1, 0.8, 0.2)]),
        "pace": _shown(0.9, [(1, 1), (0, 1)], [(0, 1), (1, 1)]),
    },
    "refills": {
        "income": _case(0, [(0.9, 1), (0.8, 0.5)], refill=0.25, coins=True),
        "restocking": _case(0, [(1, 0.6), (0.1, -0.8)], refill=0.1),
        "stock": _case(0.4, [(1, 1), (0, 0.5)], refill=0.5),
        "slack": _case(0, [(0, 1), (1, 0.3)], refill=0.6),
        "resources": _case([0, 0.4], [(1, 1, 0), (0.8, 0, 1)], refill=[0.4, 0]),
    },
    "soft": {
        "roi": _case(0, [(1, 0.1), (0, -0.1)], soft=True),
        "covering": _case(-0.4, [(1, 0), (0.3, -1), (0.1, 0)], soft=True, coins=True),
        "slack": _case(0, [(0, 0.6), (1, -0.5)], soft=True),
        "pace": _case(0.8, [(1, 1), (0, 0.5)], soft=True),
        "with-budget": _case([0.5, 0], [(1, 0.8, 0.5), (0.4, 0.5, -0.5)], soft=[False, True]),
    },
    "drift": {
        "steady": _planned([0.8], [(0.05, 0.5), (0.95, 0.5)], coins=True),
        "improving": _planned([1], [(0.5, 0.5), (0.05, 0.5)], [(0.5, 0.5), (1, 0.5)]),
        "fading": _planned([1], [(1, 0.5), (0.5, 0.5)], [(0, 0.5), (0.5, 0.5)]),
        "costs": _planned([0.3], [(0.9, 0.3), (0.9, 1)], [(0.9, 1), (0.9, 0.3)]),
        "plan": _planned([0.2, 0.9], [(0.3, 1)], [(1, 1)]),
        "pace": _planned([0.85, 0.95], [(1, 1)], [(1, 1)]),
        "pause": _planned([0, 0.9, 0.9], [(0.2, 1)], [(1, 1)], [(1, 1)]),
    },
}
FINE = ("best-arm", "pace", "stock", "slack", "steady")
"""These are followed until the loss is small. On the others, a loss that heads for 0 passes sooner."""

_ZEROS, _ONES = [(0, 0)] * 2, [(1, 1)] * 2
_MANY = [(k / 20, 1 - k / 20) for k in range(20)]
EDGES: dict[str, list[Case]] = {
    "contexts": [
        _labelled(0.5, _ONES),
        _labelled(0.5, _ZEROS, _ONES, weights=[1, 0]),
        _labelled(0.1, *([(k / 40, 0.5), (0.5, k / 40)] for k in range(40))),
        _labelled(0.3, _MANY, _MANY[::-1], coins=True),
    ],
    "preview": [
        _shown(0.5, _ZEROS),
        _shown(0.01, _ONES),
        _shown(0.3, [(1, 0), (1e-12, 1e-12)]),
        _shown(0.3, _MANY),
    ],
    "refills": [
        _case(0, _ONES, refill=0.01),
        _case(0, _ONES, refill=1),
        _case(0.1, [(1, -1), (0, 0)], refill=0.1),
        _case(0, _MANY, refill=0.3, coins=True),
    ],
    "soft": [
        _case(0, _ZEROS, soft=True),
        _case(-0.9, [(0, -1), (1, 1)], soft=True),
        _case([0.01, -0.3], [(1, 1, 1), (0.5, 0, -1)], soft=[False, True]),
        _case(0.3, _MANY, soft=True, coins=True),
    ],
    "drift": [
        _planned([0.5], _ZEROS, _ONES),
        _planned([1, 0], _ONES, _ONES),
        _planned([0, 1], _ONES, _ZEROS),
        _planned([0.3], _MANY, _MANY[::-1], coins=True),
    ],
}


def _under(models: Sequence[str], case: Case) -> Case:
    """With the label and the preview that a policy for all of these models expects in every round."""
    options = case["options"]
    if "contexts" in models:
        options = {"contexts": [0] * len(case["rewards"]), **options}
    if "preview" in models:  # seeing the coins would be another instance
        options, case = {**options, "preview": True}, {**case, "coins": False}
    return {**case, "options": options}


def hard(models: Sequence[str]) -> dict[str, Case]:
    """The cases of these models, without a horizon, by ids such as soft.roi."""
    named = {f"{model}.{name}": case for model in models for name, case in HARD[model].items()}
    return {key: _under(models, case) for key, case in named.items()}


def short(models: Sequence[str], horizon: int) -> list[Case]:
    return [{**case, "horizon": horizon} for case in hard(models).values()]


def edges(models: Sequence[str]) -> list[Case]:
    """Odd tables, and then the first hard case of each model in very short runs."""
    found = [{**_under(models, case), "horizon": 1_000} for model in models for case in EDGES[model]]
    first = [_under(models, next(iter(HARD[model].values()))) for model in models]
    return found + [{**case, "horizon": horizon} for case in first for horizon in (1, 2, 10)]
