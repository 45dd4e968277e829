"""pytest-xdist's controller, which tells the supervisor what its workers find.

Events leave on standard output, one JSON object to a line:

- `worker`, with its greeting or an `error`, when a worker has loaded the backend or failed to;
- `error` alone, when the checks cannot be collected;
- `item`, with a `result` or a stream's `digest`, or with `lost` and `seen` if its worker died.
  Only an item's first event counts: a worker also dies after a result, if the device has stopped.

Workers wait for the one request on standard input: the ids of the items to run, in order.
"""

import functools
import json
import os
import re
import shlex
import signal
import sys
import threading
from pathlib import Path
from typing import Any

import pytest

from rngcert.runner.tidy import last_words, tail
from rngcert_conformance import reaper

#: Few enough that workers finish together, and enough that none waits for its next case.
CASES_AT_A_TIME = 8

#: Most of these would add hooks to every case.
_UNUSED_PLUGINS = (
    *("cacheprovider", "logging", "warnings", "tmpdir", "unittest", "subtests", "setuponly"),
    *("setupplan", "threadexception", "unraisableexception", "doctest", "legacypath"),
    "faulthandler",
)

# A worker's output goes to a log from the start. Its pipe to xdist waits as descriptor 3 until
# Python is up, since a site hook that prints would corrupt it. xdist appends `-u -c CODE`.
_SHELL = 'exec {reaper} $$.status "$@" 3>&1 >>$$.log 2>&1'
_PYTHON = "import os, sys; os.dup2(3, 1); os.close(3); exec(sys.argv[-1])"


class Relay:
    """The controller's pytest plugin."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self._settings = settings
        self._reapers: dict[str, int] = {}
        self._greeted: set[str] = set()
        self._channels: list[Any] = []
        self._selection: list[str] | None = None
        self._lock = threading.Lock()
        self._requests = os.fdopen(os.dup(0), encoding="utf-8")
        self._events = os.fdopen(os.dup(1), "w", encoding="utf-8")
        os.dup2(2, 1)
        threading.Thread(target=self._await_selection, daemon=True).start()

    def pytest_xdist_newgateway(self, gateway: Any) -> None:
        parent = gateway.remote_exec("import os; channel.send(os.getppid())")
        self._reapers[gateway.id] = parent.receive()
        parent.waitclose()

    def pytest_configure_node(self, node: Any) -> None:
        channel = node.gateway.newchannel()
        channel.setcallback(functools.partial(self._greet, node.gateway.id, channel))
        events = node.gateway.newchannel()
        events.setcallback(self._write)
        node.workerinput["rngcert"] = {**self._settings, "channel": channel, "events": events}

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self._emit(error=f"cannot collect {report.nodeid}: {report.longreprtext}")

    def pytest_testnodedown(self, node: Any, error: object) -> None:
        if error and node.gateway.id not in self._greeted:
            self._emit(worker=node.gateway.id, error=self._loss(node, "load_timeout")[1], lost=True)

    def pytest_handlecrashitem(self, crashitem: str, report: Any) -> None:
        outcome, seen = self._loss(report.node, "timeout")
        self._emit(item=crashitem, lost=outcome, seen=seen)

    def _loss(self, node: Any, limit: str) -> tuple[str, str]:
        """The outcome for a worker that has died, and what it said last."""
        log = Path(f"{self._reapers[node.gateway.id]}.log")
        status = reaper.exit_status(log.with_suffix(".status"))
        # The watchdog reads the stacks while they change, and so can crash before it has exited.
        if status in (1, -signal.SIGSEGV) and re.search(r"Timeout \([\d:., day]+\)!", tail(log)):
            outcome, cause = "timeout", f"no result after {self._settings[limit]:g} s"
        else:
            outcome, cause = "crash", reaper.describe_exit(status)
        return outcome, f"{cause}\n{last_words(tail(log))}".rstrip()

    def _greet(self, worker: str, channel: Any, greeting: dict[str, Any]) -> None:
        self._greeted.add(worker)
        self._emit(worker=worker, **greeting)
        with self._lock:
            self._channels.append(channel)
            if self._selection is not None and "error" not in greeting:
                channel.send(self._selection)

    def _await_selection(self) -> None:
        selection = json.loads(self._requests.readline())
        with self._lock:
            self._selection = selection
            for channel in self._channels:
                if not channel.isclosed():
                    channel.send(selection)

    def _emit(self, **event: object) -> None:
        self._write(json.dumps(event))

    def _write(self, line: str) -> None:
        with self._lock:
            print(line, file=self._events, flush=True)


def main(settings_text: str, *options: str) -> int:
    settings = json.loads(settings_text)
    relay = Relay(settings)
    # xdist splits a worker's description at each `//`, which a path in this script could hold.
    script = _SHELL.format(reaper=shlex.join(reaper.prefix()))
    python = shlex.join([sys.executable, "-u", "-c", _PYTHON])
    Path("worker.sh").write_text(f'set -- {python} "$@"\n{script}\n')
    Path("pytest.ini").write_text("[pytest]\n")
    # No path is named here: pytest would import its conftest, and so torch. Workers add the paths.
    arguments = [
        *("-p", "xdist.plugin", "-p", "rngcert_conformance.options", "-p", "rngcert.runner.worker"),
        *(f"-pno:{plugin}" for plugin in _UNUSED_PLUGINS),
        *("--config-file=pytest.ini", f"--rootdir={settings['checks']}"),
        f"--confcutdir={settings['checks']}",
        *([f"--maxschedchunk={CASES_AT_A_TIME}"] if settings["workers"] > 1 else []),
        *("--dist=load", f"--tx={settings['workers']}*popen//python=/bin/sh worker.sh"),
        *("-qq", "--no-header", "--no-summary", "--capture=no", "--tb=line", "--assert=plain"),
    ]
    return pytest.main([*arguments, *options], plugins=[relay])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
