"""How a check says that a backend is wrong."""

import itertools
import linecache
import re
import traceback
from collections.abc import Callable, Iterator, Sequence
from typing import Any

#: What a check expects of every call, unless it says otherwise.
NO_ERROR = "no error"

#: A result carries at most this many chained exceptions, and as many warnings.
CONTEXT = 3

# How torch says that an op exists, but not for this dtype.
_WRONG_DTYPE = re.compile(r"not implemented for '\w+'")
# These raise on behalf of their caller, whose line says more.
_HELPERS = (*(f"{__package__}.{name}" for name in ("expect", "repeats", "stats")), "contextlib")


class Mismatch(AssertionError):
    """The backend did something other than what the requirement says.

    `reproduce` is Python that shows the fault. Left empty, the report gets the check's own body.
    `plot` is a histogram: `title`, `edges`, and the `seen` and `expected` count of each bin.
    """

    #: `located` sets these: the line that raised, whether the backend lacks an op, and the
    #: exceptions that led to the one seen, the latest first.
    where = ""
    missing = False
    chain: Sequence[str] = ()

    def __init__(
        self, expected: str, seen: str, reproduce: str = "", plot: dict[str, Any] | None = None
    ) -> None:
        super().__init__(expected, seen)
        self.expected = expected
        self.seen = seen
        self.reproduce = reproduce
        self.plot = plot

    @property
    def raised(self) -> bool:
        """Whether a call that should have worked raised."""
        return self.expected == NO_ERROR

    def __str__(self) -> str:
        return f"expected {self.expected}; saw {self.seen}"


def is_missing(error: BaseException) -> bool:
    """Whether `error` is how torch says that a backend lacks an op."""
    return isinstance(error, NotImplementedError) and not _WRONG_DTYPE.search(str(error))


def located(error: BaseException, lacks: Callable[[BaseException], bool] = is_missing) -> Mismatch:
    """`error` as a mismatch that knows where it was raised, also after pickling."""
    if isinstance(error, Mismatch):
        mismatch, origin = error, error.__cause__ or error
    else:
        mismatch, origin = Mismatch(NO_ERROR, f"{type(error).__name__}: {error}"), error
    if not mismatch.where:
        # Where a check waits for an error, the op has been seen to work.
        mismatch.where, mismatch.missing = _where(origin), mismatch.raised and lacks(origin)
        mismatch.chain = list(itertools.islice(_chain(origin), CONTEXT))
    return mismatch


def details(
    error: BaseException, reproduce: str, lacks: Callable[[BaseException], bool] = is_missing
) -> dict[str, Any]:
    """What a report says about `error`. `reproduce` serves unless the error brings its own."""
    mismatch = located(error, lacks)
    return {
        "expected": mismatch.expected,
        "seen": mismatch.seen,
        "reproduce": mismatch.reproduce or reproduce,
        "plot": mismatch.plot,
        "where": mismatch.where,
        "missing": mismatch.missing,
    }


def _chain(error: BaseException) -> Iterator[str]:
    while earlier := error.__cause__ or (not error.__suppress_context__ and error.__context__):
        error = earlier
        yield f"{type(error).__name__}: {error}"


def _where(error: BaseException) -> str:
    """The innermost frame, by module. Only the suite's own source is quoted."""
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        module, code = str(frame.f_globals.get("__name__")), frame.f_code
        if module in _HELPERS or (module, code.co_name) == ("torch._ops", "__call__"):
            continue
        where = f"{module}, line {line}, in {code.co_name}"
        if module.startswith(f"{__package__}."):
            where += f"\n{linecache.getline(code.co_filename, line).strip()}"
        return where
    return ""
