"""The published table beside ours, and the experiments that explain the differences."""

from collections.abc import Iterator

import numpy as np

import bwk_ref as bwk
from proofs_check.report.intervals import Mean
from proofs_check.report.model import Block, Cell, Figure, Heading, Number, Series, Table, Text
from proofs_check.reproduction.experiment import Measurements, Setting
from proofs_check.reproduction.published import MU, OPTIMUM, RUNS, TABLE, B, Feedback, Row
from proofs_check.reproduction.rules import AuthorsSettings, RepositoryRules

DEFAULT: dict[Feedback, bwk.PolicyFactory] = {
    "full": bwk.LagrangeBwK(bwk.Hedge()),
    "bandit": bwk.LagrangeBwK(),
}
STEPS: dict[Feedback, dict[str, bwk.PolicyFactory]] = {
    "full": {
        "their rules": RepositoryRules("full"),
        "their rules, but the textbook price step": RepositoryRules("full", price=False),
        "their rules, but the textbook Hedge": RepositoryRules("full", primal=False),
        "bwk-ref, authors' settings": AuthorsSettings("full"),
        "bwk-ref, but the price starts at 0": AuthorsSettings("full", 0),
        "bwk-ref, Hedge and Hedge": DEFAULT["full"],
        "bwk-ref, AdaHedge and gradient descent": bwk.LagrangeBwK(bwk.AdaHedge(), bwk.GradientDescent()),
    },
    "bandit": {
        "their rules": RepositoryRules("bandit"),
        "their rules, but the textbook price step": RepositoryRules("bandit", price=False),
        "their rules, but the textbook Exp3": RepositoryRules("bandit", primal=False),
        "their rules, but a share paced at B_W/T": RepositoryRules("bandit", pace=False),
        "bwk-ref, authors' settings": AuthorsSettings("bandit"),
        "bwk-ref, but the price starts at 0": AuthorsSettings("bandit", 0),
        "bwk-ref, Exp3.P and Hedge": DEFAULT["bandit"],
        "bwk-ref, Tsallis-INF and gradient descent": bwk.LagrangeBwK(bwk.TsallisINF(), bwk.GradientDescent()),
    },
}
TRUSTS = (None, 0.5, 0.9)
TOLERANCE = 0.03
LEVEL = 1 - 1e-6
"""Of the interval that the published optimum must be in, so that no seed raises a false alarm."""


def _ways(row: Row) -> list[Setting]:
    """The repository's rules, and bwk-ref with the authors' settings."""
    return [
        Setting(row.feedback, way(row.feedback), row.pi, row.mu) for way in (RepositoryRules, AuthorsSettings)
    ]


def settings() -> Iterator[Setting]:
    yield from (setting for row in TABLE for setting in _ways(row))
    yield from (
        Setting(f, part, pi) for f, steps in STEPS.items() for part in steps.values() for pi in TRUSTS
    )


def _refused(row: Row) -> bool:
    return row.pi is not None and MU[row.mu] > 1 - row.pi


def _published(row: Row) -> Mean:
    return Mean.summarising(row.mean, row.deviation, RUNS)


def _published_optimum(found: Measurements) -> Mean:
    """The authors give no deviation for it, so it takes that of our draws."""
    ours = Mean.of(found.whole)
    return Mean(OPTIMUM, float(found.whole.std(ddof=1)) / RUNS**0.5, ours.freedom)


def _name(row: Row) -> str:
    mu = f", μ = {MU[row.mu]:.3g}" if MU[row.mu] else ""
    return "primal-dual" if row.pi is None else f"π = {row.pi:g}{mu}"


def criteria(found: Measurements) -> dict[str, bool]:
    """What must be so for the paper to count as reproduced."""
    ours = Mean.of(found.whole)
    error = float(np.hypot(ours.error, _published_optimum(found).error))
    gap = Mean(ours.value - OPTIMUM, error, ours.freedom)
    met = {f"the optimum is within sampling error of {OPTIMUM:,}": abs(gap.value) <= gap.margin(LEVEL)}
    for row in TABLE:
        if row.source == "paper" and row.feedback == "full":
            text = f"{_name(row)}, full feedback, authors' settings: within {TOLERANCE:.0%} of {row.mean:,}"
            met[text] = abs(found[_ways(row)[1]].value / row.mean - 1) <= TOLERANCE
    return met


