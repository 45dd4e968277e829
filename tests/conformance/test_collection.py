"""The rules that the checks' conftest enforces, tried on a copy of it."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from rngcert_conformance import checks
from rngcert_conformance.spec import REQUIREMENTS

CHECKS = Path(checks.__file__).parent

REPORTER = """
import json

def pytest_runtest_logreport(report):
    if report.when == "call" or report.skipped:
        reason = report.longrepr[2] if report.skipped else None
        print("\\nREPORT", json.dumps([report.head_line, dict(report.user_properties), reason]))
"""


def pytest_on(folder, *arguments):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@pytest.fixture
def run(tmp_path):
    def run(source, *arguments):
        shutil.copy(CHECKS / "conftest.py", tmp_path)
        (tmp_path / "reporter.py").write_text(REPORTER)
        (tmp_path / "test_some.py").write_text(f"import pytest\nimport torch\n{source}")
        return pytest_on(tmp_path, "-p", "reporter", *arguments)

    return run


def test_a_mark_that_parameterized_drops_stops_the_run(run):
    done = run("""
from parameterized import parameterized
class TestIt:
    @pytest.mark.requirement("GEN-01")
    @parameterized.expand([(1,)])
    def test_it(self, n): pass
""")
    assert done.returncode == pytest.ExitCode.USAGE_ERROR
    assert "needs exactly one requirement mark" in done.stderr


def test_reports_under_xdist(run, tmp_path):
    source = """
@pytest.mark.requirement("GEN-01")
@pytest.mark.parametrize("dtype", [torch.bool])
def test_raises(backend, dtype):
    torch.rand(2, dtype=dtype, device=backend.device)

@pytest.mark.requirement("EXEC-13")
def test_needs_a_feature(backend): assert False

@pytest.mark.requirement("PHX-01")
def test_beyond_the_profile(backend): assert False
"""
    lines = run(source, "-n1").stdout.splitlines()
    reports = [json.loads(line[7:]) for line in lines if line.startswith("REPORT ")]
    (_, raised, _), (_, skipped, reason) = reports
    assert (skipped, reason) == ({"requirement": "EXEC-13"}, "Skipped: unsupported: scan")
    assert (raised["requirement"], raised["failure"]["expected"]) == ("GEN-01", "no error")
    script = [sys.executable, "-c", raised["failure"]["reproduce"]]
    assert raised["failure"]["seen"] in subprocess.run(script, capture_output=True).stderr.decode()


def test_every_requirement_has_a_check(tmp_path):
    (tmp_path / "lister.py").write_text(
        "def pytest_collection_finish(session):\n"
        "    print('IDS', *{dict(item.user_properties)['requirement'] for item in session.items})"
    )
    done = pytest_on(tmp_path, "-p", "lister", CHECKS, "--collect-only", "--rngcert-profile=cuda")
    assert "PytestUnknownMarkWarning" not in done.stdout
    assert set(done.stdout.partition("IDS ")[2].splitlines()[0].split()) == set(REQUIREMENTS)
