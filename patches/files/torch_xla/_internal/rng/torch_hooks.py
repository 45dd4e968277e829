"""Everything that torch_xla changes in torch at run time for random numbers.

Each patch makes up for something that torch lacks. It is left out if a trial
shows that torch has it.

Those with no trial add what torch has not done, and are harmless where it has.
"""

import contextlib
import functools
import inspect
import warnings
from typing import Any, Callable, Iterator, NamedTuple, Optional

import torch
import torch.utils.checkpoint
from torch._C import DispatchKey
from torch._prims import rng_prims
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode
from torch.fx.experimental import proxy_tensor

from .. import rng_native
from . import device_module, functional, seeding, xla

Function = Callable[..., Any]

_ATEN = torch.library.Library('aten', 'IMPL')


class Patch(NamedTuple):
  apply: Callable[[], Any]
  # Returns a true value if torch does without the patch. It may raise if not.
  trial: Optional[Callable[[], Any]] = None

  def is_needed(self) -> bool:
    try:
      return not (self.trial and self.trial())
    except Exception:
      return True


def _generator_constructor() -> Patch:
  """Before 2.10, torch has no hooks through which to get an XLA generator.

  A subclass would not do: pickling and the dispatcher need the type itself.
  """
  return Patch(rng_native.extend_generator_constructor,
               lambda: torch.Generator('xla'))


def _generator_on_meta(name: str, *args: Any) -> Patch:
  """Functionalization tries it on meta tensors, where it takes no generator."""
  op = getattr(torch.ops.aten, name).default
  names = [argument.name for argument in op._schema.arguments]

  def kernel(*args: Any, generator: Any = None) -> torch.Tensor:
    return op.py_kernels[DispatchKey.Meta](*args[:names.index('generator')])

  x = torch.empty(1, device='meta')
  return Patch(lambda: _ATEN.impl(op, kernel, 'Meta', allow_override=True),
               lambda: op(x, *args, generator=torch.Generator()).is_meta)


def _out_checks() -> Patch:
  """Functionalization draws first, and then casts to whatever `out` is."""

  def trial() -> bool:
    generator = torch.Generator()
    before, x = generator.get_state(), torch.zeros(1, device='cpu')
    try:
      torch.func.functionalize(torch.ops.aten.uniform.out)(
          x, generator=generator, out=x.long())
    except RuntimeError:
      return torch.equal(generator.get_state(), before)
    return False

  return Patch(rng_native.check_out_first, trial)


def _rrelu_out() -> Patch:
  """Functionalization swaps the output and the noise."""

  def trial() -> bool:
    x, noise, out = (torch.full((1,), -1.0, device='cpu') for _ in range(3))
    torch.func.functionalize(torch.ops.aten.rrelu_with_noise.out)(
        x, noise, 0.5, 0.5, False, out=out)
    return out.item() == -0.5

  return Patch(rng_native.functionalize_rrelu_out, trial)


def _dropout() -> Patch:
  """Only on listed devices is it `native_dropout`, which has CUDA's mask."""
  return Patch(rng_native.use_native_dropout)


def _device_module() -> Patch:
  """Programs put torch_xla itself there, to get checkpointing to run."""
  return Patch(lambda: torch._register_device_module('xla', xla),
               lambda: hasattr(torch, 'xla'))


def _wrapping(name: str, decorator: Function, *owners: Any) -> Patch:

  def apply() -> None:
    wrapper = decorator(getattr(owners[0], name))
    for owner in owners:
      setattr(owner, name, wrapper)

  return Patch(apply)


def _seeding_xla(seed_other: Function) -> Function:

  @functools.wraps(seed_other)
  def wrapper(seed: int) -> None:
    seeding.seed_for_torch(seed)
    seed_other(seed)

  return wrapper


def _marking(get_rng_state: Function) -> Function:

  @torch.compiler.disable
  @functools.wraps(get_rng_state)
  def wrapper() -> torch.Tensor:
    state = get_rng_state()
    seeding.cpu_state_saved(state)
    return state

  return wrapper


def _unseeding_xla(set_rng_state: Function) -> Function:

  @torch.compiler.disable
  @functools.wraps(set_rng_state)
  def wrapper(new_state: torch.Tensor) -> None:
    replaced = torch.default_generator.get_state()
    set_rng_state(new_state)
    seeding.cpu_state_restored(new_state, replaced)

  return wrapper


def _forking_xla(fork_rng: Function) -> Function:
  signature = inspect.signature(fork_rng)

  @functools.wraps(fork_rng)
  @contextlib.contextmanager
  def wrapper(*args: Any, **kwargs: Any) -> Iterator[None]:
    given = signature.bind(*args, **kwargs).arguments
    device_type = torch.device(given.get('device_type') or 'cuda').type
    devices = given.get('devices')
    if not given.get('enabled', True) or device_type == 'meta':
      fork: Any = contextlib.nullcontext()
    elif device_type == 'xla':
      # Not left to torch, as `torch.xla` may be another module than ours.
      given['devices'] = []
      fork = seeding.Fork(None if devices is
                          None else list(map(device_module._index, devices)))
    else:
      # Code that names neither devices nor their type means all accelerators.
      # Other code did not ask for XLA's draws to be undone.
      bare = devices is None and 'device_type' not in given
      fork = seeding.Fork(None if bare else [])
    with fork, fork_rng(**given):
      yield

  return wrapper


def _yielding_torch_xla(register: Function) -> Function:

  @functools.wraps(register)
  def wrapper(device_type: Any, module: Any) -> None:
    if (torch.device(device_type).type == 'xla' and
        getattr(torch, 'xla', None) is xla):
      delattr(torch, 'xla')
    register(device_type, module)

  return wrapper


