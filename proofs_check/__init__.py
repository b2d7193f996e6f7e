"""The judge: claims about BwK algorithms, and the means to refute them.

Names load on first use, so that the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from proofs_check.claim import Claim as Claim
    from proofs_check.claim import Inequality as Inequality
    from proofs_check.claim import halve as halve
    from proofs_check.claim import round_off as round_off
    from proofs_check.frozen.board import Scoreboard as Scoreboard
    from proofs_check.frozen.board import scoreboard as scoreboard
    from proofs_check.oracle.entry_points import check as check
    from proofs_check.oracle.entry_points import compare as compare
    from proofs_check.oracle.entry_points import parametrize as parametrize
    from proofs_check.suite import verify as verify
    from proofs_check.verdict import Result as Result
    from proofs_check.verdict import Verdict as Verdict

_HOME = {
    "Claim": "claim",
    "Inequality": "claim",
    "halve": "claim",
    "round_off": "claim",
    "check": "oracle.entry_points",
    "compare": "oracle.entry_points",
    "parametrize": "oracle.entry_points",
    "Scoreboard": "frozen.board",
    "scoreboard": "frozen.board",
    "verify": "suite",
    "Result": "verdict",
    "Verdict": "verdict",
}
__all__ = list(_HOME)


def __getattr__(name: str) -> Any:
    if name not in _HOME:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOME[name]}"), name)


def __dir__() -> list[str]:
    return __all__
