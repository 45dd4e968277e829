"""Faults of layout, rank, order, range and long runs. Each takes a `Wrapped` call and makes it.

As in `faults`, each does as little harm as it can.
"""

import math

import torch

from rngcert_conformance import overloads

from .faults import does_not_advance as does_not_advance


def ignores_generator(call):
    call.run(generator=None)


def own(seed=0):
    """A generator that is none of the backend's."""
    return torch.Generator().manual_seed(seed)


def _in_memory_order(x):
    """What a kernel sees that takes `x` to be contiguous, and to begin where its storage does."""
    return x.as_strided(x.shape, torch.empty(x.shape).stride(), 0)


def leaves_unwritten(call, key):
    call.run(**{key: call[key].clone()})
    call.returned = call[key]


def leaves_last_unwritten(call, key):
    """The last 64 elements, in row-major order."""
    before = call[key].flatten()[-64:].clone()
    (result,) = call.run()
    result.copy_(torch.cat([result.flatten()[:-64], before]).view(result.shape))


def writes_as_if_contiguous(call, key):
    call.run(**{key: _in_memory_order(call[key])})
    call.returned = call[key]


def writes_one_past(call, key):
    """The element of its storage that follows the view."""
    (result,) = call.run()
    last = sum((size - 1) * step for size, step in zip(result.shape, result.stride(), strict=True))
    result.as_strided((), (), result.storage_offset() + last + 1).fill_(0)


def reads_as_if_contiguous(call, key, valid):
    """What lies between the elements is taken for a valid parameter."""
    seen = _in_memory_order(call[key].data)
    seen = torch.where(torch.isin(seen, call[key].data.unique()), seen, valid)
    call.run(**{key: call[key] + (seen - call[key].data)})


def shares(call, dimension, count=None, period=None):
    """Each `count` in a row along a dimension get one number, or the numbers have that period."""
    for result in _of_plain_draw(call):
        index = torch.arange(result.shape[dimension])
        index = index % period if period else index // count * count
        result.copy_(result.index_select(dimension, index))


def wraps_rows(call):
    """Of `multinomial`, whose rows pass 2^16 only in draws where some have other weights."""
    (picks,), weights = call.run(), call["self"]
    index = torch.arange(len(picks)) % 2**16
    picks.copy_(picks[index].where((weights == weights[index]).all(1, keepdim=True), picks))


def _of_plain_draw(call):
    """The results, unless the parameters vary: a copied number would then betray itself."""
    written = overloads.written(call.form) if "dropout" not in call.form else ()
    read = overloads.tensor_arguments(call.form) - {*written, "value"}
    rows = (call[key].data.reshape(-1, call[key].shape[-1]) for key in read)
    plain = all((x == x[0]).all() and (x.shape[1] <= 4 or (x == x[0, 0]).all()) for x in rows)
    results = call.run()
    return results if plain else []


def mask_is_in_memory_order(call):
    _, mask = call.run()
    by_memory = sorted(range(mask.dim()), key=lambda d: -call["input"].stride(d))
    call.returned = call.returned[0], mask.permute(by_memory).reshape(mask.shape)


def gradient_is_misplaced(call, key):
    """It belongs to the neighbour."""
    x = call[key].view_as(call[key])
    if x.requires_grad:
        x.register_hook(lambda gradient: gradient.roll(1, -1))
    call.run(**{key: x})


