"""Faults in the methods of torch.Generator."""

import time

import torch

from .inject import Kernels, Real, XlaKernels, adapter, fault, generator_methods, skip_ahead, wrap


@fault("GEN-01", "new_generator", raises="not an accelerator")
def no_generator(backend):
    def generator(self, seed=None):
        raise RuntimeError("device type not an accelerator")

    return adapter(backend, generator=generator)


@fault("GEN-01", "new_generator")
def new_generator_starts_at_zero(backend):
    return adapter(backend, generator=lambda self, seed=0: Real().manual_seed(seed))


@fault("GEN-02", "seed_decides_stream[4294967301]")
def truncated_seed(backend):
    return generator_methods(backend, manual_seed=lambda g, s: Real.manual_seed(g, s % 2**32))


@fault("GEN-03", "negative_seed_wraps[-1]")
def negative_seed_loses_its_sign(backend):
    return generator_methods(backend, manual_seed=lambda g, s: Real.manual_seed(g, abs(s)))


@fault("GEN-03", "bad_seed[18446744073709551616]")
def huge_seed_wraps(backend):
    return generator_methods(backend, manual_seed=lambda g, s: Real.manual_seed(g, s % 2**64))


@fault("GEN-04", "draws_advance")
def generator_never_advances(backend):
    def rand(original, *args, generator, **kwargs):
        return original(*args, generator=generator.clone_state(), **kwargs)

    return Kernels(rand=rand)


@fault("GEN-05", "reseeding_restarts[1]")
def same_seed_again_does_nothing(backend):
    def manual_seed(self, seed):
        return self if seed == self.initial_seed() else Real.manual_seed(self, seed)

    return generator_methods(backend, manual_seed=manual_seed)


@fault("GEN-06", "seed_method")
def seed_is_predictable(backend):
    return generator_methods(
        backend, seed=lambda g: g.manual_seed(g.initial_seed() + 1).initial_seed()
    )


@fault("GEN-07", "state_round_trip", on="xla")
def state_without_the_offset(backend):
    return generator_methods(backend, get_state=lambda g: Real.get_state(g)[:8])


@fault("GEN-08", "bad_state[long]")
def long_state_is_cut_to_size(backend):
    def set_state(self, state):
        return Real.set_state(self, state[: len(self.get_state())])

    return generator_methods(backend, set_state=set_state)


@fault("GEN-09", "clone")
def clone_shares_state(backend):
    return generator_methods(backend, clone_state=lambda g: g)


@fault("GEN-10", "copy[deepcopy]")
def copy_keeps_only_the_seed(backend):
    return generator_methods(
        backend, __deepcopy__=lambda g, memo: Real().manual_seed(g.initial_seed())
    )


@fault("GEN-11", "generators_are_separate")
def seeding_a_generator_seeds_the_default(backend):
    def manual_seed(self, seed):
        torch.manual_seed(seed)
        return Real.manual_seed(self, seed)

    return generator_methods(backend, manual_seed=manual_seed)


@fault("GEN-12", "threads_share_no_numbers[explicit]")
def no_lock(backend):
    def rand(original, *args, generator, **kwargs):
        scratch = generator.clone_state()
        numbers = original(*args, generator=scratch, **kwargs)
        time.sleep(0.005)  # Lets another thread read the stale state.
        generator.set_state(scratch.get_state())
        return numbers

    return wrap(torch, "rand", rand)  # Kernels would reach only this thread.


@fault("PHX-01", "state_layout", on="xla")
def offset_before_seed(backend):
    return generator_methods(
        backend,
        get_state=lambda g: Real.get_state(g).roll(8),
        set_state=lambda g, state: Real.set_state(g, state.roll(8)),
    )


@fault("PHX-02", "seed_only_state", on="xla")
def short_state_keeps_the_offset(backend):
    def set_state(self, state):
        return Real.set_state(self, torch.cat([state, self.get_state()[len(state) :]]))

    return generator_methods(backend, set_state=set_state)


@fault("PHX-03", "set_offset[4294967304]", on="xla")
def offset_has_32_bits(backend):
    return generator_methods(backend, set_offset=lambda g, n: Real.set_offset(g, n % 2**32))


@fault("PHX-04", "bad_offset[7]", on="xla")
def offset_is_rounded(backend):
    return generator_methods(backend, set_offset=lambda g, n: Real.set_offset(g, n // 4 * 4))


@fault("PHX-05", "bad_offset_keeps_seed", on="xla")
def seed_is_taken_before_the_offset_is_checked(backend):
    return generator_methods(
        backend, set_state=lambda g, state: Real.set_state(Real.set_state(g, state[:8]), state)
    )


@fault("PHX-06", "reseeding_zeroes_offset", on="xla")
@fault("GEN-05", "reseeding_restarts[2]", on="xla")
def reseeding_keeps_the_offset(backend):
    def manual_seed(self, seed):
        offset = self.get_offset()
        return Real.manual_seed(self, seed).set_offset(offset)

    return generator_methods(backend, manual_seed=manual_seed)


@fault("PHX-07", "every_seed_bit", on="xla")
@fault("CUDA-15", "draw[seed-0x100000000]", on="xla")
def key_is_half_the_seed(backend):
    def rand(original, *args, generator=None, **kwargs):
        if generator is not None:
            narrow = backend.generator(generator.initial_seed() % 2**32)
            narrow.set_offset(generator.get_offset())
            skip_ahead(generator)
            generator = narrow
        return original(*args, generator=generator, **kwargs)

    return XlaKernels(rand=rand)


@fault("PHX-08", "replay[rand]", on="xla")
def hidden_counter_beside_the_offset(backend):
    calls = iter(range(100))

    def rand(original, *args, **kwargs):
        return original(*args, **kwargs).cpu().roll(next(calls))

    return Kernels(rand=rand)


@fault("PHX-09", "empty_draw_is_free[uniform_]", on="xla")
@fault("CUDA-16", "draw[rand-after-empty]", on="xla")
def empty_draw_advances(backend):
    def draw(original, *args, generator=None, **kwargs):
        numbers = original(*args, generator=generator, **kwargs)
        if numbers.numel() == 0:
            skip_ahead(generator)
        return numbers

    return XlaKernels(rand=draw, uniform_=draw)


@fault("PHX-10", "graphsafe_get_state", on="xla")
def graphsafe_state_is_a_copy(backend):
    return generator_methods(backend, graphsafe_get_state=Real.clone_state)


@fault("OP-16", "dispatch_key", on="xla")
@fault("OP-15", "generator_on_cpu_tensor[rand]", on="xla")
def cpu_generator_in_disguise(backend):
    disguised = type("Disguised", (Real,), {"device": backend.device})
    return adapter(backend, generator=lambda self, seed: disguised().manual_seed(seed))
