"""A device's outcomes for the profile's cases, and their JSON form (recording.schema.json)."""

import base64
import json
import math
from dataclasses import dataclass, field
from datetime import datetime, timezone
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Any

import jsonschema
import numpy as np

from ..backend import Backend
from .case import Case
from .cases import CASES
from .outcome import Outcome, Output, from_backend, geometry, native_threads

FORMAT = "rngcert-recording"
VERSION = 1
VALUES_KEPT = 2048
LARGEST_FILE = 64 << 20

_HELD_AS = {"bfloat16": "float32", "complex64": "float32", "complex128": "float64"}

#: What the case drew, and from which state.
Draw = tuple[str, int, int]


class RecordingError(Exception):
    """A file cannot serve as a recording. The message names the file and the cause."""


@dataclass
class Recording:
    provenance: dict[str, Any]
    threads: int
    cases: dict[str, tuple[Draw, Outcome]] = field(default_factory=dict)
    #: Why the device could not run each case that is missing.
    left_out: dict[str, str] = field(default_factory=dict)

    def lookup(self, requirement: str, case: Case) -> Outcome:
        """Raises LookupError, with the reason, if the recording lacks this very draw."""
        key = _key(requirement, case)
        if key not in self.cases:
            raise LookupError(self.left_out.get(key, "it was made before this case existed"))
        draw, outcome = self.cases[key]
        if draw != _draw(case):
            raise LookupError("it was made before this case changed")
        return outcome


def record(backend: Backend, threads: int | None = None) -> Recording:
    """Run every case on the default generator, except those that change the geometry."""
    provenance = {
        **backend.describe(),
        "imports": list(backend.source[1]),
        "rngcert": version("rngcert"),
        "recorded_at": datetime.now(timezone.utc).isoformat(timespec="seconds"),
    }
    recording = Recording(provenance, threads or native_threads(backend))
    cases = {_key(id, case): case for id in CASES for case in CASES[id] if case.threads is None}
    with geometry(backend, threads):
        for key, case in cases.items():
            try:
                with backend.isolated():
                    outcome = from_backend(backend, case, recording.threads)
            except Exception as error:
                recording.left_out[key] = f"{type(error).__name__}: {error}".partition("\n")[0]
            else:
                outputs = [output.thinned(VALUES_KEPT) for output in outcome.outputs]
                recording.cases[key] = _draw(case), Outcome(outputs, outcome.offset)
    return recording


def render(recording: Recording) -> str:
    cases = {
        key: {
            "call": call,
            "seed": seed,
            "offset": offset,
            "offset_after": outcome.offset,
            "outputs": [_encode(output) for output in outcome.outputs],
        }
        for key, ((call, seed, offset), outcome) in recording.cases.items()
    }
    document = {
        "format": FORMAT,
        "version": VERSION,
        "provenance": recording.provenance,
        "threads": recording.threads,
        "left_out": recording.left_out,
        "cases": cases,
    }
    return json.dumps(document, indent=1) + "\n"


def load(path: Path) -> Recording:
    document = _read(path)
    recording = Recording(
        document["provenance"], int(document["threads"]), left_out=document["left_out"]
    )
    for key, entry in document["cases"].items():
        try:
            outputs = [_decode(output) for output in entry["outputs"]]
        except (TypeError, ValueError) as error:
            raise RecordingError(f"{path}: {key} is damaged: {error}") from error
        draw = entry["call"], entry["seed"], entry["offset"]
        recording.cases[key] = draw, Outcome(outputs, entry["offset_after"])
    return recording


def _read(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            data = file.read(LARGEST_FILE + 1)
        if len(data) > LARGEST_FILE:
            raise RecordingError(f"{path}: larger than the limit of {LARGEST_FILE >> 20} MiB")
        document = json.loads(data)
    except OSError as error:
        raise RecordingError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise RecordingError(f"{path}: not valid JSON: {error}") from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise RecordingError(f"{path}: not a recording; make one with `rngcert record`")
    if document.get("version") != VERSION:
        raise RecordingError(
            f"{path}: is format version {document.get('version')}; this rngcert reads {VERSION}"
        )
    schema = json.loads(files(__package__).joinpath("recording.schema.json").read_bytes())
    try:
        jsonschema.validate(document, schema)
    except jsonschema.ValidationError as error:
        raise RecordingError(f"{path}: {error.json_path}: {error.message[:200]}") from error
    return document


def _key(requirement: str, case: Case) -> str:
    return f"{requirement} {case.name}"


def _draw(case: Case) -> Draw:
    return case.source(explicit=False), case.seed, case.offset


def _stored_type(dtype: str) -> np.dtype:
    return np.dtype(_HELD_AS.get(dtype, dtype)).newbyteorder("<")


def _encode(output: Output) -> dict[str, Any]:
    values = output.values.astype(_stored_type(output.dtype))
    return {**vars(output), "values": base64.b64encode(values.tobytes()).decode()}


def _decode(entry: dict[str, Any]) -> Output:
    dtype, shape, step = entry["dtype"], tuple(entry["shape"]), entry["step"]
    values = np.frombuffer(base64.b64decode(entry["values"], validate=True), _stored_type(dtype))
    count = -(-math.prod(shape) * (2 if dtype.startswith("complex") else 1) // step)
    if len(values) != count:
        raise ValueError(f"it has {len(values)} values, and its shape calls for {count}")
    return Output(dtype, shape, entry["sha256"], values, int(step))
