"""Two real training programs, and checks that they repeat, resume and checkpoint exactly.

Run as `training.py PROGRAM DTYPE FOLDER`, since the lowering is chosen once for a process.
"""

import contextlib
import itertools
import sys
import time
from pathlib import Path

import torch
import torch.nn.functional as F
import torch_xla
import torch_xla.core.xla_model as xm
from torch_xla.distributed.parallel_loader import MpDeviceLoader
from torch_xla.utils.checkpoint import checkpoint
from torchvision.datasets import FakeData
from torchvision.transforms import ToTensor

import xla_philox  # noqa: F401

STEPS, STOP, ACCUMULATION, BATCH = 6, 3, 2, 4


class Images(FakeData):
    """Unmodified, it saves the CPU's state, seeds and restores. Here it also forks, slowly."""

    def __init__(self, size):
        super().__init__(size, (3, 8, 8), 10, ToTensor())

    def __getitem__(self, index):
        with torch.random.fork_rng():
            time.sleep(0.002)
        image, label = super().__getitem__(index)
        return {"pixel_values": image, "labels": int(label)}


class Stored(Images):
    """FakeData's pixels come from the CPU's generator, which checkpointing in another thread sets.

    So they vary from run to run on any device. This keeps its calls, and fixes its pixels.
    """

    def __init__(self, size):
        super().__init__(size)
        self.items = [Images.__getitem__(self, index) for index in range(size)]

    def __getitem__(self, index):
        super().__getitem__(index)
        return self.items[index]


class Record:
    """The gradients of each step, and each mask that one dropout module makes in training."""

    def __init__(self):
        self.gradients, self.masks = [], []

    def watch(self, dropout):
        def hook(module, _, output):
            if module.training and torch._C._current_graph_task_id() == -1:
                self.masks.append(output == 0)

        dropout.register_forward_hook(hook)

    def note(self, model):
        self.gradients.append(torch.cat([p.grad.flatten() for p in model.parameters()]))

    def finish(self):
        torch_xla.sync()
        self.gradients = torch.stack([x.cpu().float() for x in self.gradients])
        self.masks = torch.stack([x.cpu().flatten() for x in self.masks])
        self.state = xm.get_rng_state()
        return self


class Network(torch.nn.Module):
    def __init__(self, checkpointed):
        super().__init__()
        self.checkpointed, self.dropout = checkpointed, torch.nn.Dropout(0.3)
        self.first, self.last = torch.nn.Linear(192, 32), torch.nn.Linear(32, 10)
        self.blocks = torch.nn.ModuleList(
            torch.nn.Sequential(torch.nn.Linear(32, 32), torch.nn.Tanh(), dropout)
            for dropout in (self.dropout, *(torch.nn.Dropout(0.3) for _ in range(5)))
        )

    def forward(self, x):
        x = self.first(x.flatten(1))
        for block in self.blocks:
            x = x + (checkpoint(block, x) if self.checkpointed and self.training else block(x))
        return self.last(x)


def plain_loop(dtype, folder, checkpointed, stop=STEPS, resume=False):
    data, record = Stored(STEPS * ACCUMULATION * BATCH), Record()
    torch.manual_seed(0)
    model = Network(checkpointed).to("xla")
    # At a higher rate, training itself would magnify bfloat16's rounding from step to step.
    optimizer = torch.optim.SGD(model.parameters(), lr=0.002, momentum=0.9)
    record.watch(model.dropout)
    start = 0
    if resume:
        start, weights, moments, state = torch.load(folder / "saved.pt")
        model.load_state_dict(weights)
        optimizer.load_state_dict(moments)
        xm.set_rng_state(state)

    def batches(indices):
        loader = torch.utils.data.DataLoader(data, BATCH, sampler=indices)
        return iter(MpDeviceLoader(loader, torch_xla.device()))

    def loss(batch):
        with torch.autocast("xla", torch.bfloat16, enabled=dtype == "bfloat16"):
            return F.cross_entropy(model(batch["pixel_values"]), batch["labels"])

    training = batches(range(start * ACCUMULATION * BATCH, len(data)))
    for _ in range(start, stop):
        for batch in itertools.islice(training, ACCUMULATION):
            loss(batch).backward()
        record.note(model)
        optimizer.step()
        optimizer.zero_grad()
        # As Lightning's isolate_rng does it.
        cpu_state = torch.get_rng_state()
        torch.manual_seed(1)
        with torch.no_grad():
            model.eval()
            for batch in batches(range(BATCH)):
                (loss(batch) + torch.rand((), device="xla")).item()
            model.train()
        torch.set_rng_state(cpu_state)
    list(training)
    saved = stop, model.state_dict(), optimizer.state_dict(), xm.get_rng_state()
    xm.save(saved, str(folder / "saved.pt"))
    return record.finish()


