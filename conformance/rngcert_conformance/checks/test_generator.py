"""The methods of `torch.Generator`."""

import copy
import pickle

import pytest
import torch

from rngcert_conformance import expect
from rngcert_conformance.backend import Backend
from rngcert_conformance.samplers import any_generator, rand, stream_left_alone, used_generator

COPIES = {
    "pickle": lambda generator: pickle.loads(pickle.dumps(generator)),
    "deepcopy": copy.deepcopy,
}

BAD_STATES = {
    "list": (TypeError, lambda state: state.tolist()),
    "float": (TypeError, lambda state: state.float()),
    "empty": (RuntimeError, lambda state: state[:0]),
    "short": (RuntimeError, lambda state: state[:-1]),
    "long": (RuntimeError, lambda state: torch.cat([state, state[:1]])),
    "strided": (RuntimeError, lambda state: state.repeat_interleave(2)[::2]),
}


def expect_independent_copy(
    backend: Backend, duplicate: torch.Generator, original: torch.Generator
) -> None:
    expect.same(duplicate.device, original.device, "the copy's device")
    expect.same(duplicate.initial_seed(), original.initial_seed(), "the copy's seed")
    numbers = rand(backend, original)
    expect.same(rand(backend, duplicate), numbers, "the original's next numbers")
    state = original.get_state()
    duplicate.manual_seed(1)
    expect.same(original.get_state(), state, "the original's state after the copy is seeded")


@pytest.mark.requirement("GEN-01")
def test_new_generator(backend: Backend) -> None:
    generator = backend.generator()
    expect.that(isinstance(generator, torch.Generator), "a torch.Generator", type(generator))
    expect.same(generator.device.type, backend.device.type, "the device type")
    expect.same(generator.initial_seed(), 67280421310721, "the seed")


@pytest.mark.requirement("GEN-02")
@pytest.mark.parametrize("seed", [0, 1, 2**32 + 5, 2**64 - 1])
def test_seed_decides_stream(backend: Backend, seed: int) -> None:
    generator = backend.generator()
    expect.that(generator.manual_seed(seed) is generator, "the generator back", "another object")
    numbers = rand(backend, generator)
    expect.same(generator.initial_seed(), seed, "initial_seed()")
    expect.same(rand(backend, backend.generator(seed)), numbers, "the numbers of that seed")
    for other in (seed ^ 1, seed ^ 2**31):
        other_numbers = rand(backend, backend.generator(other))
        expect.different(other_numbers, numbers, f"other numbers from seed {other}")


@pytest.mark.requirement("GEN-03")
@pytest.mark.parametrize("seed", [-1, -(2**63)])
def test_negative_seed_wraps(backend: Backend, seed: int) -> None:
    generator = backend.generator(seed)
    expect.same(generator.initial_seed(), seed + 2**64, "initial_seed()")
    wrapped = backend.generator(seed + 2**64)
    expect.same(generator.get_state(), wrapped.get_state(), "the state of the wrapped seed")


@pytest.mark.requirement("GEN-03")
@pytest.mark.parametrize("seed", [2**64, -(2**63) - 1, 1.5, "one", None])
def test_bad_seed(backend: Backend, seed: int) -> None:
    generator = any_generator(backend)
    state = generator.get_state()
    with expect.error(f"seed {seed!r}", RuntimeError, TypeError, ValueError, OverflowError):
        generator.manual_seed(seed)
    expect.same(generator.get_state(), state, "the state from before")


@pytest.mark.requirement("GEN-04")
def test_draws_advance(backend: Backend) -> None:
    generator = backend.generator(1)
    previous = rand(backend, generator)
    for _ in range(3):
        state = generator.get_state()
        numbers = rand(backend, generator)
        expect.different(numbers, previous, "new numbers from the next draw")
        expect.different(generator.get_state(), state, "a new state after a draw")
        previous = numbers


