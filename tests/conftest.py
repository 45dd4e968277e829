import os
import sys

os.environ.setdefault("PJRT_DEVICE", "CPU")


def pytest_collection_finish():
    """Starts XLA before any test, so that the order of the tests does not matter.

    Autograd counts the devices once, at the first backward pass of a process. If that pass is on
    the CPU and XLA has not started, every later one on XLA fails, also on stock torch_xla.
    """
    if torch_xla := sys.modules.get("torch_xla"):
        torch_xla.device()
