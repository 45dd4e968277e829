"""Holds a backend to the model, or to a recording."""

from dataclasses import dataclass
from pathlib import Path

import pytest
import torch
from torch.torch_version import TorchVersion

from ..backend import Backend
from ..cuda_model.stream import check_threads
from ..failure import Mismatch
from .case import Case
from .compare import difference
from .outcome import Outcome, from_backend, from_model, geometry, native_threads
from .recording import Recording, load

#: The releases whose CUDA has the model's stream. `make cuda-offsets` tries a new one.
OLDEST_TORCH, NEWEST_TORCH = "2.7", "2.14"


@dataclass(frozen=True)
class Reference:
    #: The geometry that was asked for, or None to leave the backend's alone.
    threads: int | None = None
    recording: Recording | None = None

    @classmethod
    def from_options(cls, threads: int | None, path: str | None) -> "Reference":
        """Raises ValueError or RecordingError for options that cannot be used."""
        if threads is not None:
            check_threads(threads)
        if path is None:
            return cls(threads)
        recording = load(Path(path))
        if threads not in (None, recording.threads):
            raise ValueError(f"{path} was recorded with {recording.threads} threads, not {threads}")
        return cls(recording.threads, recording)

    def check(self, backend: Backend, requirement: str, case: Case) -> None:
        """Fail unless the default generator and an explicit one both agree with the reference."""
        backend.require(*case.features)
        asked = case.threads or self.threads
        threads = asked or native_threads(backend)
        source, expected = self._expected(backend, requirement, case, threads)
        if case.trial:
            self.check(backend, *case.trial)
        for explicit in (False, True) if case.takes_generator else (False,):
            script = _script(backend, case, explicit, threads, asked is not None)
            try:
                with geometry(backend, asked):
                    seen = from_backend(backend, case, threads, explicit)
            except Exception as error:
                raise Mismatch("no error", f"{type(error).__name__}: {error}", script) from error
            if found := difference(seen, expected, case.match):
                generator = "an explicit" if explicit else "the default"
                raise Mismatch(
                    f"{found[0]}, as in {source}", f"from {generator} generator, {found[1]}", script
                )

    def _expected(
        self, backend: Backend, requirement: str, case: Case, threads: int
    ) -> tuple[str, Outcome]:
        if self.recording is None or case.threads:
            return _model_name(backend), from_model(case, threads)
        try:
            outcome = self.recording.lookup(requirement, case)
        except LookupError as error:
            pytest.skip(f"not in the recording: {error}")
        return f"the recording of {self.recording.provenance['name']}", outcome


def _model_name(backend: Backend) -> str:
    """Skips the running check on a CUDA whose torch is known to draw another stream."""
    release = ".".join(torch.__version__.split(".")[:2])
    if backend.device.type == "cuda" and TorchVersion(release) < OLDEST_TORCH:
        pytest.skip(
            f"torch {release} has another stream on CUDA; the profile has that of torch "
            f"{OLDEST_TORCH} to {NEWEST_TORCH}"
        )
    if backend.device.type == "cuda" and TorchVersion(release) > NEWEST_TORCH:
        return f"the CUDA model of torch up to {NEWEST_TORCH} ({release} may have another stream)"
    return "the CUDA model"


def _script(backend: Backend, case: Case, explicit: bool, threads: int, asked: bool) -> str:
    lines = [
        "import torch",
        *(["import torch.nn.functional as F"] if "F." in case.call else []),
        "from rngcert_conformance.backend import load",
        "",
        f"backend = load({backend.origin.as_arguments()})",
        f"d, C = backend.device, {threads}",
    ]
    if asked and "geometry" in backend.features:
        lines.append("backend.module.set_resident_threads(C)")
    if explicit:
        lines.append(f"g = backend.generator({case.seed})")
    else:
        lines.append(f"backend.manual_seed({case.seed})")
    generator = "g" if explicit else "backend.default_generators()[d.index or 0]"
    if case.offset:
        lines.append(f"{generator}.set_offset({case.offset})")
    return "\n".join(
        [*lines, f"print({case.source(explicit)})", f"print({generator}.get_offset())"]
    )
