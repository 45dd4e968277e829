import os
import signal

import pytest

from rngcert_conformance import fresh
from rngcert_conformance.backend import load
from rngcert_conformance.failure import Mismatch

CPU = load("cpu")


@pytest.fixture(autouse=True)
def _forking(monkeypatch):
    monkeypatch.setattr(fresh, "_forking", True)


def run(expression):
    """Evaluate `expression` in a fresh process, where this module cannot be imported."""
    return fresh.run(CPU, Expression(expression))


class Expression:
    def __init__(self, text):
        self.text = text

    def __reduce__(self):
        modules = "os=__import__('os'), pytest=__import__('pytest')"
        return eval, (f"lambda backend, {modules}: {self.text}",)


def test_each_call_has_its_own_process_and_the_current_environment(monkeypatch):
    assert len({os.getpid(), run("os.getpid()"), run("os.getpid()")}) == 3
    run("os.environ.update(RNGCERT_TEST='child')")
    assert run("os.environ.get('RNGCERT_TEST')") is None
    monkeypatch.setenv("RNGCERT_TEST", "parent")
    assert run("os.environ.get('RNGCERT_TEST')") == "parent"


def test_without_forking_a_process_shares_no_parent_and_a_crash_is_told():
    fresh.use_fork(False)
    assert run("open(f'/proc/{os.getppid()}/cmdline').read().count('reaper')") == 1
    with pytest.raises(Mismatch, match=f"signal {signal.SIGKILL:d}"):
        run(f"os.kill(os.getpid(), {signal.SIGKILL:d})")


def test_a_shared_process_lasts_until_it_raises_or_another_is_needed():
    def shared(expression="os.getpid()"):
        return fresh.run(CPU, Expression(expression), True)

    fresh.use_fork(False)
    assert (first := shared()) == shared()
    with pytest.raises(Mismatch, match="ZeroDivisionError"):
        shared("1 / 0")
    assert (second := shared()) != first
    assert not run(f"os.path.exists('/proc/{second}')")
    with pytest.raises(Mismatch, match=f"signal {signal.SIGKILL:d}"):
        shared(f"os.kill(os.getpid(), {signal.SIGKILL:d})")


def test_errors_and_skips_come_back():
    with pytest.raises(Mismatch, match="ZeroDivisionError"):
        run("1 / 0")
    with pytest.raises(Mismatch) as caught:
        run("backend.generator().graphsafe_get_state()")
    assert caught.value.missing
    with pytest.raises(pytest.skip.Exception, match="unsupported: scan"):
        run("backend.require('scan')")


def test_a_crash_costs_one_call():
    with pytest.raises(Mismatch, match=f"signal {signal.SIGKILL:d}"):
        run(f"os.kill(os.getpid(), {signal.SIGKILL:d})")
    assert run("backend.device.type") == "cpu"


def test_an_interrupted_call_does_not_answer_the_next():
    def interrupt(*_):
        raise TimeoutError

    previous = signal.signal(signal.SIGUSR1, interrupt)
    try:
        with pytest.raises(TimeoutError):
            run(f"os.kill({os.getpid()}, {signal.SIGUSR1:d}) or 'late'")
    finally:
        signal.signal(signal.SIGUSR1, previous)
    assert run("'next'") == "next"
