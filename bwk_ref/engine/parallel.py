"""Maps a function over items through joblib, on this machine or on a cluster."""

from __future__ import annotations

import pickle
import site
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from bwk_ref import validation

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def n_jobs(workers: int | None, useful: int) -> int | None:
    """`workers` if given; else what `joblib.parallel_config` has chosen; else up to `useful` cores."""
    import joblib

    if workers is not None:
        return -1 if workers == -1 else validation.count(workers, "workers", 100_000)
    backend, configured = joblib.parallel.get_active_backend()
    if configured is not None or type(backend) is not joblib.parallel.BACKENDS["loky"]:
        return None
    return min(joblib.cpu_count(), useful) if useful > 1 else 1


def spread(
    function: Callable[[_Item], _Result],
    items: Iterable[_Item],
    workers: int | None,
    useful: int,
    *,
    prefer: str | None = None,
    ordered: bool = True,
) -> Iterator[_Result]:
    """`function` of each item, in order or as they finish. `workers` and `useful` are as for `n_jobs`."""
    import joblib

    call: Callable[..., Any] = function
    tasks: Iterable[Any] = items
    if type(joblib.parallel.get_active_backend()[0]).__name__ == "DaskDistributedBackend":
        call, tasks = _Parcel(function).call, map(_Parcel, items)
    returns = "generator" if ordered else "generator_unordered"
    pool = joblib.Parallel(n_jobs(workers, useful), prefer=prefer, return_as=returns, batch_size=1)
    with warnings.catch_warnings():
        # joblib replaces a worker that has grown, as compiling makes it, and warns. Nothing is lost.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        yield from pool(joblib.delayed(call)(task) for task in tasks)


class _Parcel:
    """An object with the code of the user's own files, which a cluster's workers cannot import.

    It is opened inside the task, so that a failure comes back as an exception. Dask never scatters it, so a
    worker that dies takes no data with it.
    """

    def __init__(self, content: object) -> None:
        from pathlib import Path

        import cloudpickle

        installed = (sys.prefix, sys.base_prefix, site.getusersitepackages())
        registered = cloudpickle.list_registry_pickle_by_value()
        own = [
            module
            for name, module in list(sys.modules.items())
            if (file := Path(getattr(module, "__dict__", {}).get("__file__") or "")).name == f"{name}.py"
            and module.__name__ == name not in registered
            and not any(map(file.is_relative_to, installed))
        ]
        for module in own:
            cloudpickle.register_pickle_by_value(module)
        try:
            self.content = cloudpickle.dumps(content)
        finally:
            for module in own:
                cloudpickle.unregister_pickle_by_value(module)

    def call(self, item: _Parcel) -> Any:
        return pickle.loads(self.content)(pickle.loads(item.content))
