from rng_test_case import RngTestCase, main, seeded

import torch


class FactoryOutTest(RngTestCase):

  def test_out_forms(self):
    for op in (torch.rand, torch.randn):
      out = torch.empty(5, device='xla')
      op(5, out=out, generator=seeded(0))
      self.assert_same(out, op(5, device='xla', generator=seeded(0)))


if __name__ == '__main__':
  main()
