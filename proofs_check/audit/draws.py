"""Whether the logged probabilities are distributions, and whether the arms were drawn from them."""

from __future__ import annotations

import math
import re
from typing import NamedTuple

import numpy as np
import polars as pl

from bwk_ref.model import Array, Indices
from bwk_ref.model.errors import InputError
from proofs_check.audit.check import ALPHA, Check
from proofs_check.audit.log import Log, Rounds, arm_key
from proofs_check.framework.claim import Inequality
from proofs_check.tables import names

PREFIXES = ("p", "prob", "probs", "probability", "probabilities")
CHOSEN = ("propensity", "pscore", "action_prob", "action_probability", "chosen_prob", "logging_prob")
"""Names for the probability of the arm played."""
TOLERANCE = 1e-6
"""About ten roundings in single precision."""
NO_ARM = ("", "none", "-1")
"""How programs say that they stop."""


class Chances(NamedTuple):
    """The rows that state probabilities: those, the error of their printing, and the column of the arm."""

    rows: Indices
    p: Array
    error: Array
    arm: Indices

    def fine(self) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            sums = abs(self.p.sum(axis=1) - 1) <= TOLERANCE + self.error.sum(axis=1)
        return np.asarray(sums & (self.p >= -TOLERANCE).all(axis=1) & np.isfinite(self.p).all(axis=1))


class Probabilities:
    """The columns PREFIX_ARM, or the entries of a JSON list or object named PREFIX; or just `chosen`."""

    def __init__(self, log: Log) -> None:
        self.log, self.columns, self.doubted = log, {}, False
        given = log.settings.probabilities
        self.cache: tuple[Rounds, Chances] | None = None
        for prefix in [given] if given else PREFIXES:
            pattern = re.compile(
                re.escape(prefix.rstrip("_.")) + r"(?:[\s_.\[]+|(?=\d))(.+?)\]?$", re.IGNORECASE
            )
            found = ((k, pattern.match(name)) for k, name in enumerate(log.source.columns))
            self.columns = {k: match[1] for k, match in found if match and k not in log.numbers}
            if len(self.columns) > 1:
                break
        else:
            self.columns = {}
        self.chosen = None if self.columns else log.source.optional(*([given] if given else CHOSEN))
        if given and not self.columns and self.chosen is None:
            raise InputError(f"{log.source.path} has no column {given}, and no columns {given}_ARM")
        self.guessed = not given and prefix == "p"
        self.labels = list(self.columns.values())
        self.numbered = self.labels == [str(i) for i in range(len(self.labels))]
        if self.numbered:
            self.labels = [str(i + log.settings.first_arm) for i in range(len(self.labels))]
        self.keys = [arm_key(label) for label in self.labels]
        log.numbers += self.columns if self.chosen is None else [self.chosen]
        self.needs = "" if self.columns else "needs a column p_ARM for each arm, or a JSON list p"

    def _column(self, arm: str) -> int:
        """The null arm is the last, unless a column has its name."""
        if (arm := arm_key(arm)) in self.keys:
            return self.keys.index(arm)
        null = arm.casefold() in (*NO_ARM, arm_key(self.log.settings.null).casefold())
        found = names.matches(arm, self.labels) or names.matches(self.log.settings.null * null, self.labels)
        return found[0] if len(found) == 1 else len(self.keys) - 1 if null and self.numbered else -1

    def of(self, rounds: Rounds) -> Chances:
        if not self.cache or self.cache[0] is not rounds:
            cells = pl.DataFrame({str(k): rounds.block.cells[k] for k in self.columns})
            stated = cells.select(pl.any_horizontal(pl.all() != "")).to_series().to_numpy()
            block, arm = rounds.block.where(stated), rounds.arm_numbers(self._column)[stated]
            if not self.cache and len(arm) and (arm < 0).all() and not self.log.settings.probabilities:
                self.needs = (
                    f"the arms do not match the columns of probabilities, {names.listed(self.labels)}"
                )
            if self.needs:
                stated = np.zeros_like(stated)
                block, arm = rounds.block.where(stated), arm[:0]
            cause = f"has no probability, as {names.listed(self.labels)} do. See --first-arm and --null"
            block.refuse(arm < 0, self.log.arm, cause)
            p = [block.numbers(k) for k in self.columns]
            error = [self.log.digits[k].error(column) for k, column in zip(self.columns, p, strict=True)]
            chances = Chances(np.flatnonzero(stated), np.stack(p, 1), np.stack(error, 1), arm)
            if not self.cache and self.guessed and len(arm) > 2 and not chances.fine().any():
                self.doubted = True  # they may be prices, or each arm's chance of success
                self.needs = (
                    "no row of the columns p_ARM is a distribution. If meant so, give --probabilities p"
                )
                chances = Chances._make(part[:0] for part in chances)
            self.cache = rounds, chances
        return self.cache[1]


