"""torch-mojo-backend, which runs PyTorch's ops on Mojo kernels as the device `mojo`."""

from importlib.metadata import version

import torch_mojo_backend

from ..backend import Backend


class MojoBackend(Backend):
    # It has no complex tensors. Its `torch.compile` backend is apart from the device.
    features = Backend.features - {"complex"}

    def __init__(self, device: str) -> None:
        torch_mojo_backend.register_mojo_devices()
        super().__init__(device)

    def name(self) -> str:
        hardware = list(torch_mojo_backend.get_accelerators())[self.device.index or 0]
        return f"Mojo:{hardware.label.upper()}"

    def runs_on_host(self) -> bool:
        return self.name() == "Mojo:CPU"

    def versions(self) -> dict[str, str]:
        packages = ("torch-mojo-backend", "max", "mojo")
        return {**super().versions(), **{name: version(name) for name in packages}}
