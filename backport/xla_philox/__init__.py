"""torch.Generator, with CUDA's numbers, on the released torch_xla wheel.

Importing this package is all it takes. It does nothing on a build that has the patch series.
"""

import sys

from xla_philox import versions

__all__ = ["__version__", "is_active"]
__version__ = versions.built()


def is_active() -> bool:
    """Whether the backport is in use, and has not stepped aside for a patched build."""
    return not hasattr(versions.import_torch_xla()._XLAC, "_rng")


def _is_launching() -> bool:
    """Whether Python imports this package only to find the __main__ of `python -m xla_philox`."""
    if sys.argv[:1] != ["-m"]:
        return False
    module = sys.orig_argv[-len(sys.argv)]
    # The name can be joined to the options, as in -umxla_philox.
    return (module.partition("m")[2] if module.startswith("-") else module) == __name__


if not _is_launching() and is_active():
    versions.check_supported()

    from xla_philox import wrappers

    wrappers.install()
