// A lane holds eight weights of one channel, just as the file has them. Its low nibbles are the
// even ones and its high nibbles the odd, so every eight bytes of a token are put in that order
// too.
//
// Nibbles are multiplied as they are, by signed bytes. The 8 that stands for zero comes off at the
// start of each group, and the token's zero point at the end, by way of the channel's total.

#include "ops/kernels/int4_product.h"

#include "ops/kernels/parallel.h"
#include "ops/kernels/scratch.h"

#include "ops/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/int4_product.cpp"
#include <hwy/foreach_target.h>

#include "ops/kernels/int8_dot-inl.h"

#ifndef LITEVM_OPS_KERNELS_INT4_PRODUCT_ONCE
#define LITEVM_OPS_KERNELS_INT4_PRODUCT_ONCE
namespace litevm::kernels {
namespace {

constexpr int64_t kWordNibbles = 8;
constexpr int64_t kTileRows = 4;

// One panel times some tokens.
struct PanelProduct {
  const PackedInt4Filter& filter;
  int64_t first_channel;
  const uint8_t* tokens;  // [row][input], signed and reordered.
  const int32_t* starts;  // [row][group]
  int64_t rows;
  float* sums;  // [row][channel of the panel]
};

}  // namespace
}  // namespace litevm::kernels
#endif

HWY_BEFORE_NAMESPACE();
namespace litevm::kernels::HWY_NAMESPACE {
namespace {

constexpr int kVectors = HWY_TARGET == HWY_NEON ? 4 : 2;
constexpr int64_t kPanel = kVectors * kLanes;

int64_t panel_width() {
  return kPanel;
}

// Sums of nibbles times words of a token. carry() must follow each chunk.
class QuadSums {
 public:
  using Word = Quads::Word;
  static constexpr int kRows = kTileRows;

  HWY_INLINE QuadSums() {}  // The implicit one would be compiled for the wrong target.
  static HWY_INLINE Word load(const std::byte* from) { return Quads::load(from); }

  HWY_INLINE void start(int32_t value) { sums_.start(hn::Set(Ints(), value)); }
  HWY_INLINE void add(hn::Vec<Ints> nibbles, Word word) {
#if HWY_TARGET == HWY_NEON
    sums_.add_repeated(word, nibbles);
#else
    sums_.add(nibbles, word);  // The unsigned bytes go first.
#endif
  }
  HWY_INLINE void carry() {}
  HWY_INLINE hn::Vec<Ints> total() const {
    return sums_.total();
  }

 private:
  Quads::Sums<Ints> sums_;
};

#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128
using ShortSums = QuadSums;
#else
// For CPUs without quads. Within a chunk an int16 takes at most 16 products, each of 15 * 128.
class ShortSums {
 public:
  using Word = hn::Vec<Ints>;
  static constexpr int kRows = HWY_TARGET == HWY_NEON ? kTileRows / 2 : kTileRows;

  HWY_INLINE ShortSums() {}
  static HWY_INLINE Word load(const std::byte* from) { return repeat_word(from); }

  HWY_INLINE void start(int32_t value) {
    total_ = hn::Set(Ints(), value);
    first_ = second_ = hn::Zero(Shorts());
  }

  HWY_INLINE void add(hn::Vec<Ints> nibbles, Word word) {
#if HWY_TARGET == HWY_NEON
    const int8x16_t weights = vreinterpretq_s8_s32(nibbles.raw);
    const int8x16_t inputs = vreinterpretq_s8_s32(word.raw);
    first_.raw = vmlal_s8(first_.raw, vget_low_s8(weights), vget_low_s8(inputs));
    second_.raw = vmlal_high_s8(second_.raw, weights, inputs);
#else
    auto sums = first_.raw;  // As in Pairs, the intrinsics would make GCC spill.
    decltype(sums) products;
    asm("vpmaddubsw %3, %2, %1\n vpaddw %1, %0, %0"
        : "+v"(sums), "=v"(products)
        : "v"(nibbles.raw), "v"(word.raw));
    first_.raw = sums;
#endif
  }

