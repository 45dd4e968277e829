from rng_test_case import RngTestCase, main, seeded

import torch

import torch_xla.debug.metrics as met


class GammaTest(RngTestCase):

  def test_means(self):
    met.clear_all()
    for shape in (0.5, 3.0):
      x = torch.full((8000, 2), shape).to('xla')
      for op, mean in ((torch._standard_gamma, shape), (torch._sample_dirichlet,
                                                        0.5)):
        self.assert_follows(lambda g, op=op, x=x: op(x, g))
        self.assertAlmostEqual(
            op(x, seeded(1)).cpu()[:, 0].mean().item(), mean, delta=mean / 15)
    self.assertEqual(met.executed_fallback_ops(), [])


if __name__ == '__main__':
  main()
