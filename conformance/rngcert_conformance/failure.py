"""How a check says that a backend is wrong."""

from typing import Any


class Mismatch(AssertionError):
    """The backend did something other than what the requirement says.

    `reproduce` is Python that shows the fault. Left empty, the report gets the check's own body.
    `plot` is a histogram: `title`, `edges`, and the `seen` and `expected` count of each bin.
    """

    def __init__(
        self, expected: str, seen: str, reproduce: str = "", plot: dict[str, Any] | None = None
    ) -> None:
        super().__init__(expected, seen)
        self.expected = expected
        self.seen = seen
        self.reproduce = reproduce
        self.plot = plot

    def __str__(self) -> str:
        return f"expected {self.expected}; saw {self.seen}"


def details(error: BaseException, reproduce: str) -> dict[str, Any]:
    """What a report says about `error`. `reproduce` serves unless the error brings its own."""
    if not isinstance(error, Mismatch):
        error = Mismatch("no error", f"{type(error).__name__}: {error}")
    return {
        "expected": error.expected,
        "seen": error.seen,
        "reproduce": error.reproduce or reproduce,
        "plot": error.plot,
    }
