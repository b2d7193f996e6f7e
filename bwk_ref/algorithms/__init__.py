"""BwK algorithms. Each frozen configuration builds a fresh policy when called."""
