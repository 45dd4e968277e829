from rng_test_case import RngTestCase, main

import torch


class SamplerTest(RngTestCase):

  def test_uniform_stays_below_its_bound(self):
    for dtype in (torch.float16, torch.bfloat16):
      self.assertLess(
          torch.rand(50000, device='xla', dtype=dtype).cpu().max(), 1)

  def test_bernoulli_fills_integers(self):
    for dtype in (torch.bool, torch.int8, torch.int64):
      x = torch.zeros(4001, dtype=dtype).to('xla').bernoulli_(0.25)
      self.assertAlmostEqual(x.cpu().float().mean().item(), 0.25, delta=0.03)

  def test_native_dropout_scales_what_it_keeps(self):
    x = torch.ones(4001).to('xla').requires_grad_()
    output, mask = torch.native_dropout(x, 0.75, True)
    output.sum().backward()
    self.assert_same(output.cpu(), 4.0 * mask.cpu())
    self.assert_same(x.grad.cpu(), output.cpu())

  def test_native_dropout_keeps_the_precision_of_p(self):
    x = torch.ones(64, dtype=torch.float64).to('xla')
    output, _ = torch.native_dropout(x, 0.3, True)
    self.assertAlmostEqual(output.cpu().max().item(), 1 / 0.7, places=12)

  @torch.inference_mode()
  def test_rrelu_gives_each_element_a_slope(self):
    output = torch.rrelu(-torch.ones(64).to('xla'), training=True)
    self.assertGreater(len(output.cpu().unique()), 32)


if __name__ == '__main__':
  main()
