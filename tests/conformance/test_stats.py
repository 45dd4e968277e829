import importlib
import inspect
import itertools
import json

import numpy as np
import pytest
import scipy.stats as st
import torch

from rngcert_conformance import dependence, repeats, stats
from rngcert_conformance.backend import load
from rngcert_conformance.failure import Mismatch
from rngcert_conformance.table import CELLS

N = 2**14
#: Those with a statistical test.
MODULES = (
    *("statistics", "table_statistics", "table_streams", "vocabulary"),
    *("layouts", "ends", "orders", "long_runs"),
)


def sample(distribution, rng):
    return torch.from_numpy(distribution.rvs(N, random_state=rng))


@pytest.fixture
def p_values(monkeypatch):
    seen = []
    for module in (stats, repeats):
        monkeypatch.setattr(module, "check_p_value", lambda p_value, *_: seen.append(p_value))
    return seen


CORRECT = {
    "continuous": lambda rng: stats.fits(sample(st.cauchy(), rng), st.cauchy(), ""),
    "discrete": lambda rng: stats.fits(sample(st.poisson(8), rng), st.poisson(8), ""),
    "counts": lambda rng: stats.counts(sample(st.randint(0, 5), rng), [0.2] * 5, ""),
    "rate": lambda rng: stats.rate(rng.binomial(N, 0.3), N, 0.3, ""),
    "independent": lambda rng: stats.independent(*torch.from_numpy(rng.random((2, N))), ""),
}


@pytest.mark.parametrize("name", CORRECT)
def test_p_values_of_correct_samples_are_uniform(p_values, name):
    rng = np.random.default_rng(0)
    for _ in range(200):
        CORRECT[name](rng)
    assert st.kstest(p_values, "uniform").pvalue > 1e-3


BOUNDED = {
    "neighbours": lambda rng: dependence.neighbours_unrelated(rng.poisson(0.7, N), ""),
    "pairs": lambda rng: dependence.pairs_unrelated(*rng.normal(size=(2, N)), ""),
    "counts": lambda rng: dependence.counts_vary(rng.random(4 * N) < 0.4, ""),
    "cycles": lambda rng: dependence.cycles_are_usual(rng.random((40, 15)).argsort(), ""),
    "picks": lambda rng: dependence.picks_take_turns(
        (rng.exponential(size=(256, 6)) / np.arange(1, 7)).argsort(), np.arange(1.0, 7), 0, ""
    ),
}


@pytest.mark.parametrize("name", BOUNDED)
def test_a_bound_on_a_p_value_is_small_no_more_often_than_it_says(p_values, name):
    rng = np.random.default_rng(0)
    for _ in range(200):
        BOUNDED[name](rng)
    for level in (0.001, 0.05):
        small = sum(p_value < level for p_value in p_values)
        assert st.binom.sf(small - 1, len(p_values), level) > 1e-3


@pytest.mark.filterwarnings("ignore::pytest.PytestUnknownMarkWarning")
def test_a_run_stays_within_its_number_of_tests(p_values):
    """Of each op in the table, the float32 cell has every shape, and stands for each dtype.

    Every tenth row of the covering design stands for ten.
    """
    backend, total = load("cpu"), 0
    for module in MODULES:
        checks = importlib.import_module(f"rngcert_conformance.checks.test_{module}")
        for place, (check, arguments) in enumerate(cases(checks)):
            cell = (
                None if module in ("statistics", "long_runs") else CELLS.get(arguments.get("name"))
            )
            stands_for = len(cell.op.dtypes) * (cell.dtype == torch.float32) if cell else 1
            stands_for = 10 * (place % 10 == 0) if module == "layouts" else stands_for
            if stands_for and "never_comes" not in check.__name__:  # That one has no p-value.
                p_values.clear()
                with backend.isolated():
                    check(backend, **arguments)
                total += len(p_values) * stands_for
    # Features that the CPU lacks add fewer than a thousand.
    assert stats.MAX_TESTS / 5 < total <= stats.MAX_TESTS - 1000


def cases(module):
    for name, check in inspect.getmembers(module, inspect.isfunction):
        marks = getattr(check, "pytestmark", [])
        if name.startswith("test_") and all(mark.name != "fresh_process" for mark in marks):
            axes = dict(mark.args for mark in marks if mark.name == "parametrize")
            for values in itertools.product(*axes.values()):
                yield check, dict(zip(axes, values, strict=True))


def test_a_failed_fit_carries_its_histogram():
    with pytest.raises(Mismatch) as caught:
        stats.fits(sample(st.norm(0.2), np.random.default_rng(0)), st.norm(), "randn")
    plot = json.loads(json.dumps(caught.value.plot, allow_nan=False))
    assert len(plot["edges"]) - 1 == len(plot["seen"]) == len(plot["expected"])
    assert plot["edges"] == sorted(plot["edges"])
    assert sum(plot["seen"]) == N == pytest.approx(sum(plot["expected"]))


@pytest.mark.parametrize(("value", "seen"), [(np.nan, "NaNs"), (np.inf, "infinities"), (-1, "-1")])
def test_one_impossible_value_fails_a_fit(value, seen):
    values = sample(st.expon(), np.random.default_rng(0))
    values[5] = value
    with pytest.raises(Mismatch, match=seen):
        stats.fits(values, st.expon(), "it")


def test_too_small_a_sample_is_the_checks_mistake():
    with pytest.raises(ValueError, match="too small a sample"):
        stats.independent(torch.zeros(100), torch.zeros(100), "it")


@pytest.mark.parametrize(("size", "lag"), [(2048, 1), (5001, 257), (71_743, 2**16)])
def test_a_correlation_is_told_with_its_lag(size, lag):
    bits = np.random.default_rng(0).random(size + lag) < 0.5
    for first, second, seen in [(bits[:-lag], bits[lag:], lag), (bits[lag:], bits[:-lag], -lag)]:
        with pytest.raises(Mismatch, match=f"at lag {seen} "):
            repeats.uncorrelated(first, second, "bits")
    with pytest.raises(Mismatch, match=f"at lag {max(lag, size // 2)} "):
        repeats.uncorrelated(np.resize(bits[: max(lag, size // 2)], size), None, "bits")
