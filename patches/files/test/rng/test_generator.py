import copy
import pickle

from rng_test_case import RngTestCase, main, seeded

import torch

import torch_xla.core.xla_model as xm
import torch_xla.debug.metrics as met


class GeneratorTest(RngTestCase):

  def test_copies_continue_alike(self):
    generator = seeded(-1).set_offset(8)
    copies = [
        generator.clone_state(),
        copy.deepcopy(generator),
        pickle.loads(pickle.dumps(generator)),
    ]
    expected = torch.randn(7, device='xla', generator=generator)
    for other in copies:
      self.assert_same(torch.randn(7, device='xla', generator=other), expected)

  def test_refused_state_changes_nothing(self):
    generator = seeded(3).set_offset(4)
    with self.assertRaisesRegex(RuntimeError, 'multiple of 4'):
      generator.set_state(torch.tensor([9, 5]).view(torch.uint8))
    self.assertEqual((generator.initial_seed(), generator.get_offset()), (3, 4))

  def test_cpu_generator_gives_cpu_numbers(self):
    actual, expected = (
        torch.rand(
            5, device=device, generator=torch.Generator().manual_seed(1)).cpu()
        for device in ('xla', 'cpu'))
    self.assert_same(actual, expected)

  def test_cpu_tensor_refuses_xla_generator(self):
    with self.assertRaisesRegex(RuntimeError, "Expected a 'cpu' device type"):
      torch.rand(5, generator=seeded(0))

  def test_operators_follow_the_generator(self):
    x = torch.full((64,), 0.5).to('xla')
    for draw in (
        lambda g: torch.rand(64, device='xla', generator=g),
        lambda g: torch.randn(64, device='xla', generator=g),
        lambda g: torch.randint(99, (64,), device='xla', generator=g),
        lambda g: torch.randperm(64, device='xla', generator=g),
        lambda g: torch.bernoulli(x, generator=g),
        lambda g: torch.multinomial(x, 16, True, generator=g),
        lambda g: torch.normal(x, x, generator=g),
    ):
      self.assert_follows(draw)

  def test_default_state_is_left_alone(self):
    state = xm.get_rng_state()
    torch.rand(5, device='xla', generator=seeded(1))
    self.assertEqual(xm.get_rng_state(), state)

  def test_new_states_do_not_compile(self):
    torch.rand(37, device='xla', generator=seeded(0)).cpu()
    met.clear_all()
    for seed in range(5):
      torch.rand(
          37, device='xla', generator=seeded(seed).set_offset(4 * seed)).cpu()
    self.assertIsNone(met.counter_value('UncachedCompile'))

  def test_empty_draw_does_not_advance(self):
    generator = seeded(1)
    torch.rand(0, device='xla', generator=generator)
    self.assertEqual(generator.get_offset(), 0)


if __name__ == '__main__':
  main()
