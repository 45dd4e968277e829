"""Statistical tests that share one false-alarm rate.

Seeds are fixed, so a backend gets the same verdict on every run. The rate is the chance that a
correct backend, with a stream of its own, is unlucky in any test of a run.
"""

from typing import Any

import numpy as np
import scipy.stats
import torch
from numpy.typing import ArrayLike

from .failure import Mismatch

FALSE_ALARM_RATE = 1e-4
#: A run makes at most this many tests, so by the union bound each may have this share of the rate.
MAX_TESTS = 1000
ALPHA = FALSE_ALARM_RATE / MAX_TESTS

_BINS = 64
_CELLS = 8
#: The chi-squared approximation is trusted as far out as ALPHA only for bins that expect this many.
_SMALLEST_BIN = 200


def fits(sample: torch.Tensor, distribution: Any, what: str) -> None:
    """Chi-squared test against a frozen SciPy distribution, over nearly equiprobable bins."""
    values = _values(sample, what)
    low, high = distribution.support()
    if not low <= values.min() <= values.max() <= high:
        seen = f"values from {values.min():.9g} to {values.max():.9g}"
        raise Mismatch(f"{what} within [{low:g}, {high:g}]", seen)
    _chi_squared(_histogram(values, distribution, what), f"{what} to follow {_name(distribution)}")


def fits_roughly(sample: torch.Tensor, distribution: Any, slack: float, what: str) -> None:
    """Kolmogorov-Smirnov test that forgives `slack` in the CDF, for a coarsely rounded sample."""
    values = _values(sample, what)
    distance = scipy.stats.ks_1samp(values, distribution.cdf, method="asymp").statistic
    _judge(
        scipy.stats.kstwobign.sf((distance - slack) * np.sqrt(values.size)),
        f"{what} to follow {_name(distribution)}",
        f"a CDF that is off by {distance:.3g}",
        _histogram(values, distribution, what),
    )


def counts(categories: torch.Tensor, probabilities: ArrayLike, what: str) -> None:
    """Chi-squared test of a sample of category numbers."""
    expected = np.asarray(probabilities, dtype=np.float64) * categories.numel()
    values = _values(categories, what).astype(np.int64)
    if not 0 <= values.min() <= values.max() < expected.size:
        seen = f"values from {values.min()} to {values.max()}"
        raise Mismatch(f"{what} within [0, {expected.size})", seen)
    observed = np.bincount(values, minlength=expected.size)
    plot = _plot(what, np.arange(expected.size + 1), observed, expected)
    _chi_squared(plot, f"{what} at their stated rates")


def rate(events: int, trials: int, probability: float, what: str) -> None:
    """Exact two-sided binomial test."""
    binomial = scipy.stats.binom(trials, probability)
    _judge(
        2 * min(binomial.cdf(events), binomial.sf(events - 1)),
        f"{what} about {trials * probability:.6g} times in {trials}",
        f"{events} times",
    )


def independent(first: torch.Tensor, second: torch.Tensor, what: str) -> None:
    """Chi-squared test that pairs of uniforms on [0, 1] fill the unit square evenly."""
    rows, columns = (
        np.clip(_values(side, what) * _CELLS, 0, _CELLS - 1).astype(np.int64)
        for side in (first, second)
    )
    observed = np.bincount(rows * _CELLS + columns, minlength=_CELLS**2)
    expected = np.full(_CELLS**2, rows.size / _CELLS**2)
    title = f"{what}, by cell of the unit square"
    plot = _plot(title, np.arange(_CELLS**2 + 1), observed, expected)
    _chi_squared(plot, f"{what} to be independent")


def distinct(sample: torch.Tensor, span: int, what: str) -> None:
    """Birthday test of integers drawn from `span` values, of which a repeat is very unlikely."""
    values = sample.cpu().flatten().numpy()
    repeats = np.count_nonzero(np.diff(np.sort(values)) == 0)
    _judge(
        scipy.stats.poisson.sf(repeats - 1, values.size**2 / 2 / span),
        f"{what} to share no numbers",
        f"{repeats} repeats among {values.size}",
    )


def _values(sample: torch.Tensor, what: str) -> np.ndarray:
    values = sample.detach().cpu().double().flatten().numpy()
    if count := np.count_nonzero(~np.isfinite(values)):
        raise Mismatch(f"{what} to be finite", f"{count} infinities or NaNs in {values.size}")
    return values


def _histogram(values: np.ndarray, distribution: Any, title: str) -> dict[str, Any]:
    """Bins that are closed on the right. The outer two are unbounded, but drawn finite."""
    cuts = np.unique(distribution.ppf(np.arange(1, _BINS) / _BINS))
    cuts = cuts[distribution.sf(cuts) * values.size >= _SMALLEST_BIN]
    observed = np.bincount(np.searchsorted(cuts, values), minlength=cuts.size + 1)
    expected = np.diff([0, *distribution.cdf(cuts), 1]) * values.size
    first, last = np.diff(cuts)[[0, -1]] if cuts.size > 1 else (1, 1)
    return _plot(title, [cuts[0] - first, *cuts, cuts[-1] + last], observed, expected)


def _plot(title: str, edges: ArrayLike, seen: np.ndarray, expected: np.ndarray) -> dict[str, Any]:
    return {
        "title": title,
        "edges": np.asarray(edges, dtype=np.float64).tolist(),
        "seen": seen.tolist(),
        "expected": expected.tolist(),
    }


def _chi_squared(plot: dict[str, Any], expected: str) -> None:
    if min(plot["expected"]) < _SMALLEST_BIN:
        raise ValueError(f"too small a sample: each bin must expect {_SMALLEST_BIN} values")
    statistic, p_value = scipy.stats.chisquare(plot["seen"], plot["expected"])
    seen = f"chi-squared {statistic:.6g} over {len(plot['seen'])} bins"
    _judge(p_value, expected, seen, plot)


def _name(distribution: Any) -> str:
    arguments = [f"{value:g}" for value in distribution.args]
    arguments += [f"{key}={value:g}" for key, value in distribution.kwds.items()]
    return f"scipy.stats.{distribution.dist.name}({', '.join(arguments)})"


def _judge(p_value: float, expected: str, seen: str, plot: dict[str, Any] | None = None) -> None:
    if not p_value >= ALPHA:
        raise Mismatch(expected, f"{seen} (p = {p_value:.2g}, limit {ALPHA:.0e})", plot=plot)
