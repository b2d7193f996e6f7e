"""Drives a policy that runs as another program, in any language, over its standard input and output.

One line for each message, numbers separated by spaces:

    to the program, once         n_arms n_resources horizon budget seed
    from it, each round          the arm, or a probability for each arm; then flush
    to it, each round            arm reward cost_1 ... cost_d

The program ends when its input does. Put your own command, such as ["./my_policy"], in COMMAND.

    bwk-ref run --algorithm docs/examples/subprocess_policy.py:Program --horizon 5000
    bwk-ref check docs/examples/subprocess_policy.py:Program
"""

import contextlib
import subprocess
import sys
import weakref

# A stand-in for your program: Exp3-IX on the Lagrangian, with prices by gradient descent.
STAND_IN = """
import math, sys
n, d, T, B, seed = map(float, input().split())
n, d, rho = int(n), int(d), min(B / T, 1)
eta, loss, y = math.sqrt(2 * math.log(n + 1) / (n * T)), [0.0] * n, [0.0] * d
while True:
    least = min(loss)
    w = [math.exp(eta * (least - x)) for x in loss]
    total = sum(w)
    print(*(x / total for x in w), flush=True)
    if not (line := sys.stdin.readline()):
        break
    arm, reward, *cost = map(float, line.split())
    payoff = reward - sum(yj * (c / rho - 1) for yj, c in zip(y, cost))
    loss[int(arm)] += (2 - payoff) / (1 + 1 / rho) / (w[int(arm)] / total + eta / 2)
    y = [max(yj + (c - rho) / math.sqrt(T), 0) for yj, c in zip(y, cost)]
    scale = max(sum(y), 1)
    y = [yj / scale for yj in y]
"""
COMMAND = [sys.executable, "-I", "-S", "-c", STAND_IN]


def end(process):
    process.kill()
    with contextlib.suppress(OSError):
        process.communicate()


class Program:
    """Each run starts the program afresh, and ends it when the policy is dropped."""

    def __init__(self, problem, rng):
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(COMMAND, stdin=pipe, stdout=pipe, text=True, bufsize=1)
        weakref.finalize(self, end, self.process)
        self.send(problem.n_arms, problem.n_resources, problem.horizon, problem.budget, rng.integers(2**31))

    def send(self, *numbers):
        self.process.stdin.write(" ".join(map(str, numbers)) + "\n")

    def act(self):
        words = self.process.stdout.readline().split()
        if not words:
            raise EOFError("the program gave no answer")
        return int(words[0]) if len(words) == 1 else [float(word) for word in words]

    def observe(self, arm, reward, cost):
        self.send(arm, reward, *cost.tolist())
