#include "torch_xla/csrc/rng/lowering/keyed_generators.h"

#include <algorithm>
#include <array>
#include <utility>

// OpenXLA.
#include "xla/shape_util.h"

// PyTorch/XLA.
#include "torch_xla/csrc/rng/lowering/hlo_util.h"
#include "torch_xla/csrc/rng/spec/cuda_layout.h"

namespace torch_xla::rng {
namespace {

using xla::XlaOp;
using Sizes = std::vector<int64_t>;

XlaOp DeviceWords(const Wide& key, const Wide& counter, const Sizes& sizes,
                  xla::PrimitiveType type = xla::U32) {
  // The operation is defined for a U64 state only.
  const XlaOp state = xla::ConcatInDim(
      key.low.builder(),
      {xla::Reshape(Join(key), {1}), xla::Reshape(Join(counter), {1})}, 0);
  return xla::GetTupleElement(
      xla::RngBitGenerator(xla::RNG_DEFAULT, state,
                           xla::ShapeUtil::MakeShape(type, sizes)),
      1);
}

// The device's generator takes one key, so the rows take turns.
XlaOp DeviceRows(const Wide& key, const Wide& counter, const Sizes& sizes) {
  const Sizes row(sizes.begin() + 1, sizes.end());
  return Stack(sizes[0], xla::ShapeUtil::MakeShape(xla::U32, row),
               {key.low, key.high, counter.low, counter.high},
               [&](XlaOp i, Ops x) {
                 for (XlaOp& words : x) {
                   words = xla::Reshape(xla::DynamicSlice(words, {i}, {1}), {});
                 }
                 return DeviceWords({x[0], x[1]}, {x[2], x[3]}, row);
               });
}

// Threefry2x32-20, from the same paper as Philox.
Wide ThreeFry(const Wide& key, const Wide& counter) {
  constexpr int kRotations[] = {13, 15, 26, 6, 17, 29, 16, 24};
  const auto k = [&](uint32_t value) { return U32(key.low, value); };
  const std::array<XlaOp, 3> keys = {key.low, key.high,
                                     key.low ^ key.high ^ k(0x1BD11BDA)};
  XlaOp x = counter.low + keys[0], y = counter.high + keys[1];
  for (int round = 0; round < 20; ++round) {
    const int bits = kRotations[round % 8];
    x = x + y;
    y = ((y << k(bits)) | (y >> k(32 - bits))) ^ x;
    if (round % 4 == 3) {
      const int injection = round / 4 + 1;
      x = x + keys[injection % 3];
      y = y + (keys[(injection + 1) % 3] + k(injection));
    }
  }
  return {x, y};
}

// The words that xla::ThreeFryBitGenerator gives, but with no U64, a key for
// each row if need be, and as a function of the index, which XLA can shard.
// Two neighbours along one dimension share a block: along the first dimension
// of even size, or else the longest.
XlaOp ThreeFryWords(const Wide& key, const Wide& counter, const Sizes& sizes) {
  const size_t first = SizesOf(key.low).size();
  if (sizes.size() == first) {
    return ThreeFry(key, counter).low;
  }
  auto paired = std::find_if(sizes.begin() + first, sizes.end(),
                             [](int64_t size) { return size % 2 == 0; });
  if (paired == sizes.end()) {
    paired = std::max_element(sizes.begin() + first, sizes.end());
  }
  const int64_t dim = paired - sizes.begin();
  Sizes blocks = sizes;
  blocks[dim] = CeilDiv(sizes[dim], 2);
  Sizes strides = RowMajorStrides(blocks);
  const Wide stride = WideConstant(key.low, std::exchange(strides[dim], 0));
  std::fill_n(strides.begin(), first, 0);

  xla::XlaBuilder* builder = key.low.builder();
  const Wide place = LinearIndex(builder, {sizes[dim]});
  const Wide block = ThreeFry(Along(key, sizes, 0),
                              Along(counter, sizes, 0) +
                                  StridedIndex(builder, sizes, strides) +
                                  Along((place >> 1) * stride, sizes, dim));
  return xla::Select(IsSet(Along(place, sizes, dim).low, 1), block.high,
                     block.low);
}

class KeyedGenerator : public BitGenerator {
 public:
  Bits ForElements(const Origin& origin, const DrawSpec& draw,
                   int part) const final {
    const XlaOp attempt = U32(origin.seed.low, 0);
    if (!c10::isComplexType(draw.dtype)) {
      // Whole words would be most of the memory that such a dropout reads.
      const bool coarse = draw.sampler == Sampler::kDropout &&
                          c10::elementSize(draw.dtype) == 2;
      return Bits(Blocks(origin, attempt, draw.sizes, coarse));
    }
    Sizes real_view = draw.sizes;
    real_view.push_back(2);
    Block block = Blocks(origin, attempt, real_view);
    for (XlaOp& words : block) {
      words = xla::Reshape(
          xla::SliceInDim(words, part, part + 1, 1, draw.sizes.size()),
          draw.sizes);
    }
    return Bits(block);
  }

