"""Appends to a trace. Each line is one write, so processes can share the file, and can crash."""

import contextlib
import errno
import itertools
import json
import os
import sys
from pathlib import Path
from typing import Any

from rngcert import __version__
from rngcert.tracing import FORMAT, VERSION

PLACES_REMEMBERED = 4096

#: What is the same each time that a line of code draws or seeds, as pairs of name and value.
Place = tuple[tuple[str, Any], ...]

_encode = json.JSONEncoder(separators=(",", ":")).encode


def create(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.is_file() and path.stat().st_size:
        # `-o train.py config.py`, with the trace's name left out, must not cost the script.
        with path.open("rb") as file:
            if not file.read(100).startswith(_encode({"format": FORMAT})[:-1].encode()):
                raise FileExistsError(errno.EEXIST, "it exists, and is not a trace", str(path))
    header = {"format": FORMAT, "version": VERSION, "rngcert": __version__}
    path.write_text(_encode(header) + "\n", encoding="utf-8")


class Writer:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._file: int | None = os.open(path, os.O_WRONLY | os.O_APPEND)
        self.new_process()

    def new_process(self) -> None:
        self._process = os.urandom(4).hex()
        self._numbers = itertools.count()
        self._places: dict[Place, str] = {}
        self._unseen: set[str] = set()

    def event(self, kind: str, place: Place, **fields: Any) -> None:
        if (name := self._places.get(place)) is None:
            if len(self._places) >= PLACES_REMEMBERED:
                self._places.clear()
            name = f"{self._process}.{next(self._numbers)}"
            given = {key: value for key, value in place if value not in ("", None)}
            self._write({"place": name, "process": self._process, **given})
            self._places[place] = name
        self._write({kind: name, **fields})

    def unseen(self, what: str) -> None:
        if what not in self._unseen:
            self._unseen.add(what)
            self._write({"unseen": what})

    def end(self) -> None:
        self._write({"end": True})

    def close(self) -> None:
        file, self._file = self._file, None
        if file is not None:
            os.close(file)

    def _write(self, record: dict[str, Any]) -> None:
        if self._file is None:
            return
        try:
            os.write(self._file, f"{_encode(record)}\n".encode())
        except OSError as error:
            # A full disk ends the trace, and not the training run.
            with contextlib.suppress(OSError):
                self.close()
                print(f"rngcert: {self._path} ends here: {error.strerror}", file=sys.stderr)
