"""The checks that need every arm's outcome: the log's outcomes, its regret, and the user's benchmark."""

from __future__ import annotations

import functools
import math
from collections import defaultdict

import numpy as np
import polars as pl

import bwk_ref as bwk
from bwk_ref.model import Array, Indices
from proofs_check import stats
from proofs_check.audit.check import ALPHA, Check
from proofs_check.audit.digits import Digits
from proofs_check.audit.log import EPSILON, Log, Rounds, arm_key
from proofs_check.framework.claim import Inequality
from proofs_check.tables import names, yardsticks

NEEDS_TABLE = "needs --table"
RARE = 30
"""A rule learns a vector of features by heart if fewer rounds than this show it."""
SOLVER = 1e-6
"""The relative error allowed to the user's solver and to ours."""


class SameOutcomes(Check):
    """An arm that the table lacks is the null arm. `earned` is the reward by the table."""

    id = "audit.outcomes"
    statement = "Each row's reward, costs and context are the table's for that round and arm."
    matched = False

    def __init__(self, log: Log) -> None:
        super().__init__(log)
        self.earned, table = 0.0, log.table
        self.needs = "" if table else NEEDS_TABLE
        arms = {arm: i for i, arm in enumerate(table.arms if table else ())}
        self.arms = {arm_key(arm): i for arm, i in arms.items()} | arms
        self.digits: dict[int, Digits] = defaultdict(Digits)
        self.contexts: dict[int, pl.Series] = {}
        for name, shown in table.shown.items() if table else ():
            if (k := log.source.optional(name)) is None:
                self.detail = f"the log has no context {names.shown(name)} to compare"
            else:
                self.contexts[k] = shown
                (log.numbers if shown.dtype.is_float() else log.labels).append(k)

    def _arm(self, label: str) -> int:
        """Where the table has no labels for its rounds, it is an array, whose arms count from 0."""
        assert self.log.table
        if not self.log.table.keys and arm_key(label).isdecimal() and "0" in self.arms:
            label = str(int(arm_key(label)) - self.log.settings.first_arm)
        return self.arms.get(label, self.arms.get(arm_key(label), -1))

    def _rounds(self, rounds: Rounds) -> Indices:
        log, block = self.log, rounds.block
        assert log.table
        if not log.index:
            if (log.round_numbers(block, rounds.count, 1) != rounds.count).any() and not log.timed:
                raise bwk.InputError(
                    f"the log leaves out rounds, and those of {log.table.name} have no labels"
                )
            ended = f"is played after {log.table.name} has ended"
            block.refuse(rounds.count > len(log.table.rewards), log.arm, ended)
        log.last_round = int(rounds.number[-1])
        return rounds.number - 1

    def feed(self, rounds: Rounds) -> None:
        log, table = self.log, self.log.table
        assert table
        t, arm = self._rounds(rounds), rounds.arm_numbers(self._arm)
        self.matched |= bool((arm >= 0).any())
        if not self.matched:
            rounds.block.refuse(rounds.active, log.arm, f"is none of the table's {names.listed(table.arms)}")
        self.earned += float((table.rewards[t, arm] * (arm >= 0)).sum())
        others = [(log.reward, table.rewards), *((k, table.amounts[name]) for name, k in log.soft.items())]
        pairs = [
            (k, rounds.amounts[k], cells, log.digits[k].error(rounds.amounts[k]))
            for k, cells in others
            if k is not None and k not in log.costs
        ]
        for j, k in enumerate(log.costs):
            if not (log.lagging and k in log.stocks):
                pairs.append((k, rounds.costs[:, j], table.costs[:, :, j], rounds.errors[:, j]))
        faults = []
        for k, got, cells, error in pairs:
            true = cells[t, arm] * (arm >= 0)
            for row in np.flatnonzero(self._differ(k, got, true, error))[:1].tolist():
                cause = self._cause(rounds, row, t[row], arm[row], true[row])
                faults.append((row, f"{log.source.columns[k]} is {got[row]:.12g}, but {cause}"))
        for k, shown in self.contexts.items():
            for row in self._other_contexts(rounds, k, shown, t)[:1].tolist():
                cause = f"{table.place(t[row], max(arm[row], 0))} has {names.shown(shown[int(t[row])])}"
                faults.append(
                    (
                        row,
                        f"{log.source.columns[k]} is {names.shown(rounds.block.cells[k][row])}, but {cause}",
                    )
                )
        if faults:
            self.fail(rounds, *min(faults))

    def _differ(self, k: int, got: Array, true: Array, error: Array) -> np.ndarray:
        """The table may be rounded too, and either be in single precision."""
        (digits := self.digits[k]).see(pl.Series(true).cast(pl.String))
        single = (digits.single or self.log.digits[k].single) and not digits.whole
        slack = error + digits.evident_error(true) + (2**-23 if single else 8 * EPSILON) * abs(true)
        return np.asarray(~(abs(got - true) <= slack))

    def _other_contexts(self, rounds: Rounds, k: int, shown: pl.Series, t: Indices) -> Indices:
        """The rows that state a context other than the table's. Labels in another code are refused."""
        stated = (rounds.block.cells[k] != "").to_numpy()
        block, true = rounds.block.where(stated), shown.gather(t[stated])
        if shown.dtype.is_float():
            values = block.numbers(k)
            wrong = self._differ(k, values, true.to_numpy(), self.log.digits[k].error(values))
        elif (wrong := ((got := block.labels(k)) != true).to_numpy()).any():
            known = shown.unique(maintain_order=True)
            meant = {_spelling(label): label for label in known} | {label: label for label in known}
            got = got.replace({own: meant.get(own, meant.get(_spelling(own), "")) for own in got.unique()})
            if rounds.count[0] == 1 and (got == "").all():
                block.refuse(wrong, k, f"is none of the table's {names.listed(known)}")
            wrong = (got != true).to_numpy()
        return np.asarray(np.flatnonzero(stated)[wrong])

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


