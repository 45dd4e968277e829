"""Several devices in one process, launched workers, and sharding."""

import functools

import pytest
import torch

from rngcert_conformance import expect
from rngcert_conformance.backend import Backend, GraphBackend
from rngcert_conformance.samplers import SAMPLERS, SHAPE, compiled, ones, rand, several_devices

COLLECTIVES = ("all-", "collective-", "reduce-scatter", "ragged-all-to-all", "send", "recv")
#: A slice of one of these costs only the slice, however large the whole is.
FREE_TO_SLICE = ("broadcast", "iota")

#: More elements than any GPU geometry has threads, so that shards span several of its passes.
SHARDED_SHAPE = (1024, 1280)
SHARDED = [("rand", 0), ("rand", 1), ("randn", 0), ("randint", 0), ("bernoulli", 0), ("dropout", 0)]


def rand_on(device: torch.device, generator: torch.Generator | None = None) -> torch.Tensor:
    return torch.rand(SHAPE, device=device, generator=generator).cpu()


def seeds(backend: Backend) -> list[int]:
    return [generator.initial_seed() for generator in backend.default_generators()]


def worker(backend: Backend, rank: int) -> list[list[list[float]]]:
    """The numbers of the default generator, then of a new one, both seeded with the rank."""
    backend.manual_seed(rank)
    generator = backend.generator(rank)
    return [rand(backend, source).tolist() for source in (None, None, generator, generator)]


#: Their number, once this process has started to shard.
_shards = 0


def start_sharding(backend: GraphBackend) -> int:
    global _shards
    if not _shards:
        backend.request_devices(4)
        _shards = backend.start_sharding()
    if _shards < 2:
        pytest.skip("unsupported: multi_device")
    return _shards


@pytest.mark.requirement("DEV-01")
@pytest.mark.fresh_process
def test_one_generator_per_device(backend: Backend) -> None:
    first, second = several_devices(backend)[:2]
    backend.module.manual_seed_all(1)
    numbers = [rand_on(first), rand_on(first)]
    expect.same(rand_on(second), numbers[0], "the start of the stream on an unused device")
    with backend.module.device(second):
        backend.module.manual_seed(2)
    expect.same(seeds(backend)[:2], [1, 2], "the seeds after one device is seeded")
    backend.module.set_rng_state(backend.generator(1).get_state(), second)
    state = backend.module.get_rng_state(first)
    expect.same(rand_on(second), numbers[0], "the numbers of the state given to one device")
    expect.same(backend.module.get_rng_state(first), state, "the other device left alone")
    generator = torch.Generator(second).manual_seed(1)
    expect.same(generator.device, second, "the generator's device")
    seen = [rand_on(second, generator), rand_on(first, generator)]
    expect.same(seen, numbers, "one generator's stream across two devices")


@pytest.mark.requirement("DEV-02")
@pytest.mark.fresh_process
def test_seeding_reaches_every_device(backend: Backend) -> None:
    last = several_devices(backend)[-1]
    module, count = backend.module, len(backend.devices())
    rand_on(last)
    torch.manual_seed(1)
    expect.same(seeds(backend), [1] * count, "the seeds after torch.manual_seed(1)")
    module.manual_seed_all(2)
    expect.same(seeds(backend), [2] * count, "the seeds after manual_seed_all(2)")
    states = module.get_rng_state_all()
    with torch.random.fork_rng(range(count), device_type=backend.device.type):
        seed = torch.seed()
        expect.that(seeds(backend) == [seed] * count, "torch.seed() on each device", "other seeds")
    expect.same(module.get_rng_state_all(), states, "the states from before fork_rng")
    module.seed_all()
    agree = len(set(seeds(backend))) == 1 and seeds(backend)[0] != 2
    expect.that(agree, "one new seed on every device after seed_all()", "other seeds")
    module.set_rng_state_all(states)
    expect.same(seeds(backend), [2] * count, "the seeds after set_rng_state_all")


@pytest.mark.requirement("DEV-03")
@pytest.mark.fresh_process
def test_launch(backend: GraphBackend) -> None:
    backend.request_devices(4)
    torch.manual_seed(99)
    results = torch.tensor(backend.launch(functools.partial(worker, backend)))
    expect.that(len(results) >= len(backend.devices()), "a worker for each device", len(results))
    for rank, numbers in enumerate(results):
        generator = backend.generator(rank)
        stream = torch.stack([rand(backend, generator), rand(backend, generator)])
        expect.same(numbers[:2], stream, f"seed {rank} from worker {rank}'s default generator")
        expect.same(numbers[2:], stream, f"seed {rank} from worker {rank}'s own generator")


@pytest.mark.requirement("DEV-04")
@pytest.mark.fresh_process(shared=True)
@pytest.mark.parametrize(("name", "dim"), SHARDED)
def test_sharded_values(backend: GraphBackend, name: str, dim: int) -> None:
    start_sharding(backend)
    backend.manual_seed(1)
    whole = [SAMPLERS[name](ones(backend, SHARDED_SHAPE)).cpu(), backend.get_rng_state()]
    backend.manual_seed(1)
    drawn = backend.shard(SAMPLERS[name](backend.shard(ones(backend, SHARDED_SHAPE), dim)), dim)
    state = backend.get_rng_state()
    backend.sync()
    expect.same([drawn, state], whole, "the numbers and the state of the unsharded draw")


@pytest.mark.requirement("DEV-05")
@pytest.mark.fresh_process(shared=True)
@pytest.mark.parametrize(("name", "dim"), SHARDED)
def test_sharded_work(backend: GraphBackend, name: str, dim: int) -> None:
    shards = start_sharding(backend)
    x = backend.shard(ones(backend, SHARDED_SHAPE), dim)
    program = backend.device_program(backend.shard(SAMPLERS[name](x), dim))
    collectives = sorted({opcode for opcode, _ in program if opcode.startswith(COLLECTIVES)})
    expect.that(not collectives, "no collective", collectives)
    size, opcode = max((size, opcode) for opcode, size in program if opcode not in FREE_TO_SLICE)
    limit = x.numel() // shards
    expect.that(size <= limit, f"nothing larger than a shard of {limit}", f"{opcode} of {size}")


@pytest.mark.requirement("DEV-06")
@pytest.mark.fresh_process(shared=True)
def test_compiled_and_sharded(backend: GraphBackend) -> None:
    def function(x: torch.Tensor) -> torch.Tensor:
        return SAMPLERS["dropout"](x) * torch.rand_like(x)

    start_sharding(backend)
    backend.manual_seed(1)
    numbers = [function(ones(backend)).cpu() for _ in range(2)] + [rand(backend)]
    call, x = compiled(backend, function), backend.shard(ones(backend), 0)
    backend.manual_seed(1)
    seen = [call(x).cpu() for _ in range(2)] + [rand(backend)]
    expect.same(seen, numbers, "the numbers of the plain function on a whole tensor")
