"""Maps a function over items through joblib, on this machine or on a cluster."""

from __future__ import annotations

import contextlib
import functools
import os
import pickle
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from bwk_ref.model import validation

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_registry = threading.RLock()  # cloudpickle has one list of the modules to pickle by value
process_lock = threading.RLock()
"""Held while a parcel is opened, which imports modules. Who holds it meets none that is half imported."""


def n_jobs(workers: int | None, useful: int) -> int:
    """`workers` if given; else what `joblib.parallel_config` has chosen; else up to `useful` cores."""
    import joblib

    if workers is not None:
        return -1 if workers == -1 else validation.count(workers, "workers", 100_000)
    backend, configured = joblib.parallel.get_active_backend()
    if configured is not None or type(backend) is not joblib.parallel.BACKENDS["loky"]:
        return int(configured or backend.default_n_jobs)
    return min(joblib.cpu_count(), useful) if useful > 1 else 1


def cores(workers: int | None, useful: int) -> int:
    """How many workers `parallel_map` will have."""
    import joblib

    return int(joblib.effective_n_jobs(n_jobs(workers, useful)))


def parallel_map(
    function: Callable[..., _Result],
    items: Iterable[_Item],
    workers: int | None,
    useful: int,
    *,
    prefer: str | None = None,
    ordered: bool = True,
    star: bool = False,
    here: Callable[[list[_Item]], Iterable[_Result]] | None = None,
) -> Iterator[_Result]:
    """`function` of each item, in order or as they finish. `workers` and `useful` are as for `n_jobs`.

    What cannot be copied to another process, such as a class that holds a lock, runs in this one.
    So does the work of a single worker. `here(items)` may take that over.
    With `star` an item is a tuple of arguments, and one that several items share is pickled once.
    """
    import joblib

    jobs, items = n_jobs(workers, useful), list(items)
    backend = joblib.parallel.get_active_backend(prefer=prefer)[0]
    cluster = type(backend).__name__ == "DaskDistributedBackend"
    call: Callable[..., Any] = function
    tasks: list[Any] = items if star else [(item,) for item in items]
    if jobs != 1 and (cluster or not getattr(backend, "uses_threads", False)):
        try:
            parts = {id(part): part for task in tasks for part in task}
            with own_code_by_value():
                parcels = {key: Parcel(part) for key, part in parts.items()}
                call = Parcel(function).call
            tasks = [[parcels[id(part)] for part in task] for task in tasks]
        except Exception:  # pickling runs users' code, and locks and files refuse each in their own way
            jobs = 1
    if jobs == 1:
        yield from here(items) if here else (function(*task) for task in tasks)
        return
    returns = "generator" if ordered else "generator_unordered"
    returns = returns if backend.supports_return_generator else "list"
    pool = joblib.Parallel(jobs, prefer=prefer, return_as=returns, batch_size=1)
    with warnings.catch_warnings():
        # joblib replaces a worker that has grown, as compiling makes it, and warns. Nothing is lost.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        yield from pool(joblib.delayed(call)(*task) for task in tasks)


class Parcel:
    """A pickled object with the code of the user's own files, which a worker may be unable to import.

    It is opened inside the task, so that a failure comes back as an exception. Dask never scatters it, so a
    worker that dies takes no data with it.
    """

    def __init__(self, content: object) -> None:
        """To be made under `own_code_by_value`."""
        import cloudpickle

        self.content = cloudpickle.dumps(content)

    def open(self) -> Any:
        with process_lock, warnings.catch_warnings(action="ignore"):
            return pickle.loads(self.content)

    def call(self, *arguments: Parcel) -> Any:
        return self.open()(*(argument.open() for argument in arguments))


@contextlib.contextmanager
def own_code_by_value() -> Iterator[None]:
    """Meanwhile cloudpickle writes out the code of the user's own modules, and not only its names."""
    import cloudpickle

    with _registry:
        own = {sys.modules[n] for n in _own_modules() - cloudpickle.list_registry_pickle_by_value()}
        for module in own:
            cloudpickle.register_pickle_by_value(module)
        try:
            yield
        finally:
            for module in own:
                cloudpickle.unregister_pickle_by_value(module)


def _own_modules() -> set[str]:
    """The modules loaded from files by hand, or from source that no installer put there, other than ours."""
    modules = {name: getattr(module, "__dict__", {}) for name, module in list(sys.modules.items())}
    return {
        name
        for name, space in modules.items()
        if space.get("__name__") == name
        and (file := space.get("__file__"))
        and (space.get("__spec__") is None or _is_own(name.partition(".")[0], str(file)))
    }


@functools.cache
def _is_own(package: str, file: str) -> bool:
    if package in ("bwk_ref", "proofs_check") or not file.endswith(".py"):
        return False
    folders = Path(file).parents
    return Path(os.__file__).parent not in folders and not any(map(_holds_installed, folders))


@functools.cache
def _holds_installed(folder: Path) -> bool:
    return folder.name.endswith("-packages") or (str(folder) in sys.path and any(folder.glob("*.dist-info")))
