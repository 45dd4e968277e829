from rng_test_case import RngTestCase, main, seeded

import torch

from torch_xla.experimental.scan_layers import scan_layers


class Noisy(torch.nn.Module):

  def __init__(self, generator):
    super().__init__()
    self.weight = torch.nn.Parameter(torch.ones(4).to('xla'))
    self.generator = generator

  def forward(self, x):
    return x * self.weight + torch.rand(
        4, device='xla', generator=self.generator)


class ScanLayersTest(RngTestCase):

  def test_layers_draw_from_the_generator_that_they_share(self):
    x, generator = torch.ones(4).to('xla'), seeded(1)
    layers = [Noisy(generator) for _ in range(3)]
    expected = torch.nn.Sequential(*layers)(x).cpu()
    generator.manual_seed(1)
    torch.testing.assert_close(scan_layers(layers, x).cpu(), expected)
    self.assertEqual(generator.get_offset(), 12)

  def test_generators_of_their_own_are_refused(self):
    with self.assertRaisesRegex(ValueError, 'generator of their own'):
      scan_layers([Noisy(seeded(i)) for i in range(3)], torch.ones(4).to('xla'))


if __name__ == '__main__':
  main()
