from concurrent.futures import ThreadPoolExecutor

from rng_test_case import RngTestCase, main, offset

import torch


class SeedingTest(RngTestCase):

  def test_restoring_the_cpu_takes_a_seed_back(self):
    state = torch.get_rng_state()
    torch.manual_seed(1)
    self.assertEqual(torch.xla.initial_seed(), 1)
    torch.set_rng_state(state)
    self.assertEqual(torch.xla.initial_seed(), 0)

  def test_fork_restores_xla(self):
    with torch.random.fork_rng():
      torch.rand(3, device='xla')
    self.assertEqual(offset(), 0)

  def test_loader_changes_nothing(self):

    def load():
      with torch.random.fork_rng():
        torch.manual_seed(9)
        yield
      yield

    loader = load()
    with ThreadPoolExecutor(1) as thread:
      for _ in range(2):
        thread.submit(next, loader).result()
        torch.rand(3, device='xla')
    self.assertEqual((torch.xla.initial_seed(), offset()), (0, 8))


if __name__ == '__main__':
  main()
