"""A pytest session that runs whichever case it is asked for.

Requests arrive on standard input and replies leave on standard output, one JSON object to a line.
The first reply is unasked, and says what was loaded and collected, or has an `error`.
"""

import faulthandler
import gc
import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pytest

from rngcert.reports.model import Case, Plot, Result
from rngcert.reports.stored import encode_result

UNSUPPORTED = "unsupported: "
# Importing torch and its compiler makes about a million objects that never die. At Python's usual
# threshold of 700, scanning them again and again takes a tenth of a run.
ALLOCATIONS_PER_COLLECTION = 100_000


class Server:
    """The pytest plugin that takes over the session's main loop."""

    def __init__(self, timeout: float) -> None:
        self.timeout = timeout
        self.reports: list[pytest.TestReport] = []
        self.collection_errors: list[str] = []
        # Move the pipes out of reach before a backend can print to one or read from the other.
        self.requests = os.fdopen(os.dup(0), encoding="utf-8")
        self.replies = os.fdopen(os.dup(1), "w", encoding="utf-8")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)

    def reply(self, **message: Any) -> None:
        print(json.dumps(message), file=self.replies, flush=True)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self.collection_errors.append(f"cannot collect {report.nodeid}: {report.longreprtext}")

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.reports.append(report)

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self) -> tuple[str, str, str]:
        """Keep pytest's progress marks out of the output that explains a crash."""
        return "", "", ""

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        if self.collection_errors:
            self.reply(error=self.collection_errors[0])
            return True
        # These import torch, which must wait until the pipes are safe and the checks collected.
        from rngcert.runner import device, streams
        from rngcert_conformance.backend import BackendError

        option = session.config.getoption
        try:
            backend, description = device.start(option("rngcert_device"), option("rngcert_import"))
        except BackendError as error:
            self.reply(error=str(error))
            return True
        items = {
            Case(dict(item.user_properties)["requirement"], item.name): item  # type: ignore[arg-type]
            for item in session.items
        }
        gc.freeze()
        self.reply(backend=description, cases=list(items), streams=list(streams.STREAMS))

        for request in map(json.loads, self.requests):
            # This watchdog is a native thread: it needs no GIL to show where a hang is, and exit.
            faulthandler.dump_traceback_later(self.timeout, exit=True, file=2)
            if "stream" in request:
                answer: Any = streams.digest(backend, request["stream"])
                failed = answer is None
            else:
                case = Case(*request["case"])
                following = items[Case(*request["next"])] if request["next"] else None
                self.reports.clear()
                session.config.hook.pytest_runtest_protocol(item=items[case], nextitem=following)
                answer = encode_result(_result(case, self.reports))
                failed = any(report.failed for report in self.reports)
            # Some errors stick, as a device-side assert does on CUDA, and would fail all the rest.
            usable = not failed or device.works(backend)
            faulthandler.cancel_dump_traceback_later()
            self.reply(answer=answer, usable=usable)
        gc.freeze()  # Or pytest and Python each scan everything several times on the way out.
        return True


def _result(case: Case, reports: Sequence[pytest.TestReport]) -> Result:
    for report in reports:
        if report.failed:
            outcome = "fail" if report.when == "call" else "error"
            details: Any = dict(report.user_properties).get("failure")
            if not details:
                return Result(case, outcome, seen=report.longreprtext)
            texts = {key: str(details[key]) for key in ("expected", "seen", "reproduce")}
            return Result(case, outcome, plot=_plot(details["plot"]), **texts)
    for report in reports:
        if report.skipped:
            where = report.longrepr
            reason = where[2].removeprefix("Skipped: ") if isinstance(where, tuple) else str(where)
            if reason.startswith(UNSUPPORTED):
                claim = reason.removeprefix(UNSUPPORTED)
                return Result(case, "unsupported", seen=f"the backend does not claim {claim}")
            return Result(case, "skip", seen=reason)
    return Result(case, "pass")


def _plot(data: dict[str, Any] | None) -> Plot | None:
    if data is None:
        return None
    largest = sys.float_info.max  # JSON has no infinity, and an outer bin may be unbounded.
    edges, seen, expected = (
        [min(max(float(f"{float(value):.6g}"), -largest), largest) for value in data[key]]
        for key in ("edges", "seen", "expected")
    )
    plot = Plot(str(data["title"]), edges, seen, expected)
    return plot if plot.drawable else None


def main(timeout: str, checks: str, *options: str) -> int:
    gc.set_threshold(ALLOCATIONS_PER_COLLECTION)
    server = Server(float(timeout))
    faulthandler.enable(file=2, all_threads=False)
    configuration = Path("pytest.ini")
    configuration.touch()
    arguments = [
        *("-p", "rngcert_conformance.options", "-p", "no:cacheprovider", "-p", "no:faulthandler"),
        *(f"--config-file={configuration}", f"--rootdir={checks}", f"--confcutdir={checks}"),
        *("-qq", "--no-header", "--capture=no", "--tb=line", "--disable-warnings"),
        *("-p", "no:logging", "--assert=plain"),
    ]
    return pytest.main([*arguments, *options, checks], plugins=[server])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
