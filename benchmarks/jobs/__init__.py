"""One module a timed job; `benchmarks.speed` runs them."""