@pytest.mark.requirement("GEN-05")
@pytest.mark.presumes("GEN-04")
@pytest.mark.parametrize("seed", [1, 2])
def test_reseeding_restarts(backend: Backend, seed: int) -> None:
    generator, new = used_generator(backend, 1).manual_seed(seed), backend.generator(seed)
    expect.same(rand(backend, generator), rand(backend, new), "a new generator's numbers")
    expect.same(generator.get_state(), new.get_state(), "a new generator's state")


@pytest.mark.requirement("GEN-06")
def test_seed_method(backend: Backend) -> None:
    generator = used_generator(backend, 1)
    seed = generator.seed()
    expect.that(generator.initial_seed() == seed, "initial_seed() to equal seed()", "another seed")
    repeats = torch.equal(rand(backend, generator), rand(backend, backend.generator(seed)))
    expect.that(repeats, "the numbers of the seed that seed() returned", "other numbers")
    expect.different(used_generator(backend, 1).seed(), seed, "another seed from a second call")


@pytest.mark.requirement("GEN-07")
@pytest.mark.presumes("GEN-04")
def test_state_round_trip(backend: Backend) -> None:
    generator = used_generator(backend)
    state = generator.get_state()
    expect.same([state.dtype, state.device.type], [torch.uint8, "cpu"], "the state's type")
    numbers = [rand(backend, generator), rand(backend, generator)]
    for target in (generator, backend.generator(3)):
        expect.that(target.set_state(state) is target, "the generator back", "another object")
        expect.same([rand(backend, target), rand(backend, target)], numbers, "the same numbers")
        expect.same(target.initial_seed(), 2**40 + 7, "the saved seed")


@pytest.mark.requirement("GEN-07")
@pytest.mark.presumes("GEN-04")
def test_state_after_one_normal(backend: Backend) -> None:
    """Normals are made in pairs, so one is left over."""

    def normal(generator: torch.Generator) -> torch.Tensor:
        return torch.randn(1, device=backend.device, generator=generator).cpu()

    generator = backend.generator(1)
    normal(generator)
    state, following = generator.get_state(), normal(generator)
    for target in (generator, backend.generator(2)):
        expect.same(normal(target.set_state(state)), following, "the normal that followed")


@pytest.mark.requirement("GEN-07")
def test_state_is_a_copy(backend: Backend) -> None:
    generator = any_generator(backend)
    state = generator.get_state()
    saved = state.clone()
    generator.set_state(state)
    state.zero_()
    generator.get_state().zero_()
    expect.same(generator.get_state(), saved, "a state that ignores writes to its copies")


@pytest.mark.requirement("GEN-08")
@pytest.mark.parametrize("kind", BAD_STATES)
def test_bad_state(backend: Backend, kind: str) -> None:
    error, spoil = BAD_STATES[kind]
    bad_state = spoil(backend.generator(3).get_state())
    generator = any_generator(backend)
    state = generator.get_state()
    generator.set_state(state)  # A method that refuses every state has checked none.
    with expect.error(f"a state that is {kind}", error):
        generator.set_state(bad_state)
    expect.same(generator.get_state(), state, "the state from before")


@pytest.mark.requirement("GEN-09")
@pytest.mark.presumes("GEN-04")
def test_clone(backend: Backend) -> None:
    generator = used_generator(backend)
    expect_independent_copy(backend, generator.clone_state(), generator)


@pytest.mark.requirement("GEN-10")
@pytest.mark.presumes("GEN-04")
@pytest.mark.parametrize("how", COPIES)
def test_copy(backend: Backend, how: str) -> None:
    generator = used_generator(backend)
    expect_independent_copy(backend, COPIES[how](generator), generator)


@pytest.mark.requirement("GEN-11")
@pytest.mark.presumes("GEN-04", "OP-02")
def test_generators_are_separate(backend: Backend) -> None:
    alone = backend.generator(1)
    numbers = [rand(backend, alone), rand(backend, alone)]
    with stream_left_alone(backend):
        generator = backend.generator(1)
        first = rand(backend, generator)
        rand(backend, backend.generator(2))
    backend.manual_seed(3)
    rand(backend)
    expect.same([first, rand(backend, generator)], numbers, "the numbers that it gives alone")
