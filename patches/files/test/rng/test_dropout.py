from rng_test_case import RngTestCase, main, offset

import torch
import torch.nn.functional as F

from torch_xla.experimental.scan import scan


class DropoutTest(RngTestCase):

  def test_dropout_has_the_native_mask(self):
    x = torch.ones(64).to('xla')
    expected = torch.native_dropout(x, 0.5, True)[0].cpu()
    for run in (F.dropout, torch.func.grad(lambda x: F.dropout(x).sum())):
      torch.manual_seed(0)
      self.assert_same(run(x).cpu(), expected)

  def test_scan_has_the_masks_of_a_loop(self):
    xs = torch.ones(3, 16).to('xla').requires_grad_()
    expected = torch.stack([F.dropout(x, 0.5) for x in xs])
    torch.manual_seed(0)
    _, actual = scan(lambda carry, x: (carry + 1, F.dropout(x, 0.5)), xs[0], xs)
    self.assert_same(actual, expected)
    self.assertEqual(offset(), 12)


if __name__ == '__main__':
  main()
