"""Random programs, run on XLA and on the CUDA model. RNGCERT_PROGRAMS sets how many."""

import contextlib
import os
from concurrent.futures import ThreadPoolExecutor

import torch
import torch.nn.functional as F
import torch_xla
from hypothesis import HealthCheck, Phase, given, reject, settings
from hypothesis import strategies as st
from torch.utils.checkpoint import checkpoint
from torch_xla.experimental.fori_loop import while_loop
from torch_xla.experimental.gradient_accumulation import gradient_accumulation
from torch_xla.experimental.scan import scan

import xla_philox  # noqa: F401
from rngcert_conformance.cuda_model import Stream
from rngcert_conformance.cuda_model.emulation import emulate

SHAPE = (4, 8)
ITERATIONS = 3


def in_view(x, **g):
    x = x.clone()
    x[1:3].uniform_(2, 3, **g)
    return x


# Each gives numbers of about the size of 1. Of a rejection sampler the model has only the offset.
OPS = {
    "rand": lambda x, **g: torch.rand(SHAPE, dtype=x.dtype, device=x.device, **g),
    "randn": lambda x, **g: torch.randn(SHAPE, dtype=x.dtype, device=x.device, **g),
    "randint": lambda x, **g: torch.randint(4, SHAPE, device=x.device, **g),
    "randperm": lambda x, **g: torch.randperm(8, device=x.device, **g).expand(SHAPE),
    "normal_": lambda x, **g: torch.empty_like(x).normal_(0.5, 2, **g),
    "exponential_": lambda x, **g: torch.empty_like(x).exponential_(2, **g),
    "bernoulli": lambda x, **g: torch.bernoulli(x / 4, **g),
    "multinomial": lambda x, **g: torch.multinomial(x.float(), 8, True, **g),
    "poisson": lambda x, **g: torch.poisson(x.float(), **g) * 0,
    "view": in_view,
    "dropout": lambda x: F.dropout(x, 0.25),
}


class Machine:
    """Runs blocks of steps. A step is a method's name and its arguments."""

    def run(self, block, x):
        """A sum in which every draw of the block counts."""
        total = x * 0
        for weight, (name, *arguments) in enumerate(block, start=1):
            result = getattr(self, name)(x, *arguments)
            total = total if result is None else total + weight * result
        return total

    def thread(self, x, block):
        block = [*block, ("draw", "rand", torch.float32, 0)]  # Or torch's seed would only wait.
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(self.run, block, x).result()

    def states(self):
        return [self.state(index) for index in range(3)]

    def skip(self, x, index, blocks):
        self.set(x, index, None, (self.state(index)[1] + 4 * blocks) % 2**64)

    def restored(self, x, index, block):
        state = self.state(index)
        result = self.run(block, x)
        self.set(x, index, *state)
        return result


class Model(Machine):
    device = "cpu"

    def __init__(self):
        self.streams = [Stream(seed) for seed in range(3)]

    def state(self, index):
        return self.streams[index].seed, self.streams[index].offset

    def set(self, x, index, seed, offset):
        self.streams[index] = Stream(self.state(index)[0] if seed is None else seed, offset)

    def torch_seed(self, x, seed):
        self.set(x, 0, seed, 0)

    def draw(self, x, name, dtype, index):
        with emulate(self.streams[0 if name == "dropout" else index]):
            return OPS[name](torch.ones(SHAPE, dtype=dtype)).float()

    def sync(self, x):
        pass

    def fork(self, x, block):
        return self.restored(x, 0, block)

    def checkpoint(self, x, reentrant, block):
        return 2 * self.run(block, x)

    def compiled(self, x, block):
        return self.run(block, x) + self.run(block, x)

    def loop(self, x, kind, block):
        return sum(self.run(block, x) * (1 + i) for i in range(ITERATIONS))


