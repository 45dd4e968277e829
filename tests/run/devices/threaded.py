"""Importing this starts a thread that the CPU then needs, so a fork of the process would hang."""

from concurrent.futures import ThreadPoolExecutor

import torch

_runtime = ThreadPoolExecutor(1)
_runtime.submit(int).result()
_get_rng_state = torch.get_rng_state
torch.get_rng_state = lambda: _runtime.submit(_get_rng_state).result()
