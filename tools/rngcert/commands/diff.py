"""`rngcert diff`: the first draw at which two traced runs part."""

import argparse
from pathlib import Path

from rngcert.reports.files import check_outputs


def add_parser(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = subparsers.add_parser(
        "diff",
        help="find the draw at which two traces part",
        description="Name the first draw that differs, say why, and count the later differences.",
    )
    parser.add_argument("traces", type=Path, nargs=2, metavar="TRACE")
    parser.add_argument("--html", type=Path, metavar="FILE", help="also write a page")
    parser.set_defaults(handler=handle)


def handle(args: argparse.Namespace) -> int:
    from rngcert.tracing.reading import diff, output, reader, wording

    check_outputs([args.html], inputs=args.traces)
    a, b = reader.load_all(args.traces)
    findings = diff.differences(a, b)
    sizes = f"{a.name} has {wording.count(len(a.draws), 'draw')} and {b.name} has {len(b.draws):,}"
    parts = any(not finding.is_note for finding in findings)
    summary = f"The runs {'part' if parts else 'agree'}: {sizes}."
    verdict = wording.Verdict("Where two runs part", summary, (a, b), findings, explained=1)
    return output.deliver(verdict, args.html)
