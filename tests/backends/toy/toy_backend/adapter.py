"""Step 4: all that rngcert needs to know. Importing it imports the package, and so the device."""

from importlib.metadata import version

from rngcert_conformance.backend import Backend


class ToyBackend(Backend):
    kernels = "cpu"

    def versions(self) -> dict[str, str]:
        return {**super().versions(), "toy-backend": version("toy-backend")}
