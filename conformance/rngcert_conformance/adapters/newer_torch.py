"""What the installed torch offers, for claims that depend on its version."""

import torch

HAS_ACCELERATOR_RNG = hasattr(torch.accelerator, "random")
HAS_PHILOX_STATE = hasattr(torch.Generator, "philox_state")

#: The features that need more than torch 2.9.
FEATURES = frozenset({"accelerator_rng", "philox_state", "stateless"})


def has_stateless_kernels(dispatch_key: str) -> bool:
    """torch has had the ops since 2.12, and kernels for the CPU since 2.14."""
    return hasattr(torch.ops.aten, "_philox_uniform_") and (
        torch._C._dispatch_has_kernel_for_dispatch_key("aten::_philox_uniform_", dispatch_key)
    )
