from rng_test_case import RngTestCase, main, offset

import torch
from torch._prims import rng_prims
from torch.utils.checkpoint import checkpoint


class StateOperatorTest(RngTestCase):

  def test_compiled_checkpoint_recomputes_its_draw(self):

    @torch.compile(backend='openxla')
    def noisy(x):
      return checkpoint(
          lambda x: x * torch.rand_like(x), x, use_reentrant=False)

    for step in (1, 2):
      x = torch.ones(16).to('xla').requires_grad_()
      y = noisy(x)
      y.sum().backward()
      self.assert_same(x.grad.cpu(), y.detach().cpu())
      self.assertEqual(offset(), 4 * step)

  def test_saved_state_replays_a_draw(self):
    x, op = torch.ones(16).to('xla'), torch.ops.aten.rand_like.default
    state, first = rng_prims.run_and_save_rng_state(op, x)
    torch.rand_like(x)
    self.assert_same(rng_prims.run_with_rng_state(state, op, x), first)
    self.assertEqual(offset(), 8)


if __name__ == '__main__':
  main()
