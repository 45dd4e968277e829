"""Requirements by backend: the table behind the side-by-side text and the HTML page."""

from collections.abc import Sequence
from dataclasses import dataclass

from rngcert.reports.model import FAILURES, NOT_BINDING, Report, Result

WORST_FIRST = ("crash", "timeout", "error", "fail", "missing", "skip", "pass", *NOT_BINDING)


@dataclass(frozen=True)
class Cell:
    results: list[Result]

    @property
    def failures(self) -> list[Result]:
        return [result for result in self.results if result.outcome in FAILURES]

    @property
    def outcome(self) -> str:
        """The outcome that matters most, or `absent` if the requirement was not run."""
        outcomes = {result.outcome for result in self.results}
        return next((outcome for outcome in WORST_FIRST if outcome in outcomes), "absent")

    @property
    def unclaimed(self) -> list[str]:
        """The features for want of which cases were not run."""
        return sorted({feature for result in self.results for feature in result.unclaimed})

    @property
    def text(self) -> str:
        if not self.results:
            return "-"
        if self.failures:
            word = "MISSING" if self.outcome == "missing" else "FAIL"
            return f"{word} {len(self.failures)}/{len(self.results)}"
        if self.outcome == "unsupported" and self.unclaimed:
            return f"unsupported: {', '.join(self.unclaimed)}"
        count = sum(result.outcome == self.outcome for result in self.results)
        whole = count == len(self.results)
        return self.outcome if whole else f"{self.outcome} {count}/{len(self.results)}"


@dataclass(frozen=True)
class Row:
    id: str
    title: str
    cells: list[Cell]


class Matrix:
    def __init__(self, reports: Sequence[Report]) -> None:
        self.labels = _labels(reports)
        titles: dict[str, str] = {}
        for report in sorted(reports, key=lambda report: -len(report.requirements)):
            titles |= report.requirements
        groups = [report.by_requirement() for report in reports]
        self.rows = [
            Row(requirement, title, [Cell(group.get(requirement, [])) for group in groups])
            for requirement, title in titles.items()
        ]


def _labels(reports: Sequence[Report]) -> list[str]:
    labels = [report.backend.label for report in reports]
    # Backends that differ only in their settings are told apart by their names.
    names = [f"{report.backend.name} ({report.backend.variant})" for report in reports]
    labels = [
        name if labels.count(label) > 1 and names.count(name) == 1 else label
        for label, name in zip(labels, names, strict=True)
    ]
    # Or else by their version of torch.
    torches = [report.backend.versions.get("torch", "").partition("+")[0] for report in reports]
    dated = [f"{label}, torch {torch}" for label, torch in zip(labels, torches, strict=True)]
    labels = [
        longer if labels.count(label) > 1 and dated.count(longer) == 1 else label
        for label, longer in zip(labels, dated, strict=True)
    ]
    return [
        label if labels.count(label) == 1 else f"{label} #{position}"
        for position, label in enumerate(labels, start=1)
    ]
