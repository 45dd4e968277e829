from rng_test_case import RngTestCase, main, seeded

import torch

from torch_xla.experimental.scan import scan


class ScanTest(RngTestCase):

  def test_scan_draws_like_a_loop(self):
    xs, generator = torch.ones(3, 16).to('xla'), seeded(1)

    def body(carry, x):
      return carry * x, carry * torch.rand(
          16, device='xla', generator=generator)

    expected = torch.stack([body(x, x)[1] for x in xs])
    generator.manual_seed(1)
    self.assert_same(scan(body, xs[0], xs)[1], expected)
    self.assertEqual(generator.get_offset(), 12)


if __name__ == '__main__':
  main()