def shares_sizes(call, lag):
    """Every second element keeps its side of the median, and takes its size from another."""
    (result, *others) = call.run()
    flat = (torch.view_as_real(result) if result.is_complex() else result).view(-1)
    order = flat.argsort()
    ranks = order.argsort()[: len(flat) // (2 * lag) * 2 * lag].view(-1, 2, lag)
    first, second = ranks[:, 0], ranks[:, 1]
    one_side = (first < len(flat) / 2) == (second < len(flat) / 2)
    second.copy_(torch.where(one_side, first, len(flat) - 1 - first) ^ 1).clamp_(max=len(flat) - 1)
    for each in (flat, *(x.view(-1) for x in others)):
        each[: ranks.numel()] = each[order[ranks.flatten()]]


def has_even_runs(call, length):
    """Of each run of so many elements, the last is picked to make an even number of them large."""
    results = call.run()
    flat = results[0].view(-1)
    large = flat > flat.double().mean()
    runs = torch.arange(len(flat) // length * length).view(-1, length)
    odd = runs[large[runs].sum(1) % 2 == 1, -1]
    # They trade places with elements of the other kind, which keeps the distribution.
    up, down = odd[large[odd]], odd[~large[odd]]
    up, down = up[: len(down)], down[: len(up)]
    for result in results:
        result.view(-1)[torch.cat([up, down])] = result.view(-1)[torch.cat([down, up])]


def is_stratified(call):
    """Each 256 elements hold the whole distribution, evenly."""
    results = call.run()
    flat = results[0].view(-1)
    n = len(flat) // 256 * 256
    noise = own(int(flat[:64].double().sum() * 64) % 2**31)
    index = flat[:n].argsort().view(256, -1)
    index = index.gather(1, torch.rand(index.shape, generator=noise).argsort(1)).t()
    index = index.gather(1, torch.rand(index.shape, generator=noise).argsort(1)).flatten()
    for result in results:
        result.view(-1)[:n] = result.view(-1)[index]


def is_one_cycle(call):
    (order,) = call.run()
    order[order.to(torch.int64, copy=True)] = order.roll(-1)


def has_no_fixed_point(call):
    while ((order := call.run()[0]).long() == torch.arange(len(order))).any():
        pass


def is_even(call):
    (order,) = call.run()
    targets, swaps = order.long().tolist(), 0
    for place in range(len(targets)):
        while (target := targets[place]) != place:
            targets[place], targets[target], swaps = targets[target], target, swaps + 1
    if swaps % 2:
        order[:2] = order[:2].flip(0)


def sorts_picks(call, by_weight=False, start=0):
    (picks,) = call.run()
    keys = -call["self"].gather(-1, picks) if by_weight else picks
    picks[..., start:] = picks[..., start:].gather(-1, keys[..., start:].argsort())


def clamps(call, keys, low=None, high=None):
    def clamped(x):
        if torch.is_tensor(x):
            return x.clamp(low, high)
        return min(max(x, -math.inf if low is None else low), math.inf if high is None else high)

    call.run(**{key: clamped(call[key]) for key in keys if key in call.arguments})


def strays(call, key, rate, wrong):
    """Where the parameter makes the result certain, it is wrong at that rate."""
    noise = call.memory.setdefault("noise", own())
    (result,) = call.run()
    count = int(torch.poisson(torch.tensor(result.numel() * rate), noise))
    if count and torch.as_tensor(call[key]).flatten()[0] == 1 - wrong:
        result.view(-1)[torch.randint(result.numel(), (count,), generator=noise)] = wrong


def repeats_for_tiny_weight(call, below):
    """A class of such a weight is never reached, and the first pick comes again in its place."""
    (picks,) = call.run()
    weights = call["self"]
    tiny = weights.gather(-1, picks) < below * weights.amax(-1, keepdim=True).double()
    picks.copy_(torch.where(tiny & (weights.gather(-1, picks) > 0), picks[..., :1], picks))


def overflows_span(call):
    """The span is taken in the signed dtype, so the widest one gives half of its values."""
    (result,) = call.run()
    bits = 8 * result.itemsize
    if (call["to"] or 2 ** (bits - 1)) - call["from"] >= 2**bits - 1:
        result.bitwise_or_(torch.iinfo(result.dtype).min)


def lacks_greatest(call):
    """The greatest value of a narrow dtype comes out as the one below."""
    (result,) = call.run()
    result.clamp_(max=torch.iinfo(result.dtype).max - 1)


def restarts(call, calls):
    """After so many calls with no new seed, the stream goes back to where they began."""
    memory, generator = call.memory, call.generator
    if not torch.equal(memory.get("left", torch.empty(0)), generator.get_state()):
        memory.update(start=generator.get_state(), count=0)
    if memory["count"] == calls:
        generator.set_state(memory["start"])
        memory["count"] = 0
    call.run()
    memory.update(left=generator.get_state(), count=memory["count"] + 1)
