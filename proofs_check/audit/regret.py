"""The checks that need every arm's outcome: the log's outcomes, its regret, and the user's benchmark."""

from __future__ import annotations

import functools

import numpy as np
import polars as pl

import bwk_ref as bwk
from bwk_ref.model import Indices
from proofs_check import stats
from proofs_check.audit.check import ALPHA, EPSILON, Check
from proofs_check.audit.log import Log, Rounds, arm_key
from proofs_check.certificate import adversarial_closed_form
from proofs_check.claim import Inequality
from proofs_check.tables import names

NEEDS_TABLE = "needs --table"
SOLVER = 1e-6
"""The relative error allowed to the user's solver and to ours."""


class _Index:
    """Finds rounds in a table by their labels."""

    def __init__(self, keys: tuple[pl.Series, ...]) -> None:
        self.labels = []
        for cells in keys:
            typed = (cells.cast(kind, strict=False) for kind in (pl.Int64, pl.Float64, pl.String))
            self.labels.append(next(column for column in typed if not column.has_nulls()).unique().sort())
        codes = self._codes(keys)
        self.order = np.argsort(codes)
        self.codes = codes[self.order]

    def _codes(self, keys: tuple[pl.Series, ...]) -> Indices:
        codes, known = np.zeros(len(keys[0]), np.int64), np.ones(len(keys[0]), bool)
        for cells, labels in zip(keys, self.labels, strict=True):
            if labels.dtype == pl.Int64:
                cells = cells.str.replace(r"\.0*$", "")
            cells = cells.cast(labels.dtype, strict=False)
            place = labels.search_sorted(cells).clip(0, len(labels) - 1)
            known &= (labels.gather(place) == cells).fill_null(False).to_numpy()
            codes = codes * len(labels) + place.to_numpy()
        return np.where(known, codes, -1)

    def find(self, keys: tuple[pl.Series, ...]) -> Indices:
        """-1 for a round that the table lacks."""
        codes = self._codes(keys)
        place = np.searchsorted(self.codes, codes).clip(0, len(self.codes) - 1)
        return np.where(self.codes[place] == codes, self.order[place], -1)


class SameOutcomes(Check):
    """An arm that the table lacks is the null arm. `earned` is the reward by the table."""

    id = "audit.outcomes"
    statement = "Each row's reward and costs are the table's for that round and arm."
    matched = False

    def __init__(self, log: Log) -> None:
        super().__init__(log)
        self.earned, self.reached, table = 0.0, -1, log.table
        self.needs = "" if table else NEEDS_TABLE
        self.index = _Index(table.keys) if table and table.keys and log.keys else None
        self.arms = {arm_key(arm): i for i, arm in enumerate(table.arms if table else ())}

    def _arm(self, label: str) -> int:
        """Where the table has no labels for its rounds, it is an array, whose arms count from 0."""
        assert self.log.table
        if not self.log.table.keys and label.isdecimal() and "0" in self.arms:
            label = str(int(label) - self.log.settings.first_arm)
        return self.arms.get(label, -1)

    def _rounds(self, rounds: Rounds) -> Indices:
        log, block = self.log, rounds.block
        assert log.table
        if self.index:
            t = self.index.find(tuple(block.labels(k) for k in log.keys))
            block.refuse(t < 0, log.keys[-1], f"is not a round of {log.table.name}")
            log.require_order(block, np.diff(t, prepend=self.reached))
        else:
            if log.last_round > log.rows:
                raise bwk.InputError(
                    f"the log leaves out rounds, and those of {log.table.name} have no labels"
                )
            t = rounds.count - 1
            block.refuse(t >= len(log.table.rewards), log.arm, f"is played after {log.table.name} has ended")
        self.reached = int(t[-1])
        log.last_round = self.reached + 1
        return t

    def feed(self, rounds: Rounds) -> None:
        log, table = self.log, self.log.table
        assert table
        t, arm = self._rounds(rounds), rounds.arm_numbers(self._arm)
        self.matched |= bool((arm >= 0).any())
        if not self.matched:
            rounds.block.refuse(rounds.active, log.arm, f"is none of the table's {names.listed(table.arms)}")
        rewards, costs = table.rewards[t, arm] * (arm >= 0), table.costs[t, arm] * (arm >= 0)[:, None]
        self.earned += float(rewards.sum())
        pairs = [(k, rounds.costs[:, j], costs[:, j]) for j, k in enumerate(log.costs)]
        pairs += [] if log.reward is None else [(log.reward, rounds.rewards, rewards)]
        wrong = [abs(got - true) > log.digits[k].error(got) + 8 * EPSILON * true for k, got, true in pairs]
        for row, which in np.argwhere(np.column_stack(wrong))[:1].tolist():
            k, got, true = pairs[which]
            cause = self._cause(rounds, row, t[row], arm[row], true[row])
            self.fail(rounds, row, f"{log.source.columns[k]} is {got[row]:.12g}, but {cause}")

    def _cause(self, rounds: Rounds, row: int, t: int, arm: int, true: float) -> str:
        table, name = self.log.table, names.shown(rounds.arms[row])
        assert table
        if arm < 0:
            return f"the table has no arm {name}, only {names.listed(table.arms)}"
        cause = f"{table.place(t, arm)} has {true:.12g} for the arm {name}"
        same = np.flatnonzero(np.isclose(table.costs[t], rounds.costs[row]).all(axis=1))
        if len(same) == 1 and same[0] != arm:
            cause += f". The row's costs are those of the arm {names.shown(table.arms[same[0]])}"
        return cause


