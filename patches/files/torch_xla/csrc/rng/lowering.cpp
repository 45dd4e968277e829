#include "torch_xla/csrc/rng/lowering.h"

// OpenXLA.
#include "xla/shape_util.h"

// PyTorch/XLA.
#include "torch_xla/csrc/dtype.h"
#include "torch_xla/csrc/random.h"
#include "torch_xla/csrc/rng/hlo_util.h"
#include "torch_xla/csrc/rng/layout.h"
#include "torch_xla/csrc/rng/samplers.h"

namespace torch_xla::rng {
namespace {

// The U64 that is words `2 * i` and `2 * i + 1` along the last dimension.
xla::XlaOp Unpack(xla::XlaOp words, int64_t i) {
  std::vector<int64_t> sizes = SizesOf(words);
  sizes.pop_back();
  const auto word = [&](int64_t at) {
    const xla::XlaOp slice =
        xla::SliceInDim(words, at, at + 1, /*stride=*/1, sizes.size());
    return To(xla::BitcastConvertType(xla::Reshape(slice, sizes), xla::U32),
              xla::U64);
  };
  return word(2 * i) | (word(2 * i + 1) << U64(words, 32));
}

xla::XlaOp BuildStates(const Draw& draw, xla::XlaOp seed, xla::XlaOp offset) {
  const std::vector<int64_t> sizes = {draw.sizes[0], 1};
  const xla::XlaOp seeds = Expand(seed, sizes);
  const xla::XlaOp offsets =
      offset + LinearIndex(seed.builder(), sizes) * U64(seed, draw.stride);
  const xla::XlaOp half = U64(seed, 32);
  const Ops words = {seeds, seeds >> half, offsets, offsets >> half};
  return xla::BitcastConvertType(
      To(xla::ConcatInDim(seed.builder(), words, 1), xla::U32), xla::S32);
}

Ops BuildSampler(const SamplerArgs& args) {
  switch (args.draw.sampler) {
    case Sampler::kDropout:
      return BuildDropout(args);
    case Sampler::kRrelu:
      return BuildRrelu(args);
    case Sampler::kPermutation:
      return {BuildPermutation(args)};
    case Sampler::kMultinomial:
      return {BuildMultinomial(args)};
    case Sampler::kPoisson:
      return {BuildPoisson(args)};
    case Sampler::kGamma:
      return {BuildGamma(args)};
    case Sampler::kBinomial:
      return {BuildBinomial(args)};
    default:
      return {BuildElementwise(args)};
  }
}

}  // namespace

std::vector<xla::Shape> GetResultShapes(const Draw& draw) {
  const xla::Shape shape =
      xla::ShapeUtil::MakeShape(XlaTypeFromTorchType(draw.dtype), draw.sizes);
  switch (draw.sampler) {
    case Sampler::kDropout:
      return {shape, xla::ShapeUtil::MakeShape(xla::PRED, draw.sizes)};
    case Sampler::kRrelu:
      return {shape, shape};
    case Sampler::kStates:
      return {xla::ShapeUtil::MakeShape(xla::S32, {draw.sizes[0], 4})};
    default:
      return {shape};
  }
}

Ops BuildDraw(const Draw& draw, xla::XlaOp distance, const Ops& operands) {
  const xla::XlaOp seed = Unpack(operands[0], 0);
  const xla::XlaOp offset = Unpack(operands[0], 1) + distance;
  if (draw.sampler == Sampler::kStates) {
    return {BuildStates(draw, seed, offset)};
  }

  SamplerArgs args{draw, XlaTypeFromTorchType(draw.dtype)};
  args.origin = {seed, offset >> U64(offset, 2)};
  if (draw.from_table && !GetXlaBitGenerator()) {
    const xla::XlaOp within = distance & U64(seed, 4 * kTableRows - 1);
    const xla::XlaOp first = Unpack(operands[0], 1) + (distance - within);
    args.origin = {seed, first >> U64(seed, 2), within >> U64(seed, 2)};
  } else if (draw.per_row) {
    args.origin = {xla::BroadcastInDim(args.origin.seed, draw.sizes, {0}),
                   xla::BroadcastInDim(args.origin.counter, draw.sizes, {0})};
  }
  if (!draw.standard) {
    for (int64_t i = 0; i < SizesOf(operands[1])[0] / 2; ++i) {
      args.numbers.push_back(Unpack(operands[1], i));
    }
  }
  args.inputs.assign(operands.begin() + (draw.standard ? 1 : 2),
                     operands.end());

  const std::vector<xla::Shape> shapes = GetResultShapes(draw);
  Ops results = NumElements(draw) > 0
                    ? BuildSampler(args)
                    : Ops(shapes.size(), Expand(U64(seed, 0), draw.sizes));
  for (size_t i = 0; i < results.size(); ++i) {
    results[i] = To(results[i], shapes[i].element_type());
  }
  return results;
}

}  // namespace torch_xla::rng
