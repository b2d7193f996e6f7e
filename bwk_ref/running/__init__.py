"""Plays policies on instances: the loop, and `run`, `simulate` and `Session` around it."""
