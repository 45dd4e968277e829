"""Measures the suite by planting faults in the CPU's kernels. `make mutants` runs it."""
