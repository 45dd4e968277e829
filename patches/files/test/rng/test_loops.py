from rng_test_case import RngTestCase, main, offset, seeded

import torch
import torch.nn.functional as F

from torch_xla.experimental.fori_loop import while_loop
from torch_xla.experimental.scan import scan


class LoopTest(RngTestCase):

  def test_scan_draws_like_a_loop(self):
    xs = torch.ones(3, 16).to('xla').requires_grad_()
    expected = torch.stack([F.dropout(x, 0.5) for x in xs])
    torch.manual_seed(0)
    _, actual = scan(lambda carry, x: (carry + 1, F.dropout(x, 0.5)), xs[0], xs)
    self.assert_same(actual, expected)
    self.assertEqual(offset(), 12)

  def test_scan_takes_a_generator(self):
    xs, generator = torch.ones(3, 16).to('xla'), seeded(1)

    def body(carry, x):
      return carry * x, carry * torch.rand(
          16, device='xla', generator=generator)

    expected = torch.stack([body(x, x)[1] for x in xs])
    generator.manual_seed(1)
    self.assert_same(scan(body, xs[0], xs)[1], expected)
    self.assertEqual((generator.get_offset(), offset()), (12, 0))

  def test_while_loop_draws_like_a_loop(self):
    x = torch.ones(16).to('xla')
    expected = F.dropout(F.dropout(x))
    torch.manual_seed(0)
    _, actual = while_loop(lambda i, x: i > 0, lambda i, x:
                           (i - 1, F.dropout(x)),
                           (torch.tensor(2).to('xla'), x))
    self.assert_same(actual, expected)
    self.assertEqual(offset(), 8)


if __name__ == '__main__':
  main()