def _side_by_side(found: Measurements) -> Iterator[Block]:
    rows: list[list[Cell]] = []
    for row in TABLE:
        published, (rules, ours) = _published(row), (found[setting] for setting in _ways(row))
        agree, change = rules.agrees_with(published), Number(ours.value / row.mean - 1, format="+.1%")
        mine: list[Cell] = [ours.cell(), change]
        theirs: list[Cell] = [row.source, published.cell(), rules.cell(), "yes" if agree else "no"]
        rows.append([row.feedback, _name(row), *theirs, *(["refused", ""] if _refused(row) else mine)])
    columns = ["feedback", "algorithm", "source", "published", "their rules", "agree", "bwk-ref", "change"]
    yield Table("published", "Reward, with a perfect prediction", columns, rows)
    yield Text(
        "Their rules: the update rules of the authors' repository, rewritten from their formulas. Agree: "
        "the 95% interval of the difference from the published figure contains 0, as it should about 19 "
        "times in 20; the rows share their draws, so they err together. bwk-ref: the algorithms as printed, "
        "with the authors' settings (the price starts at 5, steps are 1/√T). Change: bwk-ref against the "
        "published figure."
    )
    agreeing = 0
    for row in TABLE:
        rewards = found.rewards[_ways(row)[0]]
        agreeing += Mean.of(rewards).agrees_with(Mean.summarising(row.mean, rewards.std(ddof=1), RUNS))
    yield Text(
        f"The deviation of {RUNS} runs is itself uncertain, and the repository scores each round's mixture, "
        f"not the arm drawn. With the deviation of our runs in place of the published one, {agreeing} of "
        f"{len(TABLE)} rows agree. At the largest μ the paper's rule gives a negative probability, which "
        "bwk-ref refuses."
    )
    ways = {"published": [_published(row) for row in TABLE]}
    ways |= {
        name: [found[_ways(row)[k]] for row in TABLE] for k, name in enumerate(("their rules", "bwk-ref"))
    }
    for k in np.flatnonzero([_refused(row) for row in TABLE]):
        ways["bwk-ref"][k] = Mean(np.nan, np.nan, 1)
    bars = [
        Series(name, np.arange(len(TABLE)), [m.value for m in means], [m.margin() for m in means], "bars")
        for name, means in ways.items()
    ]
    names = [f"{row.feedback}, {_name(row)}" for row in TABLE]
    yield Figure("published", "Published and measured rewards", "reward", "", bars, names)


def _optimum(found: Measurements) -> Iterator[Block]:
    rows: list[list[Cell]] = [
        ["published", _published_optimum(found).cell(",.1f")],
        ["measured, one LP over the whole horizon", Mean.of(found.whole).cell(",.1f")],
        ["measured, OPT_FD", Mean.of(found.stopped).cell(",.1f")],
    ]
    yield Table("optimum", "The optimum", ["optimum", "reward"], rows)
    yield Text(
        "The authors solve one LP over the whole horizon, and its mixture is the prediction, here as there. "
        f"OPT_FD is higher by {Mean.of(found.stopped - found.whole).cell()}, because a mixture may also "
        "spend faster and stop at a lucky round. The published optimum's interval uses the deviation of our "
        "draws."
    )


def _steps(found: Measurements, feedback: Feedback) -> Table:
    rows: list[list[Cell]] = []
    for name, part in STEPS[feedback].items():
        alone, *augmented = (Setting(feedback, part, pi) for pi in TRUSTS)
        spread = (found.rewards[alone].std(ddof=1), found.spent[alone].mean())
        cells = [found[alone].cell(), *(Number(float(x), format=",.0f") for x in spread)]
        rows.append([name, *cells, *(found[setting].cell() for setting in augmented)])
    columns = ["primal-dual algorithm", "alone", "deviation", "spent", "π = 0.5", "π = 0.9"]
    return Table(f"explained-{feedback}", f"One change at a time, {feedback} feedback", columns, rows)


def _explained(found: Measurements) -> Iterator[Block]:
    def earns(feedback: Feedback, part: bwk.PolicyFactory, pi: float | None = None) -> str:
        return f"{found[Setting(feedback, part, pi)].value:,.0f}"

    yield _steps(found, "full")
    spent = found.spent[Setting("full", AuthorsSettings("full"))].mean()
    yield Text(
        "The repository multiplies the price's step by the price, and each arm's payoff by its probability. "
        f"Undoing only the first earns {earns('full', RepositoryRules('full', price=False))} and only the "
        f"second {earns('full', RepositoryRules('full', primal=False))}, so the two nearly cancel. With both "
        "undone, the price takes much of the horizon to fall from 5 to the LP's "
        f"{bwk.lp_bound(bwk.instances.lognormal()).prices[0]:.2f}, and only {spent:,.0f} of the budget is "
        f"spent. Started at 0, the same algorithm earns {earns('full', AuthorsSettings('full', 0))} with no "
        "prediction."
    )
    spent = found.spent[Setting("full", RepositoryRules("full"))].mean()
    yield Text(
        "Under full feedback the repository does not charge the worst-case policy's share. The runs here do. "
        f"That hardly matters, since the policy spends only {spent / B:.0%} of its budget."
    )
    yield _steps(found, "bandit")
    theirs, textbook = (
        found.rewards[Setting("bandit", RepositoryRules("bandit", primal=p))] for p in (True, False)
    )
    yield Text(
        "The repository's Exp3 divides gains, not losses, by the arm's probability and adds no exploration, "
        f"so one draw can fix it on a poor arm. Its runs range from {theirs.min():,.0f} to "
        f"{theirs.max():,.0f}, hence the published deviation. With losses they range from "
        f"{textbook.min():,.0f} to {textbook.max():,.0f}. In the augmented rows its worst-case policy holds "
        "a share of the budget but keeps the pace of the whole, which pulls the price down quickly. That "
        "helps on this input, where spending early costs nothing: at π = 0.5 it earns "
        f"{earns('bandit', RepositoryRules('bandit'), 0.5)}, against "
        f"{earns('bandit', RepositoryRules('bandit', pace=False), 0.5)} at its share's own pace, which the "
        "guarantee needs and bwk-ref keeps."
    )


def blocks(found: Measurements) -> Iterator[Block]:
    yield Heading("The published table")
    yield from _side_by_side(found)
    yield from _optimum(found)
    yield Heading("Why the figures differ")
    yield from _explained(found)
