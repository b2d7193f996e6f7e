"""Instances: the classes, and ready-made ones."""

from bwk_ref.instances.adversarial import Adversarial
from bwk_ref.instances.base import Instance
from bwk_ref.instances.examples import dynamic_pricing, lognormal
from bwk_ref.instances.hard import cliff, double_cliff, late_reward, late_switch, phases, rising_phases
from bwk_ref.instances.stochastic import Bernoulli, Sampled, Stochastic

__all__ = [
    "Adversarial",
    "Bernoulli",
    "Instance",
    "Sampled",
    "Stochastic",
    "cliff",
    "double_cliff",
    "dynamic_pricing",
    "late_reward",
    "late_switch",
    "lognormal",
    "phases",
    "rising_phases",
]
