"""The authors' figures: each is the mean and the standard deviation of the reward in RUNS runs.

Those marked "paper" are in §5 of the paper. The others, and the deviations of its π = 0.9 rows, are from
results/table and results/noise in the authors' repository.
"""

import math
from typing import Literal, NamedTuple, TypeAlias

from bwk_ref.algorithms.shared.skipping import published_mu

Feedback: TypeAlias = Literal["full", "bandit"]

REPOSITORY = "github.com/davidedrago0007/AdversarialBanditwithKnapsacksandPredictions, commit 7ec6e43"
T, B, DELTA, RUNS = 50_000, 5_000, 0.1, 10
RHO = B / T
OPTIMUM = 8284.72
MU = {"0": 0.0, "low": 1 / math.sqrt(T), "high": published_mu(1, T, RHO, DELTA)}


class Row(NamedTuple):
    """`pi` is None for the primal-dual algorithm alone. `mu` is a key of MU."""

    feedback: Feedback
    pi: float | None
    mu: str
    mean: float
    deviation: float
    source: Literal["paper", "repository"]


TABLE = (
    Row("full", None, "0", 6111.29, 41.56, "paper"),
    Row("full", 0.5, "0", 7183.26, 33.21, "repository"),
    Row("full", 0.9, "0", 8060.92, 21.70, "paper"),
    Row("full", 0.9, "low", 8001.34, 18.87, "repository"),
    Row("full", 0.9, "high", 5855.51, 19.81, "repository"),
    Row("bandit", None, "0", 4537.85, 2843.02, "paper"),
    Row("bandit", 0.5, "0", 7847.24, 530.38, "repository"),
    Row("bandit", 0.9, "0", 8099.34, 58.44, "paper"),
    Row("bandit", 0.9, "low", 8060.11, 52.30, "repository"),
    Row("bandit", 0.9, "high", 5855.51, 19.81, "repository"),
)

SIGMAS = (*(k / 100 for k in range(11)), *(k / 100 for k in range(50, 201, 15)))
# At π = 0.9, for each of SIGMAS, rounded. At the high μ the bandit figures equal the full-feedback ones.
# fmt: off
NOISE: dict[tuple[Feedback, str], tuple[tuple[int, int], ...]] = {
    ("full", "0"): (
        (8061, 22), (7719, 199), (7075, 314), (7085, 330), (6808, 490), (6729, 569), (6736, 497),
        (6455, 852), (6192, 412), (6237, 752), (6051, 673), (5556, 941), (4879, 982), (5037, 451),
        (5319, 515), (5011, 520), (5546, 1162), (4302, 866), (4867, 917), (4696, 910), (4902, 735),
        (5426, 986),
    ),
    ("bandit", "0"): (
        (8099, 58), (7694, 152), (7580, 346), (6862, 467), (6905, 639), (6463, 353), (6646, 368),
        (6140, 926), (6310, 497), (6328, 742), (6122, 577), (5609, 939), (5196, 902), (5130, 1153),
        (5181, 545), (4935, 1140), (5115, 781), (5464, 1153), (5625, 997), (5273, 1144), (5074, 751),
        (4995, 839),
    ),
    ("full", "low"): (
        (8001, 19), (7532, 207), (7181, 421), (6846, 390), (6957, 421), (6683, 567), (6171, 458),
        (6275, 554), (6465, 463), (6023, 662), (6328, 340), (5520, 934), (5101, 631), (4841, 834),
        (5104, 749), (4644, 835), (5038, 757), (4540, 583), (4510, 871), (4857, 820), (5065, 754),
        (4824, 533),
    ),
    ("bandit", "low"): (
        (8060, 52), (7749, 182), (7346, 352), (6832, 339), (6837, 440), (6572, 557), (6380, 692),
        (6481, 662), (6177, 533), (6544, 561), (6084, 485), (5600, 939), (5325, 712), (5078, 551),
        (5125, 704), (5640, 721), (4903, 1056), (4714, 617), (5308, 753), (5406, 917), (4957, 885),
        (5131, 790),
    ),
    ("full", "high"): (
        (5856, 20), (6090, 125), (6276, 219), (6286, 403), (6149, 612), (6067, 395), (5836, 470),
        (5923, 427), (5861, 902), (5348, 553), (5642, 779), (4952, 942), (4263, 875), (4465, 643),
        (4300, 890), (4736, 1105), (4104, 672), (3936, 755), (4474, 855), (4892, 914), (4031, 681),
        (4769, 876),
    ),
}
# fmt: on
