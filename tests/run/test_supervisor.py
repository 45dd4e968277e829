"""`rngcert run` on checks that are written to go wrong in every way."""

import os
import select
import signal
import subprocess
import sys

import pytest

from rngcert.cli import main
from rngcert.reports import stored
from rngcert.runner import supervisor

CONFTEST = """
def pytest_collection_modifyitems(items):
    for item in items:
        item.user_properties.append(("requirement", "GEN-01"))
"""

CHECKS = """
import ctypes, os, socket, sys, time
import pytest

@pytest.fixture
def broken():
    raise RuntimeError("no fixture")

def test_noisy():
    os.write(1, b'{"answer": 1}\\n')
    assert sys.stdin.read() == ""

def test_mismatch(record_property):
    plot = {"title": "t", "edges": [0, 1, float("inf")], "seen": [1, 2], "expected": [2, 1]}
    seen = f"{__file__} on {socket.gethostname()}"
    record_property("failure", {"expected": "e", "seen": seen, "reproduce": "r", "plot": plot})
    raise AssertionError

def test_setup(broken):
    pass

def test_segfault():
    if os.fork() == 0:
        time.sleep(600)  # Holds the worker's pipes open.
    ctypes.string_at(0)

def test_hang():
    ctypes.PyDLL(None).sleep(600)  # Native code that keeps the GIL.

def test_exit():
    print("giving up")
    os._exit(0)

def test_skip():
    pytest.skip("no compiler")

def test_unsupported():
    pytest.skip("unsupported: complex")

def test_last():
    pass
"""


def write_checks(folder, source):
    (folder / "conftest.py").write_text(CONFTEST)
    (folder / "test_checks.py").write_text(source)


@pytest.fixture
def use_checks(tmp_path, monkeypatch):
    """Makes the given source the whole suite."""
    monkeypatch.setattr(supervisor, "CHECKS", tmp_path)
    return lambda source: write_checks(tmp_path, source)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checks")
    write_checks(folder, CHECKS)
    path = folder / "report.json"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(supervisor, "CHECKS", folder)
        assert main(["run", "--device=cpu", "-n2", "-kGEN", "--timeout=4", f"--json={path}"]) == 1
    return {each.case.name.removeprefix("test_"): each for each in stored.load(path).results}


def test_each_case_gets_its_own_outcome(results):
    assert [(name, result.outcome) for name, result in results.items()] == [
        ("noisy", "pass"),
        ("mismatch", "fail"),
        ("setup", "error"),
        ("segfault", "crash"),
        ("hang", "timeout"),
        ("exit", "crash"),
        ("skip", "skip"),
        ("unsupported", "unsupported"),
        ("last", "pass"),
    ]


def test_a_lost_case_says_how_and_where(results):
    assert "signal 11" in results["segfault"].seen
    assert "in test_segfault" in results["segfault"].seen
    assert "no result after 4 s" in results["hang"].seen
    assert "in test_hang" in results["hang"].seen
    assert results["exit"].seen == "the process exited with status 0\ngiving up"
    assert results["exit"].reproduce.endswith("--profile=core -k 'GEN-01 test_exit'")


def test_a_failure_keeps_its_details_but_not_the_machines(results):
    result = results["mismatch"]
    assert (result.expected, result.reproduce, result.plot.seen) == ("e", "r", [1, 2])
    assert result.seen == ".../test_checks.py on HOST"


def test_a_hang_is_a_timeout_even_if_the_watchdog_crashes(use_checks, tmp_path):
    use_checks(
        "import ctypes, os\n"
        "def test_hang(): os.write(2, b'Timeout (0:05:00)!\\n'), ctypes.string_at(0)\n"
    )
    assert main(["run", "--device=cpu", "-kGEN", f"--json={tmp_path / 'r.json'}"]) == 1
    assert [each.outcome for each in stored.load(tmp_path / "r.json").results] == ["timeout"]


STICKS = {
    "for good": "def test_spoils_torch(): del torch.ones; assert False\n"
    "def test_next(): torch.ones(1)\n",
    "while its tensors live, so the worker stays": "class Spoils:\n"
    " def __init__(self): self.ones, torch.ones, Spoils.made = torch.ones, None, True\n"
    " def __del__(self): torch.ones = self.ones\n"
    "def test_spoils_torch(): alive = Spoils(); assert False\n"
    "def test_next(): torch.ones(1); assert Spoils.made\n",
}


@pytest.mark.parametrize("how", STICKS)
def test_a_failure_that_sticks_costs_one_case(use_checks, capsys, how):
    use_checks(f"import torch\n{STICKS[how]}")
    assert main(["run", "--device=cpu", "-kGEN"]) == 1
    assert capsys.readouterr().out.endswith("1 pass, 1 fail\n")


def test_a_whole_run_keeps_one_script_for_each_check(use_checks, tmp_path):
    use_checks(
        "import pytest\n"
        "@pytest.mark.parametrize('n', [1, 2])\n"
        "def test_it(n, record_property):\n"
        " record_property('failure', dict(expected='', seen='', reproduce='script', plot=None))\n"
        " assert False\n",
    )
    assert main(["run", "--device=cpu", "-n1", f"--json={tmp_path / 'r.json'}"]) == 1
    assert [each.reproduce for each in stored.load(tmp_path / "r.json").results] == [
        "script",
        "rngcert run --device=cpu --profile=core -k 'GEN-01 test_it[2]'",
    ]


@pytest.mark.parametrize(
    ("options", "workers"), [([], 2), (["-n1"], 1), (["-kGEN"], 1), (["--import=json"], 1)]
)
def test_only_a_whole_run_on_the_plain_cpu_takes_two_workers(
    use_checks, monkeypatch, options, workers
):
    monkeypatch.setattr(os, "cpu_count", lambda: 8)
    use_checks(
        f"import os\ndef test_it(): assert os.environ['PYTEST_XDIST_WORKER_COUNT'] == '{workers}'"
    )
    assert main(["run", "--device=cpu", *options]) == 0


def test_a_check_that_cannot_be_collected_stops_the_run(use_checks, capsys):
    use_checks("import no_such_module")
    assert main(["run", "--device=cpu", "-n1"]) == 2
    assert "no_such_module" in capsys.readouterr().err


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_run_shows_its_results_and_leaves_no_worker(tmp_path, stop):
    os.mkfifo(tmp_path / "fifo")
    write_checks(
        tmp_path,
        "import time\n"
        "def test_first(): assert False\n"
        f"def test_second():\n with open({str(tmp_path / 'fifo')!r}, 'w'): time.sleep(600)\n",
    )
    script = (
        "import signal, sys; from rngcert import cli; from rngcert.runner import supervisor;"
        "signal.signal(signal.SIGINT, signal.default_int_handler);"
        "supervisor.CHECKS = sys.argv[1]; sys.exit(cli.main(sys.argv[2:]))"
    )
    arguments = [tmp_path, "run", "--device=cpu", "-ktest", f"--json={tmp_path / 'r.json'}"]
    with (
        subprocess.Popen(
            [sys.executable, "-c", script, *arguments], stdout=subprocess.PIPE
        ) as process,
        open(tmp_path / "fifo") as fifo,
    ):
        # The first result may still be on its way.
        while process.stdout.read(1) not in (b"F", b""):
            pass
        process.send_signal(stop)
        assert b"Does not conform so far: 1 of 1 cases fail" in process.stdout.read()
        assert process.wait() == 2
        assert select.select([fifo], [], [], 0)[0], "the worker still holds its end open"
    report = stored.load(tmp_path / "r.json")
    assert (report.planned, [each.case.name for each in report.results]) == (2, ["test_first"])
