"""`rngcert run` on the real checks."""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from rngcert.cli import main
from rngcert.reports import stored


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_whole_run_ignores_the_users_pytest_setup_and_passes_the_gate(monkeypatch, capsys):
    Path("pytest.ini").write_text("[pytest]\naddopts = --no-such-option\n")
    for name in ("conftest.py", "torch.py", "plugins/meddler.py"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text("raise SystemExit('meddled')")
    metadata = Path("plugins/meddler-1.dist-info")
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: meddler\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[pytest11]\nmeddler = meddler\n")
    Path("plugins/harmless.py").touch()
    monkeypatch.setenv("PYTHONPATH", "plugins")
    monkeypatch.setenv("PYTEST_PLUGINS", "meddler")
    monkeypatch.setenv("PYTEST_ADDOPTS", "-k nothing")

    outputs = ["--json=out/r.json", "--junit=out/r.xml", "--html=out/r.html"]
    assert main(["run", "--device=cpu", "--import=harmless", *outputs]) == 0
    assert "on cpu (stock)" in capsys.readouterr().out
    assert sorted(path.name for path in Path("out").iterdir()) == ["r.html", "r.json", "r.xml"]
    streams = stored.load(Path("out/r.json")).streams
    assert streams and all(streams.values())
    assert main(["gate", "out/r.json", "--baseline=out/r.json"]) == 0


@pytest.mark.skipif(not find_spec("torch_xla"), reason="torch_xla is not installed")
def test_stock_xla_fails_with_a_lesson(monkeypatch, capsys):
    monkeypatch.setenv("PJRT_DEVICE", "CPU")
    assert main(["run", "--device=xla", "-kGEN-01"]) == 1
    output = capsys.readouterr().out
    assert "on xla (stock)" in output
    assert "seen       RuntimeError: XLA device type not an accelerator" in output
    assert "reproduce  import" in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--device=ve"], "cannot use device 've'"),
        (["--device=cpu", "--import=absent"], "No module named 'absent'"),
        (["--device=cpu", "--import=aborts"], "signal 6"),
        (["--device=cpu", "-kabsent"], "matches -k 'absent'"),
        (["--device=cpu", "--threads=256"], "only with --profile cuda"),
        (["--device=cpu", "--profile=cuda", "--reference=absent"], "cannot read absent"),
        (["--device=cpu", "--expect=absent"], "cannot read absent"),
        (["--device=cpu", "--html=."], "not a regular file"),
    ],
)
def test_a_run_that_cannot_start_says_why(arguments, message, monkeypatch, capsys):
    Path("aborts.py").write_text("import os; os.abort()")
    monkeypatch.setenv("PYTHONPATH", ".")
    assert main(["run", *arguments, "--json=r.json"]) == 2
    assert message in capsys.readouterr().err
    assert not Path("r.json").exists()


def test_the_command_line_imports_neither_torch_nor_pytest():
    script = "import sys, rngcert.cli; rngcert.cli.build_parser(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "rngcert.commands.run" in modules
    assert not {"torch", "pytest"} & set(modules)
