"""Runs a script, unedited, under the backport: python -m xla_philox script.py [args]."""

import argparse
import os
import runpy
import sys
from pathlib import Path

import xla_philox_hook


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m xla_philox",
        description="Run a script or module. In it, and in the Python processes that it starts, "
        "xla_philox is imported as soon as torch_xla is.",
    )
    parser.add_argument("-m", dest="module", action="store_true", help="TARGET is a module")
    parser.add_argument("target", metavar="TARGET")
    parser.add_argument("args", nargs=argparse.REMAINDER, metavar="ARGS")
    args = parser.parse_args()
    if not args.module and not Path(args.target).exists():
        parser.error(f"there is no file {args.target}")

    # Workers of torch_xla.launch or torchrun import the script again, but not this module.
    startup = str(Path(__file__).with_name("startup"))
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [startup, os.getenv("PYTHONPATH")]))
    # For the children that are given another PYTHONPATH, or ignore it.
    os.environ[xla_philox_hook.VARIABLE] = "1"

    sys.argv = [args.target, *args.args]
    # Python imported the package to find this file. The next import has to switch it on.
    if "xla_philox.wrappers" not in sys.modules:
        del sys.modules["xla_philox"], sys.modules["xla_philox.versions"]
    xla_philox_hook.from_launcher()
    if args.module:
        runpy.run_module(args.target, run_name="__main__", alter_sys=True)
    else:
        sys.path[0] = str(Path(args.target).resolve().parent)
        runpy.run_path(args.target, run_name="__main__")


main()
