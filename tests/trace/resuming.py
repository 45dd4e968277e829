"""Saves checkpoints on CUDA, and loads them on XLA with the snippets of docs/porting.md.

Each function returns the draw that comes next after the checkpoint.
"""

import re
from pathlib import Path

import pytest
import torch
import torch.distributed.checkpoint as dcp
from accelerate import Accelerator
from transformers import Trainer, TrainingArguments

PAGE = Path(__file__).parents[2] / "docs" / "porting.md"


def run(device, folder):
    results = {}
    for resume in (with_dcp, with_accelerate, with_trainer):
        torch.manual_seed(2**40 + 1 if device == "cuda" else 0)
        torch.rand(3, device=device)
        results[resume.__name__] = resume(device, folder / resume.__name__)
    return results


def snippet(word, **names):
    blocks = re.findall(r"^```python\n(.*?)^```", PAGE.read_text(), re.M | re.S)
    (code,) = (block for block in blocks if word in block)
    exec(code, {"torch": torch, **names})


def with_dcp(device, folder):
    if device == "cuda":
        dcp.save({"rng_0": torch.cuda.get_rng_state()}, checkpoint_id=folder)
    else:
        snippet("dcp.load", folder=folder, rank=0)
    return torch.rand(5, device=device)


def with_accelerate(device, folder):
    if device == "cuda":
        Accelerator().save_state(folder)
    else:
        torch.manual_seed(0)
        Accelerator().load_state(folder)
        assert torch.xla.default_generators[0].get_offset() == 0, "it needs no recipe any more"
        snippet("load_state", folder=folder, accelerator=Accelerator())
    return torch.rand(5, device=device)


class Model(torch.nn.Linear):
    def forward(self, x):
        self.drawn = torch.rand(5, device=x.device)
        return (super().forward(x).sum(),)


def make_trainer(folder):
    arguments = TrainingArguments(
        output_dir=folder,
        max_steps=3,
        save_steps=2,
        per_device_train_batch_size=1,
        optim="sgd",
        max_grad_norm=0,
        dataloader_pin_memory=False,
        disable_tqdm=True,
        report_to="none",
    )
    return Trainer(Model(2, 1), arguments, train_dataset=[{"x": torch.ones(2)}] * 4)


def with_trainer(device, folder):
    trainer = make_trainer(folder)
    if device == "cuda":
        trainer.train()
    else:
        with pytest.raises(KeyError, match="xla"):
            make_trainer(folder).train(resume_from_checkpoint=str(folder / "checkpoint-2"))
        snippet("trainer.train", folder=str(folder / "checkpoint-2"), trainer=trainer)
    assert trainer.model.drawn.device.type == device
    return trainer.model.drawn
