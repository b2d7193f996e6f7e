"""Ready-made instances: the sources' examples, markets, hard sequences and lower bounds."""
