"""Runs users' code in a thread of its own, so that a call that never returns can be reported.

Nothing is added to a round: the waiting thread looks at the other's stack. That works in any worker and on
any platform, where signals would need the main thread.
"""

import ctypes
import re
import sys
import threading
import traceback
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from types import FrameType
from typing import TypeVar

from bwk_ref import PolicyError
from bwk_ref.learners import protocol
from bwk_ref.model import contract

_T = TypeVar("_T")
POLL_SECONDS = 0.1
MAX_CALLERS = 3
GUARDS = (contract.__file__, protocol.__file__)
"""Every call into users' code is made from one of these files."""
OURS = ("bwk_ref", "proofs_check")
watching = ctypes.c_int(0)
"""The jobs under way. A parent process may put shared memory here, to learn what a crash interrupted."""


class Stuck(PolicyError):
    """One call took longer than the limit."""


class _Interrupt(SystemExit):
    """Passes through users' `except Exception`. The run turns it into a PolicyError that names the round."""


def watched(job: Callable[[], _T], seconds: float) -> _T:
    """`job()`, unless one call that it makes into users' code takes longer than `seconds`."""
    outcome: Future[_T] = Future()

    def work() -> None:
        try:
            outcome.set_result(job())
        except BaseException as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=work, daemon=True)
    call, polls = None, 0  # polls, not the clock: a suspended process has not been waiting
    watching.value += 1
    try:
        thread.start()
        while True:
            thread.join(POLL_SECONDS)
            if outcome.done():
                return outcome.result()
            top = sys._current_frames().get(thread.ident or 0)
            stack = list(traceback.walk_stack(top)) if top else []
            current = next((frame for frame, _ in stack if frame.f_code.co_filename in GUARDS), None)
            call, polls = current, polls + 1 if current is call and current else 0
            if call and polls * POLL_SECONDS >= seconds:
                name = call.f_code.co_name
                what = "before round 1, the constructor" if name.startswith("start") else f"{name}()"
                cause = f"{what} did not return in {seconds:g} s{place(stack[::-1])}"
                _interrupt(thread)
                thread.join(5 * POLL_SECONDS)
                when = re.match(r"in round \d+, ", str(outcome.exception())) if outcome.done() else None
                raise Stuck(f"{when[0] if when else ''}{cause}")
    finally:
        watching.value -= 1
        if not outcome.done():
            _interrupt(thread)


def _interrupt(thread: threading.Thread) -> None:
    """Takes effect once that thread next runs Python code."""
    ident = ctypes.c_ulong(thread.ident or 0)
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ident, ctypes.py_object(_Interrupt))


def is_users(module: str | None) -> bool:
    """Whether this module is neither ours, nor NumPy, nor in the standard library."""
    top = (module or "").partition(".")[0]
    return top not in (*OURS, "numpy") and top not in sys.stdlib_module_names


def place(stack: Iterable[tuple[FrameType, int]]) -> str:
    """The innermost line of users' code on this stack, which is outermost first, and the way to it.

    That is the last line reached in each of the first few files.
    """
    users = [(f, line) for f, line in stack if is_users(f.f_globals.get("__name__"))]
    own = [(f.f_globals.get("__file__") or f.f_code.co_filename, line) for f, line in users]  # as pickled
    callers = [each for each in dict(own).items() if each != own[-1]][:MAX_CALLERS]
    lines = [f"{file}, line {line}" for file, line in (*own[-1:], *callers[::-1])]
    return f" ({', called from '.join(lines)})" if own else ""
