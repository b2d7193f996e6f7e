"""Drives Hypothesis towards the cases that come closest to failing, and shrinks those that fail."""

import contextlib
import pkgutil
import tempfile
from collections.abc import Callable, Iterator
from unittest import mock

import hypothesis
from hypothesis import configuration
from hypothesis.strategies import SearchStrategy

from bwk_ref.running.workers import process_lock
from proofs_check.framework.claim import Case
from proofs_check.framework.verdict import Witness

Failure = tuple[Witness, float]
MAX_SHRINK_CALLS = 300


class _Failed(Exception):
    pass


@contextlib.contextmanager
def _isolated() -> Iterator[None]:
    """Hypothesis draws constants from whatever local modules are imported, and caches in the user's folder.

    The first would make a seed's result depend on the worker and on earlier tests, and has no public switch.
    Where a private name is gone, the search is as sound, but may try other cases.
    """
    with process_lock, tempfile.TemporaryDirectory() as home, contextlib.ExitStack() as patches:
        with contextlib.suppress(ImportError, AttributeError, TypeError):
            providers = pkgutil.resolve_name("hypothesis.internal.conjecture.providers")
            none = pkgutil.resolve_name("hypothesis.internal.constants_ast:Constants")()
            patches.enter_context(mock.patch.object(providers.HypothesisProvider, "_local_constants", none))
            empty = type(providers.CONSTANTS_CACHE)(1024)
            patches.enter_context(mock.patch.object(providers, "CONSTANTS_CACHE", empty))
        before = getattr(configuration, "__hypothesis_home_directory", None)
        patches.callback(configuration.set_hypothesis_home_dir, before)
        configuration.set_hypothesis_home_dir(home)
        yield


def search(
    strategy: SearchStrategy[Case],
    measure: Callable[[Case], tuple[float, Failure | None]],
    examples: int,
    seed: int,
) -> list[Failure]:
    """Failures to confirm. A sure one is shrunk and stands alone. Those with a δ come clearest first."""
    seen: dict[str, tuple[float, Failure | None]] = {}
    sure: list[Failure] = []
    shrinks = 0

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=examples,
        database=None,
        deadline=None,
        derandomize=False,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.target, hypothesis.Phase.shrink],
        report_multiple_bugs=False,
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
    )
    @hypothesis.given(strategy)
    def attempt(case: Case) -> None:
        nonlocal shrinks
        if (key := repr(case)) not in seen:
            shrinks += bool(sure)
            seen[key] = measure(case) if shrinks <= MAX_SHRINK_CALLS else (0.0, None)
        closeness, failure = seen[key]
        if failure and failure[1] == 0:
            sure.append(failure)
            raise _Failed
        hypothesis.target(closeness)

    with _isolated(), contextlib.suppress(_Failed):
        attempt()
    suspects = [failure for _, failure in seen.values() if failure]
    return sure[-1:] or sorted(suspects, key=lambda failure: -failure[0].closeness)
