"""The ways in which a kernel goes wrong. Each takes a `Draw`, and carries it out.

Each does as little harm as it can. For example, a period copies a number only to an element with
the same parameters, and moves a dropout's mask with it, so nothing but the repeat gives it away.
"""

import math

import torch


def does_not_advance(draw):
    state = draw.generator.get_state()
    draw.run()
    draw.generator.set_state(state)


def reserves_too_little(draw):
    """It advances by three words for every four elements."""
    state = draw.generator.get_state()
    words = max(x.numel() for x in draw.run()) * 3 // 256 * 64
    draw.generator.set_state(state)
    torch.empty(words, dtype=torch.int32).random_(0, 2, generator=draw.generator)


def reuses(draw, share=0.0, count=0):
    """The next draw opens with the last numbers of this one."""
    _carry_over(draw, lambda n: slice(max(n - max(count, int(n * share)), 0), n))


def keeps_spares(draw, count):
    """Numbers are left over for the next draw, and a saved state lacks them."""
    _carry_over(draw, lambda n: slice(n // 4, n // 4 + count))


def ignores_generator(draw):
    draw.arguments["generator"] = None
    draw.run()


def only_advances_generator(draw):
    """The numbers are the default generator's."""
    draw.run()
    if draw.generator is not torch.default_generator:
        ignores_generator(draw)


def ignores_seed_bits(draw, bits):
    """A shadow of the generator, with another seed, keeps step with it and gives the numbers."""
    generator, position = draw.generator, draw.position
    seed, shadow = generator.initial_seed(), draw.memory.pop(position, None)
    if position == torch.Generator().manual_seed(seed).get_state().numpy().tobytes():
        shadow = torch.Generator().manual_seed(seed & ~bits).get_state()
    inputs = {key: x.clone() for key, x in draw.parameters.items()}
    draw.run()
    if shadow is not None and draw.large:
        state = generator.get_state()
        for key, x in inputs.items():
            draw.arguments[key].copy_(x)
        generator.set_state(shadow)
        draw.run()
        shadow = generator.get_state()
        generator.set_state(state)
        draw.memory[draw.position] = shadow


def has_period(draw, period):
    results = draw.run()
    if "num_samples" in draw.arguments and not draw.arguments["replacement"]:
        # The noise has the shape of the weights.
        period = max(period // draw.arguments["self"].shape[-1], 1) * results[0].shape[-1]
    width = _width(draw)
    _gather(draw, results, torch.arange(results[0].numel()) % (period // width * width or 1))


def repeats_rows(draw, period):
    results = draw.run()
    _gather(draw, results, torch.arange(results[0].numel()) % (period * _columns(draw, results)))


def repeats_columns(draw, period):
    results = draw.run()
    index, columns = torch.arange(results[0].numel()), _columns(draw, results)
    _gather(draw, results, index - index % columns // period * period)


def wraps_parameter_index(draw, bits):
    for key, x in draw.parameters.items():
        draw.arguments[key] = x.reshape(-1)[torch.arange(x.numel()) % 2**bits].view(x.shape)
    draw.run()


def wraps_result(draw, bits):
    (result,) = draw.run()
    result.copy_(result.long() % 2**bits)


def shuffles_in_blocks(draw, bits):
    """The index of the element to swap with has too few bits."""
    (order,) = draw.run()
    index = order.long()
    order.copy_(index[(index >> bits).sort(stable=True).indices])


def leaves_tail(draw, block):
    """What is left over after the last whole block stays 0, or in order in a permutation."""
    results = draw.run()
    n = results[0].numel()
    written = n // block * block
    if draw.cell.op.name == "randperm":
        order = results[0]
        order.copy_(torch.cat([order[order.long() < written], torch.arange(written, n)]))
    else:
        for result in results:
            result.view(-1)[written:] = 0


def clears_low_bits(draw, bits):
    for result in draw.run():
        if draw.cell.op.whole:
            result.copy_(result.long() >> bits << bits)
        else:
            raw = result.view({2: torch.int16, 4: torch.int32, 8: torch.int64}[result.itemsize])
            raw &= -(1 << bits)


def has_coarse_noise(draw):
    """The results fill their mantissas, but take few values."""
    double = draw.cell.eps < 1e-10 and draw.cell.op.name not in ("gamma", "dirichlet")
    step = math.pi * 2.0 ** -(30 if double else 18)
    for result in draw.run():
        result.copy_((result.double() / step).trunc() * step)


def clips(draw, depth, side):
    results = draw.run()
    kinds = draw.kinds(results[0])
    plain = (kinds == kinds[0]).view(results[0].shape)
    if draw.cell.op.name == "dirichlet":
        results, plain = [results[0][..., 0], results[0][..., 1]], plain[..., 0]
    values = results[0][plain].double() * side
    limit = values.topk(len(values) // 2**depth + 1).values[-1]
    beyond = plain & (results[0].double() * side > limit)
    at = (plain & (results[0].double() * side == limit)).nonzero()[0]
    for result in results:
        result[beyond] = result[tuple(at)].item()


def rounds_parameters(draw, rounding):
    for key in PARAMETERS & _values(draw).keys():
        value = draw.arguments[key]
        rounded = rounding(torch.as_tensor(value, dtype=torch.float64))
        if draw.cell.op.name == "geometric_":
            rounded = rounded.clamp(1e-12, 1 - 1e-12)
        is_tensor = isinstance(value, torch.Tensor)
        draw.arguments[key] = rounded.to(value.dtype) if is_tensor else rounded.item()
    draw.run()


def rounds_bounds(draw):
    """They pass through a float32."""
    low, high = ("from", "to") if "to" in draw.arguments else ("low", "high")
    bounds = [int(draw.arguments.get(key, 0)) for key in (low, high)]
    start, end = (int(torch.tensor(bound).float()) for bound in bounds)
    if low in draw.arguments:
        draw.arguments[low] = min(start, end - 1)
    draw.arguments[high] = draw.arguments[high] + (end - bounds[1])
    draw.run()


def scales_result(draw, factor):
    for result in draw.run():
        if result.is_floating_point():
            result *= factor - 0.1 * (result.dtype == torch.bfloat16)


def leaves_out_scale(draw):
    draw.run()[0].mul_(1 - draw.arguments.get("p", draw.arguments.get("dropout_p")))


def is_biased(draw, share):
    """That share of the elements get the smallest value that was drawn."""
    results = draw.run()
    at = int(results[0].reshape(-1)[:4096].double().argmin())
    chosen = torch.rand(results[0].numel(), generator=torch.Generator().manual_seed(0)) < share
    index = torch.arange(len(chosen))
    width = _width(draw)
    chosen = chosen[index // width * width]
    _gather(draw, results, torch.where(chosen, at // width * width + index % width, index))


#: The arguments that are real parameters of a distribution.
PARAMETERS = {
    *("from", "to", "mean", "std", "lambd", "median", "sigma", "lower", "upper"),
    *("p", "dropout_p", "self", "count", "prob"),
}


def _values(draw):
    """The arguments that the table gives a value, less the input of a dropout or of rrelu."""
    multiplies = "dropout" in draw.cell.op.name or draw.cell.op.name == "rrelu"
    keys = draw.cell.op.values.keys() & draw.arguments.keys()
    return {key: draw.arguments[key] for key in keys if not (multiplies and key == "self")}


def _width(draw):
    """How many elements in a row make sense only together."""
    widths = {"feature": 2, "multinomial-two": 2, "dirichlet": 2, "attention": 16}
    return next((n for name, n in widths.items() if draw.cell.op.name.startswith(name)), 1)


def _columns(draw, results):
    """Complex parts and the elements of a channel belong to one column."""
    paired = draw.cell.dtype.is_complex or "feature" in draw.cell.op.name
    return math.prod(results[0].shape[-1 - paired :])


def _gather(draw, results, index):
    kinds = draw.kinds(results[0])
    index = torch.where(kinds[index] == kinds, index, torch.arange(len(index)))
    for result in results:
        result.copy_(result.reshape(-1)[index].view(result.shape))


def _carry_over(draw, part):
    """Open with what the last call left at this position, and leave `part(n)` for the next."""
    left = draw.memory.pop(draw.position, None)
    draw.memory.clear()
    shaped = draw.run()
    kinds, results = draw.kinds(shaped[0]), [result.view(-1) for result in shaped]
    if left:
        count = min(len(left[0]), len(kinds))
        alike = left[0][:count] == kinds[:count]
        for result, old in zip(results, left[1:], strict=True):
            result[:count] = torch.where(alike, old[:count], result[:count])
    if draw.large:
        width = _width(draw)
        units = part(len(kinds) // width)
        kept = slice(units.start * width, units.stop * width)
        draw.memory[draw.position] = [x[kept].clone() for x in (kinds, *results)]
