"""In a process with several devices, `torch_xla.launch` gives each a thread."""

import threading
from typing import Optional

import torch_xla

from .. import rng_native

_thread = threading.local()


def enter_replica() -> None:
  """Makes this thread a replica's."""
  _thread.is_replica = True


def is_replica() -> bool:
  return getattr(_thread, 'is_replica', False)


def own_device() -> Optional[int]:
  """The index of this thread's device. None if all devices are its own."""
  if (threading.current_thread() is not threading.main_thread() and
      rng_native.is_runtime_started() and
      torch_xla._XLAC._xla_get_replication_devices_count() > 0):
    return rng_native.current_device()
  return None
