"""The rank that a thread works for. A loader's worker has the rank of whoever started it."""

import functools
import multiprocessing
import os
import sys
from multiprocessing.process import BaseProcess

import torch

# A Process object is the one thing that reaches the child with every start method.
_INHERITED = "_rngcert_rank"

_may_ask_xla = True


def current() -> int:
    xla = sys.modules.get("_XLAC")
    if xla and _may_ask_xla and _is_xla_started() and xla._xla_get_replication_devices_count():
        return xla._xla_get_default_device_ordinal()
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        return torch.distributed.get_rank()
    given = os.environ.get("RANK", "")
    if given.isdecimal():
        return int(given)
    return getattr(multiprocessing.current_process(), _INHERITED, 0)


def hand_on_to_children() -> None:
    start = BaseProcess.start

    @functools.wraps(start)
    def start_with_rank(process: BaseProcess) -> None:
        setattr(process, _INHERITED, current())
        start(process)

    BaseProcess.start = start_with_rank  # type: ignore[method-assign, assignment]
    os.register_at_fork(after_in_child=_after_fork)


def _after_fork() -> None:
    """A runtime that was started before the fork has lost its threads."""
    global _may_ask_xla
    _may_ask_xla = not _is_xla_started()


def _is_xla_started() -> bool:
    xla = sys.modules.get("_XLAC")
    return bool(xla and xla._xla_runtime_is_initialized())
