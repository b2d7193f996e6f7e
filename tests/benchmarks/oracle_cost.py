"""What the quick profile costs for a policy that takes 20 µs a round, and what the loop adds to a round."""

import time

import bwk_ref as bwk
import proofs_check
from proofs_check.oracle.subject import Subject

ROUNDS = 1_000_000


class Idle:
    def __init__(self, problem, rng):
        self.answer = 0

    def act(self):
        return self.answer

    def observe(self, arm, reward, cost):
        pass


class IdleMixture(Idle):
    def __init__(self, problem, rng):
        self.answer = rng.dirichlet([1] * problem.n_arms)


class TwentyMicroseconds:
    """The lecture's algorithm, interpreted, and then a wait until the round has taken 20 µs."""

    def __init__(self, problem, rng):
        self.policy = bwk.LagrangeBwK()(problem, rng)

    def act(self):
        self.done = time.perf_counter() + 20e-6
        return self.policy.act()

    def observe(self, arm, reward, cost):
        self.policy.observe(arm, reward, cost)
        while time.perf_counter() < self.done:
            pass


if __name__ == "__main__":
    instance = bwk.Bernoulli([0.9, 0.1], [0.3, 0.3], ROUNDS, ROUNDS)
    for policy in (Idle, IdleMixture):
        began = time.process_time()
        Subject(policy).run(instance, 0)
        print(f"{policy.__name__}: {(time.process_time() - began) / ROUNDS * 1e6:.2f} µs a round")
    began = time.perf_counter()
    verdict = proofs_check.check(TwentyMicroseconds, "no-regret", workers=2)
    print(f"no-regret, quick, two workers: {time.perf_counter() - began:.0f} s; status {verdict.status}")
