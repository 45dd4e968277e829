"""Saves checkpoints on CUDA, and loads them on XLA as docs/porting.md says.

Each function returns the draw that comes next after the checkpoint.
"""

import shutil

import torch
import torch.distributed.checkpoint as dcp
from accelerate import Accelerator
from transformers import Trainer, TrainingArguments

from rngcert.checkpoints import add_xla_state


def run(device, folder):
    results = {}
    for resume in (with_dcp, with_accelerate, with_trainer):
        torch.manual_seed(2**40 + 1 if device == "cuda" else 0)
        torch.rand(3, device=device)
        results[resume.__name__] = resume(device, folder / resume.__name__)
    return results


def with_dcp(device, folder):
    key = "rng_0"
    if device == "cuda":
        dcp.save({key: torch.cuda.get_rng_state()}, checkpoint_id=folder)
    else:
        state = {key: torch.xla.get_rng_state()}
        dcp.load(state, checkpoint_id=folder)
        torch.xla.set_rng_state(state[key])
    return torch.rand(5, device=device)


def with_accelerate(device, folder):
    if device == "cuda":
        Accelerator().save_state(folder)
    else:
        add_xla_state(folder)
        Accelerator().load_state(folder)
    return torch.rand(5, device=device)


class Model(torch.nn.Linear):
    def forward(self, x):
        self.drawn = torch.rand(5, device=x.device)
        return (super().forward(x).sum(),)


def with_trainer(device, folder):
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
    trainer = Trainer(Model(2, 1), arguments, train_dataset=[{"x": torch.ones(2)}] * 4)
    if device == "cuda":
        trainer.train()
        shutil.rmtree(folder / "checkpoint-3")
    else:
        add_xla_state(folder / "checkpoint-2")
        trainer.train(resume_from_checkpoint=str(folder / "checkpoint-2"))
    return trainer.model.drawn
