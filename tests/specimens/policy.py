"""A user's policy that leaves stopping to the loop. The stored counterexample overspends."""

import bwk_ref as bwk

lecture = bwk.LagrangeBwK()
