from rng_test_case import RngTestCase, main, seeded

import torch

from torch_xla.experimental.gradient_accumulation import gradient_accumulation
from torch_xla.experimental.scan import scan

GENERATOR = seeded(0)


@torch.library.custom_op('rng_test::noise_like', mutates_args=())
def noise_like(x: torch.Tensor) -> torch.Tensor:
  return torch.rand(x.shape, device=x.device, generator=GENERATOR)


noise_like.register_fake(torch.empty_like)


class LoopTest(RngTestCase):

  def test_scan_draws_like_a_loop(self):
    xs = torch.ones(3, 16).to('xla')
    GENERATOR.manual_seed(1)
    expected = torch.stack([noise_like(x) for x in xs])
    GENERATOR.manual_seed(1)
    _, actual = scan(lambda c, x: (c * x, c * noise_like(x)), xs[0], xs)
    self.assert_same(actual, expected)
    self.assertEqual(GENERATOR.get_offset(), 12)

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
