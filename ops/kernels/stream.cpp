#include "ops/kernels/stream.h"

#include <numeric>
#include <optional>

#include "ops/kernels/depthwise.h"
#include "ops/kernels/direct_convolution.h"
#include "ops/kernels/scratch.h"

namespace litevm::kernels {
namespace {

// The padded copy that a shallow first layer reads is a stage too.
constexpr size_t kMaxStages = kMaxStreamLayers + 1;

struct Stage {
  const StreamLayer* layer = nullptr;  // Null: the padded copy.
  Axis y;
  int64_t line_length = 0;  // Of its output.
  int64_t band = 0;         // The lines that it computes at once.
  int64_t kept = 0;         // The lines in its ring. The last stage has none.
  int64_t ring_offset = 0;
};

// The stages of a stream, and the room that each thread needs for them.
struct Plan {
  explicit Plan(std::span<const StreamLayer> layers) {
    const StreamLayer& first = layers.front();
    if (is_shallow(first.filter->shape, first.windows)) {
      padded.emplace(first.filter->shape, first.windows);
      const int64_t height = first.windows.y.input;
      stages[count++] = {.y = {.input = height, .output = height},
                         .line_length = padded->line_length};
      zero_count = padded->line_length;
    }
    for (const StreamLayer& layer : layers) {
      const FilterShape& shape = layer.filter->shape;
      stages[count++] = {&layer, layer.windows.y, layer.windows.x.output * shape.output_channels()};
      zero_count = std::max(zero_count, shape.input_channels());
      if (layer.filter->packing == Packing::Direct)
        run_count = std::max(run_count, checked_mul(shape.taps(), pixels_per_block(shape)));
    }

    // Enough pixels to fill the matrix kernel's tiles.
    constexpr int64_t kBandPixels = 48;
    stages[count - 1].band = divide_up(kBandPixels, layers.back().windows.x.output);
    for (size_t i = count - 1; i-- > 0;) {
      const Stage& reader = stages[i + 1];
      const Axis& y = reader.y;
      const int64_t steps = std::min(reader.band, y.output) - 1;
      stages[i].kept = std::min(y.source(steps, y.kernel - 1) - y.source(0) + 1, y.input);
      stages[i].band = std::min(reader.band * std::min(y.stride, y.input), stages[i].kept);
      stages[i].ring_offset = ring_floats;
      const int64_t floats = checked_mul(stages[i].kept, stages[i].line_length);
      ring_floats = checked_add(ring_floats, round_up(floats, kAlignment / sizeof(float)));
    }
  }

  std::optional<PaddedLines> padded;
  std::array<Stage, kMaxStages> stages{};
  size_t count = 0;
  int64_t ring_floats = 0;
  int64_t run_count = 0;
  int64_t zero_count = 0;
};

// One thread's way down part of one image. Each stage computes lines when the next asks for them.
class Pass {
 public:
  Pass(const Plan& plan, Images input, int64_t image, float* rings, const float** runs,
       const float* zeros)
      : plan_(plan), input_(input), image_(image), rings_(rings), runs_(runs), zeros_(zeros) {}

  // Brings a stage's output up to the end of `lines`, skipping any that come before them.
  void advance(const Context& context, size_t index, Range lines) {
    const Stage& stage = plan_.stages[index];
    const bool is_last = index + 1 == plan_.count;
    for (int64_t line = std::max(done_[index], lines.begin); line < lines.end;
         line = done_[index]) {
      context.check_deadline();
      const int64_t numbered = image_ * stage.y.output + line;
      const int64_t slot = is_last ? numbered : ring_of(index).slot(numbered);
      const int64_t room = is_last ? stage.band : std::min(stage.band, stage.kept - slot);
      done_[index] = std::min(line + room, lines.end);
      if (index > 0) {
        const int64_t last_read = stage.y.source(done_[index] - 1, stage.y.kernel - 1);
        advance(
            context, index - 1,
            {std::max<int64_t>(stage.y.source(line), 0), std::min(last_read + 1, stage.y.input)});
      }
      Output output = stage.layer != nullptr ? stage.layer->output : Output{};
      if (!is_last) output.data = rings_ + stage.ring_offset;
      compute(index, {numbered, numbered + done_[index] - line}, output + slot * stage.line_length);
    }
  }

