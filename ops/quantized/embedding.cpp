// Embedding tables of 8, 4 or 2 bits, in which each row has its own scale and bias.
//
// A table is either a packed-parameter object around a quantized tensor, or a *fused* uint8 tensor
// whose rows end with those two numbers: float32 for 8 bits, and float16 for fewer.

#include <cstring>

#include "core/copy.h"
#include "core/op_table.h"
#include "core/schema_text.h"
#include "ops/embedding/bags.h"
#include "ops/quantized/levels.h"
#include "ops/quantized/packed_object.h"
#include "ops/tensor/views.h"

namespace litevm::quantized {
namespace {

using embedding::Bags;
using MaybeTensor = std::optional<Tensor>;

constexpr Literal kClass = "__torch__.torch.classes.quantized.EmbeddingPackedParamsBase";
constexpr int64_t kVersion = 1;

float through_half(float value) {
  return Float16(value);
}

constexpr int64_t suffix_bytes(int bits) {
  return bits == 8 ? 2 * sizeof(float) : 2 * sizeof(Float16);
}

// A view of either kind of table.
struct Table {
  const uint8_t* data;
  int bits;
  int64_t rows;
  int64_t columns;
  int64_t row_bytes;
  const float* scales = nullptr;  // Null if the table is fused.
  const float* zero_points = nullptr;

  std::array<float, 2> scale_and_bias(int64_t row) const {
    std::array<float, 2> pair{};
    if (scales != nullptr) {
      pair = {scales[row], -zero_points[row] * scales[row]};
      return bits == 8 ? pair : std::array{through_half(pair[0]), through_half(pair[1])};
    }
    std::array<Float16, 2> halves{};
    void* to = bits == 8 ? static_cast<void*>(pair.data()) : halves.data();
    std::memcpy(to, data + (row + 1) * row_bytes - suffix_bytes(bits), suffix_bytes(bits));
    return bits == 8 ? pair : std::array<float, 2>{halves[0], halves[1]};
  }

  void add_row(int64_t row, float factor, float* sums) const {
    LITEVM_CHECK(row >= 0 && row < rows, "index {} is out of range for {} embeddings", row, rows);
    const std::array<float, 2> pair = scale_and_bias(row);
    const uint8_t* from = data + row * row_bytes;
    const auto add = bits == 8 ? add_levels<8> : bits == 4 ? add_levels<4> : add_levels<2>;
    add(from, columns, pair[0] * factor, pair[1] * factor, sums);
  }

  // The product is exact in double, so this rounds as PyTorch's fused multiply-add does.
  template <int Bits>
  static void add_levels(const uint8_t* from, int64_t count, double scale, float bias,
                         float* sums) {
    constexpr size_t kInByte = 8 / Bits;
    for (size_t i = 0; i < static_cast<size_t>(count); ++i) {
      const int level = from[i / kInByte] >> (i % kInByte * Bits) & ((1 << Bits) - 1);
      sums[i] = static_cast<float>(level * scale + (sums[i] + bias));
    }
  }
};

// `fused` is contiguous. Every dimension but its last counts rows.
Table fused_table(const Tensor& fused, int bits) {
  LITEVM_CHECK(fused.dtype() == DType::UInt8 && fused.rank() > 0 &&
                   fused.shape().back() >= suffix_bytes(bits),
               "expected uint8 rows that end with a scale and a bias, got {}", Value(fused));
  const int64_t row_bytes = fused.shape().back();
  return {bytes_of(fused), bits, fused.numel() / row_bytes,
          checked_mul(row_bytes - suffix_bytes(bits), 8 / bits), row_bytes};
}

int bits_of(const Tensor& weight) {
  return weight.dtype() == DType::QUInt8 ? 8 : 4;
}

// What a file holds for a table. Only the weight matters when it is read.
Value state_of(const Tensor& weight) {
  return Value::tuple({kVersion, Value::list(TypeKind::Tensor, {weight}),
                       Value::list(TypeKind::Float, {}),
                       Value::list(TypeKind::Int, {int64_t{bits_of(weight)}})});
}

class PackedEmbedding final : public NativeState {
 public:
  PackedEmbedding(const Context& context, const Tensor& weight) : bits_(bits_of(weight)) {
    const Quantization& source = quantization_of(weight);
    LITEVM_CHECK(weight.rank() == 2 && (bits_ == 8 || weight.dtype() == DType::QUInt4x2),
                 "expected a 2-D quint8 or quint4x2 weight, got {}", Value(weight));
    LITEVM_CHECK(source.axis == size_t{0} && is_floating(source.zero_points.dtype()),
                 "expected a weight with a scale and a floating zero point for each row");
    LITEVM_CHECK(bits_ == 8 || (weight.size(1) % 2 == 0 && weight.offset() % 2 == 0),
                 "each row of a quint4x2 weight must fill whole bytes, got shape {}",
                 weight.shape());
    weight_ = alias(contiguous(context, weight));
    parameters_ = per_channel(context, weight.shape(), source.scales, source.zero_points, 0);
  }

