from rng_test_case import RngTestCase, main, seeded

import torch

import torch_xla.debug.metrics as met


class RejectionTest(RngTestCase):

  def test_means(self):
    x = torch.full((4000, 2), 3.0).to('xla')
    met.clear_all()
    for draw, mean in (
        (lambda g: torch.poisson(x, g), 3),
        (lambda g: torch._standard_gamma(x, g), 3),
        (lambda g: torch._sample_dirichlet(x, g), 0.5),
        (lambda g: torch.binomial(x * 4, x / 12, g), 3),
    ):
      self.assert_follows(draw)
      self.assertAlmostEqual(
          draw(seeded(1)).cpu()[:, 0].mean().item(), mean, delta=mean / 20)
    self.assertEqual(met.executed_fallback_ops(), [])


if __name__ == '__main__':
  main()
