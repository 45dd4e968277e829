#include "torch_xla/csrc/rng/lowering/bit_generator.h"

// PyTorch/XLA.
#include "torch_xla/csrc/rng/lowering/keyed_generators.h"
#include "torch_xla/csrc/rng/lowering/philox_generator.h"

namespace torch_xla::rng {

const BitGenerator& GetBitGenerator(const Target& target) {
  switch (target.generator) {
    case BitGeneratorKind::kDefault:
      return DeviceBitGenerator();
    case BitGeneratorKind::kThreeFry:
      return ThreeFryBitGenerator();
    default:
      return PhiloxBitGenerator();
  }
}

}  // namespace torch_xla::rng
