"""The report of several algorithms on one table, in the user's names and units."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import bwk_ref as bwk
from bwk_ref.catalog import Entry
from bwk_ref.model import Array
from bwk_ref.model.contract import wants_full_feedback
from proofs_check.report.intervals import Mean
from proofs_check.report.model import Block, Cell, Number, Provenance, Report, Table, Text
from proofs_check.tables import yardsticks
from proofs_check.tables.outcomes import Outcomes

SHOWN = 5e-7
"""Smaller weights of a mixture are the solver's round-off."""
KINDS = {
    "lp_bound": "the LP bound",
    "best_fixed": "the best fixed mixture in hindsight",
    "best_dynamic": "the best choice for each round in hindsight",
}


@dataclass(frozen=True)
class Rival:
    entry: Entry
    policy: bwk.PolicyFactory
    runs: bwk.Simulation

    @property
    def margin(self) -> float | None:
        """Half of Student's 95% interval for the mean."""
        return Mean.of(self.runs.totals).cell().margin

    @property
    def feedback(self) -> str:
        if self.entry in bwk.ALGORITHMS.values():
            return self.entry.feedback
        policy = self.policy(self.runs.instance.problem, np.random.default_rng(0))
        return "full" if wants_full_feedback(policy) else "bandit"


def _digits(scale: float) -> str:
    """A format that shows six digits of `scale`, without an exponent."""
    return f",.{min(max(5 - math.floor(math.log10(scale or 1)), 0), 15)}f"


