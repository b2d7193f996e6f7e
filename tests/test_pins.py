"""What seed 0 gives, so that no release changes a cited number unnoticed.

After a deliberate change, run `python tests/test_pins.py`, and list what changed in the changelog.
"""

import functools
import json
from pathlib import Path

import pytest

import bwk_ref as bwk
from proofs_check import scoreboard
from proofs_check.reproduction import experiment, frontier, sweeps, table

PINS = Path(__file__).with_name("pins.json")
ROUND_OFF = 1e-7  # ten times the relative gap that the LP solver may leave


def rewards(algorithm):
    """Of the first two replicas on each instance, or nothing if it is declined."""
    board = scoreboard(algorithms=algorithm, replicas=2, workers=1)
    runs = board.simulations[algorithm]
    return {id: runs[id].totals.tolist() if id in runs else [] for id in board.benchmarks}


def benchmarks():
    board = scoreboard(algorithms="fixed", replicas=1, workers=1)
    return {id: [best.value] for id, best in board.benchmarks.items()}


def reproduction():
    found = {
        name: experiment.measure(part.settings(), 1, 0)
        for name, part in (("table", table), ("sweeps", sweeps))
    }
    pins = {name: [float(x[0]) for x in each.rewards.values()] for name, each in found.items()}
    return {**pins, "frontier": frontier.measure(2_000, 0).mean(axis=-1).ravel().tolist()}


MEASURES = {"benchmarks": benchmarks, "reproduce": reproduction}
MEASURES |= {name: functools.partial(rewards, name) for name in bwk.ALGORITHMS}


def test_nothing_that_was_pinned_is_gone():
    assert set(json.loads(PINS.read_text())) == set(MEASURES)


@pytest.mark.parametrize("name", MEASURES)
def test_a_seed_gives_the_pinned_numbers(name):
    pinned = json.loads(PINS.read_text())[name]
    assert MEASURES[name]() == {key: pytest.approx(value, rel=ROUND_OFF) for key, value in pinned.items()}


if __name__ == "__main__":

    def lines(pins):
        short = {k: [float(f"{x:.10g}") for x in v] for k, v in pins.items()}
        return ",\n".join(f'  "{key}": {json.dumps(value)}' for key, value in short.items())

    groups = [f' "{name}": {{\n{lines(measure())}\n }}' for name, measure in MEASURES.items()]
    PINS.write_text("{\n" + ",\n".join(groups) + "\n}\n")
