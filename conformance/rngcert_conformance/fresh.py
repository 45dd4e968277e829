"""Run a function in a process whose runtime has not started.

Importing torch and a backend takes seconds. So one server imports them, never touches the device,
and forks a child for each call.
"""

import atexit
import contextlib
import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection, Pipe
from typing import Any, TypeVar

import pytest

from .backend import Backend, load
from .failure import Mismatch

T = TypeVar("T")

# Nearly all that the imports create stays alive, so collecting garbage among them is wasted time.
_START_SERVER = f"import gc; gc.disable(); from {__name__} import _serve; _serve()"

_servers: dict[tuple[str, tuple[str, ...]], "_Server"] = {}


def run(backend: Backend, function: Callable[..., T], /, **arguments: Any) -> T:
    """Return `function(backend, **arguments)` from a fresh process with this one's environment.

    The function must be importable, and its arguments and result must pickle.
    """
    if backend.source not in _servers:
        _servers[backend.source] = _Server(*backend.source)
    try:
        kind, value = _servers[backend.source].call(pickle.dumps((function, arguments)))
    except BaseException:  # A timeout or an interrupt: its answer must not go to the next call.
        _servers.pop(backend.source).stop()
        raise
    if kind == "skip":
        pytest.skip(value)
    if kind == "error":
        raise value
    return value


@atexit.register
def _stop_servers() -> None:
    while _servers:
        _servers.popitem()[1].stop()


class _Server:
    def __init__(self, device: str, imports: tuple[str, ...]) -> None:
        self.connection, theirs = Pipe()
        with theirs:
            # Its standard input is a lifeline: when this process dies, the child sees it close.
            self.process = subprocess.Popen(
                [sys.executable, "-c", _START_SERVER, str(theirs.fileno()), device, *imports],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
                start_new_session=True,
            )

    def call(self, request: bytes) -> tuple[str, Any]:
        try:
            self.connection.send((dict(os.environ), request))
            return pickle.loads(self.connection.recv_bytes())
        except (EOFError, ConnectionError):
            status = self.process.wait()
            raise RuntimeError(
                f"a new process could not load the backend: status {status}"
            ) from None

    def stop(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()
        self.connection.close()


def _serve() -> None:
    connection, device, imports = Connection(int(sys.argv[1])), sys.argv[2], sys.argv[3:]
    load(device, imports)
    gc.freeze()
    gc.enable()
    while True:
        try:
            environment, request = connection.recv()
        except EOFError:
            return
        reader, writer = Pipe(duplex=False)
        if (child := os.fork()) == 0:
            try:
                threading.Thread(target=_die_with_caller, daemon=True).start()
                os.environ.clear()
                os.environ.update(environment)
                writer.send_bytes(_answer(request, device, imports))
            finally:
                os._exit(0)
        writer.close()
        try:
            answer = reader.recv_bytes()
        except EOFError:
            answer = b""
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        crash = Mismatch("a result", f"the process end with status {status}")
        connection.send_bytes(answer or pickle.dumps(("error", crash)))


def _die_with_caller() -> None:
    os.read(0, 1)
    os.killpg(0, signal.SIGKILL)


def _answer(request: bytes, device: str, imports: list[str]) -> bytes:
    try:
        function, arguments = pickle.loads(request)
        return pickle.dumps(("result", function(load(device, imports), **arguments)))
    except pytest.skip.Exception as skip:
        return pickle.dumps(("skip", skip.msg))
    except Mismatch as mismatch:
        return pickle.dumps(("error", mismatch))
    except Exception as error:  # Not every exception pickles.
        traceback.print_exc()
        return pickle.dumps(("error", Mismatch("no error", f"{type(error).__name__}: {error}")))
