from rng_test_case import RngTestCase, main, offset, seeded

import torch


class CudaNumbersTest(RngTestCase):

  def test_numbers_are_cudas(self):
    # As printed by a GPU in pytorch/pytorch#47347.
    expected = torch.tensor([0.3990, 0.5167, 0.0249, 0.9401, 0.9459])
    for generator in (None, seeded(0)):
      actual = torch.rand(5, device='xla', generator=generator).cpu()
      torch.testing.assert_close(actual, expected, rtol=0, atol=6e-5)
    self.assertEqual(offset(), 4)


if __name__ == '__main__':
  main()
