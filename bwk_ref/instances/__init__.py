"""The kinds of input, and ready-made instances of them."""

from bwk_ref.instances.adversarial import Adversarial
from bwk_ref.instances.ready_made.examples import dynamic_pricing, lognormal
from bwk_ref.instances.ready_made.hard import (
    cliff,
    double_cliff,
    late_reward,
    late_switch,
    phases,
    rising_phases,
)
from bwk_ref.instances.ready_made.lower_bounds import halving, one_cheap_arm, rising_rewards
from bwk_ref.instances.ready_made.markets import (
    auto_bidding,
    bidding,
    dynamic_procurement,
    own_resources,
    routing,
    single_product,
    two_offers,
    two_prices,
)
from bwk_ref.instances.ready_made.separating import (
    allocation,
    drifting,
    greedy_trap,
    late_cost,
    refilling,
    roi,
    two_contexts,
)
from bwk_ref.instances.stochastic import Bernoulli, Sampled, Stochastic
from bwk_ref.model.instance import Instance

__all__ = [
    "Adversarial",
    "Bernoulli",
    "Instance",
    "Sampled",
    "Stochastic",
    "allocation",
    "auto_bidding",
    "bidding",
    "cliff",
    "double_cliff",
    "drifting",
    "dynamic_pricing",
    "dynamic_procurement",
    "greedy_trap",
    "halving",
    "late_cost",
    "late_reward",
    "late_switch",
    "lognormal",
    "one_cheap_arm",
    "own_resources",
    "phases",
    "refilling",
    "rising_phases",
    "rising_rewards",
    "roi",
    "routing",
    "single_product",
    "two_contexts",
    "two_offers",
    "two_prices",
]
