"""What the installed torch offers, for claims that depend on its version."""

import torch

#: The features that need more than torch 2.9.
FEATURES = frozenset({"accelerator_rng", "philox_state", "stateless"})


def offered(dispatch_key: str) -> set[str]:
    """Those of `FEATURES` that this torch has, for a backend that runs the kernels of that key."""
    # torch has had the stateless ops since 2.12, and kernels for the CPU since 2.14.
    has_kernel = torch._C._dispatch_has_kernel_for_dispatch_key
    present = {
        "accelerator_rng": hasattr(torch.accelerator, "random"),
        "philox_state": hasattr(torch.Generator, "philox_state"),
        "stateless": hasattr(torch.ops.aten, "_philox_uniform_")
        and has_kernel("aten::_philox_uniform_", dispatch_key),
    }
    return {feature for feature in FEATURES if present[feature]}
