"""The scoreboard: a sweep of every algorithm over the frozen suite."""
