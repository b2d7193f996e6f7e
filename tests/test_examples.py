"""The examples of users' own claims, and of a policy in another process."""

import sys
from pathlib import Path

import pytest

import bwk_ref as bwk
import proofs_check
from proofs_check import user_code

EXAMPLES = Path(__file__).parents[1] / "docs" / "examples"


@pytest.mark.parametrize("name", ["stationary", "refills"])
def test_the_claim_holds_and_rejects_its_control(name):
    claim = user_code.load_object(f"{EXAMPLES / name}.py:{name}")
    (result,) = proofs_check.verify(claim, workers=1)
    assert result.outcome == "holds"
    assert result.informative >= len(claim.cases)
    (control,) = proofs_check.verify(claim, controls=True, workers=1)
    assert control.detail.startswith("control rejected")


def test_a_program_learns_replays_and_is_ended():
    example, started = user_code.load_module(str(EXAMPLES / "subprocess_policy.py")), []

    def watched(problem, rng):
        policy = example.Program(problem, rng)
        started.append(policy.process)
        return policy

    instance = bwk.Bernoulli([0.9, 0.1], [0.5, 1.0], budget=2500, horizon=5000)
    first, again = (bwk.run(watched, instance, rng=0) for _ in range(2))
    assert first.reward == again.reward > 0.85 * bwk.lp_bound(instance).value
    assert [process.poll() is None for process in started] == [False, False]


def test_a_program_that_dies_is_blamed():
    example = user_code.load_module(str(EXAMPLES / "subprocess_policy.py"))
    example.COMMAND = [sys.executable, "-c", "input()"]
    with pytest.raises(bwk.PolicyError, match=r"in round 1, .* gave no answer"):
        bwk.run(example.Program, bwk.Bernoulli([0.5], [0.5], budget=5, horizon=10), rng=0)


def test_a_program_goes_through_the_oracle():
    program = user_code.load_object(f"{EXAMPLES / 'subprocess_policy.py'}:Program")
    assert proofs_check.check(program, select=["contract.edges", "contract.replay"], workers=1).ok
