"""torch.Generator, with CUDA's numbers, on the released torch_xla wheel.

Importing this package is all it takes. It does nothing on a build that has the patch series.
"""

from xla_philox import versions

__all__ = ["is_active"]


def is_active() -> bool:
    """Whether the backport is in use, and has not stepped aside for a patched build."""
    return not wheel.is_patched()


versions.check_installed()

from xla_philox import wheel  # noqa: E402

if is_active():
    versions.check_supported()
    wheel.install()
