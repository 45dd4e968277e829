"""Runs the checks in worker processes that can crash or hang without ending the run.

    rngcert run (`supervisor`) -> xdist's controller (`session`) -> xdist's workers (`worker`)

pytest-xdist starts the workers, shares out the cases and replaces a worker that dies, and Python's
faulthandler ends one that hangs. Our own code does what they cannot:

- `rngcert_conformance.reaper` tells how a worker died, and ends what it left behind before its
  replacement opens the device.
- `worker` says what backend it loaded before any case runs, and leaves if the device stops working.
- `supervisor` keeps the cases that need a new process for a second session, whose workers never
  load the backend. So a device that only one process can open is free for the new one. With
  `--fork`, or on the plain CPU, one session runs them all.

Only `device` and `streams` import torch, and only a worker process imports them.
"""
