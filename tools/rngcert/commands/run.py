"""`rngcert run`: check a backend."""

import argparse
import hashlib
import os
import signal
from collections.abc import Callable
from pathlib import Path

from rngcert.arguments import add_backend, add_features
from rngcert.errors import DOES_NOT_HOLD, HOLDS, CommandError
from rngcert.outputs import check_not_data
from rngcert.reports import html, junit, stored, terminal
from rngcert.reports.files import check_outputs, write_text
from rngcert.reports.model import BackendInfo, Report, Series, Settings
from rngcert.runner.progress import Progress
from rngcert.runner.supervisor import Plan, Supervisor
from rngcert_conformance.spec import PROFILES

LONGEST_TIMEOUT = 86_400


def add_parser(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = subparsers.add_parser(
        "run",
        help="check a backend's torch.Generator",
        description="Run the conformance checks on a device and list what fails.",
    )
    add_backend(parser)
    add_features(parser)
    add = parser.add_argument
    add(
        "--profile",
        choices=PROFILES,
        help="each includes the ones before it (default: that of --expect, or else core)",
    )
    add(
        "-n",
        "--workers",
        type=_positive(int, 256),
        help="processes that share the device (default: 1, or 2 for a whole run on the plain CPU)",
    )
    add(
        "--fork",
        action="store_true",
        help="fork the new processes that some checks need, which is faster; safe only if "
        "processes can share the device and importing the backend starts no thread",
    )
    add(
        "-k",
        "--filter",
        dest="filters",
        action="append",
        default=[],
        metavar="TEXT",
        help="only cases whose 'REQUIREMENT case' contains TEXT; may be repeated",
    )
    add(
        "--timeout",
        type=_positive(float, LONGEST_TIMEOUT),
        default=300.0,
        metavar="SECONDS",
        help="for each case (default: 300)",
    )
    add(
        "--threads",
        type=_positive(int, 2**31),
        metavar="N",
        help="resident threads of the GPU whose numbers the cuda profile expects "
        "(default: on a real GPU its own, and otherwise an H100's)",
    )
    add(
        "--reference",
        type=Path,
        metavar="FILE",
        help="a file from `rngcert record` for the cuda profile to compare with",
    )
    add(
        "--built-from",
        type=Path,
        metavar="CHECKOUT",
        help="the patched clone of pytorch/xla that torch_xla was built from; "
        "the report then names the series",
    )
    add(
        "--series",
        type=Path,
        metavar="DIR",
        help="with --built-from, the stored series (default: the installed one)",
    )
    add("--expect", type=Path, metavar="FILE", help="known failures; the gate gives the status")
    add("--json", type=Path, metavar="FILE", help="write a report; gzipped if FILE ends in .gz")
    add("--junit", type=Path, metavar="FILE", help="write JUnit XML")
    add("--html", type=Path, metavar="FILE", help="write a self-contained page")
    add("-v", "--verbose", action="store_true", help="explain every failed case")
    parser.set_defaults(handler=handle)


def handle(args: argparse.Namespace) -> int:
    from rngcert.gating import expectations, output, verdict

    check_outputs([args.json, args.junit, args.html], inputs=[args.expect, args.reference])
    check_not_data(args.html)
    check_not_data(args.junit)
    if args.series and not args.built_from:
        raise CommandError("--series applies only with --built-from")
    expected = expectations.load(args.expect) if args.expect else None
    plan = _plan(args, args.profile or (expected.profile if expected else PROFILES[0]))

    # A cancelled CI job gets SIGTERM. Like Ctrl-C, it ends the workers and keeps their results.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        report = _run(plan, args)
    finally:
        signal.signal(signal.SIGTERM, previous)

    if expected:
        problems = verdict.find_problems(report, expected)
        terminal.say(output.text(report, problems, verdict.notes(report, expected), args.verbose))
        return DOES_NOT_HOLD if problems else HOLDS
    _show(report, args.verbose)
    return DOES_NOT_HOLD if report.failures else HOLDS


def _show(report: Report, verbose: bool) -> None:
    for paragraph in terminal.findings(report, verbose):
        terminal.say(paragraph + "\n")
    terminal.say(terminal.summary(report))


def _run(plan: Plan, args: argparse.Namespace) -> Report:
    terminal.say(f"Loading {plan.device} ...")
    with Supervisor(plan) as supervisor:
        if args.built_from:
            supervisor.series = _series(supervisor.backend, args.built_from, args.series)
        terminal.say(terminal.heading(supervisor.report()) + "\n")
        try:
            supervisor.run(Progress(len(supervisor.cases)))
        finally:
            report = supervisor.report()
            _write(report, args)
            terminal.say()
            if not report.complete:
                _show(report, args.verbose)
    return report


def _series(backend: BackendInfo, checkout: Path, series: Path | None) -> Series:
    commit = backend.versions.get("torch_xla_commit")
    if not commit:
        raise CommandError(
            "--built-from needs a torch_xla that records the commit it was built from, "
            f"and the backend of {backend.device} reports no torch_xla_commit"
        )
    from rngcert.patches.built import identify

    return Series(**identify(checkout, commit, series))


def _plan(args: argparse.Namespace, profile: str) -> Plan:
    if profile != "cuda" and (args.threads or args.reference):
        raise CommandError("--threads and --reference apply only with --profile cuda")
    settings = Settings(
        profile, args.imports, args.filters, args.threads, _identify(args.reference)
    )
    reference = args.reference and args.reference.resolve()
    return Plan(
        args.device,
        settings,
        reference,
        args.timeout,
        args.workers or _default_workers(args),
        args.adapter,
        args.features,
        args.fork,
    )


def _default_workers(args: argparse.Namespace) -> int:
    """Processes can always share the CPU, but a few cases do not repay a second start."""
    whole_cpu = args.device == "cpu" and not (args.imports or args.adapter or args.filters)
    return min(2, os.cpu_count() or 1) if whole_cpu else 1


def _identify(path: Path | None) -> str | None:
    if path is None:
        return None
    try:
        return f"{path.name} sha256:{hashlib.sha256(path.read_bytes()).hexdigest()[:16]}"
    except OSError as error:
        raise CommandError(f"cannot read {path}: {error.strerror}") from error


def _write(report: Report, args: argparse.Namespace) -> None:
    if args.json:
        write_text(args.json, stored.render(report))
    if args.junit:
        write_text(args.junit, junit.render(report))
    if args.html:
        write_text(args.html, html.render([report]))


def _positive(kind: Callable[[str], float], most: int) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not 0 < (value := kind(text)) <= most:
            raise argparse.ArgumentTypeError(f"{text} is not above 0 and at most {most}")
        return value

    return number
