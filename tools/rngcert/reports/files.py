"""Reading a file of bounded size, and writing one whole or not at all."""

import json
import os
import shutil
import uuid
from collections.abc import Iterable
from pathlib import Path

from rngcert.errors import CommandError

MIB = 1 << 20


def read_text(path: Path, limit: int) -> str:
    """Read UTF-8, or UTF-16 as PowerShell writes. Lines end in LF."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise CommandError(f"cannot read {path}: {error.strerror}") from error
    if len(data) > limit:
        raise CommandError(f"{path}: larger than the limit of {limit // MIB} MiB")
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise CommandError(f"{path}:{line}: not valid text; save the file as UTF-8") from error
    return text.replace("\r\n", "\n").replace("\r", "\n")


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None] = ()) -> None:
    """Refuse, before any work is done, outputs that cannot be written or would clobber a file."""
    taken = {path.resolve() for path in inputs if path}
    for path in filter(None, outputs):
        target = path.resolve()
        if target in taken:
            raise CommandError(f"cannot write {path}: the command already uses that file")
        taken.add(target)
        if target.exists() and not target.is_file():
            raise CommandError(f"cannot write {path}: it is not a regular file")
        folder = next(parent for parent in target.parents if parent.exists())
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise CommandError(f"cannot write {path}: {folder} is not a writable folder")


def write_text(path: Path, text: str) -> None:
    target = path.resolve()
    partial = target.with_name(f".rngcert-{uuid.uuid4().hex}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("x", encoding="utf-8", newline="\n") as file:
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, partial)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise CommandError(f"cannot write {path}: {error.strerror}") from error
