// Runs cuRAND's device functions on the host, for test_curand.py.

#define QUALIFIERS static inline
#include <cuda_runtime.h>
#include <curand_kernel.h>

#include <cstdint>

namespace {

// Writes `rounds` results of `draw` for each thread, as [threads][rounds].
template <typename Block>
void Fill(uint64_t seed, uint64_t offset, uint64_t threads, uint64_t rounds,
          Block (*draw)(curandStatePhilox4_32_10_t*), Block* out) {
  for (uint64_t thread = 0; thread < threads; ++thread) {
    curandStatePhilox4_32_10_t state;
    curand_init(seed, thread, offset, &state);
    for (uint64_t round = 0; round < rounds; ++round) {
      *out++ = draw(&state);
    }
  }
}

}  // namespace

#define EXPORT(function, Block)                                     \
  extern "C" void host_##function(uint64_t seed, uint64_t offset,   \
                                  uint64_t threads, uint64_t rounds, \
                                  Block* out) {                     \
    Fill<Block>(seed, offset, threads, rounds, function, out);      \
  }

EXPORT(curand, unsigned int)
EXPORT(curand4, uint4)
EXPORT(curand_uniform4, float4)
EXPORT(curand_uniform2_double, double2)
EXPORT(curand_normal4, float4)
EXPORT(curand_normal2_double, double2)
