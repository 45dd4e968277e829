#include "torch_xla/csrc/rng/lowering/lowering.h"

// PyTorch/XLA.
#include "torch_xla/csrc/rng/lowering/accelerator_lowering.h"
#include "torch_xla/csrc/rng/lowering/bit_generator.h"

namespace torch_xla::rng {

xla::XlaOp Lowering::DropoutMask(const Origin& origin, const DrawSpec& draw,
                                 xla::XlaOp threshold) const {
  const Bits bits = GetBitGenerator(draw.target).ForDropout(origin, draw);
  return Share(draw, xla::Lt(bits.Word(), threshold));
}

xla::XlaOp Lowering::Share(const DrawSpec&, xla::XlaOp x) const { return x; }

Wide Lowering::Remainder(const Wide& x, const Wide& divisor,
                         const Wide&) const {
  const xla::XlaOp dividend = Join(x), by = Join(divisor);
  return Split(xla::Select(xla::Eq(by, Like(by, 0)), dividend,
                           dividend % xla::Max(by, Like(by, 1))));
}

xla::XlaOp Lowering::HighProduct(xla::XlaOp a, xla::XlaOp b) const {
  return Split(To(a, xla::U64) * To(b, xla::U64)).high;
}

xla::XlaOp Lowering::SignedWideToFloat(const Wide& x) const {
  return To(To(Join(x), xla::S64), xla::F32);
}

xla::XlaOp Lowering::MultiplyAddViaF64(xla::XlaOp a, const ThreeFloats& b,
                                       const ThreeFloats& c) const {
  const auto part = [](const Wide& bits) {
    return To(FloatFromBits(bits, xla::F32), xla::F64);
  };
  const xla::XlaOp wide = To(a, xla::F64);
  // Both products are exact.
  const auto [sum, error] =
      TwoSum(part(c[0]) + part(c[1]) + part(c[2]), wide * part(b[0]));
  return To(sum + (error + wide * (part(b[1]) + part(b[2]))), xla::F32);
}

Ops Lowering::SortKeys(const Wide& key) const { return {Join(key)}; }

const Lowering& GetLowering(const Target& target) {
  static const Lowering* cpu = new Lowering();
  static const Lowering* accelerator = new AcceleratorLowering();
  return target.accelerator() ? *accelerator : *cpu;
}

}  // namespace torch_xla::rng
