#ifndef XLA_TORCH_XLA_CSRC_RNG_ACCELERATOR_LOWERING_H_
#define XLA_TORCH_XLA_CSRC_RNG_ACCELERATOR_LOWERING_H_

// PyTorch/XLA.
#include "torch_xla/csrc/rng/lowering/lowering.h"

namespace torch_xla::rng {

// Shaped for the TPU compiler. See Note [Two lowerings].
class AcceleratorLowering final : public Lowering {
 public:
  xla::XlaOp DropoutMask(const Origin& origin, const Draw& draw,
                         xla::XlaOp threshold) const override;
  xla::XlaOp Share(const Draw& draw, xla::XlaOp x) const override;
  Wide Remainder(const Wide& x, const Wide& divisor,
                 const Wide& reciprocal) const override;
  xla::XlaOp HighProduct(xla::XlaOp a, xla::XlaOp b) const override;
  xla::XlaOp SignedWideToFloat(const Wide& x) const override;
  xla::XlaOp MultiplyAddViaF64(xla::XlaOp a, const ThreeFloats& b,
                               const ThreeFloats& c) const override;
  Ops SortKeys(const Wide& key) const override;
};

}  // namespace torch_xla::rng

#endif  // XLA_TORCH_XLA_CSRC_RNG_ACCELERATOR_LOWERING_H_
