"""Every reach into the private parts of the torch_xla wheel.

The first half is what csrc/ calls, which Dynamo must not take for the user's code. The second
makes, in memory, the edits that the series makes to upstream's Python files. The reach into torch
is the series' own, in rng/torch_hooks.py, and in torch_2_8.py.
"""

import functools
import inspect
import threading
import types
from collections import Counter
from collections.abc import Callable
from typing import Any

import torch
import torch_xla
from torch_xla._internal import tpu

_XLAC = torch_xla._XLAC

build = _XLAC._xla_op_build
call = _XLAC._xla_user_computation
create_builder = _XLAC._xla_op_create_builder
create_op = _XLAC._xla_op_create
is_runtime_started = _XLAC._xla_runtime_is_initialized
op_shape = _XLAC._xla_op_shape
parameter = _XLAC._xla_op_param

# The wheel's seed until it is seeded, draws or syncs.
_STOCK_SEED = 101

_syncs: Counter[int] = Counter()
_drawing_threads: dict[int, threading.Thread] = {}
# For each device, the last batch of draws and its unclaimed rows. A sync would compute them.
_batches: dict[int, tuple[Any, dict[int, torch.Tensor]]] = {}


@torch.compiler.disable
def tensor_shape(tensor: torch.Tensor) -> dict[str, Any]:
    return _XLAC._xla_op_tensor_shape(tensor, "")


@torch.compiler.disable
def upload(tensor: torch.Tensor, device: str) -> torch.Tensor:
    return _XLAC._xla_tensors_from_aten([tensor], [device])[0]


@torch.compiler.disable
def device_kind() -> str:
    if not is_spmd():
        return _XLAC._xla_device_kind(str(torch_xla.device()))
    # The wheel then knows only a virtual device, which has no kind.
    platform = str(torch_xla.runtime.device_type())
    if platform != "TPU":
        return platform.lower()
    version = tpu.version()
    return "TPU v6 lite" if version == 6 else f"TPU v{version}"


@torch.compiler.disable
def is_spmd() -> bool:
    return torch_xla.runtime.is_spmd()


@torch.compiler.disable
def single_op(opcode: str, operands: list[Any], result: Any, fields: dict[str, Any]) -> Any:
    from xla_philox import single_ops

    module = single_ops.module(opcode, operands, result, fields)
    return _XLAC._xla_op_computation_from_module_proto(opcode, module)


@torch.compiler.disable
def batch_row(
    key: Any, operands: list[torch.Tensor], row: int, trace: Callable[[], list[torch.Tensor]]
) -> torch.Tensor:
    """One row of the batch that `trace` returns, traced only if the last call did not leave it."""
    index = operands[0].device.index
    key = (key, [*map(_XLAC._xla_get_tensor_id, operands)])
    last_key, rows = _batches.get(index, (None, {}))
    # Dynamo can clear the graph of any live tensor.
    if not (
        key == last_key and row in rows and _XLAC._check_tensor_need_materialization([rows[row]])[0]
    ):
        rows = dict(list(enumerate(trace()))[row:])
        _batches[index] = (key, rows)
    return rows.pop(row)


@torch.compiler.disable
def graph_epoch(index: int) -> int:
    """A number that changes when the device syncs or a graph is launched."""
    thread = _drawing_threads[index] = threading.current_thread()
    # The wheel counts launches for all devices together. Where each device has a thread, as under
    # torch_xla.launch, the count would change at random, and so would the graphs.
    if len(_drawing_threads) > 1 and any(
        other is not thread and other.is_alive() for other in list(_drawing_threads.values())
    ):
        return _syncs[index] << 32
    counter = _XLAC._xla_counter_value
    return (
        (_syncs[index] << 32) + (counter("CachedCompile") or 0) + (counter("UncachedCompile") or 0)
    )


def _wrap(owner: Any, name: str, decorator: Callable[[Any], Any]) -> None:
    setattr(owner, name, decorator(getattr(owner, name)))


def _wrap_in_place(function: Any, decorator: Callable[[Any], Any]) -> None:
    """Like `_wrap`, for a public function, which a program may already have imported by name."""
    original = types.FunctionType(function.__code__, function.__globals__)
    original.__defaults__ = function.__defaults__

    def forward(*args: Any, _wrapper: Any, **kwargs: Any) -> Any:
        return _wrapper(*args, **kwargs)

    function.__code__ = forward.__code__
    function.__defaults__, function.__kwdefaults__ = None, {"_wrapper": decorator(original)}
    function.__wrapped__ = original


def _counting_syncs(step_marker: Callable[..., None]) -> Callable[..., None]:
    from xla_philox import rng_native

    def wrapper(device: str = "", *args: Any, **kwargs: Any) -> None:
        synced = torch.device(device or torch_xla.device())
        _syncs[synced.index] += 1
        _batches.pop(synced.index, None)
        rng_native.release_graph_inputs(synced)
        step_marker(device, *args, **kwargs)

    return wrapper


