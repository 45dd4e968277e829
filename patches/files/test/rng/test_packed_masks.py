import os

os.environ['XLA_RNG_BIT_GENERATOR'] = 'philox'
os.environ['XLA_RNG_LOWERING'] = 'accelerator'

from rng_test_case import RngTestCase, main, seeded  # noqa: E402

import torch  # noqa: E402

import torch_xla  # noqa: E402


class PackedMaskTest(RngTestCase):

  def test_packing_keeps_the_mask(self):
    # A vector is not packed, and has the same mask.
    for shape in ((128, 64), (100, 36)):
      x = torch.ones(shape).to('xla')
      masks = [
          torch._fused_dropout(y, 0.7, seeded(1))[1] for y in (x, x.flatten())
      ]
      packed = [
          ' dot(' in torch_xla._XLAC._get_xla_tensors_hlo([mask])
          for mask in masks
      ]
      self.assertEqual(packed, [True, False])
      self.assert_same(masks[0].cpu().flatten(), masks[1].cpu())


if __name__ == '__main__':
  main()
