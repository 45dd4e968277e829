"""The clocks of every timing."""

import time
from collections.abc import Callable
from typing import Any


def processor_time(work: Callable[[], Any]) -> float:
    """Seconds on all threads of this process, which depends less on the load than wall time."""
    return _timed(work, time.process_time)


def wall_time(work: Callable[[], Any]) -> float:
    """Seconds that pass. Processor time would leave out all that an accelerator does."""
    return _timed(work, time.perf_counter)


def _timed(work: Callable[[], Any], clock: Callable[[], float]) -> float:
    start = clock()
    result = work()
    elapsed = clock() - start
    del result
    return elapsed
