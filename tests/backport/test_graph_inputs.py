"""Setting and restoring states must cost neither compiles nor a parameter for each layer."""

import pytest
import torch
import torch.nn.functional as F
import torch.utils.checkpoint
import torch_xla
import torch_xla.utils.checkpoint

import xla_philox  # noqa: F401
from rngcert_conformance.backend import load

BACKEND = load("xla", ["xla_philox"])
CHECKPOINTS = {
    "xla": torch_xla.utils.checkpoint.checkpoint,
    "reentrant": lambda *args: torch.utils.checkpoint.checkpoint(*args, use_reentrant=True),
    "hooks": lambda *args: torch.utils.checkpoint.checkpoint(*args, use_reentrant=False),
}


@pytest.mark.parametrize("layers", [4, 40])
@pytest.mark.parametrize(
    ("size", "run", "states"), [(64, False, 1), (2**17, False, 2), (64, True, 2)]
)
@pytest.mark.parametrize("kind", CHECKPOINTS)
def test_checkpointed_layers_share_their_state(kind, size, run, states, layers):
    """A large mask is recomputed from a second copy, or XLA would keep the first.

    If the forward pass has run, the backward pass has a state of its own beside that pass's.
    """
    with BACKEND.isolated():
        torch_xla.sync()
        y = x = torch.ones(size).to("xla").requires_grad_()
        for _ in range(layers):
            y = CHECKPOINTS[kind](F.dropout, y, 0.01)
        if run:
            y.sum().item()
        y.sum().backward()
        values = torch_xla._XLAC._get_tensors_xla_device_data_node([x.grad, y])[1]
        # The dropout's numbers have the same form, once for each graph.
        assert sum(value.dtype == torch.int32 for value in values) == states + 1 + run
        if size == 64:
            torch.testing.assert_close(x.grad.cpu(), y.cpu())


SETTERS = {
    "set_offset": lambda g, k: g.set_offset(g.get_offset() + 4 * k),
    "back": lambda g, k: g.set_offset(g.get_offset() - 4 * min(k, 1)),
    "manual_seed": lambda g, k: g.manual_seed(g.initial_seed() + k),
    "set_state": lambda g, k: g.set_state(
        g.clone_state().set_offset(g.get_offset() + 4 * k).get_state()
    ),
}


@pytest.mark.parametrize("name", SETTERS)
def test_a_setting_that_first_changes_nothing_causes_no_compile_later(name):
    generator, counts = torch.Generator("xla"), []
    for k in range(3):
        first = torch.rand(11, device="xla", generator=generator)
        SETTERS[name](generator, k)
        start = generator.clone_state()
        second = torch.rand(11, device="xla", generator=generator)
        both = torch.cat([first, second]).cpu()
        assert torch.equal(both[11:], torch.rand(11, device="xla", generator=start).cpu())
        counts.append(BACKEND.compile_count())
    assert counts == counts[:1] * 3
