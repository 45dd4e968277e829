#include "torch_xla/csrc/rng/lowering/draw_builder.h"

#include <algorithm>

// OpenXLA.
#include "xla/shape_util.h"

// PyTorch/XLA.
#include "torch_xla/csrc/rng/layout/layout.h"
#include "torch_xla/csrc/rng/layout/runs.h"
#include "torch_xla/csrc/rng/lowering/hlo_util.h"
#include "torch_xla/csrc/rng/lowering/samplers.h"

namespace torch_xla::rng {
namespace {

// Words `2 * i` and `2 * i + 1` along the last dimension.
Wide Unpack(xla::XlaOp words, int64_t i) {
  std::vector<int64_t> sizes = SizesOf(words);
  sizes.pop_back();
  const auto word = [&](int64_t at) {
    const xla::XlaOp slice =
        xla::SliceInDim(words, at, at + 1, /*stride=*/1, sizes.size());
    return xla::BitcastConvertType(xla::Reshape(slice, sizes), xla::U32);
  };
  return {word(2 * i), word(2 * i + 1)};
}

xla::XlaOp BuildStates(const Draw& draw, const Wide& seed, const Wide& offset) {
  xla::XlaBuilder* builder = seed.low.builder();
  const std::vector<int64_t> sizes = {draw.sizes[0], 1};
  const Wide offsets = offset + LinearIndex(builder, sizes) *
                                    WideConstant(seed.low, draw.stride);
  const Ops words = {Expand(seed.low, sizes), Expand(seed.high, sizes),
                     offsets.low, offsets.high};
  return xla::BitcastConvertType(xla::ConcatInDim(builder, words, 1), xla::S32);
}

xla::XlaOp BuildNumbers(const Draw& draw, xla::XlaOp like) {
  Ops words;
  for (const uint64_t number : draw.numbers) {
    const Wide wide = WideConstant(like, number);
    words.insert(words.end(), {Expand(wide.low, {1}), Expand(wide.high, {1})});
  }
  // XLA would regroup arithmetic with constants, which rounds differently.
  return xla::OptimizationBarrier(xla::BitcastConvertType(
      xla::ConcatInDim(like.builder(), words, 0), xla::S32));
}

Origin GetOrigin(const Draw& draw, xla::XlaOp state, const Wide& distance) {
  const Wide seed = Unpack(state, 0), anchor = Unpack(state, 1);
  if (!draw.from_table) {
    return {draw.target, seed, (anchor + distance) >> 2};
  }
  const xla::XlaOp within = distance.low & U32(state, 4 * kTableRows - 1);
  const Wide first = anchor + Wide{distance.low - within, distance.high};
  return {draw.target, seed, first >> 2, within >> U32(state, 2)};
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
    case Sampler::kDirichlet:
      return {BuildDirichlet(args)};
    case Sampler::kBinomial:
      return {BuildBinomial(args)};
    default:
      return {BuildElementwise(args)};
  }
}

// See Note [Runs of draws].
Ops BuildBatch(const SamplerArgs& args, const Wide& first) {
  const Draw& draw = args.draw;
  const uint64_t stride = GetIncrement(draw);
  enum { kSeed, kOffset = 2, kNumbers = 4 };
  Ops values = {args.origin.seed.low, args.origin.seed.high, first.low,
                first.high};
  for (const Wide& number : args.numbers) {
    values.insert(values.end(), {number.low, number.high});
  }
  const xla::XlaOp rows =
      Stack(draw.batch_rows, GetResultShapes(draw, args.type)[0], values,
            [&](xla::XlaOp row, const Ops& x) {
              const auto wide = [&](size_t i) -> Wide {
                return {KeepInLoop(x[i], row), KeepInLoop(x[i + 1], row)};
              };
              const Wide offset = wide(kOffset) + Widen(row * U32(row, stride));
              SamplerArgs own = {draw,
                                 args.type,
                                 {draw.target, wide(kSeed), offset >> 2},
                                 args.lowering};
              for (size_t i = kNumbers; i < x.size(); i += 2) {
                own.numbers.push_back(wide(i));
              }
              return To(BuildElementwise(own), args.type);
            });
  Ops results;
  for (int64_t row = 0; row < draw.batch_rows; ++row) {
    results.push_back(
        xla::Reshape(xla::SliceInDim(rows, row, row + 1, 1, 0), draw.sizes));
  }
  return results;
}

}  // namespace

std::vector<xla::Shape> GetResultShapes(const Draw& draw,
                                        xla::PrimitiveType type) {
  const xla::Shape shape = xla::ShapeUtil::MakeShape(type, draw.sizes);
  switch (draw.sampler) {
    case Sampler::kDropout:
      return {shape, xla::ShapeUtil::MakeShape(xla::PRED, draw.sizes)};
    case Sampler::kRrelu:
      return {shape, shape};
    case Sampler::kStates:
      return {xla::ShapeUtil::MakeShape(xla::S32, {draw.sizes[0], 4})};
    default:
      return std::vector(std::max<int64_t>(draw.batch_rows, 1), shape);
  }
}

Ops BuildDraw(const Draw& draw, xla::PrimitiveType type, const Wide& distance,
              const Ops& operands) {
  const xla::XlaOp state = operands[0];
  if (draw.sampler == Sampler::kStates) {
    return {BuildStates(draw, Unpack(state, 0), Unpack(state, 1) + distance)};
  }
  if (draw.sampler == Sampler::kNumbers) {
    return {BuildNumbers(draw, state)};
  }

  SamplerArgs args{draw, type, GetOrigin(draw, state, distance),
                   GetLowering(draw.target)};
  if (!draw.standard) {
    for (int64_t i = 0; i < SizesOf(operands[1])[0] / 2; ++i) {
      args.numbers.push_back(Unpack(operands[1], i));
    }
  }
  args.inputs.assign(operands.begin() + (draw.standard ? 1 : 2),
                     operands.end());

  const std::vector<xla::Shape> shapes = GetResultShapes(draw, type);
  Ops results;
  if (NumElements(draw) == 0) {
    results.assign(shapes.size(), Expand(U32(state, 0), draw.sizes));
  } else if (draw.batch_rows > 0) {
    results = BuildBatch(args, Unpack(state, 1) + distance);
  } else {
    results = BuildSampler(args);
  }
  for (size_t i = 0; i < results.size(); ++i) {
    results[i] = To(results[i], shapes[i].element_type());
  }
  return results;
}

}  // namespace torch_xla::rng
