"""Two fits and a dependence into an outcome."""