def _install_int_state() -> None:
    import torch_xla.core.xla_model as xm

    from xla_philox.rng import int_state

    def set_rng_state(seed: int, device: Any = None) -> None:
        int_state.set_state(seed, device)

    # What the program has seeded, or drawn, before this import.
    for device in torch_xla.devices() if is_runtime_started() else ():
        seed = _XLAC._xla_get_rng_seed(str(device))
        if seed != _STOCK_SEED:
            set_rng_state(seed, device)

    xm.get_rng_state = int_state.get_state
    xm.set_rng_state = set_rng_state
    torch_xla.manual_seed = int_state.manual_seed
    # For those who imported the functions above by name before this module.
    _XLAC._xla_get_rng_seed = int_state.get_state
    _XLAC._xla_set_rng_seed = set_rng_state


def _install_loops() -> None:
    from torch_xla.experimental import fori_loop, gradient_accumulation, scan, scan_layers

    from xla_philox.rng import layers, loops, scan_body, while_loop

    def sharing_generators(make: Callable[..., Any]) -> Callable[..., Any]:
        def wrapper(first_layer: torch.nn.Module, *args: Any, **kwargs: Any) -> Any:
            function = make(first_layer, *args, **kwargs)
            copy = inspect.getclosurevars(function).nonlocals["example_layer"]
            layers.share_generators(copy, first_layer)
            return function

        return wrapper

    _wrap(scan, "aot_function", scan_body.aot_function_with_draws)
    _wrap(scan, "value_and_grad_partitioned", loops.without_draws)
    _wrap(scan, "_scan_impl_flat", loops.scan_with_draws)
    _wrap(scan_layers, "_create_or_get_cached_one_layer_fn", sharing_generators)
    _wrap_in_place(scan_layers.scan_layers, layers.with_shared_generators)
    _wrap(gradient_accumulation, "_gradient_accumulation_impl", loops.accumulate_with_draws)
    _wrap(fori_loop, "_xla_while_loop_wrapper", while_loop.while_with_draws)


def _install_saved_graphs() -> None:
    from torch_xla import stablehlo
    from torch_xla.experimental import assume_pure

    from xla_philox.rng import saved_graphs

    _wrap(stablehlo, "_exported_program_to_stablehlo_bundle", saved_graphs.export_with_draws)
    _wrap(stablehlo.StableHLOGraphModule, "evaluate", saved_graphs.evaluate_with_draws)
    _wrap_in_place(assume_pure.assume_pure_torch, saved_graphs.pure_with_draws)


def _install_dynamo() -> None:
    from torch_xla._dynamo import dynamo_bridge as bridge

    from xla_philox.rng import dynamo

    def dropping_draws(extract: Callable[..., Any]) -> Callable[..., Any]:
        return lambda module, args: extract(dynamo.drop_repeated_draws(module), args)

    def capturing(extract: Callable[..., tuple]) -> Callable[..., tuple]:
        def wrapper(*args: Any) -> tuple:
            with dynamo.rehearsal() as uses:
                graph = extract(*args)
            (matcher,) = (part for part in graph if isinstance(part, bridge.GraphInputMatcher))
            vars(matcher)["rng_uses"] = {_XLAC._xla_get_tensor_id(use.state): use for use in uses}
            return graph

        return wrapper

    def feeding(match: Callable[..., list]) -> Callable[..., list]:
        def wrapper(self: Any, args: Any) -> list:
            states = {id_: use.next_state() for id_, use in getattr(self, "rng_uses", {}).items()}
            inputs = zip(self.graph_input_tensor_ids, match(self, args), strict=True)
            return [states.get(id_, tensor) for id_, tensor in inputs]

        return wrapper

    def keeping_draws(find: Callable[..., Any]) -> Callable[..., Any]:
        def wrapper(self: Any, graph: torch.fx.Graph, constructors: list[torch.fx.Node]) -> Any:
            return find(self, graph, [node for node in constructors if not dynamo.is_draw(node)])

        return wrapper

    _wrap(bridge, "extract_compiled_graph_helper", dropping_draws)
    _wrap(bridge, "extract_graph_helper", capturing)
    _wrap(bridge, "partition_fx_graph_for_cpu_fallback", dynamo.partition_with_draws)
    _wrap(bridge.GraphInputMatcher, "__call__", feeding)
    _wrap(bridge.XLAConstructorMoverPass, "find_movable_constructors", keeping_draws)


def _install_for_torch_2_8() -> None:
    from torch._functorch import partitioners
    from torch_xla.experimental import scan

    from xla_philox import torch_2_8

    _wrap(scan, "aot_function", torch_2_8.passing_higher_order_operators)
    _wrap(partitioners, "functionalize_rng_ops", torch_2_8.keeping_notes)


@functools.cache
def install() -> None:
    from xla_philox import rng_native
    from xla_philox.rng import torch_hooks

    rng_native.register_kernels()
    torch_hooks.install()
    _wrap(_XLAC, "_xla_step_marker", _counting_syncs)
    _install_int_state()
    _install_loops()
    _install_saved_graphs()
    _install_dynamo()
    if torch.__version__.startswith("2.8."):
        _install_for_torch_2_8()
