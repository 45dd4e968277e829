from rng_test_case import RngTestCase, main, seeded

import torch

from torch_xla._internal.rng import device_module
from torch_xla.experimental.assume_pure import assume_pure_torch
from torch_xla.stablehlo import exported_program_to_stablehlo


@torch.library.custom_op('rng_test::noisy', mutates_args=())
def noisy(x: torch.Tensor) -> torch.Tensor:
  return x + torch.rand(
      x.shape, device=x.device, generator=device_module.default_generator())


noisy.register_fake(torch.empty_like)


class Noisy(torch.nn.Module):

  def forward(self, x):
    return (noisy(x),)


class SavedGraphTest(RngTestCase):

  def test_exported_model_takes_the_state(self):
    x = torch.zeros(8)
    model = exported_program_to_stablehlo(torch.export.export(Noisy(), (x,)))
    device_module.manual_seed(1)
    expected = [noisy(x.to('xla')).cpu() for _ in range(2)]
    device_module.manual_seed(1)
    self.assert_same([model(x)[0].cpu() for _ in range(2)], expected)

  @torch.no_grad()
  def test_function_that_draws_is_not_cached(self):
    x, generator = torch.zeros(8).to('xla'), seeded(1)

    def impure(x):
      return x + torch.rand(8, device='xla', generator=generator)

    expected = [impure(x).cpu() for _ in range(2)]
    generator.manual_seed(1)
    cached = assume_pure_torch(impure, use_cache=True)
    self.assert_same([cached(x).cpu() for _ in range(2)], expected)


if __name__ == '__main__':
  main()
