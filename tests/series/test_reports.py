"""The committed reports must be of builds of the series as it is now."""

import os
import warnings
from collections import Counter
from pathlib import Path

import pytest

from rngcert.cli import main
from rngcert.patches import series_digest
from rngcert.reports import stored

SERIES = Path(__file__).parents[2] / "patches"
# Each report's base, last part and profile.
BUILDS = {
    "v2.9.0-generator": ("v2.9.0", "generator", "philox"),
    "v2.9.0-offset": ("v2.9.0", "offset", "philox"),
    "v2.9.0": ("v2.9.0", "cuda", "cuda"),
    "master": ("master", "cuda", "cuda"),
    "master-generator": ("master", "generator", "philox"),
}
# Upstream lowers none of these with a generator, and so the first part does not.
NOT_LOWERED = {"binomial", "dirichlet", "gamma", "multinomial", "poisson", "rrelu"}
# For these, an assertion in torch's own meta kernel comes first, as it does for any generator.
REFUSED_BY_TORCH = {"cauchy_", "geometric_", "log_normal_"}


def path(name):
    return SERIES / f"reports/{name}.json"


def test_every_base_has_been_built():
    bases = {file.parent.name for file in SERIES.glob("*/series.toml")}
    assert bases == {base for base, _, _ in BUILDS.values()} == {"master", "v2.9.0"}


@pytest.mark.parametrize("name", BUILDS)
def test_the_series_is_the_one_that_was_built(name):
    base, part, profile = BUILDS[name]
    report = stored.load(path(name))
    built = (report.series.base, report.series.through, report.settings.profile)
    assert built == (base, part, profile)
    if report.series.digest != series_digest(SERIES, base, part):
        stale = (
            f"reports/{name}.json is stale: the series has changed since that build. CI will fail "
            "until it is renewed. See 'After a change' in docs/patch-format.md."
        )
        # Someone without a build can still try a change.
        assert os.environ.get("RNGCERT_STALE_REPORTS") != "fail", stale
        warnings.warn(stale, stacklevel=1)


@pytest.mark.parametrize("name", [name for name in BUILDS if "generator" not in name])
def test_the_build_passed_its_profile(name):
    assert main(["gate", str(path(name))]) == 0


@pytest.mark.parametrize("name", [name for name in BUILDS if "generator" in name])
def test_the_first_part_passed_what_applies_to_it(name):
    results = stored.load(path(name)).results
    passed = {result.case.requirement for result in results if result.outcome == "pass"}
    assert Counter(requirement[:3] for requirement in passed) == {"GEN": 12, "PHX": 10}
    failed = [
        (result.case.name.partition("[")[2].rstrip("]"), result.seen)
        for result in results
        if result.outcome not in ("pass", "unsupported")
    ]
    assert {op for op, _ in failed} == NOT_LOWERED | REFUSED_BY_TORCH
    for op, seen in failed:
        assert ("has no XLA lowering" if op in NOT_LOWERED else "AssertionError") in seen
