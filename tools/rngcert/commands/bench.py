"""`rngcert bench`: time a backend's random operators beside a baseline, and beside JAX."""

import argparse
import contextlib
import importlib.util
import sys
from pathlib import Path

from rngcert.arguments import add_backend
from rngcert.bench import results
from rngcert.bench.catalog import FULL, SMALL, WORKLOADS, Workload
from rngcert.bench.sides import JAX, Side
from rngcert.errors import HOLDS, CommandError
from rngcert.reports.files import check_outputs, write_text


def add_parser(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = subparsers.add_parser(
        "bench",
        help="time random operators beside a baseline",
        description="Measure a backend with its imports, the same backend without them, and JAX "
        "if it is installed. The sides take turns. Times are processor time, so they suit "
        "backends that run on the CPU.",
    )
    add_backend(parser)
    add = parser.add_argument
    add("--path", metavar="DIR", help="take the measured side's packages from DIR first")
    add("--baseline-path", metavar="DIR", help="the same for the baseline")
    add(
        "--only",
        action="append",
        choices=WORKLOADS,
        metavar="WORK",
        help=f"one of {', '.join(WORKLOADS)}; may be repeated",
    )
    add("--rounds", type=int, default=7, metavar="N", help="samples of each (default: 7)")
    add("--small", action="store_true", help="tiny sizes, to try the command")
    add("--plot", type=Path, metavar="FILE", help="write the speed-ups as an SVG")
    parser.set_defaults(handler=handle)


def _sample(workload: Workload, sides: list[Side], rounds: int) -> list[list[float]]:
    samples: list[list[float]] = [[] for _ in sides]
    for _ in range(min(rounds, workload.max_rounds or rounds)):
        for side, own in zip(sides[:1] if workload.versus else sides, samples, strict=False):
            if (sample := side.measure(workload.name)) is not None:
                own.append(sample)
    return samples


def handle(args: argparse.Namespace) -> int:
    has_baseline = bool(args.imports or args.path or args.baseline_path)
    if args.rounds < 1:
        raise CommandError(f"--rounds must be at least 1, not {args.rounds}")
    if args.plot and not has_baseline:
        raise CommandError("--plot needs a baseline: give --import, --path or --baseline-path")
    for path in filter(None, (args.path, args.baseline_path)):
        if not Path(path).is_dir():
            raise CommandError(f"{path} is not a folder")
    check_outputs([args.plot] if args.plot else [])

    sizes = SMALL if args.small else FULL
    wanted = set(args.only or WORKLOADS)
    wanted |= {WORKLOADS[name].versus or name for name in wanted}
    specs = [(args.device, args.imports, args.path)]
    if has_baseline:
        specs.append((args.device, [], args.baseline_path))
    if importlib.util.find_spec(JAX) and wanted & {"rand", "randn"}:
        specs.append((JAX, [], None))

    with contextlib.ExitStack() as stack:
        sides = [stack.enter_context(contextlib.closing(Side(*spec, sizes))) for spec in specs]
        names = [side.name for side in sides]
        if has_baseline and names[0] == names[1]:
            names[1] = "baseline"
        rows = []
        for workload in (WORKLOADS[name] for name in WORKLOADS if name in wanted):
            label = workload.label(sizes)
            print(f"Measuring {label} ...", file=sys.stderr, flush=True)
            rows.append(results.Row(workload, label, _sample(workload, sides, args.rounds)))
    print(f"Processor time on {args.device}. A large draw has {sizes.large:,} elements.\n")
    print(results.table(names, rows))
    if args.plot:
        write_text(args.plot, results.plot(names, rows))
    return HOLDS
