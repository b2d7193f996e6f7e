"""The skip rules, and the noise on the prediction."""

from collections.abc import Iterator

import bwk_ref as bwk
from bwk_ref.algorithms.shared import skipping
from proofs_check.report.intervals import Mean
from proofs_check.report.model import Block, Cell, Figure, Heading, Number, Series, Table, Text
from proofs_check.reproduction.experiment import Measurements, Setting
from proofs_check.reproduction.published import DELTA, MU, NOISE, RUNS, SIGMAS, B, Feedback, T
from proofs_check.reproduction.rules import RepositoryRules
from proofs_check.reproduction.table import DEFAULT

PROBLEM = bwk.Problem(n_arms=5, n_resources=1, horizon=T, budget=B)
RULES: tuple[skipping.Skip, ...] = ("none", "tight", "short-paper", "full-paper")
SMALL = sum(sigma <= 0.1 for sigma in SIGMAS)


def _plan(pi: float, skip: skipping.Skip) -> skipping.Plan | None:
    """None where the rule gives a negative probability."""
    try:
        return skipping.plan(PROBLEM, pi, DELTA, skip, "split")
    except bwk.InputError:
        return None


def _skipping(pi: float, skip: skipping.Skip) -> list[Setting]:
    return [Setting(f, part, pi, None, skip) for f, part in DEFAULT.items()] if _plan(pi, skip) else []


def _sweep(feedback: Feedback, mu: str) -> list[Setting]:
    return [Setting(feedback, RepositoryRules(feedback), 0.9, mu, sigma=sigma) for sigma in SIGMAS]


def _other_reading() -> list[Setting]:
    return [setting._replace(fold="sum") for setting in _sweep("full", "0")]


def _with_defaults() -> list[Setting]:
    return [Setting("full", DEFAULT["full"], 0.9, None, "tight", sigma) for sigma in SIGMAS]


def settings() -> Iterator[Setting]:
    yield from (setting for pi in (0.5, 0.9) for skip in RULES for setting in _skipping(pi, skip))
    yield from (setting for key in NOISE for setting in _sweep(*key))
    yield from _other_reading() + _with_defaults()


def _skip_rules(found: Measurements) -> Iterator[Block]:
    rows: list[list[Cell]] = []
    for pi in (0.5, 0.9):
        for skip in RULES:
            cells: list[Cell] = ["", "negative", "", "", ""]
            if plan := _plan(pi, skip):
                shares = (plan.p_A, plan.p_W, max(1 - plan.p_A - plan.p_W, 0))
                cells = [Number(p, format=".3f") for p in shares]
                cells += [found[setting].cell() for setting in _skipping(pi, skip)]
            rows.append([Number(pi), skip, *cells])
    columns = ["π", "rule", "p_A", "p_W", "skipped", "full feedback", "bandit feedback"]
    yield Table("skip-rules", f"Each rule at δ = {DELTA}, around bwk-ref's default learners", columns, rows)
    yield Text(
        f"The probabilities are those of split budgets. The theorem's μ is {MU['high']:.3f} here, so at π = "
        "0.9 both published rules give a negative p_W, which bwk-ref refuses. The repository then plays the "
        "prediction with probability π − μ, within its share, and nothing else. Its rows at that μ are "
        "rerun so, which is why they are the same under both kinds of feedback."
    )


def _series(label: str, means: list[Mean], part: slice, published: bool = False) -> Series:
    y, margin = [mean.value for mean in means[part]], [mean.margin() for mean in means[part]]
    return Series(label, SIGMAS[part], y, margin, "points" if published else "line")


def _noise(found: Measurements) -> Iterator[Block]:
    published = {key: [Mean.summarising(*pair, RUNS) for pair in pairs] for key, pairs in NOISE.items()}
    measured = {key: [found[setting] for setting in _sweep(*key)] for key in NOISE}
    other, ours = ([found[setting] for setting in sweep] for sweep in (_other_reading(), _with_defaults()))

    def agreement(theirs: list[Mean], means: list[Mean]) -> list[Cell]:
        pairs = list(zip(means, theirs, strict=True))
        change = sum(a.value / b.value - 1 for a, b in pairs) / len(pairs)
        return [sum(a.agrees_with(b) for a, b in pairs), len(pairs), Number(change, format="+.1%")]

    rows: list[list[Cell]] = [
        [f, Number(MU[mu], format=".3g"), "the noise", *agreement(published[f, mu], measured[f, mu])]
        for f, mu in NOISE
    ]
    rows.append(["full", Number(0), "the noisy mixture", *agreement(published["full", "0"], other)])
    columns = ["feedback", "μ", "absolute value of", "agree", "of", "mean change"]
    yield Table("noise-agreement", "Their rules against the repository's sweeps, at π = 0.9", columns, rows)
    yield Text(
        "The repository adds the absolute value of Gaussian noise to the prediction, and normalises. The "
        "last row takes absolute values after adding the noise instead."
    )
    for feedback, mu in NOISE:
        name, title = f"noise-{feedback}-mu-{mu}", f"Noisy predictions: {feedback} feedback, μ = {MU[mu]:.3g}"
        sweeps = {"published": published[feedback, mu], "their rules": measured[feedback, mu]}
        if (feedback, mu) == ("full", "0"):
            sweeps["bwk-ref's defaults"] = ours
        rows = [
            [Number(s, format=".2f"), *(m[k].cell() for m in sweeps.values())] for k, s in enumerate(SIGMAS)
        ]
        yield Table(name, title, ["σ", *sweeps], rows, detail=True)
        for size, part in (("small", slice(SMALL)), ("large", slice(SMALL, None))):
            lines = [_series(label, means, part, label == "published") for label, means in sweeps.items()]
            yield Figure(f"{name}-{size}", f"{title}, {size} noise", "σ of the noise", "reward", lines)


def blocks(found: Measurements) -> Iterator[Block]:
    yield Heading("Skip rules")
    yield from _skip_rules(found)
    yield Heading("Noisy predictions")
    yield from _noise(found)