@dataclass(frozen=True)
class Comparison:
    """`advice` is `best` itself unless the user gave a prediction. `left_out` says why each could not run."""

    table: Outcomes
    resampled: bool
    best: bwk.Optimum
    advice: bwk.Optimum
    rivals: dict[str, Rival]
    left_out: dict[str, str]
    trust: dict[str, float]  # the π of each algorithm that --pi reached

    @property
    def kind(self) -> str:
        return (
            "lp_bound" if self.resampled else "best_dynamic" if self.best.instance.features else "best_fixed"
        )

    @functools.cached_property
    def single_arm(self) -> tuple[str, float] | None:
        return yardsticks.best_single_arm(self.table, self.best.instance)

    @functools.cached_property
    def programs(self) -> dict[str, float | None]:
        """The LPs that know less than the benchmark does."""
        table, instance = self.table, self.best.instance
        told = {"contexts", "preview"} & set(instance.features)
        found = {
            "blind LP": self.best.value if self.resampled and not told else yardsticks.lp(table, instance)
        }
        if table.contexts is not None and (len(told) > 1 or not self.resampled):
            found["LP over contexts"] = yardsticks.lp(table, instance, table.contexts)
        return found

    @functools.cached_property
    def cautions(self) -> list[str]:
        return list(yardsticks.cautions(self.table, self.best.instance))

    @property
    def replicas(self) -> int:
        return len(next(iter(self.rivals.values())).runs.totals)

    def report(self, provenance: Provenance, figures: bool) -> Report:
        blocks = [*self._instance(), *self._benchmark(), *self._algorithms()]
        if figures:
            blocks += self._figures(provenance.seed)
        return Report(f"Algorithms on {self.table.name}", provenance, blocks, self._data())

    def _instance(self) -> Iterator[Block]:
        table, instance = self.table, self.best.instance
        problem, (rounds, arms) = instance.problem, table.rewards.shape
        order = f"resampled to T = {problem.horizon:,}" if self.kind == "lp_bound" else "played in order"
        norm = f"; the budget bounds the ℓ_{problem.norm:g} norm" if problem.norm < math.inf else ""
        size = f"{rounds:,} round{'s' * (rounds > 1)} of {arms:,} arm{'s' * (arms > 1)}"
        yield Text(f"{table.name}: {size}, {order}.", verbatim=True)
        yield from (Text(note, verbatim=True) for note in table.notes)
        yield from (Text(caution, verbatim=True) for caution in self.cautions)
        told = [
            f"A policy may see each round's {n.removesuffix('s')}. "
            for n in ("contexts", "preview")
            if n in problem.features
        ]
        if problem.limits:
            yield Text(f"{''.join(told)}Null is played while a hard budget could not pay its max cost.")
        else:
            yield Text(
                f"{''.join(told)}In the model's units B = {problem.budget:,.6g}, ρ = {problem.rho:.4g} and "
                f"λ = {1 / problem.rho:.4g}, with max reward {instance.max_reward:g} and the max costs "
                f"below. The stopping rule is {problem.stop}{norm}."
            )
        rows: list[list[Cell]] = [
            [name, "soft", "", Number(most), Number(price)]
            if soft
            else [
                name,
                Number(budget, format=",.12g"),
                Number(allowed / problem.horizon),
                Number(most),
                Number(price),
            ]
            for name, soft, budget, allowed, most, price in zip(
                instance.resource_names,
                problem.soft,
                instance.budget,
                instance.allowed,
                instance.max_cost,
                self.best.prices + 0.0,
                strict=True,
            )
        ]
        yield Table("resources", "", ["resource", "budget", "a round", "max cost", "benchmark's price"], rows)

    def _benchmark(self) -> Iterator[Block]:
        best, horizon = self.best, self.best.instance.horizon
        pace = best.value / horizon
        each = ",.4f" if pace >= 0.01 else ".4g"
        yield Text(
            f"The benchmark, {KINDS[self.kind]} ({self.kind}), earns {best.value:{_digits(best.value)}} in "
            f"{self.table.reward}, which is {pace:{each}} a round.",
            verbatim=True,
        )
        rows: list[list[Cell]] = [
            [arm, Number(weight, format=".4f")]
            for arm, weight in self._by_arm(best.mixture).items()
            if weight > SHOWN
        ]
        yield Table("mixture", "", ["arm", "benchmark's mixture"], rows)
        arm, alone = self.single_arm or ("none meets the constraints", None)
        plans = {f"best single arm: {arm}": alone, **self.programs, "benchmark": best.value}
        rows = [
            [name, Number(value, format=_digits(best.value)), Number(value / horizon, format=each)]
            if value is not None
            else [name, "infeasible", ""]
            for name, value in plans.items()
        ]
        title = "All but the benchmark know only the table's averages"
        yield Table("yardsticks", title, ["plan", self.table.reward, "a round"], rows)

    def _algorithms(self) -> Iterator[Block]:
        best, instance, hard = self.best, self.best.instance, len(self.table.resources)
        rows: list[list[Cell]] = [
            [
                name + " *" * rival.entry.advised,
                rival.feedback,
                Number(rival.runs.mean, rival.margin, _digits(best.value)),
                Number(rival.runs.mean / best.value, format=".1%") if best.value else "",
                Number(float(rival.runs.rounds.mean()), format=",.0f"),
                *(
                    Number(spent, format=_digits(budget))
                    for spent, budget in zip(
                        rival.runs.spent.mean(axis=0)[:hard], instance.allowed, strict=False
                    )
                ),
                *(
                    Number(float(short[:, j].mean()), format=",.4g")
                    for j in range(hard, len(instance.budget))
                    for short in (rival.runs.violation, rival.runs.worst_violation)
                ),
            ]
            for name, rival in self.rivals.items()
        ]
        columns = ["algorithm", "feedback", self.table.reward, "of benchmark", "rounds"]
        title = f"Means of {self.replicas:,} runs, with the 95% interval" if self.replicas > 1 else "One run"
        columns += [f"{name} spent" for name in self.table.resources]
        columns += [
            text for name in instance.resource_names[hard:] for text in (f"{name}: short by", "at worst")
        ]
        yield Table("algorithms", title, columns, rows)
        if any(rival.entry.advised for rival in self.rivals.values()):
            yield Text(
                "* Given the benchmark's own mixture as advice (or its prices or value), which takes "
                "hindsight: no fair rival to the others. Give your own mixture with --prediction."
                if self.advice is best
                else "* Given your --prediction as advice, and the benchmark's prices or value if it asks."
            )
        if self.trust:
            yield Text("Trust: " + ", ".join(f"π = {pi:g} for {n}" for n, pi in self.trust.items()) + ".")
        for name, cause in self.left_out.items():
            yield Text(f"{name} does not run on this instance: {cause}")

    def _figures(self, seed: int | None) -> list[Block]:
        from proofs_check.report.figures import comparison_figures, run_figures

        runs = {name: rival.runs for name, rival in self.rivals.items()}
        figures: list[Block] = [*comparison_figures(runs, self.best)]
        for name, rival in self.rivals.items():
            if hasattr(rival.policy, "dual"):
                prices = (
                    f for f in run_figures(rival.policy, self.best.instance, seed) if f.name == "prices"
                )
                return [*figures, *(replace(f, title=f"{f.title} in one run of {name}") for f in prices)]
        return figures

    def _by_arm(self, values: Array) -> dict[str, float]:
        return dict(zip(self.best.instance.arm_names, values.tolist(), strict=True))

    def _by_resource(self, values: Array) -> dict[str, float]:
        return dict(zip(self.best.instance.resource_names, values.tolist(), strict=True))

    def _data(self) -> dict[str, Any]:
        best, instance = self.best, self.best.instance
        source = "benchmark" if self.advice is best else "prediction"
        algorithms = {
            name: {
                "reward_mean": rival.runs.mean,
                "reward_margin": rival.margin,
                "reward_standard_error": rival.runs.standard_error,
                "share": rival.runs.mean / best.value if best.value else None,
                "rounds_mean": rival.runs.rounds.mean(),
                "spent_mean": self._by_resource(rival.runs.spent.mean(axis=0)),
                "spent_max": self._by_resource(rival.runs.spent.max(axis=0)),
                "violation_mean": self._by_resource(rival.runs.violation.mean(axis=0)),
                "worst_violation_mean": self._by_resource(rival.runs.worst_violation.mean(axis=0)),
                "feedback": rival.feedback,
                "pi": self.trust.get(name),
                "advice": source if rival.entry.advised else None,
            }
            for name, rival in self.rivals.items()
        }
        return {
            "benchmark": best.value,
            "benchmark_kind": self.kind,
            "benchmark_per_round": best.value / instance.horizon,
            "blind_lp": self.programs["blind LP"],
            "best_single_arm": self.single_arm and {"arm": self.single_arm[0], "reward": self.single_arm[1]},
            "mixture": self._by_arm(best.mixture),
            "prices": self._by_resource(best.prices),
            "prediction": None if self.advice is best else self._by_arm(self.advice.mixture),
            "horizon": instance.horizon,
            "budget": self._by_resource(instance.budget),
            "refill": self._by_resource(instance.refill),
            "max_reward": instance.max_reward,
            "max_cost": self._by_resource(instance.max_cost),
            "model": {
                "B": instance.problem.budget,
                "rho": instance.problem.rho,
                "lambda": None if instance.problem.limits else 1 / instance.problem.rho,
                "features": instance.features,
                "stop": instance.problem.stop,
                "norm": instance.problem.norm,
            },
            "replicas": self.replicas,
            "algorithms": algorithms,
            "left_out": self.left_out,
            "notes": self.table.notes,
            "cautions": self.cautions,
        }