  HWY_INLINE void carry() {
#if HWY_TARGET == HWY_NEON
    total_.raw = vpadalq_s16(total_.raw, vpaddq_s16(first_.raw, second_.raw));
#else
    Pairs::Sums<Ints> wide;
    wide.start(total_);
    wide.add(hn::BitCast(Ints(), first_), hn::BitCast(Ints(), hn::Set(Shorts(), 1)));
    total_ = wide.total();
#endif
    first_ = second_ = hn::Zero(Shorts());
  }

  HWY_INLINE hn::Vec<Ints> total() const {
    return total_;
  }

 private:
  using Shorts = hn::Repartition<int16_t, Ints>;

  hn::Vec<Ints> total_;
  hn::Vec<Shorts> first_;
  hn::Vec<Shorts> second_;  // Only NEON has the upper lanes' products apart.
};
#endif

HWY_INLINE Vector load_scales(const uint16_t* from) {
  const auto bits = hn::PromoteTo(Ints(), hn::LoadU(hn::Rebind<uint16_t, Ints>(), from));
  return hn::BitCast(Floats(), hn::ShiftLeft<16>(bits));
}

template <class Sums, int Rows>
HWY_NOINLINE void multiply_tile(const PanelProduct& job, int64_t first) {
  constexpr int64_t kPrefetchedWords = 512;
  const int64_t groups = job.filter.groups;
  const int64_t group_size = job.filter.group_size;
  const int64_t depth = groups * group_size;
  const int32_t* weights =
      job.filter.nibbles->as<int32_t>() + job.first_channel * (depth / kWordNibbles);
  const uint16_t* scales = job.filter.group_scales->as<uint16_t>() + job.first_channel * groups;
  const auto* tokens = reinterpret_cast<const std::byte*>(job.tokens) + first * depth;
  const int32_t* starts = job.starts + first * groups;
  float* const to = job.sums + first * kPanel;
  const auto mask = hn::Set(Ints(), 0x0F0F0F0F);
  std::fill_n(to, Rows * kPanel, 0.0F);

  for (int64_t group = 0; group < groups; ++group, scales += kPanel) {
    Sums sums[Rows][kVectors];
    LITEVM_UNROLLED
    for (int row = 0; row < Rows; ++row) {
      LITEVM_UNROLLED
      for (int i = 0; i < kVectors; ++i) sums[row][i].start(starts[row * groups + group]);
    }
    const std::byte* const end = tokens + group_size;
    do {
      LITEVM_UNROLLED
      for (int64_t word = 0; word < kInt4Chunk / kWordNibbles; ++word) {
        __builtin_prefetch(weights + kPrefetchedWords);
        LITEVM_UNROLLED
        for (int half = 0; half < 2; ++half, tokens += kWordNibbles / 2) {
          hn::Vec<Ints> nibbles[kVectors];
          LITEVM_UNROLLED
          for (int i = 0; i < kVectors; ++i) {
            const auto both = hn::LoadU(Ints(), weights + i * kLanes);
            nibbles[i] = hn::And(half == 0 ? both : hn::ShiftRight<4>(both), mask);
          }
          LITEVM_UNROLLED
          for (int row = 0; row < Rows; ++row) {
            const auto inputs = Sums::load(tokens + row * depth);
            LITEVM_UNROLLED
            for (int i = 0; i < kVectors; ++i) sums[row][i].add(nibbles[i], inputs);
          }
        }
        weights += kPanel;
      }
      LITEVM_UNROLLED
      for (int i = 0; i < Rows * kVectors; ++i) sums[i / kVectors][i % kVectors].carry();
    } while (tokens != end);
    LITEVM_UNROLLED
    for (int i = 0; i < kVectors; ++i) {
      const Vector scale = load_scales(scales + i * kLanes);
      LITEVM_UNROLLED
      for (int row = 0; row < Rows; ++row) {
        float* const at = to + row * kPanel + i * kLanes;
        const Vector sum = hn::ConvertTo(Floats(), sums[row][i].total());
        hn::StoreU(hn::MulAdd(sum, scale, hn::LoadU(Floats(), at)), Floats(), at);
      }
    }
  }
}

template <class Sums>
void multiply_rows(const PanelProduct& job) {
  int64_t row = 0;
  for (; row + Sums::kRows <= job.rows; row += Sums::kRows)
    multiply_tile<Sums, Sums::kRows>(job, row);
  for (; row < job.rows; ++row) multiply_tile<Sums, 1>(job, row);
}

void multiply_panel(const PanelProduct& job) {
  (job.filter.has_quads ? multiply_rows<QuadSums> : multiply_rows<ShortSums>)(job);
}

}  // namespace
}  // namespace litevm::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace litevm::kernels {
namespace {

// Pads a token of signed bytes, puts it in the order of the nibbles, and starts its groups' sums.
void arrange_token(const PackedInt4Filter& filter, uint8_t* token, int32_t* starts) {
  std::fill(token + filter.inputs, token + filter.depth(), 0);
  for (int64_t group = 0; group < filter.groups; ++group) {
    uint32_t total = 0;
    for (const uint8_t* end = token + filter.group_size; token != end; token += kWordNibbles) {
      std::array<uint8_t, kWordNibbles> word{};
      std::copy_n(token, kWordNibbles, word.begin());
      for (int64_t i = 0; i < kWordNibbles; ++i) {
        token[i / 2 + i % 2 * (kWordNibbles / 2)] = word[i];
        total += static_cast<uint32_t>(static_cast<int8_t>(word[i]));
      }
    }
    starts[group] = static_cast<int32_t>(total * static_cast<uint32_t>(-8));
  }
}

void pack_panel(const Int4Weights& weights, const PackedInt4Filter& filter, int64_t first) {
  const int64_t panel = filter.panel;
  const int64_t words = filter.depth() / kWordNibbles;
  const int64_t row_bytes = divide_up(weights.inputs, 2);
  for (int64_t lane = 0; lane < panel; ++lane) {
    // The sums of the channels that pad a panel are never stored, so any weights will do for them.
    const int64_t channel = std::min(first + lane, weights.outputs - 1);
    const uint8_t* from = weights.nibbles + channel * row_bytes;
    uint32_t* to = filter.nibbles->as<uint32_t>() + first * words + lane;
    int64_t word = 0;
    for (; word < row_bytes / 4; ++word) std::memcpy(to + word * panel, from + 4 * word, 4);
    for (int64_t rest = word; rest < words; ++rest) to[rest * panel] = 0;
    if (word < words) std::memcpy(to + word * panel, from + 4 * word, row_bytes % 4);

    BFloat16* scales = filter.group_scales->as<BFloat16>() + first * filter.groups + lane;
    for (int64_t group = 0; group < filter.groups; ++group) {
      scales[group * panel] = weights.group_scales != nullptr
                                  ? weights.group_scales[channel * filter.groups + group]
                                  : BFloat16(1.0F);
    }
  }
}

}  // namespace