def _spelling(label: str) -> str:
    """Programs write one label as True, true, 1 or 1.0."""
    return {"true": "1", "false": "0"}.get(label.casefold(), arm_key(label).casefold())


def allowance(T: int, n: int, d: int, lam: float, iid: bool) -> float:
    """What LagrangeBwK with Exp3.P and Hedge loses at most, with probability 1 − ALPHA, in max rewards.

    Exp3.P is tuned for δ = 0.01 (Bubeck and Cesa-Bianchi 2012, Theorem 3.2 and equation (3.12)).
    On independent rounds, one martingale separates the run from OPT_LP (Theorem 25.3), and one for each arm
    separates OPT_LP from the best fixed mixture of the drawn sequence, by weak duality at the LP's prices.
    """
    delta, log = ALPHA / 3, math.log(n / 0.01)
    exp3p = 5.15 * math.sqrt(T * n * log) + math.log(0.01 / delta) * math.sqrt(T * n / log)
    learning = (1 + lam) * exp3p + lam * math.sqrt(T * math.log(d + 1) / 2) + lam
    sampling = stats.azuma(T, 1 + lam, delta) + stats.azuma(T, 1 + lam, delta / n) + lam if iid else 0
    return float(learning + sampling)


class Regret(Check):
    id = "audit.regret"
    evidence = "statistical"

    def __init__(self, log: Log, outcomes: SameOutcomes) -> None:
        super().__init__(log)
        self.outcomes, self.needs, settings = outcomes, outcomes.needs, log.settings
        self.iid = settings.claim == "no-regret" or (settings.claim is None and settings.bound is not None)
        columns = settings.columns
        other = columns.refill or columns.soft or columns.context or settings.preview
        if other and settings.claim and (settings.bound is None or not self.iid):
            raise bwk.InputError("--claim's own bounds are for the classical model: give only --bound")
        self.opt = "OPT_dyn" if settings.preview else "OPT_LP" if other else "OPT_FD"
        self.left = f"{'' if self.iid or other else 'ρ·'}{self.opt} − ALG"
        right = "the bound given"
        if settings.bound is None:
            right = f"the proven bound of LagrangeBwK with Exp3.P and Hedge (false-alarm rate {ALPHA:g})"
        self.statement = f"{self.left} ≤ {right}."

    @functools.cached_property
    def best(self) -> bwk.Optimum:
        """Without a preview, the other models have the best rule from context to mixture."""
        settings, table = self.log.settings, self.log.table
        assert table
        stated = {n: most for n, most in zip(table.resources, self.log.max_cost, strict=True) if most > 0}
        horizon, stop = len(table.rewards) if self.opt == "OPT_LP" else None, settings.stop or "strict"
        return bwk.benchmark(
            table.instance(horizon, stop, settings.max_reward, stated, preview=settings.preview)
        )

    def _learnable(self) -> float:
        """The best rule that does not tell rare features apart, if the benchmark does."""
        table, instance = self.log.table, self.best.instance
        assert table
        if self.opt != "OPT_LP" or not instance.context_space or instance.context_space.names is not None:
            return math.inf
        _, label, count = np.unique(table.contexts, axis=0, return_inverse=True, return_counts=True)
        pooled = np.where(count[label] < RARE, -1.0, label).reshape(-1, 1)
        return yardsticks.lp(table, instance, pooled) or 0.0

    def finish(self) -> None:
        log, earned, bound = self.log, self.outcomes.earned, self.log.settings.bound
        assert log.table
        asked = log.settings.claim or bound is not None
        try:
            best = self.best.value
        except bwk.InputError as error:
            if asked:
                raise
            self.needs = str(error)
            return
        (T, arms, d), units = log.table.costs.shape, np.fmax(log.max_cost, log.table.costs.max(axis=(0, 1)))
        lam = float((T * units / (log.budget + T * log.refill)).max(initial=1.0))
        self.detail = (
            f"ALG = {earned:,.6g}, {self.opt} = {best:,.6g}, regret {best - earned:,.6g}, ρ = {1 / lam:.4g}"
        )
        if not asked:
            self.needs = f"{self.detail}. To judge that, give --claim or --bound"
            return
        target = best * (1 if self.iid else 1 / lam)
        if bound is None:
            max_reward = log.settings.max_reward or float(log.table.rewards.max()) or 1.0
            bound = allowance(T, arms + 1, d, lam, self.iid) * max_reward
        self.detail += f"; {self.left} = {target - earned:,.6g} against {bound:,.6g}"
        if bound >= target:
            self.outcome = "vacuous"
            self.detail += ". Earning nothing would pass: give your own --bound, or --skip audit.regret"
        elif target - earned - bound > SOLVER * target and (less := self._learnable()) - earned <= bound:
            self.outcome = "inconclusive"
            self.detail += (
                f". That rule knows rare features by heart. The best that does not earns {less:,.6g}"
            )
        else:
            self.weigh(Inequality(target - earned, bound, self.left, tolerance=SOLVER * target))


class Benchmark(Check):
    id = "audit.benchmark"
    statement = "The optimum that you report is at least what the best fixed mixture earns on the table."

    def __init__(self, log: Log, regret: Regret) -> None:
        super().__init__(log)
        self.regret, self.needs = regret, "needs --table and --opt" if log.settings.opt is None else ""
        if regret.opt != "OPT_FD":
            self.statement = f"The optimum that you report is at least the table's {regret.opt}."
        if log.settings.columns.context and not log.settings.preview:
            self.needs = "with contexts alone, your optimum depends on the rules that you compare with"

    def finish(self) -> None:
        best = self.regret.best
        note = (
            f"a fixed mixture earns more, by round {best.rounds:,} of {best.instance.horizon:,}. One LP that "
            "spreads the budget over all rounds is no benchmark for a sequence"
        )
        note = note if self.regret.opt == "OPT_FD" else "a better plan meets the constraints"
        self.weigh(
            Inequality(
                best.value, self.log.settings.opt, self.regret.opt, tolerance=SOLVER * best.value, note=note
            )
        )
