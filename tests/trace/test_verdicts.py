"""Short scripts whose verdicts were once wrong. Each gets `RUN`, which names the run."""

import textwrap

import pytest

from . import running

START = """\
import os, random, subprocess, sys, threading
import numpy as np, torch, torch.nn.functional as F
from support import *
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader, DistributedSampler
RUN = sys.argv[1]
A = RUN == "a"
torch.manual_seed(0)
"""
THREADS = """
    def draw(seed, times):
        generator = torch.Generator().manual_seed(seed)
        for _ in range(times):
            torch.rand(2, generator=generator)
    threads = [threading.Thread(target=draw, args=x) for x in {}]
    [x.start() for x in threads], [x.join() for x in threads]
"""
COMPILED = """
    function = lambda x: F.dropout(x, 0.1 if A else {}) + torch.rand_like(x)
    (torch.compile(function, backend="openxla") if A or {} else function)(torch.ones(8).to("xla"))
"""

#: The first finding of `diff` between the runs "a" and "b", or None if they agree.
DIFFS = {
    "seeds_in_another_order": (
        "Another seed",
        """
        for seed in (1, 2, 3) if A else (3, 1, 2):
            torch.rand(2, generator=torch.Generator().manual_seed(seed))
        """,
    ),
    "numpys_seeds_in_another_order": (
        "An extra draw",
        """
        for seed in (1, 2, 3) if A else (3, 1, 2):
            np.random.default_rng(seed).random()
        """,
    ),
    "other_bounds": (
        "Another argument",
        "torch.randint(0, 10, (4,)) if A else torch.randint_like(torch.arange(4), 0, 1000)",
    ),
    "other_scale": ("Another argument", "torch.randn(4) if A else torch.empty(4).normal_(0, 2)"),
    "bounds_spelled_otherwise": (None, "torch.randint(*(0, 10) if A else (10,), (4,))"),
    "a_fill_for_a_factory": (None, "torch.randint(9, (4,)) if A else torch.arange(4).random_(9)"),
    "compiled_with_another_rate": ("Another argument", COMPILED.format(0.5, True)),
    "eager_with_another_rate": ("Another argument", COMPILED.format(0.5, False)),
    "a_loop_with_another_rate": (
        "Another argument",
        """
        from torch_xla.experimental.scan import scan
        x = torch.ones(2, 8).to("xla").requires_grad_()
        scan(lambda carry, x: (carry + F.dropout(x, 0.1 if A else 0.5), x * carry), x[0], x)
        """,
    ),
    "rows_with_another_scale": (
        "Another argument",
        'torch.xla.batched_normal_(torch.empty(2, 4, device="xla"), {}, std=1 if A else 2)',
    ),
    "a_thread_that_draws_more": ("An extra draw", THREADS.format("[(1, 3 if A else 30)]")),
    "threads_that_swap_seeds": ("Another seed", THREADS.format("[(1 + A, 9), (2 - A, 9)]")),
    "threads_that_race": (None, THREADS.format("[(1, 200), (2, 200)]")),
    "workers_that_serve_more_steps": (
        "An extra draw",
        """
        network, data = model(dropout=0), Samples(lambda index: torch.rand(()), length=30)
        for _, batch in zip(range(3 if A else 30), DataLoader(data, num_workers=1)):
            step(network, batch)
        """,
    ),
    "workers_that_fetch_further_ahead": (
        None,
        """
        network, data = model(), Samples(lambda index: np.random.rand(), length=30)
        loader = DataLoader(data, num_workers=2, prefetch_factor=2 if A else 6)
        for _, batch in zip(range(3), loader):
            step(network, batch)
        """,
    ),
    "numpy_draws_more": (
        "Other draws from NumPy's generator",
        "np.random.seed(0), np.random.rand(3 if A else 4)",
    ),
    "numpy_is_saved_in_one_run": (
        None,
        "np.random.seed(0), np.random.rand(), A and np.random.get_state(), np.random.rand()",
    ),
    "philox_with_a_key": (None, "np.random.Generator(np.random.Philox(key=3)).random()"),
    "an_import_that_draws": (None, "torch.rand(1), A and np.random.seed(0); import jax"),
    "an_import_that_shifts_later_draws": (
        "Other draws from NumPy's generator",
        "np.random.seed(0), A and __import__('jax'), np.random.rand()",
    ),
    "a_validation_loader": (
        "A loader takes a seed from the global generator",
        """
        if not A:
            list(DataLoader(range(2)))  # the user's line
        torch.rand(2)
        """,
    ),
    "a_loader_whose_idle_seeds_lag": (
        None,
        """
        own = torch.Generator().manual_seed(3)
        A or torch.no_grad()(list)(DataLoader(range(1), generator=own))
        for epoch in range(3):
            sampler = DistributedSampler(range(4), 1, 0, seed=9 + epoch)
            list(DataLoader(range(4), sampler=sampler, generator=own))
        """,
    ),
    "one_more_word_or_a_whole_twist": (
        "Other draws from NumPy's generator",
        "np.random.seed(0), np.random.randint(2, size=1 if A else 625)",
    ),
    "a_whole_twist_of_pythons": (
        "Other draws from Python's generator",
        "random.seed(0), random.getrandbits(32 if A else 32 * 625)",
    ),
    "what_no_trace_holds": (
        None,
        """
        torch.bernoulli(torch.full((4,), 0.1 if A else 0.9)), random.SystemRandom().random()
        (thread := threading.Thread(target=lambda: 1 / 0)).start(), thread.join()
        """,
    ),
    "a_crash": (
        "One run ended early",
        """
        for number in range(3):
            torch.rand(2), 1 / (A or number - 1)
        """,
    ),
}

