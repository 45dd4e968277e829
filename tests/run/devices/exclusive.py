"""Makes any device one that only one process can open, as a TPU is.

`--import exclusive:take` takes the lock as the backend loads. The variable `DEVICE_LOCK` names it.
"""

import fcntl
import os


def take(flags=fcntl.LOCK_NB):
    fcntl.flock(os.open(os.environ["DEVICE_LOCK"], os.O_CREAT | os.O_RDWR), fcntl.LOCK_EX | flags)


def wait_and_take():
    take(flags=0)
