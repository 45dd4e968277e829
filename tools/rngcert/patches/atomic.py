"""Changes that happen in whole or not at all."""

import os
import shutil
import signal
import stat
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from rngcert.errors import CommandError
from rngcert.patches.text import indented


class _Saved(NamedTuple):
    status: os.stat_result
    copy: Path | None  # None for a folder.


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Holds back Ctrl-C and its like until the block ends, from child processes too."""
    held = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT}
    before = signal.pthread_sigmask(signal.SIG_BLOCK, held)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextmanager
def all_or_nothing(
    paths: Iterable[Path], store: Path, folders: Collection[Path] = ()
) -> Iterator[None]:
    """If the block fails, puts back `paths`, the folders above them and all that is in `folders`.

    Copies wait in a temporary folder in `store`. They are made first and go back by renaming, so
    undoing needs no room on the disk.
    """
    watched = {each for path in (*paths, *folders) for each in (path, *path.parents)}

    def everything() -> list[Path]:
        """Each folder comes before what is in it."""
        return sorted(watched.union(*(folder.rglob("*") for folder in folders)))

    with uninterrupted():
        attic, saved = None, None
        try:
            attic = Path(tempfile.mkdtemp(prefix=".rngcert-", dir=store))
            present = (path for path in everything() if os.path.lexists(path))
            saved = {path: _save(path, attic / str(n)) for n, path in enumerate(present)}
            yield
        except Exception as error:
            cause = explain(error) if isinstance(error, OSError) else str(error)
            if saved and (stuck := _put_back(sorted({*everything(), *saved}), saved)):
                attic = None  # It may hold the only copies.
                raise CommandError(
                    f"{cause}\nThese could not be put back:{indented(*stuck)}"
                ) from error
            if not isinstance(error, OSError | CommandError):
                raise
            raise CommandError(f"{cause}\nNothing was changed.") from error
        finally:
            if attic:
                shutil.rmtree(attic, ignore_errors=True)


def explain(error: OSError) -> str:
    return f"cannot use {error.filename or 'a file'}: {error.strerror or error}."


def replace_files(
    root: Path, files: Mapping[Path, bytes | None], executable: Collection[Path] = ()
) -> None:
    """Writes files under `root`, deleting those mapped to None. A failure undoes it all."""
    store = next(folder for folder in (root, *root.parents) if os.path.isdir(folder))
    with all_or_nothing(files, store):
        for file in (file for file in files if file.is_file()):
            file.unlink()
            if files[file] is None:
                _prune(file.parent, root)
        for file, content in files.items():
            if content is not None:
                _write(file, content, file in executable)


def _write(file: Path, content: bytes, executable: bool) -> None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("xb") as stream:
            stream.write(content)
    except OSError as error:
        raise CommandError(f"cannot write {error.filename or file}: {error.strerror}.") from error
    if executable:
        mode = file.stat().st_mode
        file.chmod(mode | (mode & 0o444) >> 2)
    if file.read_bytes() != content:
        raise CommandError(f"{file} does not hold what was written to it.")


def _prune(folder: Path, root: Path) -> None:
    while folder != root and folder.is_dir() and not any(folder.iterdir()):
        folder.rmdir()
        folder = folder.parent


def _save(path: Path, copy: Path) -> _Saved:
    status = path.lstat()
    if stat.S_ISDIR(status.st_mode):
        return _Saved(status, None)
    shutil.copy2(path, copy, follow_symlinks=False)
    return _Saved(status, copy)


def _put_back(paths: list[Path], saved: Mapping[Path, _Saved]) -> list[str]:
    """Goes on past a path that resists, and returns a line about each of those."""
    stuck: dict[Path, str] = {}
    # Links go before anything is looked at through them, and all that is new before room is needed.
    for step, order in ((_drop_file, paths), (_drop_folder, paths[::-1]), (_restore, paths)):
        for path in order:
            old = saved.get(path)
            try:
                step(path, old)
            except OSError as error:
                copy = f". Its old content is in {old.copy}" if old and old.copy else ""
                stuck.setdefault(path, f"{path}: {error.strerror}{copy}")
    return list(stuck.values())


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def _content(file: Path) -> tuple[int, bytes | str]:
    return file.lstat().st_mode, os.readlink(file) if file.is_symlink() else file.read_bytes()


def _drop_file(path: Path, old: _Saved | None) -> None:
    is_file = os.path.lexists(path) and not _is_folder(path)
    if is_file and not (old and old.copy and _content(path) == _content(old.copy)):
        path.unlink()


def _drop_folder(path: Path, old: _Saved | None) -> None:
    if _is_folder(path) and (old is None or old.copy):
        path.rmdir()


def _restore(path: Path, old: _Saved | None) -> None:
    if old is None or os.path.lexists(path):
        return
    if old.copy:
        shutil.move(old.copy, path)
    else:
        path.mkdir()
        path.chmod(stat.S_IMODE(old.status.st_mode))
    with suppress(OSError):  # Only root can give a file back to another owner.
        os.chown(path, old.status.st_uid, old.status.st_gid, follow_symlinks=False)