PackedInt4Filter pack_int4_filter(const Context& context, const Int4Weights& weights,
                                  bool has_quads) {
  const int64_t group_size =
      weights.group_scales != nullptr ? weights.group_size : round_up(weights.inputs, kInt4Chunk);
  const int64_t groups = divide_up(weights.inputs, group_size);
  const int64_t panel = LITEVM_DISPATCH(context.simd(), panel_width)();
  const int64_t channels = round_up(weights.outputs, panel);
  const auto allocate = [&](int64_t count, int64_t size) {
    return context.allocate(checked_mul(count, size), Lifetime::Program);
  };
  PackedInt4Filter filter{context.simd(),
                          has_quads,
                          weights.outputs,
                          weights.inputs,
                          groups,
                          group_size,
                          panel,
                          allocate(channels, groups * group_size / 2),
                          allocate(channels * groups, sizeof(BFloat16)),
                          allocate(channels, sizeof(float))};

  // The totals are the product with a token of ones.
  const Ref<Storage> ones = allocate(filter.depth(), 1);
  const Ref<Storage> starts = allocate(groups, sizeof(int32_t));
  std::fill_n(ones->as<uint8_t>(), filter.inputs, 1);
  arrange_token(filter, ones->as<uint8_t>(), starts->as<int32_t>());
  const auto multiply = LITEVM_DISPATCH(filter.target, multiply_panel);
  parallel_rows(context, channels / panel, filter.depth(), [&](Range panels) {
    for (int64_t first = panels.begin * panel; first < panels.end * panel; first += panel) {
      pack_panel(weights, filter, first);
      multiply({filter, first, ones->as<uint8_t>(), starts->as<int32_t>(), 1,
                filter.totals->as<float>() + first});
    }
  });
  return filter;
}

