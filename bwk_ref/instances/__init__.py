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
    bidding,
    dynamic_procurement,
    own_resources,
    single_product,
    two_offers,
    two_prices,
)
from bwk_ref.instances.stochastic import Bernoulli, Sampled, Stochastic
from bwk_ref.model.instance import Instance

__all__ = [
    "Adversarial",
    "Bernoulli",
    "Instance",
    "Sampled",
    "Stochastic",
    "bidding",
    "cliff",
    "double_cliff",
    "dynamic_pricing",
    "dynamic_procurement",
    "halving",
    "late_reward",
    "late_switch",
    "lognormal",
    "one_cheap_arm",
    "own_resources",
    "phases",
    "rising_phases",
    "rising_rewards",
    "single_product",
    "two_offers",
    "two_prices",
]
