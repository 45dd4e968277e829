"""torchvulkan, which runs PyTorch's ops as Vulkan compute shaders on the device `vulkan`."""

from importlib.metadata import version

import torchvulkan

from ..backend import Backend
from . import newer_torch


class TorchvulkanBackend(Backend):
    # Like CUDA, it does not check the values of tensors, and has limits for extreme parameters.
    features = Backend.features | {
        "autocast",
        "compile",
        "dynamic_shapes",
        "export",
        "independent_poisson",
        "lazy_init",
    }

    def __init__(self, device: str) -> None:
        super().__init__(device)
        # It falls back to the CPU's stateless kernels.
        self.features |= newer_torch.offered("CPU") - {"philox_state"}

    def name(self) -> str:
        return f"Vulkan:{torchvulkan.get_device_name(self.device).partition(' (')[0]}"

    def runs_on_host(self) -> bool:
        return self.name() == "Vulkan:llvmpipe"

    def versions(self) -> dict[str, str]:
        return {**super().versions(), "torchvulkan": version("torchvulkan")}
