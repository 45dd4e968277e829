from rng_test_case import RngTestCase, main, seeded

import torch

from torch_xla._internal.rng import device_module


class DeviceModuleTest(RngTestCase):

  def test_state_is_the_default_generators(self):
    device_module.manual_seed_all(5)
    generator = device_module.default_generator()
    state = device_module.get_rng_state()
    expected = torch.rand(5, device='xla', generator=seeded(5))
    for _ in range(2):
      self.assert_same(
          torch.rand(5, device='xla', generator=generator), expected)
      device_module.set_rng_state(state)

  def test_other_devices_are_refused(self):
    with self.assertRaisesRegex(ValueError, 'Expected an xla device'):
      device_module.get_rng_state('cpu')


if __name__ == '__main__':
  main()