def trainer(dtype, folder, checkpointed, stop=STEPS, resume=False):
    import transformers

    data, record = Stored(STEPS * ACCUMULATION * BATCH), Record()

    class Callback(transformers.TrainerCallback):
        def on_pre_optimizer_step(self, *_, model, **__):
            record.note(model)

        def on_step_end(self, _, state, control, **__):
            if state.global_step == stop:
                control.should_save = control.should_training_stop = True

    transformers.set_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 32, "image_size": 8, "patch_size": 4}
    config = transformers.ViTConfig(
        **sizes,
        num_hidden_layers=2,
        num_attention_heads=2,
        num_labels=10,
        hidden_dropout_prob=0.3,
        attention_probs_dropout_prob=0.3,
    )
    model = transformers.ViTForImageClassification(config).to(getattr(torch, dtype))
    saved = str(folder / f"checkpoint-{STOP}") if resume else None
    if saved:
        # ViT renames its weights as it saves them, and Trainer does not name them back.
        model.load_state_dict(type(model).from_pretrained(saved).state_dict())
    record.watch([m for m in model.modules() if isinstance(m, torch.nn.Dropout)][-1])
    arguments = transformers.TrainingArguments(
        output_dir=str(folder),
        max_steps=STEPS,
        per_device_train_batch_size=BATCH,
        gradient_accumulation_steps=ACCUMULATION,
        activation_checkpointing=checkpointed,
        eval_strategy="steps",
        eval_steps=2,
        save_strategy="no",
        optim="sgd",
        learning_rate=0.002,
        train_sampling_strategy="sequential",
        dataloader_pin_memory=False,
        disable_tqdm=True,
        report_to="none",
    )
    run = transformers.Trainer(
        model, arguments, train_dataset=data, eval_dataset=Stored(BATCH), callbacks=[Callback()]
    )
    assert isinstance(run.get_train_dataloader(), MpDeviceLoader)
    with contextlib.redirect_stdout(None):
        run.train(resume_from_checkpoint=saved)
    return record.finish()


def check(program, dtype, folder):
    whole, again = (program(dtype, folder, True) for _ in range(2))
    assert whole.gradients.shape[0] == STEPS and whole.gradients.isfinite().all()
    assert torch.equal(again.gradients, whole.gradients), "It does not repeat from its seed."
    assert len(whole.masks) >= STEPS * ACCUMULATION
    assert len(whole.masks.unique(dim=0)) == len(whole.masks), "It reuses a mask."

    parts = [program(dtype, folder, True, stop=STOP), program(dtype, folder, True, resume=True)]
    assert torch.equal(torch.cat([part.masks for part in parts]), whole.masks)
    assert torch.equal(torch.cat([part.gradients for part in parts]), whole.gradients)
    assert parts[1].state == whole.state, "It does not resume."

    plain = program(dtype, folder, False)
    assert torch.equal(plain.masks, whole.masks) and plain.state == whole.state
    # XLA fuses the two graphs differently. A wrong mask is off by more than a tenth.
    error = (plain.gradients - whole.gradients).norm(dim=1) / plain.gradients.norm(dim=1)
    assert error.max() < {"float32": 1e-5, "bfloat16": 0.03}[dtype], error


if __name__ == "__main__":
    check(globals()[sys.argv[1]], sys.argv[2], Path(sys.argv[3]))
