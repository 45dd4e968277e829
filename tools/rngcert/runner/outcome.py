"""From pytest's reports of an item to the event that the supervisor gets."""

import sys
from collections.abc import Sequence
from typing import Any

import pytest

from rngcert.reports.model import UNCLAIMED, Plot

UNSUPPORTED = "unsupported: "
EXEMPT = "exempt: "


def event(reports: Sequence[pytest.TestReport]) -> dict[str, Any]:
    properties: dict[str, Any] = dict(reports[-1].user_properties)
    result = _result(reports)
    if result["outcome"] != "pass":
        result |= properties.get("context", {})
    return {
        "item": reports[-1].nodeid,
        "result": result,
        "seconds": sum(each.duration for each in reports),
        "digest": properties.get("digest"),
    }


def _result(reports: Sequence[pytest.TestReport]) -> dict[str, Any]:
    for report in reports:
        if report.failed:
            outcome = "fail" if report.when == "call" else "error"
            details: Any = dict(report.user_properties).get("failure")
            if not details:
                return {"outcome": outcome, "seen": report.longreprtext}
            keys = ("expected", "seen", "reproduce", "where")
            return {
                "outcome": "missing" if outcome == "fail" and details.get("missing") else outcome,
                "plot": _plot(details["plot"]),
                **{key: str(details.get(key, "")) for key in keys},
            }
    for report in reports:
        if report.skipped:
            where = report.longrepr
            text = where[2] if isinstance(where, tuple | list) else str(where)
            reason = text.removeprefix("Skipped: ")
            if reason.startswith(UNSUPPORTED):
                claim = reason.removeprefix(UNSUPPORTED)
                return {"outcome": "unsupported", "seen": UNCLAIMED + claim}
            if reason.startswith(EXEMPT):
                return {"outcome": "exempt", "seen": reason.removeprefix(EXEMPT)}
            return {"outcome": "skip", "seen": reason}
    return {"outcome": "pass"}


def _plot(data: dict[str, Any] | None) -> dict[str, Any] | None:
    if data is None:
        return None
    largest = sys.float_info.max  # JSON has no infinity, and an outer bin may be unbounded.
    edges, seen, expected = (
        [min(max(float(f"{float(value):.6g}"), -largest), largest) for value in data[key]]
        for key in ("edges", "seen", "expected")
    )
    plot = Plot(str(data["title"]), edges, seen, expected)
    return vars(plot) if plot.drawable else None
