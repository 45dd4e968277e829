import os
from pathlib import Path

import pytest

DEVICES = Path(__file__).with_name("devices")


@pytest.fixture
def devices(tmp_path, monkeypatch):
    """Lets a run import the modules in `devices/`."""
    monkeypatch.setenv("DEVICE_LOCK", str(tmp_path / "device.lock"))
    monkeypatch.setenv("PYTHONPATH", str(DEVICES), prepend=os.pathsep)
    monkeypatch.syspath_prepend(DEVICES)
