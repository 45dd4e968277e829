"""Seeding that reaches XLA through torch, and what must not follow from it."""

import contextlib
import warnings

import pytest
import torch
import torch.nn.functional as F
import torch_xla.core.xla_model as xm
from torch_xla.utils.checkpoint import checkpoint

import xla_philox  # noqa: F401


def draw():
    return torch.rand(4, device="xla")


@pytest.fixture(autouse=True)
def start():
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        torch.xla.manual_seed(0)
        torch.manual_seed(0)
        yield


@contextlib.contextmanager
def cpu_restored(state=None):
    state = torch.get_rng_state() if state is None else state
    yield
    torch.set_rng_state(state)


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("reused", [False, True])
def test_restoring_the_cpu_takes_a_seed_back(seed, reused):
    with cpu_restored():
        saved = torch.get_rng_state() if reused else None
        for _ in range(3):
            with cpu_restored(saved):
                torch.manual_seed(seed)
                draw()
                torch.seed()
            draw()
    assert xm.get_rng_state() == 12 << 64


def test_restoring_the_cpu_undoes_no_draw():
    with cpu_restored():
        draw()
    assert xm.get_rng_state() == 4 << 64


@pytest.mark.parametrize("set_state", [xm.set_rng_state, torch.xla.manual_seed])
def test_a_state_that_the_program_sets_stays(set_state):
    with cpu_restored():
        torch.manual_seed(1)
        set_state(7)
    assert xm.get_rng_state() == 7


def test_restoring_a_copy_warns_when_numbers_would_repeat():
    def step():
        torch.rand(1)
        with cpu_restored(torch.get_rng_state().clone()):
            torch.manual_seed(0)

    step()
    with pytest.warns(UserWarning, match="fork_rng"):
        step()


def test_resuming_both_states_does_not_warn():
    torch.rand(1)
    saved = torch.get_rng_state().clone(), xm.get_rng_state()
    for _ in range(2):
        torch.manual_seed(0)
        torch.set_rng_state(saved[0])
        xm.set_rng_state(saved[1])


@pytest.mark.parametrize(
    "checkpointed",
    [checkpoint, lambda *a: torch.utils.checkpoint.checkpoint(*a, use_reentrant=True)],
)
def test_a_seed_between_a_checkpoints_two_passes_stays(checkpointed):
    x = torch.ones(64).to("xla").requires_grad_()
    y = checkpointed(F.dropout, x)
    torch.manual_seed(5)
    with torch.autograd.set_multithreading_enabled(False):
        y.sum().backward()
    assert torch.equal(x.grad.cpu(), y.cpu())
    assert xm.get_rng_state() == 5


@pytest.mark.parametrize(
    ("options", "after_draw", "after_seed"),
    [
        ({}, 0, 0),
        ({"device_type": "xla"}, 0, 0),
        ({"devices": ["xla:0"], "device_type": "xla"}, 0, 0),
        ({"devices": []}, 4 << 64, 0),
        ({"enabled": False}, 4 << 64, 9),
    ],
)
def test_what_fork_rng_restores(options, after_draw, after_seed):
    for action, expected in ((draw, after_draw), (lambda: torch.manual_seed(9), after_seed)):
        torch.xla.manual_seed(0)
        with torch.random.fork_rng(**options):
            action()
        assert xm.get_rng_state() == expected


def test_saving_and_restoring_work_under_dynamo():
    def function(x):
        with cpu_restored():
            torch.manual_seed(1)
        with torch.random.fork_rng():
            torch.xla.manual_seed(2)
            x = x + draw()
        return x + draw()

    compiled = torch.compile(function, backend="openxla")
    assert not torch.equal(compiled(draw() * 0).cpu(), compiled(draw() * 0).cpu())
    assert xm.get_rng_state() == 16 << 64


def test_a_replica_seeds_forks_and_restores_only_its_own_device(python):
    script = """
        import threading, torch, torch_xla, xla_philox
        import torch_xla.core.xla_model as xm

        turn = threading.Barrier(4, timeout=60)

        def in_turn(rank, action):
            for other in range(4):
                if other == rank:
                    action()
                turn.wait()

        def worker(rank):
            def seed():
                torch.manual_seed(100 + rank)
                xm.set_rng_state(100 + rank)

            def others_go_on():
                turn.wait()
                torch.rand(1, device="xla")
                turn.wait()

            in_turn(rank, seed)
            assert xm.get_rng_state() == 100 + rank
            in_turn(rank, lambda: torch.manual_seed(200 + rank))
            assert xm.get_rng_state() == 200 + rank
            in_turn(rank, lambda: torch.xla.manual_seed_all(rank))
            for options in ({}, {"device_type": "xla"}):
                with torch.random.fork_rng(**options, enabled=rank == 0):
                    others_go_on()
                turn.wait()
            states = torch.xla.get_rng_state_all()
            others_go_on()
            if rank == 0:
                torch.xla.set_rng_state_all(states)
            turn.wait()
            assert xm.get_rng_state() == (12 << 64 | rank if rank else 0)
            in_turn(rank, lambda: print(rank, flush=True))

        if __name__ == "__main__":
            torch_xla.launch(worker, start_method="fork")
    """
    assert python(script, CPU_NUM_DEVICES="4").stdout.split() == ["0", "1", "2", "3"]


CHECKPOINT = """
    assert torch.xla is torch_xla
    for reentrant in (False, True):
        x = torch.ones(64).to("xla").requires_grad_()
        y = torch.utils.checkpoint.checkpoint(F.dropout, x, use_reentrant=reentrant)
        y.sum().backward()
        assert torch.equal(x.grad.cpu(), y.cpu())
    with torch.random.fork_rng(device_type="xla"):
        torch.manual_seed(3)
    assert torch_xla.core.xla_model.get_rng_state() == 8 << 64 | 101
"""


@pytest.mark.parametrize(
    "lines",
    [
        "import torch_xla, xla_philox; torch.xla = torch_xla",
        "import torch_xla, xla_philox; torch._register_device_module('xla', torch_xla)",
        "import torch_xla; torch._register_device_module('xla', torch_xla); import xla_philox",
    ],
)
def test_torch_xla_may_be_another_module(python, lines):
    python(f"\n    import torch, torch.nn.functional as F\n    {lines}{CHECKPOINT}")


@pytest.mark.parametrize(
    ("before", "seed"),
    [
        ("import torch_xla; torch.manual_seed(3); torch_xla.manual_seed(0)", 0),
        ("torch.manual_seed(-1)", 2**64 - 1),
        ("with torch.random.fork_rng(): torch.manual_seed(3)", 101),
    ],
)
def test_a_seed_from_before_the_import_counts(python, before, seed):
    script = f"import torch\n{before}\nimport xla_philox\nprint(torch.xla.initial_seed())"
    result = python(script)
    assert result.stdout == f"{seed}\n"
    assert ("starts from its own fixed seed" in result.stderr) == (seed == 101)
