# Plants faults in the CPU's kernels, and prints those that the suite misses.
# MUTANTS takes options, such as `--sample 1000` or `-k "dropout.*period"`.
MUTANTS ?=

.PHONY: mutants
mutants: .venv/.done
	PYTHONPATH=tests/mutants $(BIN)/python -W ignore -m mutation $(MUTANTS)
