"""The judge: claims about BwK algorithms, and the means to refute them.

Names load on first use, so that the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from proofs_check.claims import verify as verify
    from proofs_check.experiments.board.scoreboard import Scoreboard as Scoreboard
    from proofs_check.experiments.board.scoreboard import scoreboard as scoreboard
    from proofs_check.experiments.sweep import Sweep as Sweep
    from proofs_check.experiments.sweep import sweep as sweep
    from proofs_check.framework.claim import Claim as Claim
    from proofs_check.framework.claim import Inequality as Inequality
    from proofs_check.framework.claim import halve as halve
    from proofs_check.framework.claim import round_off as round_off
    from proofs_check.framework.means import Expectation as Expectation
    from proofs_check.framework.rates import grows_at_most as grows_at_most
    from proofs_check.framework.verdict import Result as Result
    from proofs_check.framework.verdict import Verdict as Verdict
    from proofs_check.oracle.entry_points import check as check
    from proofs_check.oracle.entry_points import compare as compare
    from proofs_check.oracle.entry_points import parametrize as parametrize

_HOME = {
    "Claim": "framework.claim",
    "Inequality": "framework.claim",
    "Expectation": "framework.means",
    "grows_at_most": "framework.rates",
    "halve": "framework.claim",
    "round_off": "framework.claim",
    "check": "oracle.entry_points",
    "compare": "oracle.entry_points",
    "parametrize": "oracle.entry_points",
    "Scoreboard": "experiments.board.scoreboard",
    "scoreboard": "experiments.board.scoreboard",
    "Sweep": "experiments.sweep",
    "sweep": "experiments.sweep",
    "verify": "claims",
    "Result": "framework.verdict",
    "Verdict": "framework.verdict",
}
__all__ = list(_HOME)


def __getattr__(name: str) -> Any:
    if name not in _HOME:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOME[name]}"), name)


def __dir__() -> list[str]:
    return __all__
