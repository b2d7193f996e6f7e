"""Records runs, and recomputes their totals from the arms played."""
