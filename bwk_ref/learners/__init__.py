"""No-regret learners over n actions, one a file. Each carries its proven bound."""

from bwk_ref.learners.duals import Capped, Uncapped
from bwk_ref.learners.exp3 import Exp3, Exp3IX, Exp3P
from bwk_ref.learners.gradient_descent import GradientDescent
from bwk_ref.learners.hedge import AdaHedge, Hedge
from bwk_ref.learners.prices import Prices
from bwk_ref.learners.protocol import Game, LearnerFactory, start_learner
from bwk_ref.learners.regression import Ridge
from bwk_ref.learners.scale_free import ScaleFree
from bwk_ref.learners.tsallis import TsallisINF
from bwk_ref.learners.ucb1 import UCB1

__all__ = [
    "UCB1",
    "AdaHedge",
    "Capped",
    "Exp3",
    "Exp3IX",
    "Exp3P",
    "Game",
    "GradientDescent",
    "Hedge",
    "LearnerFactory",
    "Prices",
    "Ridge",
    "ScaleFree",
    "TsallisINF",
    "Uncapped",
    "start_learner",
]
