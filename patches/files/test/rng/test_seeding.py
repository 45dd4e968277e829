from rng_test_case import RngTestCase, main, offset, seeded

import torch
import torch.nn.functional as F
import torch.utils.checkpoint

import torch_xla.core.xla_model as xm


class SeedingTest(RngTestCase):

  def test_default_generator_is_a_generator(self):
    self.assert_same(
        torch.rand(5, device='xla'),
        torch.rand(5, device='xla', generator=seeded(0)))
    self.assertEqual(offset(), 4)

  def test_restoring_the_cpu_takes_a_seed_back(self):
    state = torch.get_rng_state()
    torch.manual_seed(1)
    torch.set_rng_state(state)
    self.assertEqual(torch.xla.initial_seed(), 0)

  def test_integer_state(self):
    torch.rand(3, device='xla')
    state = xm.get_rng_state()
    expected = torch.rand(3, device='xla')
    xm.set_rng_state(state)
    self.assert_same(torch.rand(3, device='xla'), expected)
    xm.set_rng_state(7)
    self.assertEqual((torch.xla.initial_seed(), offset()), (7, 0))

  def test_checkpoint_recomputes_the_mask(self):
    for reentrant in (True, False):
      x = torch.ones(64, device='xla', requires_grad=True)
      y = torch.utils.checkpoint.checkpoint(
          F.dropout, x, 0.5, use_reentrant=reentrant)
      y.sum().backward()
      self.assert_same(x.grad, y.detach())


if __name__ == '__main__':
  main()
