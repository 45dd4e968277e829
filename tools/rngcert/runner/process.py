"""One worker process, as the supervisor sees it."""

import contextlib
import json
import os
import selectors
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

POLL_SECONDS = 0.1
# The worker's own watchdog comes first, because it can say where the hang is.
GRACE_SECONDS = 5.0


class WorkerLost(Exception):
    """The worker gave no reply. `outcome` is `crash` or `timeout`."""

    def __init__(self, outcome: str, cause: str, output: str) -> None:
        super().__init__(cause)
        self.outcome = outcome
        self.cause = cause
        self.output = output


class Cancelled(Exception):
    """The run is stopping."""


class WorkerProcess:
    def __init__(self, arguments: Sequence[str], stop: threading.Event) -> None:
        self._stop = stop
        # An empty working directory keeps the user's files off the import path.
        self._folder = tempfile.TemporaryDirectory(prefix="rngcert-", ignore_cleanup_errors=True)
        self._log = Path(self._folder.name, "output.log")
        self._log_start = 0
        with self._log.open("ab") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-u", "-m", "rngcert.runner.worker", *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd=self._folder.name,
                env=_environment(),
                start_new_session=True,
            )
        assert self._process.stdin and self._process.stdout
        self._requests, self._replies = self._process.stdin, self._process.stdout
        self._unread = b""

    def ask(self, request: dict[str, Any], timeout: float) -> dict[str, Any]:
        self._log_start = self._log.stat().st_size
        with contextlib.suppress(BrokenPipeError):  # `receive` finds out why.
            os.write(self._requests.fileno(), json.dumps(request).encode() + b"\n")
        return self.receive(timeout)

    def receive(self, timeout: float) -> dict[str, Any]:
        start = time.monotonic()
        with selectors.DefaultSelector() as selector:
            selector.register(self._replies, selectors.EVENT_READ)
            while True:
                while b"\n" in self._unread:
                    line, _, self._unread = self._unread.partition(b"\n")
                    if line.startswith(b'{"'):  # A site hook can print before the worker starts.
                        return json.loads(line)
                if self._stop.is_set():
                    raise Cancelled
                # A child of the worker can hold the pipe open, so its end proves nothing.
                status = self._process.poll()
                if selector.select(POLL_SECONDS):
                    if chunk := os.read(self._replies.fileno(), 1 << 16):
                        self._unread += chunk
                        continue
                    selector.unregister(self._replies)
                waited = time.monotonic() - start
                if waited >= timeout + (GRACE_SECONDS if status is None else 0):
                    raise WorkerLost("timeout", f"no result after {timeout:g} s", self._output())
                if status is not None:
                    raise WorkerLost("crash", _describe_exit(status), self._output())

    def close(self, patience: float = 0.0) -> None:
        """Give the worker `patience` seconds to exit, then kill it and whatever it started."""
        self._requests.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(patience)
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._replies.close()
        self._folder.cleanup()

    def _output(self, limit: int = 1 << 16) -> str:
        """The end of what the worker has printed since the last request."""
        with self._log.open("rb") as log:
            log.seek(max(self._log_start, self._log.stat().st_size - limit))
            return log.read(limit).decode(errors="backslashreplace")


def _describe_exit(status: int) -> str:
    if status >= 0:
        return f"the process exited with status {status}"
    return f"the process was killed by signal {-status} ({signal.strsignal(-status)})"


def _environment() -> dict[str, str]:
    """The user's environment, less whatever would change how the checks run."""
    ignored = ("PYTEST_", "PYTHONOPTIMIZE", "PYTHONWARNINGS", "PYTHONINSPECT", "PY_COLORS")
    environment = {key: value for key, value in os.environ.items() if not key.startswith(ignored)}
    for key in ("PYTHONPATH", "LD_LIBRARY_PATH"):
        if paths := environment.get(key):
            absolute = (os.path.abspath(path) for path in paths.split(os.pathsep) if path)
            environment[key] = os.pathsep.join(absolute)
    # Most draws are small, and between them idle OpenMP threads would spin on a core.
    environment.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    return {**environment, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "NO_COLOR": "1"}