class Distribution(Check):
    id = "audit.distribution"
    statement = "Each row's probabilities are not negative and sum to 1."

    def __init__(self, log: Log, probabilities: Probabilities) -> None:
        super().__init__(log)
        self.probabilities, self.needs, self.stated = probabilities, probabilities.needs, 0
        if probabilities.chosen is not None:
            self.needs, self.statement = "", "The probability of the arm played is above 0 and at most 1."

    def feed(self, rounds: Rounds) -> None:
        if (k := self.probabilities.chosen) is not None:
            rows = np.flatnonzero(stated := (rounds.block.cells[k] != "").to_numpy())
            p = rounds.block.where(stated).numbers(k)
            possible = (p + self.log.digits[k].error(p) > 0) | ~rounds.active[rows]  # null may be forced
            for t in np.flatnonzero(~(possible & (p >= 0) & (p <= 1 + TOLERANCE)))[:1]:
                self.fail(rounds, rows[t], f"{self.log.source.columns[k]} is {p[t]:g}")
        else:
            rows, p, _, _ = chances = self.probabilities.of(rounds)
            for t in np.flatnonzero(~chances.fine())[:1]:
                total = sum(p[t].tolist())
                self.fail(rounds, rows[t], f"the least is {p[t].min():g} and their sum is {total:.9g}")
        self.stated += len(rows)

    def finish(self) -> None:
        if self.probabilities.doubted:
            self.outcome, self.detail = "inconclusive", self.probabilities.needs
        elif not self.stated:
            self.needs = self.probabilities.needs or "the columns of probabilities are empty"


class Draws(Check):
    """Let S count the draws of an arm, and V sum its probabilities, over rounds chosen before their draw.

    Then exp(θS − (e^θ − 1)V) is a supermartingale for every θ, and by Ville's inequality it ever reaches m/α
    with probability at most α/m. There is one for each arm, band of its probability (and all bands), and θ.
    The bands expose probabilities that are right on average but belong to other rounds.
    """

    id = "audit.draws"
    evidence = "statistical"
    statement = f"Each arm is drawn as often as its probabilities say (false-alarm rate {ALPHA:g})."
    EDGES = np.array([0, 1e-3, 0.01, 0.03, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 1])
    THETA = np.outer([1, -1], 2.0 ** np.arange(-12, 5)).ravel()
    STRIDE = 4096

    def __init__(self, log: Log, probabilities: Probabilities) -> None:
        super().__init__(log)
        self.probabilities, self.needs = probabilities, probabilities.needs
        self.sums = np.zeros((4, len(probabilities.labels), len(self.EDGES)))  # S, V, V's error, rounds
        self.threshold = math.log(max(self.sums[0].size, 1) * len(self.THETA) / ALPHA)
        self.highest = 0.0

    def feed(self, rounds: Rounds) -> None:
        rows, p, error, arm = self.probabilities.of(rounds)
        # Near the end of a budget, a loop may play null whatever the policy drew.
        held = np.minimum(self.log.reserve(rounds.largest) + rounds.blur, self.log.budget / 2)
        largest = np.maximum(rounds.largest, rounds.costs)[
            -1
        ]  # a balance that refills can be low at any time
        held = np.where(self.log.refill > 0, self.log.reserve(largest) + rounds.blur, held)
        free = np.all(rounds.before[rows] + held[rows] <= self.log.budget, axis=1) & np.isfinite(p).all(
            axis=1
        )
        rows, p, error, arm = rows[free], p[free].clip(0, 1), error[free], arm[free]
        n, bands = self.sums.shape[1:]
        for t in np.flatnonzero((p + error)[np.arange(len(p)), arm] < 1e-16)[:1]:
            self.fail(rounds, rows[t], f"the arm {self._name(arm[t])} is played, and its probability is 0")
        cell = np.searchsorted(self.EDGES[1:-1], p, side="right") + bands * np.arange(n)
        drawn = np.arange(n) == arm[:, None]
        for start in range(0, len(p), self.STRIDE):
            part = slice(start, start + self.STRIDE)
            for sums, weights in zip(self.sums, (drawn, p, error, None), strict=True):
                added = np.bincount(
                    cell[part].ravel(), None if weights is None else weights[part].ravel(), n * bands
                )
                sums += added.reshape(n, bands)
            self.sums[:, :, -1] = self.sums[:, :, :-1].sum(axis=2)
            self._test(rounds, rows[part][-1])

    def _name(self, arm: int) -> str:
        return names.shown(self.probabilities.labels[arm])

    def _evidence(self, draws: Array) -> Array:
        """The logarithm of the best supermartingale of each arm and band."""
        expected = self.sums[1, ..., None] + np.sign(self.THETA) * self.sums[2, ..., None]
        best: Array = (self.THETA * draws[..., None] - np.expm1(self.THETA) * expected).max(axis=2)
        return best

    def _test(self, rounds: Rounds, row: int) -> None:
        evidence = self._evidence(self.sums[0])
        arm, band = divmod(int(evidence.argmax()), len(self.EDGES))
        self.highest = max(self.highest, evidence[arm, band])
        if evidence[arm, band] > self.threshold:
            draws, expected, _, size = self.sums[:, arm, band]
            low, high = self.EDGES[band : band + 2] if band < len(self.EDGES) - 1 else (0, 1)
            self.fail(
                rounds,
                row,
                f"so far the arm {self._name(arm)} had a probability from {low:g} to {high:g} in "
                f"{size:,.0f} rounds, and was drawn {draws:,.0f} times where {expected:,.1f} are expected. "
                "The probabilities may be those of another round, or the arms numbered in another way",
            )

    def finish(self) -> None:
        extremes = (self._evidence(draws).max() for draws in (self.sums[3], 0 * self.sums[3]))
        if not self.found and max(extremes) <= self.threshold:
            self.needs = self.probabilities.needs or "too few rounds: no draws at all could be rejected"
        self.weigh(Inequality(self.highest, self.threshold, "the evidence against the probabilities"))
