from rng_test_case import RngTestCase, main

import torch
import torch.nn.functional as F
import torch.utils.checkpoint


class TorchModuleTest(RngTestCase):

  def test_torch_has_a_module_for_xla(self):
    torch.xla.manual_seed(5)
    self.assertEqual(torch.xla.default_generators[0].initial_seed(), 5)
    self.assertIs(torch.get_device_module('xla'), torch.xla)

  def test_checkpoint_recomputes_the_mask(self):
    for reentrant in (True, False):
      x = torch.ones(64, device='xla', requires_grad=True)
      y = torch.utils.checkpoint.checkpoint(
          F.dropout, x, 0.5, use_reentrant=reentrant)
      y.sum().backward()
      self.assert_same(x.grad, y.detach())


if __name__ == '__main__':
  main()
