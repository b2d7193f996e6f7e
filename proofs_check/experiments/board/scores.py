"""What the algorithms earned on the frozen suite."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

import bwk_ref as bwk
from bwk_ref.model import Array
from proofs_check.frozen.instances import select
from proofs_check.report.model import Provenance


@dataclass(frozen=True, repr=False)
class Scores:
    """Attributes:
    benchmarks: by instance id.
    simulations: by algorithm, and then by the id of each instance that it accepts.
    refusals: likewise, the reason for each instance that it does not.
    feedback: by algorithm, "bandit" or "full".
    advised: the algorithms that are given the benchmark.
    """

    benchmarks: dict[str, bwk.Optimum]
    simulations: dict[str, dict[str, bwk.Simulation]]
    refusals: dict[str, dict[str, str]]
    feedback: dict[str, str]
    replicas: int
    provenance: Provenance
    advised: frozenset[str]
    labels: dict[str, str]

    def shares(self, algorithm: str, instances: str | Iterable[str] = "*") -> Array:
        """Each replica's reward over the benchmark, averaged over these instances. NaN if any is refused."""
        runs, refused = self.simulations[algorithm], np.full(self.replicas, np.nan)
        ids = select(instances, self.benchmarks, "instance")
        shares = [runs[id].totals / self.benchmarks[id].value if id in runs else refused for id in ids]
        return np.asarray(np.mean(shares, axis=0))

    def violations(self, algorithm: str, instances: str | Iterable[str] = "soft") -> Array:
        """Likewise, the most by which any constraint was ever exceeded, in units of its largest cost."""
        runs, refused = self.simulations[algorithm], np.full(self.replicas, np.nan)
        worst = [
            (runs[id].worst_violation / runs[id].instance.max_cost).max(axis=1) if id in runs else refused
            for id in select(instances, self.benchmarks, "instance")
        ]
        return np.asarray(np.mean(worst, axis=0))
