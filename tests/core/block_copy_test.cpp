#include "core/block_copy.h"

#include "core/channel_slices.h"
#include "core/copy.h"
#include "core/short_runs.h"
#include "tests/ops/kernels/kernel_support.h"

namespace litevm::testing {
namespace {

// In row-major order, by a plain loop.
std::vector<float> elements_of(const Tensor& image) {
  std::vector<float> elements;
  for (int64_t index = 0; index < image.numel(); ++index) {
    int64_t offset = 0;
    int64_t rest = index;
    for (size_t axis = image.rank(); axis-- > 0; rest /= image.size(axis))
      offset += rest % image.size(axis) * image.stride(axis);
    elements.push_back(image.data<float>()[offset]);
  }
  return elements;
}

// Counts up through its storage. Planar or channels-last, and perhaps a slice of more channels.
Tensor draw_image(Draw& draw, const Dims& shape) {
  Dims whole = shape;
  const int64_t extra = draw.between(0, 1) * 3;
  whole[1] += extra;
  const Dims strides = strides_for(
      whole, draw.between(0, 2) == 0 ? MemoryFormat::Contiguous : MemoryFormat::ChannelsLast);
  return counting(whole).view_with(shape, strides, extra * strides[1]);
}

Dims draw_shape(Draw& draw) {
  const int64_t channels = draw.between(1, draw.between(0, 1) == 0 ? 5 : 150);
  return {draw.between(1, 2), channels, draw.between(1, 9), draw.between(1, 6000 / (channels + 4))};
}

TEST_CASE("a copy between any two layouts moves every element and nothing else") {
  for_seeds(60, [](Draw& draw) {
    const Dims shape = draw_shape(draw);
    const Tensor from = draw_image(draw, shape);
    const Tensor to = draw_image(draw, shape);
    const auto size = static_cast<int64_t>(storage_of(to).size() / sizeof(float));
    const Tensor storage = to.view_with({size}, {1}, 0);
    const std::vector<float> expected = elements_of(from);
    on_every_target([&](Context& context) {
      fill(context, storage, -1);
      copy_into(context, to, from);
      CHECK(elements_of(to) == expected);
      const float* first = storage.data<float>();
      CHECK(std::count(first, first + size, -1.0F) == size - to.numel());
    });
  });
}

TEST_CASE("gathered runs pair the same elements as broadcasting does") {
  int gathered = 0;
  for_seeds(60, [&](Draw& draw) {
    const Dims shape = draw_shape(draw);
    Dims smaller = shape;
    for (int64_t& size : smaller) size = draw.between(0, 2) == 0 ? 1 : size;
    const Tensor a = draw_image(draw, shape);
    const Tensor b = draw_image(draw, smaller);
    const Tensor result = draw_image(draw, shape);
    std::vector<float> expected =
        elements_of(b.view_with(shape, broadcast_strides(smaller, b.strides(), shape), b.offset()));
    const std::vector<float> addends = elements_of(a);
    for (size_t i = 0; i < expected.size(); ++i) expected[i] = addends[i] - expected[i];
    const auto subtract = [](const StridedLoop::Run& run) {
      for (int64_t i = 0; i < run.count; ++i)
        run.at<float>(0, i) = run.at<float>(1, i) - run.at<float>(2, i);
    };
    on_every_target([&](Context& context) {
      if (!run_gathered(context, result, std::array{&a, &b}, subtract, 4096)) return;
      ++gathered;
      CHECK(elements_of(result) == expected);
    });
  });
  CHECK(gathered > 0);
}

TEST_CASE("slices of a relaid tensor copy nothing, and settle together after it has gone") {
  Context context;
  Tensor whole =
      empty_channels_last(context, {1, 4, 1, 2}, DType::Float32, MemoryFormat::Contiguous);
  copy_into(context, whole, counting(whole.shape()));
  const Value halves = call("aten::chunk", {whole, 2, 1});
  const Tensor& second = halves.as_list().items()[1].as_tensor();
  const Tensor last = call("aten::narrow", {second, 1, 1, 1}).as_tensor();
  CHECK(is_channel_slice(last));
  CHECK(last.data<float>() == whole.data<float>() + 3);
  CHECK(apparent_offset(last) == 6);
  whole = {};

  settle_layout(context, last);
  CHECK_FALSE(is_relaid(second));
  CHECK(second.strides() == IntSpan{8, 2, 2, 1});
  CHECK(last.data<float>() == second.data<float>() + 2);
  CHECK(last.view_with({8}, {1}, 0).to_vector<float>() == counting({8}).to_vector<float>());
}

}  // namespace
}  // namespace litevm::testing