void multiply_int4_tokens(const Context& context, const PackedInt4Filter& filter,
                          const TokenProduct& product) {
  const int64_t depth = filter.depth();
  context.count_multiply_adds(checked_mul(product.count, filter.outputs * filter.inputs));
  const Scratch<uint8_t> tokens(context, checked_mul(product.count, depth));
  const Scratch<int32_t> starts(context, product.count * filter.groups);
  const Scratch<ByteEncoding> encodings(context, product.count);
  parallel_rows(context, product.count, depth, [&](Range rows) {
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      uint8_t* token = tokens.get() + row * depth;
      encodings.get()[row] = quantize_token(filter.target, product.tokens + row * filter.inputs,
                                            filter.inputs, true, token);
      arrange_token(filter, token, starts.get() + row * filter.groups);
    }
  });

  // A block of tokens stays in the second-level cache while the panels pass by.
  constexpr int64_t kBlockBytes = 1 << 17;
  constexpr int64_t kProductsPerTask = 1 << 19;
  const int64_t block = std::min(
      kTileRows * std::clamp<int64_t>(kBlockBytes / kTileRows / depth, 4, 16), product.count);
  const int64_t panels = divide_up(filter.outputs, filter.panel);
  const int64_t parts =
      divide_up(panels, divide_up(kProductsPerTask, block * filter.panel * depth));
  const Scratch<float> sums(context, block * filter.panel, context.thread_count());
  const auto multiply = LITEVM_DISPATCH(filter.target, multiply_panel);
  const float* totals = filter.totals->as<float>();
  context.parallel_for(divide_up(product.count, block) * parts, [&](size_t task, size_t worker) {
    const int64_t top = static_cast<int64_t>(task) / parts * block;
    const int64_t rows = std::min(block, product.count - top);
    const Range own = even_part(panels, parts, static_cast<int64_t>(task) % parts);
    for (int64_t panel = own.begin; panel < own.end; ++panel) {
      const int64_t first = panel * filter.panel;
      const int64_t end = std::min(first + filter.panel, filter.outputs);
      multiply({filter, first, tokens.get() + top * depth, starts.get() + top * filter.groups, rows,
                sums.get(worker)});
      for (int64_t row = 0; row < rows; ++row) {
        const ByteEncoding encoding = encodings.get()[top + row];
        const auto zero_point = static_cast<float>(encoding.zero_point);
        const float* from = sums.get(worker) + row * filter.panel;
        float* to = product.results + (top + row) * filter.outputs;
        for (int64_t c = first; c < end; ++c) {
          to[c] = (from[c - first] - zero_point * totals[c]) * encoding.scale * product.scales[c] +
                  product.bias[c];
        }
      }
    }
  });
}

}  // namespace litevm::kernels
#endif
