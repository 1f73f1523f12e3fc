#include "ops/elementwise/runner.h"

#include <cstring>

namespace litevm::elementwise {
namespace {

using ComputeElements = Elements<float, int64_t, double, std::complex<double>>;

// Small enough for all of a call's buffers to stay in the first-level cache.
constexpr int64_t kChunkBytes = 2048;

struct alignas(kAlignment) Chunk {
  std::byte bytes[kChunkBytes];
};

// Repeats the chunk's first element, of 4, 8 or 16 bytes, until there are at least `count`.
void repeat_first(Chunk& chunk, int64_t size, int64_t count) {
  if (size == 4) std::memcpy(chunk.bytes + 4, chunk.bytes, 4);
  std::array<uint64_t, 2> pattern;
  std::memcpy(&pattern[0], chunk.bytes, 8);
  std::memcpy(&pattern[1], chunk.bytes + (size == 16 ? 8 : 0), 8);
  for (int64_t at = 0; at < size * count; at += 64) {
    for (int64_t part = 0; part < 64; part += 16)
      std::memcpy(chunk.bytes + at + part, &pattern, 16);
  }
}

// `number` as a tensor of `dtype` would hold it.
Scalar stored_as(const Scalar& number, DType dtype) {
  return dispatch(AllElements(), dtype,
                  [&]<class T>() { return Scalar::from_element(number.to<T>()); });
}

Scalar number_for(const Operand& operand, const KernelOptions& options, DType common) {
  const Scalar& number = *operand.number;
  if (operand.role != Role::Input) check_fits(number, common);
  const bool is_precise = operand.role == Role::Parameter || options.keeps_numbers_precise;
  return is_precise && is_floating(common) ? number : stored_as(number, common);
}

}  // namespace

Runner::Runner(const TypedLoop& loop, const KernelOptions& options, Operands operands, DType common,
               DType result)
    : loop_(loop.run),
      common_size_(static_cast<int64_t>(element_size(common))),
      input_size_(static_cast<int64_t>(element_size(loop.input))),
      output_size_(static_cast<int64_t>(element_size(loop.output))),
      stores_directly_(result == loop.output),
      store_(converter(result, loop.output)) {
  size_t slot = 0;
  for (const Operand& operand : operands) {
    Source& source = sources_.at(source_count_++);
    if (operand.tensor == nullptr) {
      source.slot = 0;
      dispatch(ComputeElements(), loop.input, [&]<class T>() {
        const T value = number_for(operand, options, common).template to<T>();
        std::memcpy(source.number.data(), &value, sizeof(T));
      });
      continue;
    }
    const DType dtype = operand.tensor->dtype();
    const bool is_precise = options.keeps_numbers_precise && is_floating(common) &&
                            source_count_ > 1 && operand.tensor->numel() == 1;
    const bool is_narrowed = dtype != common && common != loop.input && !is_precise;
    source.slot = ++slot;
    source.is_compute_type = dtype == loop.input && !is_narrowed;
    source.to_common = is_narrowed ? converter(common, dtype) : nullptr;
    source.to_compute = converter(loop.input, is_narrowed ? common : dtype);
  }
}

void Runner::load(const Source& source, std::byte* to, const std::byte* from, int64_t step,
                  int64_t count) const {
  if (source.to_common == nullptr) return source.to_compute(to, input_size_, from, step, count);
  Chunk narrowed;
  source.to_common(narrowed.bytes, common_size_, from, step, count);
  source.to_compute(to, input_size_, narrowed.bytes, common_size_, count);
}

void Runner::operator()(const StridedLoop::Run& run) const {
  std::array<Chunk, kMaxInputs> inputs;
  Chunk output;
  ElementBlock block{};
  const int64_t chunk = std::min(run.count, kChunkBytes / input_size_);
  const auto repeats = [&](const Source& source) {
    return source.slot == 0 || run.step[source.slot] == 0;
  };
  const auto is_direct = [&](const Source& source) {
    return source.slot != 0 && source.is_compute_type && run.step[source.slot] == input_size_;
  };

  const bool writes_directly = stores_directly_ && run.step[0] == output_size_;
  bool uses_buffers = !writes_directly;
  for (size_t i = 0; i < source_count_; ++i) {
    const Source& source = sources_[i];
    block.in[i] = inputs[i].bytes;
    uses_buffers |= !is_direct(source);
    if (!repeats(source)) continue;
    if (source.slot == 0) {
      std::memcpy(inputs[i].bytes, source.number.data(), source.number.size());
    } else {
      load(source, inputs[i].bytes, run.data[source.slot], 0, 1);
    }
    repeat_first(inputs[i], input_size_, chunk);
  }

  const int64_t length = uses_buffers ? chunk : run.count;
  for (int64_t done = 0; done < run.count; done += length) {
    const int64_t count = std::min(length, run.count - done);
    for (size_t i = 0; i < source_count_; ++i) {
      const Source& source = sources_[i];
      if (repeats(source)) continue;
      const std::byte* from = run.data[source.slot] + done * run.step[source.slot];
      if (is_direct(source)) {
        block.in[i] = from;
      } else {
        load(source, inputs[i].bytes, from, run.step[source.slot], count);
      }
    }
    std::byte* to = run.data[0] + done * run.step[0];
    block.out = writes_directly ? to : output.bytes;
    block.count = static_cast<size_t>(count);
    loop_(block);
    if (!writes_directly) store_(to, run.step[0], output.bytes, output_size_, count);
  }
}

}  // namespace litevm::elementwise
