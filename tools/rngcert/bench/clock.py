"""The clock of every timing."""

import time
from collections.abc import Callable
from typing import Any


def processor_time(work: Callable[[], Any]) -> float:
    """Seconds on all threads of this process, which depends less on the load than wall time."""
    start = time.process_time()
    result = work()
    elapsed = time.process_time() - start
    del result
    return elapsed
