"""What a case produced, on a backend or in the model."""

import contextlib
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from ..backend import Backend
from ..cuda_model import H100_THREADS, Stream
from ..cuda_model.emulation import emulate
from ..cuda_model.tensors import digest, dtype_name, read
from .case import Case

_STATE = struct.Struct("<QQ")


@dataclass(frozen=True)
class Output:
    """One tensor. `values` has every `step`-th number of its flat real view; `sha256` has all."""

    dtype: str
    shape: tuple[int, ...]
    sha256: str
    values: np.ndarray
    step: int = 1

    @classmethod
    def of(cls, tensor: torch.Tensor) -> "Output":
        values = read(torch.view_as_real(tensor) if tensor.is_complex() else tensor)
        return cls(dtype_name(tensor), tuple(tensor.shape), digest([tensor]), values)

    def thinned(self, most: int) -> "Output":
        """At most `most` values. The step is odd, so that they fall on every lane."""
        step = -(-len(self.values) // most) | 1
        return replace(self, values=self.values[::step], step=self.step * step)


@dataclass(frozen=True)
class Outcome:
    outputs: Sequence[Output]
    #: The offset afterwards, or None from a generator that has none.
    offset: int | None


def from_model(case: Case, threads: int) -> Outcome:
    stream = Stream(case.seed, case.offset, threads)
    if case.shortcut:
        tensors = [torch.from_numpy(case.shortcut(stream))]
    else:
        with emulate(stream):
            tensors = case.evaluate(torch.device("cpu"), threads)
    return Outcome([Output.of(tensor) for tensor in tensors], stream.offset)


def from_backend(backend: Backend, case: Case, threads: int, explicit: bool = False) -> Outcome:
    """Draw from a new generator if `explicit`, and otherwise from the default one."""
    generator = backend.generator(case.seed) if explicit else None
    if generator is None:
        backend.manual_seed(case.seed)
    if case.offset:
        state = torch.tensor(list(_STATE.pack(case.seed % 2**64, case.offset)), dtype=torch.uint8)
        if _offset(backend, generator) is None:
            raise RuntimeError("the generator's state is not a seed and an offset")
        if generator is None:
            _state_owner(backend).set_rng_state(state)
        else:
            generator.set_state(state)
    tensors = case.evaluate(backend.device, threads, generator)
    return Outcome([Output.of(tensor) for tensor in tensors], _offset(backend, generator))


def native_threads(backend: Backend) -> int:
    """The resident threads of a real GPU. Any other backend is held to an H100."""
    if backend.device.type != "cuda":
        return H100_THREADS
    gpu = torch.cuda.get_device_properties(backend.device)
    return gpu.multi_processor_count * gpu.max_threads_per_multi_processor


@contextlib.contextmanager
def geometry(backend: Backend, threads: int | None) -> Iterator[None]:
    """Ask a backend that can imitate other GPUs for the one with `threads`, if that is given."""
    with contextlib.ExitStack() as undo:
        if threads and "geometry" in backend.features:
            undo.callback(
                backend.module.set_resident_threads, backend.module.get_resident_threads()
            )
            backend.module.set_resident_threads(threads)
        yield


def _state_owner(backend: Backend) -> Any:
    """The adapter, or the device module where the adapter's own state is an integer."""
    module = getattr(torch, backend.device.type, None)
    return module if module and "integer_state" in backend.features else backend


def _offset(backend: Backend, generator: torch.Generator | None) -> int | None:
    state = _state_owner(backend).get_rng_state() if generator is None else generator.get_state()
    if not isinstance(state, torch.Tensor) or state.numel() != _STATE.size:
        return None
    return _STATE.unpack(bytes(state.tolist()))[1]