  Tensor weight(const Context& context) const { return clone(context, weight_); }

  Table table(int bits) const {
    LITEVM_CHECK(bits == bits_, "expected a table of {} bits, got one of {}", bits, bits_);
    return {bytes_of(weight_),
            bits_,
            weight_.size(0),
            weight_.size(1),
            weight_.size(1) / (8 / bits_),
            parameters_.scales.data<float>(),
            parameters_.zero_points.data<float>()};
  }

  std::optional<Value> call_method(Context& context, std::string_view name) const override {
    if (name == "bit_rate") return int64_t{bits_};
    if (name == "version") return kVersion;
    if (name == "unpack") return weight(context);
    if (name == "__getstate__") return state_of(weight(context));
    return std::nullopt;
  }

 private:
  int bits_;
  Tensor weight_;
  Quantization parameters_;
};

std::shared_ptr<const NativeState> restore(Context& context, const Value& state) {
  const Tuple& items = state.as_tuple();
  LITEVM_CHECK(items.size() == 4 && items[0].as_int() == kVersion && items[1].as_list().size() == 1,
               "expected the state of an embedding table of version {}, got {}", kVersion, state);
  return std::make_shared<PackedEmbedding>(context, items[1].as_list().items().front().as_tensor());
}

constexpr std::array kClasses{ClassRow{kClass, restore}};

Value pack_object(Context& context, const Tensor& weight) {
  return make_packed(context, kClasses[0],
                     state_of(clone(context, weight, MemoryFormat::Contiguous)));
}

Tensor unpack_object(Context& context, Object& packed) {
  return packed.native_as<PackedEmbedding>().weight(context);
}

// `mapping`, unless it is empty, gives each index's row, or -1 for one that was pruned.
Tensor sum_bags(Context& context, const Table& table, const Bags& bags, IntSpan shape,
                const float* factors = nullptr, std::span<const int64_t> mapping = {}) {
  Tensor result = context.empty(shape, DType::Float32);
  fill(context, result, 0);
  float* sums = result.data<float>();
  bags.for_each(context, table.columns, [&](int64_t bag) {
    const kernels::Range members = bags[bag];
    for (int64_t position = members.begin; position < members.end; ++position) {
      embedding::check_deadline_at(context, position);
      int64_t row = bags.indices()[position];
      if (!mapping.empty()) {
        LITEVM_CHECK(row >= 0 && row < std::ssize(mapping),
                     "index {} is out of range for {} embeddings", row, mapping.size());
        row = mapping[row];
        if (row == -1) continue;
      }
      table.add_row(row, factors != nullptr ? factors[position] : 1, sums + bag * table.columns);
    }
  });
  return result;
}

Tensor pool(Context& context, const Table& table, const Tensor& indices, const MaybeTensor& offsets,
            bool is_pruned, const MaybeTensor& factors, const MaybeTensor& mapping,
            bool has_last_offset) {
  LITEVM_CHECK(indices.rank() == (offsets ? 1U : 2U),
               "expected 1-D indices with offsets, or 2-D ones without, got shape {}",
               indices.shape());
  const Bags bags = offsets ? Bags(context, indices, *offsets, has_last_offset)
                            : Bags(context, indices, indices.size(0));
  LITEVM_CHECK(!factors || (is_floating(factors->dtype()) && factors->numel() == indices.numel()),
               "expected {} floating per_sample_weights, got {}", indices.numel(), Value(*factors));
  const Tensor floats = factors ? contiguous(context, *factors, DType::Float32) : Tensor();

  Tensor rows;
  std::span<const int64_t> row_of;
  if (is_pruned) {
    LITEVM_CHECK(mapping && mapping->numel() > 0, "pruned weights need compressed_indices_mapping");
    rows = embedding::as_positions(context, "compressed_indices_mapping", *mapping);
    // A mapping of [0] says that nothing was pruned.
    if (rows.numel() > 1 || *rows.data<int64_t>() != 0)
      row_of = {rows.data<int64_t>(), static_cast<size_t>(rows.numel())};
  }
  return sum_bags(context, table, bags, {bags.count(), table.columns},
                  factors ? floats.data<float>() : nullptr, row_of);
}

// PyTorch's bags of quantized rows always sum, whatever the mode.
template <int Bits>
Tensor pool_object(Context& context, Object& packed, const Tensor& indices,
                   const MaybeTensor& offsets, bool /*scale_grad_by_freq*/, int64_t /*mode*/,
                   bool is_pruned, const MaybeTensor& factors, const MaybeTensor& mapping,
                   bool has_last_offset) {
  return pool(context, packed.native_as<PackedEmbedding>().table(Bits), indices, offsets, is_pruned,
              factors, mapping, has_last_offset);
}

template <int Bits>
Tensor pool_fused(Context& context, const Tensor& fused, const Tensor& indices,
                  const MaybeTensor& offsets, bool /*scale_grad_by_freq*/, int64_t /*mode*/,
                  bool is_pruned, const MaybeTensor& factors, const MaybeTensor& mapping,
                  bool has_last_offset) {
  LITEVM_CHECK(fused.rank() == 2, "expected a 2-D weight, got shape {}", fused.shape());
  const Tensor dense = contiguous(context, fused);
  return pool(context, fused_table(dense, Bits), indices, offsets, is_pruned, factors, mapping,
              has_last_offset);
}

template <int Bits>
Tensor look_up(Context& context, Object& packed, const Tensor& indices, bool is_pruned) {
  LITEVM_CHECK(!is_pruned, "pruned_weights=True needs a mapping, which only a bag takes");
  const Table table = packed.native_as<PackedEmbedding>().table(Bits);
  Dims shape(indices.shape());
  shape.push_back(table.columns);
  return sum_bags(context, table, Bags(context, indices, indices.numel()), shape);
}

template <int Bits>
Tensor unpack_fused(Context& context, const Tensor& fused) {
  const Tensor dense = contiguous(context, fused);
  const Table table = fused_table(dense, Bits);
  Dims shape(fused.shape());
  shape.back() = table.columns;
  Tensor result = context.empty(shape, DType::Float32);
  fill(context, result, 0);
  for (int64_t row = 0; row < table.rows; ++row)
    table.add_row(row, 1, result.data<float>() + row * table.columns);
  return result;
}

// How one row of floats is stored.
struct RowCode {
  RowCode(float low, float high, int bits)
      : top((1 << bits) - 1), bias(bits == 8 ? low : through_half(low)) {
    const float range = high - bias;
    if (bits == 8) {
      scale = range / 255;
      inverse = 255 / (range + 1e-8F);
      return;
    }
    scale = through_half(range / static_cast<float>(top));
    if (scale == 0) scale = 1;
    inverse = 1 / scale;
  }

