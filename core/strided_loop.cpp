#include "core/strided_loop.h"

namespace litevm {

StridedLoop& StridedLoop::add(const Tensor& tensor) {
  LITEVM_CHECK(tensor.dtype() != DType::QUInt4x2, "not implemented for quint4x2 tensors");
  return add(tensor.raw_data(), element_size(tensor.dtype()),
             broadcast_strides(tensor.shape(), tensor.strides(), shape_));
}

StridedLoop& StridedLoop::add(void* data, size_t element_size, IntSpan strides) {
  Dims& steps = steps_.at(operands_);
  const bool is_empty = count_elements(shape_) == 0;
  for (size_t axis = 0; axis < shape_.size(); ++axis) {
    // A stride that is never taken was never checked, and may be huge.
    const bool is_taken = shape_[axis] > 1 && !is_empty;
    steps.push_back(is_taken ? strides[axis] * static_cast<int64_t>(element_size) : 0);
  }
  data_[operands_++] = static_cast<std::byte*>(data);
  return *this;
}

int64_t StridedLoop::simplify() {
  const int64_t count = count_elements(shape_);
  if (count == 0) return 0;

  Dims order;
  for (size_t axis = shape_.size(); axis-- > 0;) {
    if (shape_[axis] == 1) continue;
    size_t place = order.size();
    while (place > 0 && steps_[0][order[place - 1]] > steps_[0][axis]) --place;
    order.insert_at(place, static_cast<int64_t>(axis));
  }

  Dims shape;
  std::array<Dims, kMaxOperands> steps;
  for (const int64_t axis : order) {
    bool merges = !shape.empty();
    for (size_t i = 0; merges && i < operands_; ++i) {
      merges = steps[i].back() * shape.back() == steps_[i][axis];
    }
    if (merges) {
      shape.back() *= shape_[axis];
      continue;
    }
    shape.push_back(shape_[axis]);
    for (size_t i = 0; i < operands_; ++i) steps[i].push_back(steps_[i][axis]);
  }
  shape_ = shape.empty() ? Dims{1} : std::move(shape);
  for (size_t i = 0; i < operands_; ++i)
    steps_[i] = steps[i].empty() ? Dims{0} : std::move(steps[i]);
  return count;
}

void StridedLoop::run_range(int64_t begin, int64_t end, Body body) const {
  Run run{};
  for (size_t i = 0; i < operands_; ++i) run.step[i] = steps_[i][0];
  Dims index(shape_.size());
  int64_t rest = begin;
  for (size_t axis = 0; rest != 0; ++axis) {
    index[axis] = rest % shape_[axis];
    rest /= shape_[axis];
  }

  for (int64_t position = begin; position < end; position += run.count) {
    for (size_t i = 0; i < operands_; ++i) {
      int64_t distance = 0;
      for (size_t axis = 0; axis < shape_.size(); ++axis) distance += index[axis] * steps_[i][axis];
      run.data[i] = data_[i] + distance;
    }
    run.count = std::min(shape_[0] - index[0], end - position);
    body(run);
    index[0] = 0;
    for (size_t axis = 1; axis < shape_.size() && ++index[axis] == shape_[axis]; ++axis) {
      index[axis] = 0;
    }
  }
}

void StridedLoop::run(Body body) {
  const int64_t count = simplify();
  if (count > 0) run_range(0, count, body);
}

void StridedLoop::run_parallel(const Context& context, Body body, int64_t grain) {
  context.parallel_ranges(simplify(), grain,
                          [&](int64_t begin, int64_t end) { run_range(begin, end, body); });
}

}  // namespace litevm
