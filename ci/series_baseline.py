"""Prints the patched build's report, as a baseline for xla-philox.

That build has another version of XLA than the wheel, and the two round a few operators
differently in the last bits. So their digests are left out. The `cuda` profile holds both
builds' values to the model.
"""

import sys
from dataclasses import replace
from pathlib import Path

from rngcert.reports import stored

ROUNDED_DIFFERENTLY = ("table/cauchy_-", "table/gamma-", "table/dirichlet-")

report = stored.load(Path(sys.argv[1]))
streams = {
    name: digest
    for name, digest in report.streams.items()
    if not name.startswith(ROUNDED_DIFFERENTLY)
}
print(stored.render(replace(report, streams=streams)))
