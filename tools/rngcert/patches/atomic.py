"""Changes that happen in whole or not at all."""

import signal
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from rngcert.errors import CommandError


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Holds back Ctrl-C and its like until the block ends, from child processes too."""
    held = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT}
    before = signal.pthread_sigmask(signal.SIG_BLOCK, held)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def replace_files(
    root: Path, files: Mapping[Path, bytes | None], executable: Collection[Path] = ()
) -> None:
    """Writes files under `root`, deleting those mapped to None. A failure undoes it all."""
    try:
        root.mkdir(parents=True, exist_ok=True)
        with (
            uninterrupted(),
            tempfile.TemporaryDirectory(prefix=".rngcert-", dir=root) as attic,
            ExitStack() as undo,
        ):
            for number, file in enumerate(file for file in files if file.is_file()):
                old = file.rename(Path(attic, str(number)))
                undo.callback(_move_back, old, file)
                if files[file] is None:
                    _prune(file.parent, root)
            for file, content in files.items():
                if content is not None:
                    undo.callback(_prune, file.parent, root)
                    file.parent.mkdir(parents=True, exist_ok=True)
                    with file.open("xb") as stream:
                        undo.callback(file.unlink)
                        stream.write(content)
                    if file in executable:
                        mode = file.stat().st_mode
                        file.chmod(mode | (mode & 0o444) >> 2)
            undo.pop_all()
    except OSError as error:
        raise CommandError(
            f"cannot write {error.filename or root}: {error.strerror}. Nothing was changed."
        ) from error


def _move_back(old: Path, file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    old.rename(file)


def _prune(folder: Path, root: Path) -> None:
    while folder != root and folder.is_dir() and not any(folder.iterdir()):
        folder.rmdir()
        folder = folder.parent