  Bits ForAttempt(const Origin& origin, XlaOp attempt,
                  const Sizes& sizes) const final {
    return Bits(Blocks(origin, attempt, sizes));
  }

 private:
  // U32 words of the given sizes. The words of `key` and `counter` are all
  // scalars, or all have an element for each row, which then gets the words
  // that it would get alone. With `coarse`, the words are only compared with
  // one threshold, and need be independent only in their upper 8 bits.
  virtual XlaOp Words(const Wide& key, const Wide& counter, const Sizes& sizes,
                      bool coarse) const = 0;

  // Four words for each element.
  Block Blocks(const Origin& origin, XlaOp attempt, const Sizes& sizes,
               bool coarse = false) const {
    Block block;
    for (size_t i = 0; i < block.size(); ++i) {
      // Philox makes unrelated keys out of neighbouring seeds and offsets.
      const Wide thread = {Expand(U32(attempt, i), SizesOf(origin.seed.low)),
                           UnusedThreads(attempt)};
      const Block key =
          AsType(Philox(origin.target.products, origin.seed, origin.counter,
                        WideConstant(attempt, 0), thread),
                 xla::U32);
      block[i] = Words({key[0], key[1]}, {key[2], key[3]}, sizes, coarse);
    }
    return block;
  }
};

class DeviceGenerator final : public KeyedGenerator {
  bool IsStored() const override { return true; }

  XlaOp Words(const Wide& key, const Wide& counter, const Sizes& sizes,
              bool coarse) const override {
    if (!SizesOf(key.low).empty()) {
      return DeviceRows(key, counter, sizes);
    }
    if (!coarse) {
      return DeviceWords(key, counter, sizes);
    }
    // The other bits decide one comparison in 256. They are a Weyl sequence
    // with a random start, so that each word is uniform and the probability is
    // exact.
    const XlaOp upper = To(DeviceWords(key, counter, sizes, xla::U8), xla::U32);
    const XlaOp lower =
        LinearIndex(upper.builder(), sizes).low * U32(upper, 0x9E3779B9) +
        key.low;
    return (upper << U32(upper, 24)) | (lower >> U32(upper, 8));
  }
};

class ThreeFryGenerator final : public KeyedGenerator {
  XlaOp Words(const Wide& key, const Wide& counter, const Sizes& sizes,
              bool /*coarse*/) const override {
    return ThreeFryWords(key, counter, sizes);
  }
};

}  // namespace

const BitGenerator& DeviceBitGenerator() {
  static const BitGenerator* generator = new DeviceGenerator();
  return *generator;
}

const BitGenerator& ThreeFryBitGenerator() {
  static const BitGenerator* generator = new ThreeFryGenerator();
  return *generator;
}

}  // namespace torch_xla::rng