#: Another library's checkpointing, with the call that its forward pass makes.
HANDWRITTEN = """
    noisy = {}
    class Again(torch.autograd.Function):
        def forward(context, x):
            context.x, context.state = x, np.random.get_state()
            return noisy(x)
        def backward(context, gradient):
            {} and np.random.set_state(context.state)
            with torch.enable_grad():
                x = context.x.detach().requires_grad_()
                return torch.autograd.grad(noisy(x), x, gradient)
    for _ in range(2):
        Again.apply(torch.ones(4, requires_grad=True)).sum().backward()
"""
WRONG = ["A recomputation has other numbers"]

#: The findings and notes of `audit`.
AUDITS = {
    "allowed_seeding": (
        ["Note: a repeat that the program allows"],
        """
        for _ in range(2):
            torch.manual_seed(
                1
            )  # rngcert: allow
            torch.rand(2)
        """,
    ),
    "an_allowed_draw_hides_no_other": (
        ["Note: a repeat that the program allows", "One generator used its numbers twice"],
        """
        for _ in range(2):
            torch.manual_seed(1)
            torch.rand(2)  # rngcert: allow
            F.dropout(torch.ones(4))
        """,
    ),
    "fixed_noise_hides_no_other": (
        ["Note: fixed noise without gradients", "One generator used its numbers twice"],
        """
        for _ in range(2):
            torch.manual_seed(1)
            F.dropout(torch.ones(4))
            with torch.no_grad():
                torch.rand(2, generator=torch.Generator().manual_seed(1))
        """,
    ),
    "fixed_noise_from_numpy": (
        ["Note: fixed noise without gradients"],
        """
        with torch.no_grad():
            [np.random.default_rng(1).random() for _ in range(2)]
        """,
    ),
    "no_grad_inside_a_checkpoint": (
        ["Two generators have one seed"],
        """
        noisy = lambda x: x * torch.rand(2, generator=torch.Generator().manual_seed(1))
        for _ in range(2):
            x = torch.ones(2, requires_grad=True)
            checkpoint(noisy, x, use_reentrant=True).sum().backward()
        """,
    ),
    "nested_checkpoints": (
        [],
        """
        def outer(x):
            return checkpoint(F.dropout, F.dropout(x) * x, use_reentrant=reentrant) * x
        for reentrant in (False, True, False):
            x = torch.ones(8, requires_grad=True)
            checkpoint(outer, x, use_reentrant=reentrant).sum().backward()
        """,
    ),
    "a_checkpoint_that_is_given_its_seed": (
        [],
        """
        def noisy(x, seed):
            own = torch.Generator().manual_seed(seed)
            return x * torch.rand(2, generator=own) * random.Random(seed).random() * x
        for seed in (1, 2):
            x = torch.ones(2, requires_grad=True)
            checkpoint(noisy, x, seed, use_reentrant=False).sum().backward()
        """,
    ),
    "eval_before_the_backward_pass": (
        WRONG,
        """
        network = model()
        loss = checkpoint(network, torch.ones(4, 1, requires_grad=True), use_reentrant=True).sum()
        network.eval(), loss.backward()
        """,
    ),
    "a_recomputation_that_stops_early": (
        [],
        """
        inner = lambda x: checkpoint(lambda x: F.dropout(x) * x, x, use_reentrant=True)
        outer = lambda x: inner(x).sin() + torch.rand_like(x)
        checkpoint(outer, torch.ones(4, requires_grad=True), use_reentrant=False).sum().backward()
        """,
    ),
    "a_module_that_runs_again": (WRONG, HANDWRITTEN.format("torch.nn.Dropout()", False)),
    "numpy_that_runs_again": (WRONG, HANDWRITTEN.format("lambda x: x * np.random.rand()", False)),
    "numpy_that_is_set_back": ([], HANDWRITTEN.format("lambda x: x * np.random.rand()", True)),
    "samples_seeded_without_the_epoch": (
        ["A loader's workers use the same numbers"],
        """
        data = Samples(lambda index: np.random.default_rng(index).random())
        train(DataLoader(data, 4, num_workers=1), epochs=2)
        """,
    ),
    "one_of_many_generators_in_workers_that_stay": (
        ["A loader's workers use the same numbers"],
        """
        generators = [random.Random(seed) for seed in range(40)]
        data = Samples(lambda index: generators[0].random())
        sys.loader = DataLoader(data, 4, num_workers=2, persistent_workers=True)
        train(sys.loader)
        """,
    ),
    "noise_in_a_backward_pass": (
        [],
        """
        class Rounded(torch.autograd.Function):
            forward = backward = staticmethod(lambda _, x: (x + torch.rand_like(x)).floor())
        for _ in range(2):
            Rounded.apply(torch.ones(4, requires_grad=True)).sum().backward()
        """,
    ),
    "a_compiled_checkpoint_on_xla": (
        [],
        """
        block = lambda x: checkpoint(lambda x: F.dropout(x) * x, F.dropout(x), use_reentrant=False)
        function = torch.compile(block, backend="openxla")
        for _ in range(2):
            function(torch.ones(8).to("xla").requires_grad_()).sum().backward()
        """,
    ),
    "a_memory_budget": (
        WRONG,
        """
        torch._functorch.config.activation_memory_budget = 0.0
        backend = "aot_eager_decomp_partition"
        function = torch.compile(lambda x: torch.rand_like(x) * x, backend=backend)
        function(torch.ones(8, requires_grad=True)).sum().backward()
        """,
    ),
    "streams_that_numpy_sets_apart": (
        [],
        """
        start = np.random.PCG64(0)
        bits = [start.jumped(1), start.jumped(2), np.random.PCG64(0).advance(2**40), start]
        bits += map(np.random.PCG64, np.random.SeedSequence(0).spawn(2))
        [np.random.Generator(each).random() for each in bits]
        """,
    ),
    "a_copied_generator": (
        ["Two generators have one seed"],
        """
        import copy
        first = np.random.default_rng(0)
        first.random()
        second = copy.deepcopy(first)
        first.random(), second.random()
        """,
    ),
    "a_library_that_seeds_as_it_is_imported": ([], "torch.rand(1); import scipy.stats"),
    "many_short_lived_generators": (
        ["Two generators have one seed"],
        "[random.Random(seed % 500).random() for seed in range(501)]",
    ),
    "an_order_from_a_sampler_of_the_users": (
        ["Note: a loader's order or seed that is shared", "Note: set-up that is shared"],
        """
        class Shard(torch.utils.data.Sampler):
            def __iter__(self):
                return iter(np.random.default_rng(0).permutation(8)[int(os.environ["RANK"]) :: 2])
        on_ranks(lambda rank: train(DataLoader(Samples(), sampler=Shard()), model(dropout=0)))
        """,
    ),
    "a_sparse_tensor_and_an_absent_device": (
        [],
        """
        torch.eye(2).to_sparse_csr().normal_()
        try:
            torch.rand(2, device="mps")
        except RuntimeError:
            torch.manual_seed(1)
        """,
    ),
}

