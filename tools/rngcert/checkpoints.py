"""Lets XLA resume from the checkpoint of a CUDA run."""

import codecs
import os
import re
import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch

#: The files of Trainer and of Accelerate, with the keys of CUDA's state and of XLA's.
_FILES = {
    r"rng_state(?:_(\d+))?\.pth": ("cuda", "xla"),
    r"random_states_(\d+)\.pkl": ("torch_cuda_manual_seed", "xm_seed"),
}
# What NumPy's own random state is made of.
_ALLOWED: list[Any] = [np.zeros(0).__reduce__()[0], np.ndarray, np.dtype, type(np.dtype("uint32"))]


def add_xla_state(folder: str | os.PathLike[str]) -> None:
    """Gives each rank's file in a checkpoint of Trainer or Accelerate its GPU's state for XLA too.

    The checkpoint still loads on CUDA. A file that has a state for XLA already is left alone.
    """
    files = [
        (path, int(match[1] or 0), keys)
        for path in sorted(Path(folder).iterdir())
        for pattern, keys in _FILES.items()
        if (match := re.fullmatch(pattern, path.name))
    ]
    if not files:
        raise FileNotFoundError(
            f"{folder} has neither Trainer's rng_state.pth nor Accelerate's random_states_0.pkl; "
            "name the folder of one checkpoint"
        )
    changed = {}
    for path, rank, (cuda, xla) in files:
        states = _load(path)
        if xla not in states:
            if cuda not in states:
                raise ValueError(f"{path} has no state of CUDA's, so a GPU did not write it")
            changed[path] = {**states, xla: _own_state(states[cuda], rank, path)}
    for path, states in changed.items():
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            torch.save(states, new := Path(scratch, path.name))
            shutil.copymode(path, new)
            new.replace(path)


def _load(path: Path) -> dict[str, Any]:
    with path.open("rb") as file, torch.serialization.safe_globals([*_ALLOWED, codecs.encode]):
        try:
            return dict(torch.load(file, map_location="cpu", weights_only=True))
        except Exception as error:
            raise ValueError(f"{path} is damaged, or holds more than random states") from error


def _own_state(saved: torch.Tensor | list[torch.Tensor], rank: int, path: Path) -> int:
    """As `xm.get_rng_state` has it. A rank saves the states of all GPUs, and draws on one."""
    states = [saved] if isinstance(saved, torch.Tensor) else saved
    if {state.numel() for state in states} != {16}:
        raise ValueError(f"{path} does not hold the 16-byte state of torch 2.1 or later")
    numbers = [int.from_bytes(bytes(state.tolist()), "little") for state in states]
    drawn = [number for number in numbers if number >> 64]
    return drawn[0] if len(drawn) == 1 else numbers[rank % len(numbers)]
