"""Starts and ends a trace, and hands it on to the processes that the program starts."""

import atexit
import contextlib
import importlib
import json
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import rngcert
from rngcert.errors import COULD_NOT_RUN
from rngcert.tracing.recording import writer
from rngcert.tracing.recording.imports import when_imported

VARIABLE = "RNGCERT_TRACE"


def variables(
    path: Path, values: bool, portable: bool = False, imports: Sequence[str] = ()
) -> dict[str, str]:
    """What makes a new Python process `join`."""
    settings = {"path": str(path.resolve()), "values": values, "portable": portable}
    startup = str(Path(__file__).with_name("startup"))
    return {
        VARIABLE: json.dumps({**settings, "imports": imports, "first": os.getpid()}),
        "PYTHONPATH": os.pathsep.join(filter(None, [startup, os.environ.get("PYTHONPATH")])),
    }


@contextlib.contextmanager
def block(name: str | os.PathLike[str], values: bool) -> Iterator[None]:
    from rngcert.tracing.recording import hooks

    if VARIABLE in os.environ:
        raise RuntimeError("This process is being traced already, and traces cannot nest.")
    writer.create(path := Path(name))
    file, first = writer.Writer(path), os.getpid()
    added = variables(path, values)
    before = {key: os.environ[key] for key in added if key in os.environ}
    os.environ.update(added)
    try:
        with hooks.recording(file, values):
            yield
    finally:
        for key in added:
            os.environ.pop(key, None)
        os.environ.update(before)
        _finish(file, first)


def join() -> None:
    """Runs while Python starts."""
    if VARIABLE not in os.environ:
        return
    settings = json.loads(os.environ[VARIABLE])
    stack = contextlib.ExitStack()

    def record(_: object) -> None:
        from rngcert.tracing.recording import hooks

        if settings["portable"]:
            stack.enter_context(rngcert.portable())
        stack.enter_context(hooks.recording(file, settings["values"]))

    try:
        file = writer.Writer(Path(settings["path"]))
        stack.callback(_finish, file, settings["first"])
        atexit.register(stack.close)
        when_imported("torch", record)
        if not _is_a_helper():
            _import(settings["imports"])
    except Exception as error:
        # Python would print the error and run the script all the same.
        from rngcert.reports.escape import for_log

        print(for_log(f"rngcert: cannot trace: {type(error).__name__}: {error}"), file=sys.stderr)
        os._exit(COULD_NOT_RUN)


def _finish(file: writer.Writer, first: int) -> None:
    if os.getpid() == first:
        file.end()
    file.close()


def _is_a_helper() -> bool:
    """Libraries run probes with `python -c`, for which an import of seconds would be wasted."""
    workers = ("multiprocessing.spawn", "multiprocessing.forkserver")
    return sys.argv[:1] == ["-c"] and not any(name in " ".join(sys.orig_argv) for name in workers)


def _import(names: Sequence[str]) -> None:
    sys.path.append(here := os.getcwd())
    for name in names:
        module, _, function = name.partition(":")
        imported = importlib.import_module(module)
        if function:
            getattr(imported, function)()
    sys.path.remove(here)
