"""How many joblib workers to ask for."""

from __future__ import annotations

from bwk_ref import validation


def n_jobs(workers: int | None, useful: int) -> int | None:
    """`workers` if given; else what `joblib.parallel_config` has chosen; else up to `useful` cores."""
    import joblib

    if workers is not None:
        return -1 if workers == -1 else validation.count(workers, "workers", 100_000)
    backend, configured = joblib.parallel.get_active_backend()
    if configured is not None or type(backend) is not joblib.parallel.BACKENDS["loky"]:
        return None
    return min(joblib.cpu_count(), useful) if useful > 1 else 1