def _finding_xla(get_device_module: Function) -> Function:

  @functools.wraps(get_device_module)
  def wrapper(device: str = 'cuda') -> Any:
    return xla if device == 'xla' else get_device_module(device)

  return wrapper


def _take_earlier_seed() -> None:
  """Seeds XLA if `torch.manual_seed` has been called and is still in effect."""
  # torch keeps the last call for each kind of device that has not started.
  pending = torch.xpu._lazy_seed_tracker.manual_seed_all_cb
  if pending is not None:
    seed = inspect.getclosurevars(pending[0]).nonlocals['seed']
    if seed % 2**64 == torch.initial_seed():
      seeding.seed_devices(seed)
    else:
      warnings.warn(
          'torch.manual_seed was called before XLA could follow it, and the '
          "CPU's state has been replaced since. XLA starts from its own fixed "
          'seed. To seed it, call torch.manual_seed again.',
          stacklevel=1)


def _indexing_xla(new: Function) -> Function:
  """A real tensor's device always has an index, and `xla` is not `xla:0`."""

  @functools.wraps(new)
  def wrapper(*args: Any, **kwargs: Any) -> FakeTensor:
    tensor = new(*args, **kwargs)
    if tensor.fake_device.type == 'xla' and tensor.fake_device.index is None:
      tensor.fake_device = torch.device('xla', device_module.current_device())
    return tensor

  return staticmethod(wrapper)


def _has_kernel(op: str, key: str) -> Function:
  return lambda: torch._C._dispatch_has_kernel_for_dispatch_key(op, key)


def _meta_kernel(op: str) -> Patch:
  """With no meta kernel, Dynamo finds a result's shape by really drawing."""

  def kernel(*args: Any, generator: Any = None) -> torch.Tensor:
    tensors = [arg for arg in args if isinstance(arg, torch.Tensor)]
    return tensors[0].new_empty(
        torch.broadcast_shapes(*(x.shape for x in tensors)))

  return Patch(lambda: _ATEN.impl(op, kernel, 'Meta'), _has_kernel(op, 'Meta'))


def _composite_out(op: Any) -> Patch:
  """From 2.10, functionalization refuses it once XLA has a kernel for it."""
  kernel = functools.partial(op._op_dk, DispatchKey.CompositeImplicitAutograd)
  return Patch(lambda: _ATEN.impl(op, kernel, 'Functionalize'),
               _has_kernel(op.name(), 'Functionalize'))


def _philox_rand() -> Patch:
  op = 'rngprims::philox_rand'
  # The seed and the offset, which decide the dispatch, may be on the CPU.
  return Patch(
      lambda: torch.library.register_kernel(op, ('cpu', 'xla'),
                                            functional.philox_rand),
      _has_kernel(op, 'XLA'))


def _state_operators() -> Patch:
  """Their kernels know a fixed list of devices."""

  def apply() -> None:
    save, replay = functional.STATE_OPERATORS
    for op, kernel, after in ((save, functional.run_and_save, 1),
                              (replay, functional.run_with, 2)):
      selecting = functional.select(kernel,
                                    op.py_kernels[DispatchKey.BackendSelect], 0,
                                    after)
      op.py_kernels[DispatchKey.BackendSelect] = selecting
      op.py_kernels[DispatchKey.XLA] = selecting
      # XLA tensors are functional wrappers, which `op` itself will deal with.
      op.py_kernels[DispatchKey.Functionalize] = functional.select(
          kernel, op.py_kernels.get(DispatchKey.Functionalize, selecting), 0,
          after)
      op._dispatch_cache.clear()
    for mode, in_mode in ((FakeTensorMode, functional.fake_save),
                          (proxy_tensor.ProxyTorchDispatchMode,
                           functional.proxy_save)):
      save.python_key_table[mode] = functional.select(
          in_mode, save.python_key_table[mode], 1, 1)

  return Patch(
      apply, lambda: DispatchKey.XLA in rng_prims.run_with_rng_state.py_kernels)


PATCHES = [
    _generator_constructor(),
    _generator_on_meta('exponential_'),
    _generator_on_meta('cauchy_'),
    _generator_on_meta('geometric_', 0.5),
    _generator_on_meta('log_normal_'),
    _generator_on_meta('rrelu_with_noise_', torch.empty(1, device='meta')),
    _out_checks(),
    _rrelu_out(),
    _dropout(),
    _device_module(),
    _wrapping('_register_device_module', _yielding_torch_xla, torch),
    _wrapping('_get_device_module', _finding_xla, torch.utils.checkpoint),
    # torch.manual_seed and torch.seed both end in this function, which they
    # look up at each call, however they themselves were imported.
    _wrapping('_seed_custom_device', _seeding_xla, torch.random),
    _wrapping('get_rng_state', _marking, torch.random, torch),
    _wrapping('set_rng_state', _unseeding_xla, torch.random, torch),
    _wrapping('fork_rng', _forking_xla, torch.random),
    Patch(_take_earlier_seed),
    _wrapping('__new__', _indexing_xla, FakeTensor),
    _meta_kernel('aten::_sample_dirichlet'),
    _meta_kernel('aten::_standard_gamma'),
    _meta_kernel('aten::binomial'),
    _philox_rand(),
    _state_operators(),
    _composite_out(torch.ops.aten.rand.generator_out),
    _composite_out(torch.ops.aten.randn.out),
    _composite_out(torch.ops.aten.randn.generator_out),
]


@functools.cache
def install() -> None:
  with warnings.catch_warnings():
    warnings.filterwarnings('ignore', '(?s).*Overriding a previously')
    for patch in PATCHES:
      if patch.is_needed():
        patch.apply()