class Xla(Machine):
    device = "xla"

    def __init__(self):
        torch.xla.manual_seed(0)
        self.default = torch.xla.default_generators[0]
        self.generators = [None, *(torch.Generator("xla").manual_seed(seed) for seed in (1, 2))]

    def state(self, index):
        generator = self.generators[index] or self.default
        return generator.initial_seed(), generator.get_offset()

    def set(self, x, index, seed, offset):
        generator = self.generators[index] or self.default
        (generator if seed is None else generator.manual_seed(seed)).set_offset(offset)

    def torch_seed(self, x, seed):
        torch.manual_seed(seed)

    def draw(self, x, name, dtype, index):
        given = {"generator": self.generators[index]} if index and name != "dropout" else {}
        return OPS[name](torch.ones_like(x, dtype=dtype), **given).float()

    def sync(self, x):
        torch_xla.sync()

    def fork(self, x, block):
        with torch.random.fork_rng():
            return self.run(block, x)

    def checkpoint(self, x, reentrant, block):
        """The draws of the forward pass, plus those of the backward pass."""
        leaf = x.detach().clone().requires_grad_()
        y = checkpoint(lambda z: z * self.run(block, x), leaf, use_reentrant=reentrant)
        y.sum().backward()
        return y.detach() + leaf.grad

    def compiled(self, x, block):
        def function(x):
            return sum(weight * self.draw(x, *step[1:]) for weight, step in enumerate(block, 1))

        torch.compiler.reset()
        compiled, before = torch.compile(function, backend="openxla"), self.states()
        try:
            return compiled(x) + compiled(x)
        except RuntimeError as error:
            # A draw from a generator into a view may be refused, but must not miss.
            assert "reserve_rows" in str(error)
            assert any(name == "view" and index for _, name, _, index in block)
        for index, state in enumerate(before):
            self.set(x, index, *state)
        return function(x) + function(x)

    def loop(self, x, kind, block):
        weights = torch.arange(1.0, ITERATIONS + 1).view(-1, 1, 1).repeat(1, *SHAPE).to("xla")
        if kind == "scan":
            return scan(lambda c, w: (c + w * self.run(block, x=w * 0 + 1), c * 2), x * 0, weights)[
                0
            ]
        if kind == "while":

            def body(i, total):
                return i + 1, total + i * self.run(block, x)

            return while_loop(lambda i, _: i <= ITERATIONS, body, (x[0, 0] * 1, x * 0))[1]
        model = torch.nn.ParameterList([torch.ones(SHAPE)]).to("xla")
        gradient_accumulation(
            lambda w: (model[0] * w * self.run(block, x)).sum(), (weights,), model
        )
        return model[0].grad * ITERATIONS


def step(name, *arguments):
    return st.tuples(st.just(name), *arguments)


def block(*steps):
    return st.lists(st.one_of(*steps), min_size=1, max_size=3)


def draw(index, ops=tuple(OPS)):
    dtypes = [torch.float32, torch.bfloat16, torch.float16, torch.float64]
    return step("draw", st.sampled_from(ops), st.sampled_from(dtypes), index)


INDEX = st.integers(0, 2)
SEED = st.integers(0, 2**64 - 1)
OFFSET = st.sampled_from([0, 40, 2**34 - 4, 2**64 - 8])
SIMPLE = (
    draw(INDEX),
    draw(INDEX),
    step("set", INDEX, SEED, OFFSET),
    step("skip", INDEX, st.integers(-2, 2)),
    step("torch_seed", SEED),
)
TRACEABLE = (*SIMPLE, step("fork", block(*SIMPLE)), step("restored", INDEX, block(*SIMPLE)))
WHOLE = (
    *TRACEABLE,
    step("sync"),
    # As on CUDA, a checkpoint replays only the default generator.
    step("checkpoint", st.booleans(), block(draw(st.just(0)))),
    step("compiled", block(draw(INDEX), draw(INDEX, ["view"]))),
    *(step("loop", st.just(kind), block(*TRACEABLE)) for kind in ("scan", "while", "accumulate")),
)
PROGRAMS = st.lists(
    st.one_of(*WHOLE, step("thread", block(*WHOLE)), step("fork", block(*WHOLE))),
    min_size=3,
    max_size=6,
)


@contextlib.contextmanager
def unless_refused():
    """scan refuses a body if it cannot tell a seed that the body sets from one that it keeps."""
    try:
        yield
    except RuntimeError as error:
        if "that seed has changed" not in str(error):
            raise
        reject()
    finally:
        torch_xla._XLAC._clear_pending_irs(str(torch_xla.device()))


@settings(
    max_examples=int(os.environ.get("RNGCERT_PROGRAMS", 25)),
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.generate],  # Shrinking would take many minutes.
    suppress_health_check=list(HealthCheck),
)
@given(PROGRAMS)
def test_a_program_gives_the_models_values_and_states(program):
    runs = []
    for machine in (Model(), Xla()):
        with unless_refused():
            x = torch.ones(SHAPE).to(machine.device)
            steps = [(machine.run([step], x), machine.states()) for step in program]
            torch_xla.sync()
            runs.append(([values.cpu() for values, _ in steps], [states for _, states in steps]))
    assert runs[1][1] == runs[0][1]
    torch.testing.assert_close(runs[1][0], runs[0][0], rtol=1e-4, atol=1e-4)
