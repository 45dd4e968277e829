"""The committed reports must be of builds of the series as it is now."""

from pathlib import Path

import pytest

from rngcert.cli import main
from rngcert.patches import series_digest
from rngcert.reports import stored

SERIES = Path(__file__).parents[2] / "patches"
BASES = sorted(path.parent.name for path in SERIES.glob("*/series.toml"))


def test_both_bases_are_stored():
    assert BASES == ["master", "v2.9.0"]


@pytest.mark.parametrize("base", BASES)
def test_the_series_is_the_one_that_was_built(base):
    built = (SERIES / f"reports/{base}.sha256").read_text().strip()
    assert series_digest(SERIES, base) == built, (
        f"The series for {base} has changed. Build it and renew its report: "
        "see 'After a change' in docs/patch-format.md."
    )


@pytest.mark.parametrize("base", BASES)
def test_that_build_passed_the_cuda_profile(base):
    path = SERIES / f"reports/{base}.json"
    report = stored.load(path)
    assert (report.backend.variant, report.settings.profile) == ("patched", "cuda")
    assert main(["gate", str(path)]) == 0
