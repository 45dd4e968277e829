"""`rngcert bench`: time random operators beside a baseline, or estimate their cost on a TPU."""

import argparse
import functools
import importlib.util
from pathlib import Path

from rngcert.arguments import add_backend
from rngcert.bench import results
from rngcert.bench.catalog import FULL, SMALL, WORKLOADS
from rngcert.bench.schedule import measure
from rngcert.bench.sides import JAX, Side
from rngcert.bench.tpu import comparison
from rngcert.bench.tpu.catalog import TOPOLOGIES, WORK
from rngcert.bench.tpu.compiler import PYTHON_VARIABLE
from rngcert.errors import HOLDS, CommandError
from rngcert.reports.files import check_outputs, write_text


def add_parser(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = subparsers.add_parser(
        "bench",
        help="time random operators beside a baseline",
        description="Measure a backend with its imports, the same backend without them, and JAX "
        "if it is installed. On the CPU the sides take turns, and times are processor time. On an "
        "accelerator they run one after the other, and are timed by the wall clock. "
        "With --compile-for nothing is run: the TPU compiler, in "
        f"the environment whose Python is ${PYTHON_VARIABLE}, estimates each side's cost.",
    )
    add_backend(parser)
    add = parser.add_argument
    add("--path", metavar="DIR", help="take the measured side's packages from DIR first")
    add("--baseline-path", metavar="DIR", help="the same for the baseline")
    add(
        "--compile-for",
        action="append",
        choices=TOPOLOGIES,
        metavar="CHIP",
        help=f"print the TPU compiler's estimates for {', '.join(TOPOLOGIES)}; may be repeated",
    )
    add(
        "--only",
        action="append",
        choices=WORKLOADS | WORK,
        metavar="WORK",
        help=f"one of {', '.join(WORKLOADS)}; with --compile-for, one of {', '.join(WORK)}; "
        "may be repeated",
    )
    add("--rounds", type=int, metavar="N", help="samples of each (default: 7, or 1 compile)")
    add("--small", action="store_true", help="tiny sizes, to try the command")
    add("--plot", type=Path, metavar="FILE", help="write the speed-ups as an SVG")
    add("--hlo", type=Path, metavar="DIR", help="with --compile-for, keep the optimized HLO in DIR")
    parser.set_defaults(handler=handle)


def handle(args: argparse.Namespace) -> int:
    has_baseline = bool(args.imports or args.path or args.baseline_path)
    if args.rounds is not None and args.rounds < 1:
        raise CommandError(f"--rounds must be at least 1, not {args.rounds}")
    for path in filter(None, (args.path, args.baseline_path)):
        if not Path(path).is_dir():
            raise CommandError(f"{path} is not a folder")
    known = WORK if args.compile_for else WORKLOADS
    for name in args.only or ():
        if name not in known:
            needs = "cannot be used with" if args.compile_for else "needs"
            raise CommandError(f"--only {name} {needs} --compile-for; try {', '.join(known)}")
    (_estimate if args.compile_for else _time)(args, has_baseline)
    return HOLDS


def _estimate(args: argparse.Namespace, has_baseline: bool) -> None:
    if args.device != "xla":
        raise CommandError(f"--compile-for needs --device xla, not {args.device}")
    if args.adapter:
        raise CommandError("--adapter cannot be used with --compile-for")
    if args.plot:
        raise CommandError("--plot draws timings, and cannot be used with --compile-for")
    sources = [(args.imports, args.path)]
    if has_baseline:
        sources.append(([], args.baseline_path))
    works = [work for work in WORK.values() if work.name in (args.only or WORK)]
    chips = list(dict.fromkeys(args.compile_for))
    for text in comparison.run(works, chips, sources, args.small, args.rounds or 1, args.hlo):
        print(text, flush=True)


def _time(args: argparse.Namespace, has_baseline: bool) -> None:
    if args.hlo:
        raise CommandError("--hlo needs --compile-for")
    if args.plot and not has_baseline:
        raise CommandError("--plot needs a baseline: give --import, --path or --baseline-path")
    check_outputs([args.plot] if args.plot else [])

    sizes = SMALL if args.small else FULL
    wanted = set(args.only or WORKLOADS)
    wanted |= {WORKLOADS[name].versus or name for name in wanted}
    specs = [(args.device, args.imports, args.path)]
    if has_baseline:
        specs.append((args.device, [], args.baseline_path))
    if importlib.util.find_spec(JAX) and wanted & {"rand", "randn"}:
        specs.append((JAX, [], None))

    workloads = [WORKLOADS[name] for name in WORKLOADS if name in wanted]
    openers = [functools.partial(Side, *spec, sizes, adapter=args.adapter) for spec in specs]
    on_host, names, rows = measure(openers, workloads, sizes, args.rounds or 7)
    if has_baseline and names[1:2] == names[:1]:
        names[1] = "baseline"
    clock = "Processor time" if on_host else "Wall-clock time"
    print(f"{clock} on {args.device}. A large draw has {sizes.large:,} elements.\n")
    print(results.table(names, rows))
    if args.plot:
        write_text(args.plot, results.plot(names, rows))
