"""The gate's verdict for a terminal, a job summary and GitHub's annotations."""

import textwrap
from collections.abc import Iterator, Sequence

from rngcert.gating.expectations import PLACEHOLDER, Expectations
from rngcert.gating.verdict import Problem
from rngcert.reports.causes import SHOWN, causes
from rngcert.reports.escape import for_markdown, for_workflow_command
from rngcert.reports.model import Report
from rngcert.reports.terminal import cause_line, explain, summary

# GitHub drops a job summary above 1 MiB, and shows ten error annotations for a step.
SUMMARY_ROWS = 100
SUMMARY_CELL = 300
ANNOTATIONS = 10
EXPLAINED = 3


def headline(problems: Sequence[Problem]) -> str:
    if not problems:
        return "Gate passed"
    return f"Gate blocked by {len(problems)} problem{'s' if len(problems) > 1 else ''}"


def text(report: Report, problems: Sequence[Problem], notes: Sequence[str] = ()) -> str:
    """The causes, then every problem by kind. The first few of each kind are explained in full."""
    lines = []
    if len(problems) > EXPLAINED:
        found = causes(problem.result for problem in problems if problem.result)
        numbered = (cause_line(*each) for each in enumerate(found[:SHOWN], start=1))
        lines += [f"{headline(problems)}.", *numbered, ""]
    for kind in dict.fromkeys(problem.kind for problem in problems):
        same = [problem for problem in problems if problem.kind == kind]
        lines.append(f"{kind} ({len(same)})")
        for position, problem in enumerate(same):
            if problem.result and position < EXPLAINED:
                note = f": {problem.detail}" if problem.detail != problem.result.seen else ""
                lines.append(f"  {problem.subject}{note}")
                lines.append(textwrap.indent(explain(problem.result), "  "))
            else:
                lines.append(f"  {problem.subject}: {_first_line(problem.detail)}")
        lines.append("")
    return "\n".join([*lines, *notes, summary(report), f"{headline(problems)}."])


def markdown(report: Report, problems: Sequence[Problem], notes: Sequence[str] = ()) -> str:
    lines = [f"### rngcert: {headline(problems)}", "", for_markdown(summary(report))]
    if notes:
        lines += ["", *(f"- {for_markdown(note[:SUMMARY_CELL])}" for note in notes[:SUMMARY_ROWS])]
    if problems:
        lines += ["", "| Problem | Where | Detail |", "|---|---|---|"]
    for problem in problems[:SUMMARY_ROWS]:
        subject, detail = problem.subject[:SUMMARY_CELL], problem.detail[:SUMMARY_CELL]
        lines.append(f"| {problem.kind} | {for_markdown(subject)} | {for_markdown(detail)} |")
    if len(problems) > SUMMARY_ROWS:
        lines += ["", f"The log lists {len(problems) - SUMMARY_ROWS} more."]
    return "\n".join(lines) + "\n"


def annotations(problems: Sequence[Problem]) -> Iterator[str]:
    for problem in problems[:ANNOTATIONS]:
        message = for_workflow_command(f"{problem.subject}: {problem.detail}")
        yield f"::error title=rngcert {problem.kind}::{message}"


def changes(old: Expectations | None, new: Expectations) -> str:
    """What regenerating a file did to it."""
    before = {(case, entry.outcome) for case, entry in old.by_case().items()} if old else set()
    after = {(case, entry.outcome) for case, entry in new.by_case().items()}
    counts = (
        f"{len(after)} cases listed, {len(after - before)} added, {len(before - after)} removed"
    )
    if unexplained := sum(entry.reason.startswith(PLACEHOLDER) for entry in new.entries):
        return f"{counts}\nReplace each {PLACEHOLDER} ({unexplained}) with a reason before gating."
    return counts


def _first_line(detail: str) -> str:
    return detail.partition("\n")[0]
