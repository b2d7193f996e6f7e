"""What several algorithms share: the simplex method, pacing, skip rules and duals."""
