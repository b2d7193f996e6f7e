"""Sweeps: any policies on any instances, as one parameter varies. The scoreboard is one of them."""
