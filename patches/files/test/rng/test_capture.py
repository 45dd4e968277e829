from rng_test_case import RngTestCase, main, seeded

import torch

from torch_xla._internal.rng.capture import Capture


class CaptureTest(RngTestCase):

  def test_capture_notes_draws_and_moves_nothing(self):
    generator = seeded(1)
    with Capture() as capture:
      for _ in range(3):
        torch.rand(5, device='xla', generator=generator)
    self.assertEqual(generator.get_offset(), 0)
    self.assertEqual([use.increment for use in capture.uses()], [12])

  def test_state_means_nothing_outside(self):
    generator = seeded(1)
    with Capture():
      state = generator.get_state()
    with self.assertRaisesRegex(RuntimeError, 'no meaning outside'):
      generator.set_state(state)


if __name__ == '__main__':
  main()
