"""One training step of each of `models`, and what it drew and computed.

    python -m cuda_rig.steps [--compiled] [--model NAME] FILE    # on CUDA, under portable()
"""

import argparse
import contextlib
import itertools
import json
import traceback
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import torch
import torch.nn.functional as F

import rngcert

from . import models
from .draws import Draws

SEED = 2**40 + 20
GRADIENTS_KEPT = 500


class Setting(NamedTuple):
    model: str
    dtype: str = "float32"
    checkpointed: bool = False

    def __str__(self):
        return f"{self.model}-{self.dtype}" + "-checkpointed" * self.checkpointed


SETTINGS = [
    Setting(*each)
    for each in itertools.product(models.MODELS, ("float32", "bfloat16"), (False, True))
]


def prepare(setting, device):
    """The model and its inputs on the device."""
    dtype = getattr(torch, setting.dtype)
    model = models.build(setting.model).to(device, dtype)
    if isinstance(model, models.Pretrainable):
        model.model.tie_weights()  # The move to XLA unties them.
    if setting.checkpointed:
        model.use_checkpoints()
    inputs = {
        key: x.to(dtype if x.is_floating_point() else x.dtype).to(device)
        for key, x in model.inputs.items()
    }
    return model, inputs


def step(model, inputs, offset, sync=lambda: None):
    """The outcome of a forward and a backward pass. `offset()` gives the generator's."""
    with Draws(offset) as forward:
        logits = model(**inputs).float().flatten(end_dim=-2)
    loss = F.cross_entropy(logits, models.classes("labels", len(logits)).to(logits.device))
    with Draws(offset) as backward:
        loss.backward()
    sync()
    weights = [weight for _, weight in sorted(model.named_parameters()) if weight.grad is not None]
    gradients = torch.cat([weight.grad.cpu().float().flatten() for weight in weights])
    return {
        "draws": forward.listed(),
        "replayed": backward.listed(),
        "offset": offset(),
        "loss": loss.item(),
        "gradients": gradients[:: len(gradients) // GRADIENTS_KEPT | 1].tolist(),
    }


def on_cuda(setting, compiled=False, portable=True):
    model, inputs = prepare(setting, "cuda")
    if compiled:
        model.compile()
    torch.manual_seed(SEED)
    with rngcert.portable() if portable else contextlib.nullcontext():
        return step(model, inputs, torch.cuda.default_generators[0].get_offset)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compiled", action="store_true", help="with Inductor")
    parser.add_argument("--plain", action="store_true", help="without portable()")
    parser.add_argument("-k", default="", help="only settings whose name has this")
    parser.add_argument("file", type=Path)
    args = parser.parse_args()
    torch.backends.cudnn.allow_tf32 = False
    document = {
        "format": "rngcert-steps",
        "version": 1,
        "device": torch.cuda.get_device_name(),
        "versions": {package: version(package) for package in ("torch", "transformers")},
        "steps": {},
    }
    for setting in (each for each in SETTINGS if args.k in str(each)):
        try:
            outcome = on_cuda(setting, args.compiled, not args.plain)
        except Exception as error:
            traceback.print_exc()
            outcome = {"error": f"{type(error).__name__}: {error}".partition("\n")[0]}
        document["steps"][str(setting)] = outcome
        args.file.write_text(json.dumps(document))


if __name__ == "__main__":
    main()
