"""The process of one pytest session, as the supervisor sees it."""

import contextlib
import json
import os
import queue
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

from rngcert.errors import CommandError
from rngcert.reports.escape import for_log
from rngcert.runner.tidy import last_words, tail
from rngcert_conformance import reaper

#: How long workers get to shut their runtime down, after the last case.
GRACE_SECONDS = 10.0

Event = dict[str, Any]


class SessionProcess:
    """Sends and receives JSON objects. `session.py` describes them."""

    def __init__(self, process: "subprocess.Popen[bytes]", folder: Path) -> None:
        assert process.stdin and process.stdout
        self._process, self._requests, self._folder = process, process.stdin, folder
        self._events: queue.SimpleQueue[Event | None] = queue.SimpleQueue()
        threading.Thread(target=self._read, args=[process.stdout], daemon=True).start()

    def send(self, request: object) -> None:
        with contextlib.suppress(BrokenPipeError):  # `receive` finds out why.
            self._requests.write(json.dumps(request).encode() + b"\n")
            self._requests.flush()

    def receive(self, timeout: float) -> Event | None:
        """The next event, or None if there is none in time."""
        try:
            event = self._events.get(timeout=max(timeout, 0))
        except queue.Empty:
            return None
        if event is None:
            cause = reaper.describe_exit(reaper.exit_status(self._folder / "session.status"))
            output = last_words(tail(self._folder / "session.log"))
            raise CommandError(for_log(f"pytest stopped early: {cause}\n{output}".rstrip()))
        return event

    def wait(self) -> None:
        """Gives its workers time to shut down."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(GRACE_SECONDS)

    def _read(self, events: IO[bytes]) -> None:
        with contextlib.suppress(ValueError):  # Stopping closes the pipe, or cuts a line short.
            for line in events:
                if line.startswith(b'{"'):  # A site hook can print before the session starts.
                    self._events.put(json.loads(line))
        self._events.put(None)


@contextlib.contextmanager
def start(arguments: Sequence[str]) -> Iterator[SessionProcess]:
    """A session. When the block is left, no process and no file of it remains."""
    # An empty working directory keeps the user's files off the import path.
    with (
        tempfile.TemporaryDirectory(prefix="rngcert-", ignore_cleanup_errors=True) as folder,
        Path(folder, "session.log").open("ab") as log,
        reaper.running(
            [sys.executable, "-u", "-m", "rngcert.runner.session", *arguments],
            Path(folder, "session.status"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            cwd=folder,
            env={**_environment(), "RNGCERT_FOLDER": folder},
        ) as process,
    ):
        yield SessionProcess(process, Path(folder))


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
    # A few are huge, and with small pages the kernel would spend longer on them than the draw.
    environment.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    # Tensors are freed and made again at once, so glibc should not hand their memory back.
    environment.setdefault("MALLOC_MMAP_MAX_", "0")
    environment.setdefault("MALLOC_TRIM_THRESHOLD_", str(2**30))
    # Dynamo would collect garbage after each compile, which undoes the worker's own threshold.
    environment.setdefault("TORCH_DYNAMO_RUN_GC_AFTER_COMPILE", "0")
    return {**environment, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "NO_COLOR": "1"}
