"""`rngcert audit`: random numbers that a traced program used twice."""

import argparse
from pathlib import Path

from rngcert.errors import CommandError
from rngcert.reports.files import check_outputs


def add_parser(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = subparsers.add_parser(
        "audit",
        help="find numbers that were used twice",
        description="Report random numbers that were used in two steps, by two generators, on two "
        "ranks or again after a resume. Give the traces of a resumed run in the order of time.",
    )
    parser.add_argument("traces", type=Path, nargs="+", metavar="TRACE")
    parser.add_argument("--html", type=Path, metavar="FILE", help="also write a page")
    parser.set_defaults(handler=handle)


def handle(args: argparse.Namespace) -> int:
    from rngcert.tracing.reading import audit, output, reader, wording

    check_outputs([args.html], inputs=args.traces)
    if len({path.resolve() for path in args.traces}) < len(args.traces):
        raise CommandError("a trace is named twice, and would repeat all of its own numbers")
    traces = reader.load_all(args.traces)
    findings = audit.reuses(traces)
    total = wording.count(sum(len(trace.draws) for trace in traces), "draw")
    repeats = sum(finding.count for finding in findings if not finding.is_note)
    summary = (
        f"Numbers were reused by {repeats:,} of {total}." if repeats else f"No finding in {total}."
    )
    verdict = wording.Verdict("Numbers that were used twice", summary, traces, findings)
    return output.deliver(verdict, args.html)
