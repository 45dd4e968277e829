"""Gives XLA While loops the draws of the Python loops that they stand for.

How far an iteration advances a generator is known only once its body has been
traced. So a loop is built once to find out and, if its body draws, again with a
table of states for each generator among the tensors that it iterates over.
"""

import dataclasses
import functools
from typing import Any, Callable, List, Sequence, Tuple

import torch

from .. import rng_native
from .capture import Use, capture

Function = Callable[..., Any]
Tensors = Sequence[torch.Tensor]


def _tables(uses: List[Use], iterations: int) -> List[torch.Tensor]:
  return [
      rng_native.trace_states(use.generator, iterations, use.increment,
                              use.state.device) for use in uses
  ]


def _with_states(uses: List[Use], slices: Tensors, body: Callable[[Tensors],
                                                                  Any]) -> Any:
  """Calls `body` with all but the last slices, which are the states."""
  states = slices[-len(uses):]
  with capture(zip((use.generator for use in uses), states, strict=True)):
    return body(slices[:-len(uses)])


def without_draws(trace: Function) -> Function:
  """Decorates a function that runs user code only to record its graph."""

  @functools.wraps(trace)
  def wrapper(*args: Any, **kwargs: Any) -> Any:
    with capture():
      return trace(*args, **kwargs)

  return wrapper


def scan_with_draws(scan: Function) -> Function:
  """Decorates `_scan_impl_flat`."""

  @functools.wraps(scan)
  def wrapper(fn: Function,
              init: Tensors,
              xs: Tensors,
              reverse: bool = False) -> Tuple[Tensors, Tensors]:
    with capture() as uses:
      result = scan(fn, init, xs, reverse)
    if not uses:
      return result

    def body(carry: Tensors, x: Tensors) -> Any:
      return _with_states(uses, x, lambda x: fn(carry, x))

    tables = _tables(uses, len(xs[0]))
    if reverse:
      tables = [table.flip(0) for table in tables]
    return scan(body, init, [*xs, *tables], reverse)

  return wrapper


def accumulate_with_draws(accumulate: Function) -> Function:
  """Decorates `_gradient_accumulation_impl`."""

  @functools.wraps(accumulate)
  def wrapper(context: Any, body_fn: Function, iterable_tensors: Tensors,
              params: Tensors, carried_tensors: Tensors) -> Any:
    with capture() as uses:
      result = accumulate(context, body_fn, iterable_tensors, params,
                          carried_tensors)
    if not uses:
      return result

    def body(slices: Tensors, *args: Tensors) -> Any:
      return _with_states(uses, slices, lambda x: body_fn(x, *args))

    tensors = (*iterable_tensors, *_tables(uses, context.num_gradient_steps))
    context = dataclasses.replace(context, num_iterable_tensors=len(tensors))
    return accumulate(context, body, tensors, params, carried_tensors)

  return wrapper
