from rng_test_case import RngTestCase, main, seeded

import torch

import torch_xla.debug.metrics as met


class IndexTest(RngTestCase):

  def test_operators_stay_on_the_device(self):
    weights = torch.ones(64).to('xla')
    met.clear_all()
    self.assert_follows(lambda g: torch.multinomial(weights, 16, generator=g))
    self.assert_follows(lambda g: torch.randperm(
        64, device='xla', dtype=torch.int16, generator=g))
    self.assertEqual(met.executed_fallback_ops(), [])

  def test_randperm_is_a_permutation(self):
    for n in (0, 1, 1000):
      drawn = torch.randperm(n, device='xla', generator=seeded(1))
      self.assert_same(drawn.cpu().sort().values, torch.arange(n))

  def test_multinomial_over_many_classes(self):
    classes = torch.tensor([0, 17, 4095, 2**20])
    weights = torch.zeros(2**20 + 1).index_fill(0, classes, 1)
    actual, expected = (
        torch.multinomial(w.to('xla'), 64, True, generator=seeded(1)).cpu()
        for w in (weights, weights[classes]))
    self.assert_same(actual, classes[expected])


if __name__ == '__main__':
  main()
