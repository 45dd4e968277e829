"""A device that only one process can open. `test_command.py` has a whole run on one."""

from pathlib import Path

import pytest

from rngcert.cli import main
from rngcert.runner import supervisor

pytestmark = pytest.mark.usefixtures("devices")


@pytest.mark.parametrize(
    ("how", "cause"), [("take", "BlockingIOError"), ("wait_and_take", "still waiting")]
)
def test_two_workers_are_told_to_be_one(how, cause, monkeypatch, capsys):
    if how == "wait_and_take":
        monkeypatch.setattr(supervisor, "LEAST_SECONDS_TO_FOLLOW", 1.0)
        monkeypatch.setattr(supervisor, "TIMES_SLOWER", 0)
    assert main(["run", "--device=cpu", f"--import=exclusive:{how}", "-n2", "-kGEN-01"]) == 2
    error = capsys.readouterr().err
    assert "use one worker" in error
    assert cause in error


def test_bench_runs_one_side_at_a_time_by_the_wall_clock(tmp_path, capsys):
    Path(tmp_path, "far.py").write_text(
        "import exclusive\n"
        "from rngcert_conformance.adapters.cpu import CpuBackend\n"
        "exclusive.take()\n"
        "class Accelerator(CpuBackend):\n"
        "    def runs_on_host(self): return False\n"
    )
    sides = [f"--path={tmp_path}", f"--baseline-path={tmp_path}", "--adapter=far:Accelerator"]
    assert main(["bench", "--device=cpu", *sides, "--small", "--only=randint", "--rounds=1"]) == 0
    output = capsys.readouterr().out
    assert output.startswith("Wall-clock time on cpu")
    assert "as fast as baseline" in output