  int level(float value) const {
    const float steps = std::nearbyint((value - bias) * inverse);
    return steps > 0 ? static_cast<int>(std::min(steps, static_cast<float>(top))) : 0;
  }

  float error(std::span<const float> row) const {
    float squares = 0;
    for (const float value : row) {
      const float difference = value - (static_cast<float>(level(value)) * scale + bias);
      squares += difference * difference;
    }
    return std::sqrt(squares);
  }

  int top;
  float bias;
  float scale = 1;
  float inverse = 1;
};

// Narrows a row's range a step at a time from the end where that costs less, giving up at most
// `ratio` of it, and keeps the best local minimum of the error.
struct RangeSearch {
  int64_t steps;
  double ratio;

  RowCode best(const Context& context, std::span<const float> row, float low, float high,
               int bits) const {
    const float step = (high - low) / static_cast<float>(steps);
    const float narrowest = static_cast<float>(static_cast<double>(steps) * (1 - ratio)) * step;
    RowCode best(low, high, bits);
    float error = best.error(row);
    float least = error;
    for (int64_t taken = 0; taken < steps && low + narrowest < high; ++taken) {
      context.check_deadline();
      const float if_raised = RowCode(low + step, high, bits).error(row);
      const float if_lowered = RowCode(low, high - step, bits).error(row);
      if (error < std::min({if_raised, if_lowered, least})) {
        least = error;
        best = RowCode(low, high, bits);
      }
      error = std::min(if_raised, if_lowered);
      if (if_raised < if_lowered) {
        low += step;
      } else {
        high -= step;
      }
    }
    return best;
  }
};

Tensor fuse(Context& context, const Tensor& weight, int bits, std::optional<RangeSearch> search) {
  LITEVM_CHECK(weight.dtype() == DType::Float32 || weight.dtype() == DType::Float16,
               "expected a float32 or float16 weight, got {}", weight.dtype());
  const int in_byte = 8 / bits;
  const int64_t columns = weight.rank() > 0 ? weight.shape().back() : 0;
  LITEVM_CHECK(columns > 0 && columns % in_byte == 0,
               "expected rows of {} bits that fill whole bytes, got shape {}", bits,
               weight.shape());
  Dims shape(weight.shape());
  shape.back() = checked_add(columns / in_byte, suffix_bytes(bits));
  Tensor fused = context.empty(shape, DType::UInt8);
  fill(context, fused, 0);
  const Tensor floats = contiguous(context, weight, DType::Float32);
  for (int64_t i = 0; i < weight.numel() / columns; ++i) {
    context.check_deadline();
    const std::span<const float> row(floats.data<float>() + i * columns, columns);
    const auto [low, high] = std::minmax_element(row.begin(), row.end());
    const RowCode code =
        search ? search->best(context, row, *low, *high, bits) : RowCode(*low, *high, bits);
    uint8_t* to = writable_bytes_of(fused) + i * shape.back();
    for (int64_t at = 0; at < columns; ++at)
      to[at / in_byte] |= static_cast<uint8_t>(code.level(row[at]) << (at % in_byte * bits));
    const std::array wide{code.scale, code.bias};
    const std::array narrow{Float16(code.scale), Float16(code.bias)};
    std::memcpy(to + columns / in_byte,
                bits == 8 ? static_cast<const void*>(wide.data()) : narrow.data(),
                suffix_bytes(bits));
  }
  return fused;
}

Tensor fuse_bytes(Context& context, const Tensor& weight) {
  return fuse(context, weight, 8, std::nullopt);
}

template <int Bits>
Tensor fuse_bits(Context& context, const Tensor& weight, bool searches, int64_t steps,
                 double ratio) {
  return fuse(context, weight, Bits,
              searches ? std::optional(RangeSearch{steps, ratio}) : std::nullopt);
}

constexpr Literal kLookUp = " weight, Tensor indices, bool pruned_weights=False) -> Tensor";
constexpr Literal kPool =
    " weight, Tensor indices, Tensor? offsets=None, bool scale_grad_by_freq=False, int mode=0, "
    "bool pruned_weights=False, Tensor? per_sample_weights=None, "
    "Tensor? compressed_indices_mapping=None, bool include_last_offset=False) -> Tensor";
constexpr Literal kSearch =
    "(Tensor weight, bool optimized_qparams=False, int nbins=200, float ratio=0.16) -> Tensor";

constexpr std::array kRows{
    op<look_up<8>>(kSchema<"quantized::embedding_byte(", kClass, kLookUp>),
    op<look_up<4>>(kSchema<"quantized::embedding_4bit(", kClass, kLookUp>),
    op<pool_object<8>>(kSchema<"quantized::embedding_bag_byte(", kClass, kPool>),
    op<pool_object<4>>(kSchema<"quantized::embedding_bag_4bit(", kClass, kPool>),
    op<pack_object>(
        kSchema<"quantized::embedding_bag_prepack(Tensor weight) -> ", kClass, " W_prepack">),
    op<unpack_object>(
        kSchema<"quantized::embedding_bag_unpack(", kClass, " W_prepack) -> Tensor W_origin">),

    op<pool_fused<8>>(kSchema<"quantized::embedding_bag_byte_rowwise_offsets(Tensor", kPool>),
    op<pool_fused<4>>(kSchema<"quantized::embedding_bag_4bit_rowwise_offsets(Tensor", kPool>),
    op<pool_fused<2>>(kSchema<"quantized::embedding_bag_2bit_rowwise_offsets(Tensor", kPool>),
    op<fuse_bytes>("quantized::embedding_bag_byte_prepack(Tensor weight) -> Tensor"),
    op<fuse_bits<4>>(kSchema<"quantized::embedding_bag_4bit_prepack", kSearch>),
    op<fuse_bits<2>>(kSchema<"quantized::embedding_bag_2bit_prepack", kSearch>),
    op<unpack_fused<8>>("quantized::embedding_bag_byte_unpack(Tensor weight) -> Tensor"),
    op<unpack_fused<4>>("quantized::embedding_bag_4bit_unpack(Tensor weight) -> Tensor"),
    op<unpack_fused<2>>("quantized::embedding_bag_2bit_unpack(Tensor weight) -> Tensor"),
};

}  // namespace
}  // namespace litevm::quantized

namespace litevm {

extern constinit const OpTable quantized_embedding_operators =
    selected<quantized::kRows, quantized::kClasses>();

}  // namespace litevm
