"""The checks need no runner, and nobody else's pytest notices that they are installed."""

import subprocess
import sys
from xml.etree import ElementTree


def pytest_in(folder, *arguments):
    return subprocess.run([sys.executable, "-m", "pytest", *arguments], cwd=folder).returncode


def test_the_checks_run_under_plain_pytest(tmp_path):
    suite = ["-p", "rngcert_conformance.options", "--pyargs", "rngcert_conformance.checks"]
    assert pytest_in(tmp_path, *suite, "--rngcert-device=cpu", "-kGEN-02", "--junitxml=r.xml") == 0
    report = ElementTree.parse(tmp_path / "r.xml")
    assert {each.get("value") for each in report.iter("property")} == {"GEN-02"}
    assert report.find("testsuite").get("skipped") == "0"


def test_another_projects_pytest_loads_nothing_of_ours(tmp_path):
    (tmp_path / "test_theirs.py").write_text(
        "import sys\n"
        "def test_it():\n"
        "    assert not [name for name in sys.modules if name.startswith('rngcert')]\n"
    )
    assert pytest_in(tmp_path) == 0
