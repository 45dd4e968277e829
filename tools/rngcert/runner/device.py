"""Whether the device can be used at all, apart from anything random."""

import json
from collections.abc import Sequence
from typing import Any

import torch

from rngcert_conformance.backend import Backend, BackendError, advice, load


def start(
    device: str, imports: Sequence[str], adapter: str | None = None, features: Sequence[str] = ()
) -> tuple[Backend, dict[str, Any]]:
    """Load the backend and use it once, so that a missing device is not a thousand failures."""
    try:
        backend = load(device, imports, adapter, features)
        _use(backend)
        name = f"{type(backend).__module__}:{type(backend).__qualname__}"
        # As JSON, since an adapter may give a subclass of str, which xdist cannot send.
        return backend, json.loads(json.dumps({**backend.describe(), "adapter": name}, default=str))
    except BackendError:
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {error}".partition("\n")[0]
        raise BackendError(f"cannot use device {device!r}: {cause}\n{advice()}") from error


def works(backend: Backend) -> bool:
    try:
        _use(backend)
    except Exception:
        return False
    return True


def _use(backend: Backend) -> None:
    result = torch.ones(1).to(backend.device) + 1
    backend.sync()
    result.cpu()
