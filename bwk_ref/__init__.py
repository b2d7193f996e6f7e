"""Reference implementations of Bandits with Knapsacks algorithms."""

from bwk_ref import instances, recommended
from bwk_ref.algorithms.augmented import AugmentedBandit, AugmentedFull
from bwk_ref.algorithms.baselines import BudgetBlind, Fixed
from bwk_ref.algorithms.bernstein import BernsteinUCB
from bwk_ref.algorithms.contextual import LagrangeCBwLC
from bwk_ref.algorithms.dual_descent import DualDescent
from bwk_ref.algorithms.handover import Handover
from bwk_ref.algorithms.lagrange import LagrangeBwK
from bwk_ref.algorithms.optimist import OptimisticLagrange
from bwk_ref.algorithms.primal_dual import PrimalDualBwK
from bwk_ref.algorithms.random_guess import RandomGuess
from bwk_ref.algorithms.scaled import ScaledLagrangeBwK
from bwk_ref.algorithms.switch import CheckAndSwitch
from bwk_ref.algorithms.thompson import ThompsonSampling
from bwk_ref.algorithms.ucb import UCBBwK
from bwk_ref.algorithms.vector_bwk import StochasticVectorBwK, VectorBwK
from bwk_ref.algorithms.vector_costs import VectorCosts
from bwk_ref.algorithms.window import SlidingWindow
from bwk_ref.benchmarks import benchmark, best_dynamic, best_fixed, fixed_value, lp_bound
from bwk_ref.catalog import ALGORITHMS
from bwk_ref.instances import Adversarial, Bernoulli, Instance, Sampled, Stochastic
from bwk_ref.learners import (
    UCB1,
    AdaHedge,
    Capped,
    Exp3,
    Exp3IX,
    Exp3P,
    Game,
    GradientDescent,
    Hedge,
    Prices,
    Ridge,
    ScaleFree,
    TsallisINF,
    Uncapped,
)
from bwk_ref.model import Policy, PolicyFactory, Problem
from bwk_ref.model.errors import InputError, PolicyError, SolverError
from bwk_ref.model.instance import Optimum
from bwk_ref.model.rule import Algorithm
from bwk_ref.running.plots import Curve
from bwk_ref.running.results import Simulation, Trace
from bwk_ref.running.runs import run
from bwk_ref.running.session import Decision, Session
from bwk_ref.running.simulation import simulate

__version__ = "0.2.0"

__all__ = [
    "ALGORITHMS",
    "UCB1",
    "AdaHedge",
    "Adversarial",
    "Algorithm",
    "AugmentedBandit",
    "AugmentedFull",
    "Bernoulli",
    "BernsteinUCB",
    "BudgetBlind",
    "Capped",
    "CheckAndSwitch",
    "Curve",
    "Decision",
    "DualDescent",
    "Exp3",
    "Exp3IX",
    "Exp3P",
    "Fixed",
    "Game",
    "GradientDescent",
    "Handover",
    "Hedge",
    "InputError",
    "Instance",
    "LagrangeBwK",
    "LagrangeCBwLC",
    "OptimisticLagrange",
    "Optimum",
    "Policy",
    "PolicyError",
    "PolicyFactory",
    "Prices",
    "PrimalDualBwK",
    "Problem",
    "RandomGuess",
    "Ridge",
    "Sampled",
    "ScaleFree",
    "ScaledLagrangeBwK",
    "Session",
    "Simulation",
    "SlidingWindow",
    "SolverError",
    "Stochastic",
    "StochasticVectorBwK",
    "ThompsonSampling",
    "Trace",
    "TsallisINF",
    "UCBBwK",
    "Uncapped",
    "VectorBwK",
    "VectorCosts",
    "benchmark",
    "best_dynamic",
    "best_fixed",
    "fixed_value",
    "instances",
    "lp_bound",
    "recommended",
    "run",
    "simulate",
]
