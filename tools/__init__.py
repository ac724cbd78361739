"""Development tools: the benchmark, the soak and the fuzzers. None is installed."""
