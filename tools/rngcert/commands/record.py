"""`rngcert record`: capture a device's numbers, for `rngcert run --reference`."""

import argparse
from pathlib import Path

from rngcert.arguments import add_backend, add_features
from rngcert.errors import HOLDS, CommandError
from rngcert.reports import terminal
from rngcert.reports.files import check_outputs, write_text


def add_parser(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = subparsers.add_parser(
        "record",
        help="capture a device's numbers as a reference",
        description="Run the cuda profile's cases on a device and store what it gives.",
    )
    add_backend(parser)
    add_features(parser)
    add = parser.add_argument
    add(
        "--threads",
        type=int,
        metavar="N",
        help="resident threads of the GPU that the device imitates (default: H100)",
    )
    add("file", type=Path, metavar="FILE", help="where to write the recording")
    parser.set_defaults(handler=handle)


def handle(args: argparse.Namespace) -> int:
    check_outputs([args.file])

    import torch

    from rngcert_conformance.backend import BackendError, load
    from rngcert_conformance.cuda_model.stream import check_threads
    from rngcert_conformance.cuda_profile import recording

    try:
        if args.threads is not None:
            check_threads(args.threads)
        backend = load(args.device, args.imports, args.adapter, args.features)
    except (BackendError, ValueError) as error:
        raise CommandError(str(error)) from error
    if args.threads and "geometry" not in backend.features:
        raise CommandError(f"--threads does not apply: {args.device} cannot change its geometry")
    try:
        torch.ones(1, device=backend.device).cpu()
        terminal.say(f"Recording {backend.name()} ({backend.variant}) ...")
        made = recording.record(backend, args.threads)
    except Exception as error:
        cause = f"{type(error).__name__}: {error}".partition("\n")[0]
        raise CommandError(f"cannot record device {args.device!r}: {cause}") from error

    for key, reason in made.left_out.items():
        terminal.say(f"Left out {key}: {reason}")
    if not made.cases:
        raise CommandError(f"device {args.device!r} ran none of the cases; nothing was written")
    write_text(args.file, recording.render(made))
    terminal.say(f"Wrote {len(made.cases)} cases to {args.file}; left out {len(made.left_out)}.")
    return HOLDS