def allowance(problem: bwk.Problem, iid: bool) -> float:
    """What LagrangeBwK with Exp3.P and Hedge loses at most, with probability 1 − ALPHA, in the model's units.

    On independent rounds, one martingale separates the run from OPT_LP (Theorem 25.3), and one for each arm
    separates OPT_LP from the best fixed mixture of the drawn sequence, by weak duality at the LP's prices.
    """
    T, n, lam, delta = problem.horizon, problem.n_arms, 1 / problem.rho, ALPHA / 3
    learning = adversarial_closed_form(bwk.Exp3P(), bwk.Hedge(), n, problem.n_resources, T, lam, delta)
    sampling = stats.azuma(T, 1 + lam, delta) + stats.azuma(T, 1 + lam, delta / n) + lam if iid else 0
    return float(learning + sampling)


class Regret(Check):
    id = "audit.regret"
    evidence = "statistical"

    def __init__(self, log: Log, outcomes: SameOutcomes) -> None:
        super().__init__(log)
        self.outcomes, self.needs, settings = outcomes, outcomes.needs, log.settings
        self.iid = settings.claim == "no-regret" or (settings.claim is None and settings.bound is not None)
        self.left = f"{'' if self.iid else 'ρ·'}OPT_FD − ALG"
        right = "the bound given"
        if settings.bound is None:
            right = f"the proven bound of LagrangeBwK with Exp3.P and Hedge (false-alarm rate {ALPHA:g})"
        self.statement = f"{self.left} ≤ {right}."

    @functools.cached_property
    def best(self) -> bwk.Optimum:
        settings, table = self.log.settings, self.log.table
        assert table
        stated = {n: most for n, most in zip(table.resources, self.log.max_cost, strict=True) if most > 0}
        return bwk.benchmark(table.instance(None, settings.stop or "strict", settings.max_reward, stated))

    def finish(self) -> None:
        best, earned, bound = self.best, self.outcomes.earned, self.log.settings.bound
        problem = best.instance.problem
        target = best.value * (1 if self.iid else problem.rho)
        if bound is None:
            bound = allowance(problem, self.iid) * best.instance.max_reward
        self.detail = (
            f"ALG = {earned:,.6g}, OPT_FD = {best.value:,.6g}, regret {best.value - earned:,.6g}, "
            f"ρ = {problem.rho:.4g}; {self.left} = {target - earned:,.6g} against {bound:,.6g}"
        )
        if bound >= target:
            self.outcome = "vacuous"
            self.detail += ". Earning nothing would pass: give your own --bound, or --skip audit.regret"
        else:
            self.weigh(Inequality(target - earned, bound, self.left, tolerance=SOLVER * target))


class Benchmark(Check):
    id = "audit.benchmark"
    statement = "The optimum that you report is at least what the best fixed mixture earns on the table."

    def __init__(self, log: Log, regret: Regret) -> None:
        super().__init__(log)
        self.regret, self.needs = regret, "needs --table and --opt" if log.settings.opt is None else ""

    def finish(self) -> None:
        best = self.regret.best
        note = (
            f"a fixed mixture earns more, by round {best.rounds:,} of {best.instance.horizon:,}. One LP that "
            "spreads the budget over all rounds is no benchmark for a sequence"
        )
        self.weigh(
            Inequality(best.value, self.log.settings.opt, "OPT_FD", tolerance=SOLVER * best.value, note=note)
        )