 private:
  Lines ring_of(size_t index) const {
    const Stage& stage = plan_.stages[index];
    const int64_t channels =
        stage.layer != nullptr ? stage.layer->filter->shape.output_channels() : 0;
    return {rings_ + stage.ring_offset, channels, stage.line_length, stage.kept};
  }

  TapSource source_of(size_t index) const {
    const StreamLayer& layer = *plan_.stages[index].layer;
    const FilterShape& shape = layer.filter->shape;
    const Lines lines = index > 0 ? ring_of(index - 1)
                                  : lines_of(input_, shape.input_channels(), layer.windows.x.input);
    if (index == 1 && plan_.padded) return plan_.padded->source(lines.data, lines.kept, zeros_);
    return {lines, layer.windows, shape.inputs, zeros_};
  }

  // `lines` are numbered through the batch.
  void compute(size_t index, Range lines, const Output& output) const {
    const Stage& stage = plan_.stages[index];
    if (plan_.padded && index == 0) {
      for (int64_t i = 0; i < lines.size(); ++i)
        plan_.padded->copy(input_, lines.begin + i, output.data + i * stage.line_length);
      return;
    }
    const PackedFilter& filter = *stage.layer->filter;
    const TapSource source = source_of(index);
    if (filter.packing == Packing::Depthwise)
      return convolve_depthwise_lines(filter, source.windows, source.lines, lines, output);
    const int64_t first = lines.begin * source.windows.x.output;
    const int64_t pixels = lines.size() * source.windows.x.output;
    const int64_t blocks = divide_up(pixels, pixels_per_block(filter.shape));
    for (int64_t i = 0; i < blocks; ++i) {
      const Range block = even_part(pixels, blocks, i);
      multiply_pixels(filter, source, {first + block.begin, first + block.end}, runs_,
                      output + block.begin * filter.shape.output_channels());
    }
  }

  const Plan& plan_;
  Images input_;
  int64_t image_;
  float* rings_;
  const float** runs_;
  const float* zeros_;
  std::array<int64_t, kMaxStages> done_{};
};

int64_t parts_of_each_image(const Context& context, const Windows& windows) {
  const auto threads = static_cast<int64_t>(context.thread_count());
  return std::min(threads / std::gcd(threads, windows.batch), windows.y.output);
}

}  // namespace

bool is_worth_streaming(const Context& context, const FilterShape& first,
                        const Windows& first_windows, const FilterShape& second,
                        const Windows& second_windows) {
  // Below this the whole image stays in cache.
  constexpr int64_t kLeastFloats = 96 << 10;
  const auto suits = [](const FilterShape& shape, const Windows& windows) {
    return can_stream(shape) && choose_packing(shape, windows) != Packing::Winograd;
  };
  // Neighbouring parts both compute the lines between them, which must be a small share.
  const Axis& y = second_windows.y;
  const int64_t parts = parts_of_each_image(context, second_windows);
  const int64_t shared_lines = std::max<int64_t>((y.kernel - 1) * y.dilation + 1 - y.stride, 0);
  return second_windows.input_pixels() >= divide_up(kLeastFloats, second.input_channels()) &&
         y.input > 1 && y.output >= 4 * parts &&
         shared_lines <= y.input / (parts == 1 ? 2 : 6 * parts) && suits(first, first_windows) &&
         suits(second, second_windows);
}

void convolve_stream(const Context& context, std::span<const StreamLayer> layers, Images input) {
  const Plan plan(layers);
  const Scratch<float> rings(context, plan.ring_floats, context.thread_count());
  const Scratch<const float*> runs(context, plan.run_count, context.thread_count());
  const Scratch<float> zeros(context, plan.zero_count);
  std::fill_n(zeros.get(), plan.zero_count, 0.0F);
  const Windows& windows = layers.back().windows;
  const int64_t parts = parts_of_each_image(context, windows);
  context.parallel_for(windows.batch * parts, [&](size_t task, size_t worker) {
    const auto index = static_cast<int64_t>(task);
    Pass(plan, input, index / parts, rings.get(worker), runs.get(worker), zeros.get())
        .advance(context, plan.count - 1, even_part(windows.y.output, parts, index % parts));
  });
}

}  // namespace litevm::kernels
