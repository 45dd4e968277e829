from rng_test_case import RngTestCase, main, seeded

import torch

import torch_xla
import torch_xla.debug.metrics as met


class DefaultTest(RngTestCase):

  def test_no_operator_falls_back(self):
    x = torch.full((8,), 0.5, device='xla')
    cpu_state = torch.get_rng_state()
    met.clear_all()
    for op in (torch.bernoulli, torch.poisson, torch._standard_gamma,
               torch.Tensor.cauchy_, torch.Tensor.exponential_):
      op(x.clone())
    torch.multinomial(x, 3)
    torch.randperm(8, device='xla', dtype=torch.int16)
    self.assertEqual(met.executed_fallback_ops(), [])
    self.assert_same(torch.get_rng_state(), cpu_state)

  def test_out_forms(self):
    for op in (torch.rand, torch.randn):
      torch.manual_seed(0)
      expected = op(5, device='xla', generator=seeded(0))
      for arguments in ({}, {'generator': seeded(0)}):
        out = torch.empty(5, device='xla')
        op(5, out=out, **arguments)
        self.assert_same(out, expected)

  def test_sync_does_not_move_the_stream(self):
    expected = [torch.rand(5, device='xla') for _ in range(2)]
    torch_xla.manual_seed(0)
    for values in expected:
      torch_xla.sync()
      self.assert_same(torch.rand(5, device='xla'), values)

  def test_new_states_do_not_compile(self):
    torch.rand(37, device='xla').cpu()
    met.clear_all()
    for seed in range(5):
      torch.rand(37, device='xla').cpu()
      torch.rand(37, device='xla', generator=seeded(seed)).cpu()
    self.assertIsNone(met.counter_value('UncachedCompile'))


if __name__ == '__main__':
  main()
