"""The committed reports of builds. A stale one blocks a release, and no test."""

import runpy
import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from rngcert.cli import main
from rngcert.patches import series_digest
from rngcert.reports import stored
from rngcert.reports.model import Series

ROOT = Path(__file__).parents[2]
BUILDS = runpy.run_path(str(ROOT / "ci/builds.py"))
REPORTS = BUILDS["reports"](ROOT / "patches")
#: The stops at which upstream's own samplers still draw.
EARLY = [name for name, each in REPORTS.items() if each.series.through in ("generator", "minimal")]
# Upstream lowers none of these with a generator.
NOT_LOWERED = {"binomial", "dirichlet", "gamma", "multinomial", "poisson", "rrelu"}
NOT_LOWERED |= {"cauchy_", "geometric_", "log_normal_"}


def test_the_manual_says_whether_this_series_was_built():
    assert BUILDS["PAGE"].read_text() == BUILDS["page"](), "run `make docs`"


def test_a_change_of_code_blocks_a_release_and_a_change_of_tests_does_not(tmp_path):
    series = shutil.copytree(ROOT / "patches", tmp_path / "s", ignore=lambda *_: ["reports"])
    (series / "reports").mkdir()
    for base in ("master", "v2.9.0"):
        assert f"{base} has no report through cuda" in BUILDS["blockers"](series)
        built = Series(base, "cuda", series_digest(series, base))
        report = replace(REPORTS[EARLY[0]], series=built)
        (series / "reports" / base).write_text(stored.render(report))
    for folder, stale in [("test", 0), ("torch_xla", 2)]:
        for file in (series / "files" / folder).rglob("*.py"):
            file.write_text(file.read_text() + "changed = True\n")
        assert len(BUILDS["blockers"](series)) == stale
        assert BUILDS["table"](series).count("| *earlier* |") == stale


@pytest.mark.parametrize("name", sorted(REPORTS.keys() - EARLY))
def test_the_build_passed_its_profile(name):
    report = REPORTS[name]
    assert report.settings.profile == ("cuda" if report.series.through == "cuda" else "philox")
    assert main(["gate", str(ROOT / "patches/reports" / name)]) == 0


@pytest.mark.parametrize("name", EARLY)
def test_an_early_stop_passed_what_applies_to_it(name):
    results = [r for r in REPORTS[name].results if r.case.requirement.startswith(("GEN", "PHX"))]
    passed = {result.case.requirement for result in results if result.outcome == "pass"}
    assert Counter(requirement[:3] for requirement in passed) == {"GEN": 12, "PHX": 10}
    failed = [
        (result.case.name.partition("[")[2].rstrip("]"), result.seen)
        for result in results
        if result.outcome not in ("pass", "unsupported")
    ]
    assert {op for op, _ in failed} == NOT_LOWERED
    assert all("has no XLA lowering" in seen for _, seen in failed)


@pytest.mark.parametrize("base", ["master", "v2.9.0"])
def test_minimal_leaves_to_later_parts_only_what_the_manual_lists(base):
    results = REPORTS[f"{base}-minimal.json.gz"].results
    failed = [result for result in results if result.outcome not in ("pass", "unsupported")]
    torchs_seeding = {"SEED-01", "SEED-02", "SEED-08", "SEED-13", "SEED-19", "SEED-24", "DEV-02"}
    of_each_op = {"PHX-08", "PHX-09", "SEED-04", "EXEC-06"}
    if base == "master":
        of_each_op.add("EXEC-16")  # There, upstream lowers rrelu in inference mode alone.
    in_graphs = {"EXEC-07", "EXEC-10", "EXEC-12", "EXEC-13", "DEV-05"}
    assert {each.case.requirement for each in failed} == torchs_seeding | of_each_op | in_graphs
    for case in (each.case for each in failed if each.case.requirement in of_each_op):
        op, _, rest = case.name.partition("[")[2].rstrip("]").partition("-")
        # Upstream lowers randperm in int64 alone.
        assert op in NOT_LOWERED or (op == "randperm" and rest != "int64")
