"""All that the algorithms stand on: the loop, the draws, the benchmarks, the instances and the engine."""
