from rng_test_case import RngTestCase, main, seeded

import torch

GENERATOR = seeded(0)


@torch.library.custom_op('rng_test::add_noise', mutates_args=())
def add_noise(x: torch.Tensor) -> torch.Tensor:
  return x + torch.rand(x.shape, device=x.device, generator=GENERATOR)


add_noise.register_fake(torch.empty_like)


class CompileTest(RngTestCase):

  def test_each_call_draws_from_the_live_state(self):
    x = torch.zeros(16).to('xla')
    compiled = torch.compile(lambda x: add_noise(x) * 2, backend='openxla')
    for seed in (1, 2):
      GENERATOR.manual_seed(seed)
      expected = [(add_noise(x) * 2).cpu() for _ in range(2)]
      GENERATOR.manual_seed(seed)
      self.assert_same([compiled(x).cpu() for _ in range(2)], expected)
      self.assertEqual(GENERATOR.get_offset(), 8)


if __name__ == '__main__':
  main()
