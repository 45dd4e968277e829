"""Prints a verdict, writes its page, and gives the exit status."""

from pathlib import Path

from rngcert.errors import DOES_NOT_HOLD, HOLDS
from rngcert.reports.files import write_text
from rngcert.reports.terminal import say
from rngcert.tracing.reading import page
from rngcert.tracing.reading.wording import Verdict


def deliver(verdict: Verdict, html: Path | None) -> int:
    say(verdict.text())
    if html:
        write_text(html, page.render(verdict))
    return HOLDS if verdict.holds else DOES_NOT_HOLD
