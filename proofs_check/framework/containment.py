"""Keeps the environment out of a verdict, and survives users' code that ends its process."""

import contextlib
import ctypes
import multiprocessing
import os
import signal
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from multiprocessing.connection import Connection
from typing import Any

import joblib
import numpy as np

from bwk_ref.running.workers import process_lock
from proofs_check.framework import progress, watchdog
from proofs_check.framework.claim import Claim, Inequality
from proofs_check.framework.verdict import Result, Witness

Check = Callable[[Claim], Result]
CRASHES = (signal.SIGSEGV, signal.SIGABRT, signal.SIGFPE, signal.SIGILL)
"""The signals that a program brings on itself. Any other comes from the machine."""


def alone(check: Check, claim: Claim) -> Result:
    """`check(claim)`, whatever the warning filters, while no other thread checks a claim or opens one.

    Threads share those filters, half-imported modules, and the settings of Hypothesis, SymPy and mpmath.
    """
    with (
        process_lock,
        warnings.catch_warnings(action="ignore"),
        np.errstate(all="ignore"),
        joblib.parallel_config("sequential"),  # a nested task would wait for the lock
    ):
        try:
            return check(claim)
        except SystemExit as error:
            return Result.of(claim, "error", detail=f"the claim called exit({error.code!r})")


def talking(check: Check, claim: Claim) -> Result:
    """`check(claim)`, with a line of progress every few seconds."""
    with progress.ticking(claim.id):
        return check(claim)


def in_child(check: Check, claims: Sequence[Claim]) -> Iterator[Result]:
    """The results from a forked process, which is replaced if it ends. Windows has only this process."""
    if not hasattr(os, "fork"):
        yield from (alone(check, claim) for claim in claims)
        return
    context, pending = multiprocessing.get_context("fork"), list(claims)
    while pending:
        (inbox, outbox), watching = context.Pipe(duplex=False), context.RawValue(ctypes.c_int)
        child = context.Process(target=_serve, args=(check, pending, inbox, outbox, watching))
        with warnings.catch_warnings(action="ignore"):  # about forking beside other threads
            child.start()
        outbox.close()
        try:
            message: Any = None
            with contextlib.suppress(EOFError):
                while pending:
                    if isinstance(message := inbox.recv(), Result):
                        pending.pop(0)
                        yield message
            if pending:
                child.join()
                yield _ended(pending.pop(0), child.exitcode or 0, message if watching.value else None)
        finally:
            child.kill()
            child.join()
            inbox.close()


def _serve(check: Check, claims: list[Claim], inbox: Connection, outbox: Connection, watching: Any) -> None:
    """Sends each case and seed before it is evaluated, and each result."""
    inbox.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends this process
    watchdog.watching = watching

    def announced(claim: Claim) -> Claim:
        def evaluate(subject: Any, rng: Any, /, **case: Any) -> Any:
            outbox.send((case, rng.bit_generator.seed_seq.entropy))
            return claim.evaluate(subject, rng, **case)

        return replace(claim, evaluate=evaluate)

    for claim in claims:
        outbox.send(alone(check, announced(claim)))


def _ended(claim: Claim, code: int, run: tuple[Any, int] | None) -> Result:
    """`run` is the case and the seed on which the subject was being played, if it was."""
    how = f"exit status {code}" if code >= 0 else f"the signal {signal.strsignal(-code)!r}"
    if run is None or (code < 0 and -code not in CRASHES):
        return Result.of(claim, "error", detail=f"the process that checked this claim ended with {how}")
    fault = Inequality.true(False, "the contract", note=f"the policy ended its process, with {how}")
    return Result.of(claim, "violated", cases=1, informative=1, counterexample=Witness.of(fault, *run))
