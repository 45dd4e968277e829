"""Run a function in a new process, whose runtime has not started.

The process is a new interpreter, and it is gone, with all that it started, when `run` returns.
That costs the seconds that importing torch and a backend takes, which a fork can save.
"""

import atexit
import contextlib
import gc
import os
import pickle
import subprocess
import sys
import tempfile
import traceback
import warnings
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any, TypeVar

import pytest

from . import failure, reaper
from .backend import Backend, Source, load

T = TypeVar("T")

#: Given an environment and the folder of a request, answers it and returns the exit status.
_Runner = Callable[[dict[str, str], Path], int | None]

_forking = _forking_itself = False
#: Its backend, whether it forks, and how to ask it. One that does not fork is the shared process.
_serving: tuple[Source, bool, _Runner] | None = None
_running = contextlib.ExitStack()
atexit.register(_running.close)


def use_fork(enabled: bool = True) -> None:
    """Fork each process from a server that has imported the backend, and never used the device.

    This is safe only if importing the backend starts no thread and does not take the device.
    """
    global _forking
    _forking = enabled


def fork_itself() -> None:
    """Fork each process from this one, which suits only a device that has no runtime to start."""
    global _forking_itself
    _forking_itself = True


def run(
    backend: Backend | Source, function: Callable[..., T], shared: bool = False, /, **arguments: Any
) -> T:
    """Return `function(backend, **arguments)` from a fresh process with this one's environment.

    The function must be importable, and its arguments and result must pickle. Pass a `Source`
    from a process that has not loaded the backend, if only one process can hold the device.
    Successive calls that are `shared` may get one process, until one of them raises.
    """
    source = backend if isinstance(backend, Source) else backend.origin
    source = source._replace(imports=tuple(source.imports))  # A script has a list there.
    with tempfile.TemporaryDirectory(dir=os.environ.get("RNGCERT_FOLDER")) as name:
        folder = Path(name)
        (folder / "source").write_bytes(pickle.dumps(source))
        (folder / "request").write_bytes(pickle.dumps((function, arguments)))
        if _forking_itself:
            status: int | None = _answer_in_a_fork(dict(os.environ), name)
        else:
            status = _ask(source, folder) if _forking or shared else _spawn(folder)
        if not (folder / "answer").exists():
            raise failure.Mismatch("a result from a new process", reaper.describe_exit(status))
        kind, value = pickle.loads((folder / "answer").read_bytes())
        warned = pickle.loads((folder / "warnings").read_bytes())
    if kind == "error" and not _forking:
        _stop_the_server()
    for message in warned if kind != "result" else ():
        warnings.warn(message, stacklevel=2)
    if kind == "skip":
        pytest.skip(value)
    if kind == "error":
        raise value
    return value


def _python(
    call: str, status: Path, **options: Any
) -> contextlib.AbstractContextManager[subprocess.Popen[bytes]]:
    # Nearly all that the imports create stays alive, so collecting garbage among them is wasted.
    code = f"import gc; gc.disable(); import {__name__} as fresh; fresh.{call}"
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-X", "faulthandler", "-c", code]
    return reaper.running(command, status, env=environment, stdin=subprocess.DEVNULL, **options)


def _spawn(folder: Path) -> int | None:
    _stop_the_server()  # It may hold the device.
    with _python(f"_answer({str(folder)!r})", folder / "status") as process:
        process.wait()
    return reaper.exit_status(folder / "status")


def _stop_the_server() -> None:
    global _serving
    _serving = None
    _running.close()


def _ask(source: Source, folder: Path) -> int | None:
    global _serving
    try:
        if _serving is None or _serving[:2] != (source, _forking):
            _stop_the_server()
            _serving = source, _forking, _running.enter_context(_server(source, _forking))
        return _serving[2](dict(os.environ), folder)
    except BaseException:  # A timeout or an interrupt: its status must not go to the next call.
        _stop_the_server()
        raise


@contextlib.contextmanager
def _server(source: Source, forks: bool) -> Iterator[_Runner]:
    def call(environment: dict[str, str], folder: Path) -> int | None:
        try:
            ours.send((environment, str(folder)))
            return ours.recv()
        except (EOFError, ConnectionError):
            if forks:
                raise RuntimeError("the fork server could not load the backend") from None
        process.wait()
        ended = reaper.exit_status(status)
        _stop_the_server()
        return ended

    ours, theirs = Pipe()
    serve = f"_serve({theirs.fileno()}, {tuple(source)!r}, {forks})"
    with ours, tempfile.TemporaryDirectory(dir=os.environ.get("RNGCERT_FOLDER")) as name:
        status = Path(name, "status")
        with _python(serve, status, pass_fds=[theirs.fileno()]) as process:
            theirs.close()
            yield call


def _serve(descriptor: int, source: tuple[Any, ...], forks: bool) -> None:
    connection = Connection(descriptor)
    if forks:
        load(*source)
        gc.freeze()
    with contextlib.suppress(EOFError):
        while True:
            environment, folder = connection.recv()
            if forks:
                connection.send(_answer_in_a_fork(environment, folder))
            else:
                _answer(folder)
                connection.send(0)


def _answer_in_a_fork(environment: dict[str, str], folder: str) -> int:
    if (child := os.fork()) == 0:
        try:
            os.environ.clear()
            os.environ.update(environment)
            _answer(folder)
        finally:
            os._exit(0)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def _answer(folder: str) -> None:
    backend = None
    warned: list[warnings.WarningMessage] = []
    try:
        backend = load(*pickle.loads(Path(folder, "source").read_bytes()))
        function, arguments = pickle.loads(Path(folder, "request").read_bytes())
        gc.freeze()
        gc.enable()
        with warnings.catch_warnings(record=True) as warned:
            answer = pickle.dumps(("result", function(backend, **arguments)))
    except pytest.skip.Exception as skip:
        answer = pickle.dumps(("skip", skip.msg))
    except Exception as error:  # Not every exception pickles, and no traceback does.
        traceback.print_exc()
        lacks = backend.lacks if backend else failure.is_missing
        answer = pickle.dumps(("error", failure.located(error, lacks)))
    Path(folder, "warnings").write_bytes(pickle.dumps([str(each.message) for each in warned]))
    Path(folder, "answer").write_bytes(answer)
    gc.freeze()  # Or Python scans everything several times on the way out.
