"""The part of `torch.cuda` that random number generation needs, for XLA.

A generator's state is on the host, so seeding and reading it neither start the
runtime nor run a graph. Before the runtime starts, the current device is 0.
"""

import contextlib
import operator
from typing import Iterable, Iterator, List, Union

import torch

import torch_xla

from .. import rng_native
from .replicas import own_device

Device = Union[torch.device, str, int, None]


def index_of(device: Device) -> int:
  if isinstance(device, str):
    device = torch.device(device) if device else None
  if isinstance(device, torch.device):
    if device.type != 'xla':
      raise ValueError(f'Expected an xla device, but got: {device}')
    device = device.index
  if device is None:
    return current_device()
  if device < 0 or (device > 0 and is_initialized() and
                    device >= device_count()):
    raise ValueError(f'There is no XLA device with the index {device}')
  return device


@torch.compiler.disable
def default_generator(device: Device = None) -> torch.Generator:
  return rng_native.default_generator(index_of(device))


def is_available() -> bool:
  """Returns True: XLA can always run on the CPU."""
  return True


def is_initialized() -> bool:
  """Returns whether the runtime has started."""
  return rng_native.is_runtime_started()


def device_count() -> int:
  """Returns the number of XLA devices in this process. Starts the runtime."""
  return len(torch_xla.devices())


@torch.compiler.disable
def current_device() -> int:
  """Returns the index of the current device."""
  return rng_native.current_device()


def set_device(device: Device) -> None:
  """Sets the current device of this thread. Starts the runtime."""
  device_count()
  rng_native.set_device(index_of(device))


@contextlib.contextmanager
def device(device: Device) -> Iterator[None]:
  """Changes the current device for a block. A negative index does nothing."""
  if isinstance(device, int) and device < 0:
    yield
    return
  previous = current_device()
  set_device(device)
  try:
    yield
  finally:
    set_device(previous)


_on_device = device


def synchronize(device: Device = None) -> None:
  """Runs the pending graph of a device, and waits for it."""
  with _on_device(device):
    torch_xla.sync(wait=True)


def manual_seed(seed: int) -> None:
  """Seeds the default generator of the current device."""
  default_generator().manual_seed(int(seed))


@torch.compiler.disable
def manual_seed_all(seed: int) -> None:
  """Seeds the default generators of all devices, or of this replica's."""
  seed = torch.Generator('xla').manual_seed(int(seed)).initial_seed()
  rng_native.seed_default_generators(seed, own_device())


def seed() -> None:
  """Seeds the default generator of the current device with a random number."""
  manual_seed(torch.Generator('xla').seed())


def seed_all() -> None:
  """Seeds the default generators of all devices with one random number."""
  manual_seed_all(torch.Generator('xla').seed())


def initial_seed() -> int:
  """Returns the seed of the default generator of the current device."""
  return default_generator().initial_seed()


def get_rng_state(device: Device = 'xla') -> torch.Tensor:
  """Returns the state of a default generator: 16 bytes, seed then offset."""
  return default_generator(device).get_state()


def set_rng_state(new_state: torch.Tensor, device: Device = 'xla') -> None:
  """Sets the state of a default generator. A state of CUDA's works too."""
  default_generator(device).set_state(new_state)


def get_rng_state_all() -> List[torch.Tensor]:
  """Returns the states of the default generators of all devices."""
  return [get_rng_state(index) for index in range(device_count())]


def set_rng_state_all(new_states: Iterable[torch.Tensor]) -> None:
  """Sets the state of device 0, 1 and so on, or of none if one is refused.

  A replica's thread sets only that of its own device.
  """
  checked = [(index_of(index), torch.Generator('xla').set_state(state))
             for index, state in enumerate(new_states)]
  for index, source in checked:
    if own_device() in (None, index):
      set_rng_state(source.get_state(), index)


def get_resident_threads() -> int:
  """Returns the size of the GPU whose numbers XLA reproduces."""
  return rng_native.get_resident_threads()


def set_resident_threads(threads: Union[int, str]) -> None:
  """Sets the size of the GPU whose numbers XLA reproduces.

  Set it before tracing: a graph that Dynamo has compiled keeps its size.

  Args:
    threads: The GPU's multiprocessors times the resident threads of each, or
      its name, such as 'A100'. Defaults to `$XLA_RNG_RESIDENT_THREADS`, or else
      an H100's 270336.
  """
  rng_native.set_resident_threads(
      threads if isinstance(threads, str) else str(operator.index(threads)))
