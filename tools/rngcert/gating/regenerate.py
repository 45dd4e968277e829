"""Bringing an expectations file up to date with a report."""

from dataclasses import replace

from rngcert.errors import CommandError
from rngcert.gating.expectations import NEED_NO_ENTRY, PLACEHOLDER, Entry, Expectations
from rngcert.gating.verdict import coverage_problems
from rngcert.reports.escape import for_log, printable
from rngcert.reports.model import Report, Result, device_type

HINT_LENGTH = 120


def regenerate(report: Report, old: Expectations | None, reason: str | None) -> Expectations:
    """List every case that does not pass. One whose outcome is unchanged keeps its reason.

    The others get `reason`, or else a placeholder that the gate refuses.
    """
    for problem in coverage_problems(report, old):
        raise CommandError(for_log(f"cannot update from this report: {problem}"))
    old = old or Expectations(device_type(report.backend.device), report.settings.profile, [])
    unlisted = {r.case: r for r in report.results if r.outcome not in NEED_NO_ENTRY}
    order = {result.case: position for position, result in enumerate(report.results)}

    entries = []
    for entry in old.entries:
        cases = [c for c in entry.cases if c in unlisted and unlisted[c].outcome == entry.outcome]
        for case in cases:
            del unlisted[case]
        if cases:
            entries.append(replace(entry, cases=cases))

    by_reason = {(entry.outcome, entry.reason): entry for entry in entries}
    placeholders: dict[tuple[str, str], str] = {}
    for case, result in unlisted.items():
        text = reason or placeholders.setdefault((case.requirement, result.outcome), _hint(result))
        key = (result.outcome, text)
        if key not in by_reason:
            by_reason[key] = Entry(*key, cases=[])
            entries.append(by_reason[key])
        by_reason[key].cases.append(case)

    for entry in entries:
        entry.cases.sort(key=order.__getitem__)
    return replace(old, profile=report.settings.profile, entries=entries)


def _hint(result: Result) -> str:
    return printable(f"{PLACEHOLDER}: {' '.join(result.seen.split())[:HINT_LENGTH]}")
