"""Findings in words, for the terminal and for the page."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rngcert.tracing import UNSEEN
from rngcert.tracing.reading.model import Draw, Finding, Place, Set, Trace

SHOWN = 20


@dataclass(frozen=True)
class Verdict:
    title: str
    summary: str
    traces: Sequence[Trace]
    findings: list[Finding]
    #: How many of the findings the terminal explains. It counts the rest.
    explained: int = SHOWN

    @property
    def holds(self) -> bool:
        return all(finding.is_note for finding in self.findings)

    def limits(self) -> Iterator[str]:
        for trace in self.traces:
            for what in list(trace.unseen)[:SHOWN]:
                yield f"{trace.name} could not see {what}."
            if not trace.finished:
                yield f"{trace.name} has no end: the run was killed or goes on, or it was cut."

    def rows(self, finding: Finding) -> Iterator[tuple[str, str, str, str]]:
        """For each draw and call: whose it is, where it was made, its code, and what it did."""
        for draw in finding.draws:
            place = draw.place
            yield f"{self.who(place)}, draw {draw.number + 1}", where(place), place.code, what(draw)
        for each in finding.sets:
            yield f"{self.who(each.place)}, set by", where(each.place), each.place.code, _set(each)

    def who(self, place: Place) -> str:
        trace = self.traces[place.run]
        has_ranks = any(x.rank for each in self.traces for x in each.places)
        is_plain = place.thread == "MainThread"
        parts = [
            trace.name,
            f"rank {place.rank}" if has_ranks else "",
            "" if place.worker is None else f"worker {place.worker}",
            "" if is_plain else f"thread {place.thread}",
        ]
        return ", ".join(filter(None, parts))

    def text(self) -> str:
        lines = [self.summary]
        for finding in self.findings[: self.explained]:
            lines += ["", heading(finding)]
            for who, place, code, action in self.rows(finding):
                lines += [f"  {who}: {place}", *([f"    {code}"] if code else []), f"    {action}"]
            lines += [f"  {each}" for each in finding.cause[1:] if each]
        if rest := self.findings[self.explained :]:
            lines += ["", "Later:", *(f"  {heading(finding)}" for finding in rest[:SHOWN])]
            lines += [f"  and {len(rest) - SHOWN} more"] if rest[SHOWN:] else []
        limits = list(self.limits())
        # A name or a line of code must not pass for a line of ours.
        return "\n".join(
            line.replace("\n", "\\n") for line in (*lines, *[""] * bool(limits), *limits)
        )


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def heading(finding: Finding) -> str:
    title = finding.cause.title
    start = f"Note: {title}" if finding.is_note else title[0].upper() + title[1:]
    return f"{start.replace('CuDNN', 'cuDNN')} ({count(finding.count, 'draw')})"


def where(place: Place) -> str:
    line = f"{place.file}:{place.line}" if place.file else "no line of Python"
    module, within = f" in {place.module}", f", through {place.within}"
    return line + module * bool(place.module) + within * bool(place.within)


def what(draw: Draw) -> str:
    place = draw.place
    call = place.op + f"({place.parameters.replace(' ', ', ')})" * bool(place.parameters)
    tensor = "" if place.is_range else f" {place.dtype}{list(place.shape or ())}"
    strides = (
        f" strides {list(place.strides)}" if len(place.strides or ()) > 1 and place.strides else ""
    )
    owner = "" if draw.generator == place.device else f" from {draw.generator}"
    span = _state(draw.seed, draw.start) + f" to {draw.end}" * isinstance(draw.end, int)
    values = "".join(f" {math.nan if x is None else x:.5g}" for x in draw.values or ())
    return f"{call}{tensor}{strides} on {place.device}{owner}: {span}" + f"; values{values}" * bool(
        values
    )


def _set(each: Set) -> str:
    call = "something unseen before this line" if each.place.op == UNSEEN else each.place.op
    return f"{call} left {each.generator} at {_state(each.seed, each.position)}"


def _state(seed: int | None, position: int | str) -> str:
    kind = "offset" if isinstance(position, int) else "state"
    return f"seed {seed}, " * (seed is not None) + f"{kind} {position}"
