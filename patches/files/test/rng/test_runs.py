import os

os.environ['XLA_RNG_BIT_GENERATOR'] = 'philox'
os.environ['XLA_RNG_LOWERING'] = 'accelerator'

from rng_test_case import RngTestCase, main, seeded  # noqa: E402

import torch  # noqa: E402

import torch_xla  # noqa: E402


class RunTest(RngTestCase):

  def test_sharing_code_keeps_the_values(self):
    # Small draws share a table, and larger ones a loop.
    for size in (100, 5000):
      generator = seeded(1)
      run = [
          torch.rand(size, device='xla', generator=generator) for _ in range(12)
      ]
      self.assertIn(' while(', torch_xla._XLAC._get_xla_tensors_hlo(run[-1:]))
      torch_xla.sync()
      for i, values in enumerate(run):
        alone = torch.rand(
            size, device='xla', generator=seeded(1).set_offset(4 * i))
        self.assert_same(values.cpu(), alone.cpu())


if __name__ == '__main__':
  main()
