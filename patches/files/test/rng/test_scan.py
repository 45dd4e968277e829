from rng_test_case import RngTestCase, main, seeded

import torch

from torch_xla.experimental.gradient_accumulation import gradient_accumulation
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

  def test_gradient_accumulation_draws_like_a_loop(self):
    model, generator = torch.nn.Linear(4, 4).to('xla'), seeded(1)

    def noise():
      return torch.rand(4, device='xla', generator=generator)

    expected = sum(noise().cpu() for _ in range(3)) / 3
    generator.manual_seed(1)
    gradient_accumulation(lambda x: (model(x) * noise()).sum(),
                          (torch.ones(3, 4).to('xla'),), model)
    torch.testing.assert_close(model.bias.grad.cpu(), expected)
    self.assertEqual(generator.get_offset(), 12)


if __name__ == '__main__':
  main()