RESUME = """
    def main(rank):
        network = model()
        torch.manual_seed(1 + rank), random.seed(1 + rank)
        if is_resumed():
            torch.set_rng_state(load(rank)[0])
            if rank == 0:
                random.setstate(load(rank)[1])
        for _ in steps_left(lambda: save((torch.get_rng_state(), random.getstate()), rank)):
            step(network, torch.ones(2) * random.random())
    on_ranks(main)
"""
#: The resumed run loads its weights, so none of its draws starts where an earlier one did.
SHIFTED = """
    network = model() if RUN == "first" else torch.nn.Dropout()
    torch.nn.Linear(1, 1)
    for _ in range(9):
        step(network, torch.ones(7, requires_grad=True))
"""
#: The resumed run has one epoch, whose order it draws before its first backward pass.
ORDER = """
    np.random.seed(0), torch.randn(3)
    network = model(dropout=0)
    for _ in range(2 if RUN == "first" else 1):
        step(network, torch.as_tensor({}))
"""
ORDERS = {"torch_order": "torch.randperm(8)", "numpy_order": "np.random.permutation(8)"}
#: It is interrupted within an epoch, while its workers are ahead.
PREFETCHING = """
    network = model()
    data = Samples({}, length=12)
    steps = steps_left(lambda: save(torch.get_rng_state()))
    order = torch.randperm(12, generator=torch.Generator().manual_seed(9)).tolist()
    batches = iter(DataLoader(data, 2, sampler=order[4 * is_resumed() :], num_workers=2))
    if is_resumed():
        torch.set_rng_state(load())
    for _ in steps:
        step(network, next(batches))
"""
NOISES = {
    "global_noise": "lambda index: np.random.rand()",
    "noise_by_index": "lambda index: np.random.default_rng([0, index]).random()",
}
#: Exact resumes. The fields are what is saved, how it is restored, and what a step draws.
EXACT = """
    np.random.seed(0), np.random.rand(5)
    network, rng = model(), np.random.default_rng(4)
    if is_resumed():
        state, saved = load()
        torch.set_rng_state(state)
        {1}
    for _ in steps_left(lambda: save((torch.get_rng_state(), {0}))):
        step(network, torch.ones(2) * {2})
        with torch.no_grad():
            np.random.default_rng(3).random()
"""
RESTORED = {
    "unpickled": ("rng", "rng = saved", "rng.random()"),
    "also_used_for_set_up": (
        "np.random.get_state()",
        "np.random.set_state(saved)",
        "np.random.rand()",
    ),
}
#: It saves without torch.save, and then evaluates. The fields are the noise, and a condition.
EVALUATING = """
    import pathlib, pickle
    network, kept, file = model(), np.random.default_rng(3), pathlib.Path("state")
    def evaluate():
        with torch.no_grad():
            {}
    if is_resumed():
        torch.set_rng_state(pickle.loads(file.read_bytes()))
        {} and evaluate()
    for number in range(2 * is_resumed(), 3 if RUN == "interrupted" else 5):
        step(network, torch.ones(2))
        if number == 1:
            file.write_bytes(pickle.dumps(torch.get_rng_state()))
        evaluate()
"""
EVALUATIONS = {
    "fixed_by_numpy": (0, "np.random.default_rng(3).random()", False),
    "fixed_by_torch": (0, "torch.rand(2, generator=torch.Generator().manual_seed(3))", False),
    "made_up_for": (0, "torch.rand(2, generator=torch.Generator().manual_seed(3))", True),
    "only_when_resumed": (0, "'number' in globals() or np.random.default_rng(3).random()", True),
    "from_a_kept_generator": (1, "kept.random()", False),
    "from_the_default_generator": (1, "torch.rand(2)", False),
}
#: With no backward pass, what it draws without gradients is its work.
SAMPLING = """
    with torch.no_grad():
        if is_resumed():
            torch.set_rng_state(load())
        for number in steps_left(lambda: save(torch.get_rng_state())):
            torch.rand(2)
            if not is_resumed():
                torch.rand(2, generator=torch.Generator().manual_seed(number + 1))
"""
PARTS = """
    network = model()
    first, last = {"whole": (0, 6), "1": (0, 3), "2": (2, 5), "3": (4, 6)}[RUN]
    if first:
        torch.set_rng_state(load(first))
    for number in range(first, last):
        save(torch.get_rng_state(), number)
        step(network, torch.randn(2))
    if RUN == "1":
        os._exit(9)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("verdicts")
    scripts = [(name, text, ["a", "b"]) for name, (_, text) in DIFFS.items()]
    scripts += [(name, text, ["a"]) for name, (_, text) in AUDITS.items()]
    scripts += [("resume", RESUME, running.RUNS["resume"]), ("parts", PARTS, ["whole", *"123"])]
    scripts += [("shifted", SHIFTED, ["first", "second"])]
    scripts += [("sampling", SAMPLING, running.RUNS["resume"])]
    scripts += [(name, ORDER.format(call), ["first", "second"]) for name, call in ORDERS.items()]
    scripts += [(x, PREFETCHING.format(NOISES[x]), running.RUNS["resume"]) for x in NOISES]
    scripts += [(x, EXACT.format(*RESTORED[x]), running.RUNS["resume"]) for x in RESTORED]
    for name, (_, *fields) in EVALUATIONS.items():
        scripts.append((name, EVALUATING.format(*fields), running.RUNS["resume"]))
    jobs = [running.jobs(folder / x, START + textwrap.dedent(y), runs) for x, y, runs in scripts]
    running.run((job for each in jobs for job in each), folder, ["xla_philox"])
    return folder


@pytest.mark.parametrize("name", DIFFS)
def test_diff(name, folder, rngcert):
    said = rngcert("diff", folder / name / "a.trace", folder / name / "b.trace")
    first = next((x for x in said.headings if not x.startswith("Note")), None)
    assert (said.status, first) == (int(bool(DIFFS[name][0])), DIFFS[name][0]), said.text


@pytest.mark.parametrize("name", AUDITS)
def test_audit(name, folder, rngcert):
    said, expected = rngcert("audit", folder / name / "a.trace"), AUDITS[name][0]
    status = any(not title.startswith("Note") for title in expected)
    assert (said.status, sorted(said.headings)) == (status, expected), said.text


def test_a_draw_of_a_loaders_shows_the_line_that_started_it(folder, rngcert):
    said = rngcert("diff", *(folder / "a_validation_loader" / f"{x}.trace" for x in "ab"))
    assert "list(DataLoader(range(2)))  # the user's line" in said.code


def test_a_crash_opens_the_verdict_and_is_no_pass(folder, rngcert):
    a, b = (folder / "a_crash" / f"{x}.trace" for x in "ab")
    for words, status in [(["diff", a, b], 1), (["diff", b, b], 2), (["audit", b], 2)]:
        said = rngcert(*words)
        assert said.text.startswith(f"{b} is of a run that ended with ZeroDivisionError.\n")
        assert said.status == status and not any(x in said.text for x in ("No finding", "agree"))


def test_the_verdict_says_what_it_could_not_compare(folder, rngcert):
    said = rngcert("diff", *(folder / "what_no_trace_holds" / f"{x}.trace" for x in "ab"))
    for words in ("SystemRandom", "thread that ended with ZeroDivisionError", "of bernoulli are"):
        assert words in said.text


def test_a_seed_for_each_sample_needs_the_epoch(folder, rngcert):
    said = rngcert("audit", folder / "samples_seeded_without_the_epoch" / "a.trace")
    assert "from the epoch" in said.text and "worker_init_fn" not in said.text


@pytest.mark.parametrize("name", RESTORED)
def test_an_exact_resume_of_numpy_passes(name, folder, rngcert):
    traces = [folder / name / f"{x}.trace" for x in running.RUNS["resume"]]
    for said in (rngcert("diff", *traces), rngcert("audit", *traces[1:])):
        assert said.status == 0, said.text


@pytest.mark.parametrize("name", EVALUATIONS)
def test_an_evaluation_beside_the_checkpoint_counts_if_it_moves_later_draws(name, folder, rngcert):
    said = rngcert("diff", *(folder / name / f"{x}.trace" for x in running.RUNS["resume"]))
    assert said.status == EVALUATIONS[name][0], said.text


def test_a_run_with_no_steps_may_leave_out_no_draw(folder, rngcert):
    said = rngcert("diff", *(folder / "sampling" / f"{x}.trace" for x in running.RUNS["resume"]))
    assert said.status == 1, said.text


def test_wrong_gradients_are_called_so(folder, rngcert):
    said = rngcert("audit", folder / "a_memory_budget" / "a.trace")
    assert said.text.startswith("The gradients are wrong") and "memory_budget" in said.text


def test_diff_names_the_generator_and_the_rank_that_a_resume_missed(folder, rngcert):
    said = rngcert("diff", *(folder / "resume" / f"{x}.trace" for x in running.RUNS["resume"]))
    assert list(said.headings) == ["Python's global generator went wrong on rank 1"], said.text


def test_a_run_can_be_resumed_twice_and_after_a_crash(folder, rngcert):
    whole, *parts = (folder / "parts" / f"{x}.trace" for x in ("whole", *"123"))
    for said in (rngcert("diff", whole, *parts), rngcert("audit", *parts)):
        assert said.status == 0, said.text
        assert said.text.startswith(f"{parts[0]} is of a run that ended with exit status 9.")
    assert rngcert("diff", whole, *parts[:2]).status == 1


@pytest.mark.parametrize("name", ["shifted", *ORDERS])
def test_a_resume_from_the_first_seed_is_found(name, folder, rngcert):
    said = rngcert("audit", *(folder / name / f"{x}.trace" for x in ("first", "second")))
    assert (said.status, next(iter(said.headings))) == (1, "Numbers were used again after a resume")


@pytest.mark.parametrize(("name", "status"), [("global_noise", 1), ("noise_by_index", 0)])
def test_workers_resume_exactly_only_with_a_seed_for_each_sample(name, status, folder, rngcert):
    traces = [folder / name / f"{x}.trace" for x in running.RUNS["resume"]]
    for said in (rngcert("diff", *traces), rngcert("audit", *traces[1:])):
        assert said.status == status, said.text
