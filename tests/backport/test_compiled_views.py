"""A generator is a graph break, and a draw into a view must reach its base or raise."""

import pytest
import torch

import xla_philox  # noqa: F401

VIEWS = {
    "row": lambda q: q[1],
    "rows": lambda q: q[:2],
    "column": lambda q: q[:, 1:3],
    "chain": lambda q: q.view(-1, 2).t()[1],
    "whole": lambda q: q.view(-1),
    "unbound": lambda q: q.unbind()[2],
    "split": lambda q: q.split(2)[1],
    "sized": lambda q: q[: q.shape[0] - 1],
}
FILLS = {
    "exponential_": lambda x, g: x.exponential_(generator=g),
    "geometric_": lambda x, g: x.geometric_(0.5, generator=g),
    "log_normal_": lambda x, g: x.log_normal_(generator=g),
    "cauchy_": lambda x, g: x.cauchy_(generator=g),
    "uniform_": lambda x, g: x.uniform_(generator=g),
    "normal_": lambda x, g: x.normal_(generator=g),
    "random_": lambda x, g: x.random_(2, 9, generator=g),
    "bernoulli_": lambda x, g: x.bernoulli_(0.5, generator=g),
    "rrelu_": lambda x, g: torch.rrelu_(x.neg_(), training=True, generator=g),
    "out": lambda x, g: torch.rand(x.shape, generator=g, out=x),
    "batched": lambda x, g: torch.xla.batched_exponential_(x, {0: g}),
}


def compare(function, **options):
    """Twice, as the first call of a compiled function takes another path."""
    torch.compiler.reset()
    runs = []
    for call in (function, torch.compile(function, backend="openxla", **options)):
        torch.manual_seed(0)
        generator, seen = torch.Generator("xla").manual_seed(1), []
        for _ in range(2):
            x = torch.full((4, 6), 3.0).to("xla")
            seen += [call(x, generator).detach().cpu(), x.cpu()]
        runs.append((seen, generator.get_offset()))
    assert runs[0][1] > 0
    torch.testing.assert_close(runs[1], runs[0])


def refused(function, **options):
    torch.compiler.reset()
    generator = torch.Generator("xla")
    compiled = torch.compile(function, backend="openxla", **options)
    for _ in range(2):
        with pytest.raises(RuntimeError, match="reserve_rows"):
            compiled(torch.full((4, 6), 3.0).to("xla"), generator)
    assert generator.get_offset() == 0


@pytest.mark.parametrize(("view", "dynamic"), [*((view, False) for view in VIEWS), ("sized", True)])
def test_each_view_of_an_intermediate(view, dynamic):
    def function(x, g):
        q = x * 2
        VIEWS[view](q).exponential_(generator=g)
        return q + 1

    refused(function, dynamic=dynamic)


@pytest.mark.parametrize("fill", FILLS)
def test_each_draw_into_a_view_and_into_a_whole_tensor(fill):
    def function(x, g):
        q = x * 2
        FILLS[fill](q[1:3], g)
        return q + 1

    refused(function)
    compare(lambda x, g: FILLS[fill](torch.ones_like(x), g) + 1)


def test_a_detached_intermediate_is_filled():
    def function(x, g):
        q = x * 2
        q.detach().uniform_(generator=g)
        return q + 1

    compare(function)
    assert function(torch.full((4,), 3.0).to("xla"), torch.Generator("xla")).max().item() <= 2


def test_the_advice_in_the_error():
    def function(x, g):
        q = x * 2
        q[1] = torch.empty_like(q[1]).exponential_(generator=g)
        return q + 1

    compare(function)


def test_a_view_that_nothing_else_refers_to():
    compare(lambda x, g: (x * 2)[1].exponential_(generator=g) + 1)


def test_a_base_whose_view_lives_on():
    def function(x, g):
        part = (q := x * 2)[1]
        q.normal_(generator=g)
        return part + 1

    refused(function)


def test_an_earlier_graph_break():
    def function(x, g):
        part = (q := x * 2)[1]
        torch._dynamo.graph_break()
        part[:2].normal_(generator=g)
        return q + 1

    refused(function)


@pytest.mark.parametrize("changed", [False, True])
def test_a_view_of_an_input(changed):
    def function(x, g):
        if changed:
            x.add_(1)
        x[2].exponential_(generator=g)
        return x * 2

    compare(function)


def test_views_whose_base_does_not_leave_the_graph():
    def function(x, g):
        whole, part = (q := x * 2).view(-1), q[1]
        del q
        part.normal_(generator=g)
        return whole + 1

    refused(function)


def test_in_a_graph_that_has_a_backward_pass():
    weight = torch.ones(6, 6).to("xla").requires_grad_()

    def function(x, g):
        y, q = (x @ weight).tanh(), torch.ones_like(x)
        q[1].exponential_(generator=g)
        return y * q

    refused(function)


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.inference_mode])
@pytest.mark.parametrize("rows", [[1], [0, 3]])
def test_the_sampler_of_vllm(rows, mode):
    def sample(probabilities, g):
        q = torch.empty_like(probabilities).exponential_()
        for i, generator in dict.fromkeys(rows, g).items():
            q[i].exponential_(generator=generator)
        return probabilities.div_(q)

    def unrolled(probabilities, g):
        q = torch.empty_like(probabilities).exponential_()
        q[rows[0]].exponential_(generator=g)
        q[rows[-1]].exponential_(generator=g)
        return probabilities.div_(q)

    with mode():
        compare(sample)
        refused(unrolled)
