#include "serializer/pte/recompose/undo.h"

#include <algorithm>
#include <cstring>

#include "core/copy.h"
#include "core/object.h"
#include "core/op_table.h"
#include "core/shape.h"

namespace litevm::pte {
namespace {

using Visit = FunctionRef<void(std::byte* run, size_t bytes)>;

// Parts of a tensor, each of which has `shape` and the tensor's strides.
struct Parts {
  // Needs no Context, so it works after the call's time or memory has run out.
  void for_each_run(Visit visit) const {
    if (whole.numel() == 0) return;
    for (const int64_t first : firsts) walk(0, first, visit);
  }

  void walk(size_t axis, int64_t first, Visit visit) const {
    const bool is_row = axis + 1 == shape.size() && whole.stride(axis) == 1;
    if (is_row || axis == shape.size()) {
      const size_t width = element_size(whole.dtype());
      return visit(static_cast<std::byte*>(whole.raw_data()) + static_cast<size_t>(first) * width,
                   is_row ? static_cast<size_t>(shape[axis]) * width : width);
    }
    for (int64_t i = 0; i < shape[axis]; ++i) walk(axis + 1, first + i * whole.stride(axis), visit);
  }

  Tensor whole;
  Dims shape;
  std::vector<int64_t> firsts;
};

// All that the first index selects, which includes whatever the whole subscript does.
Parts parts_under(Context& context, const Tensor& self,
                  const std::vector<std::optional<Tensor>>& indices) {
  Parts parts{self, Dims(self.shape()), {0}};
  size_t axis = 0;
  while (axis < indices.size() && !indices[axis]) ++axis;
  if (axis >= std::min(indices.size(), self.rank())) return parts;
  const Tensor& index = indices[axis].value();
  const int64_t size = self.size(axis);
  if ((index.dtype() != DType::Int64 && index.dtype() != DType::Int32) || index.numel() >= size)
    return parts;

  parts.shape[axis] = 1;
  parts.firsts.clear();
  const Tensor positions = contiguous(context, index, DType::Int64);
  for (int64_t i = 0; i < positions.numel(); ++i) {
    // The update itself reports any other.
    const int64_t position = positions.data<int64_t>()[i];
    if (-size <= position && position < size)
      parts.firsts.push_back((position < 0 ? position + size : position) * self.stride(axis));
  }
  return parts;
}

class Record final : public NativeState {
 public:
  Record(Context& context, Parts parts)
      : parts_(std::move(parts)),
        saved_(context.empty({std::ssize(parts_.firsts), count_elements(parts_.shape)},
                             parts_.whole.dtype())) {
    auto* next = static_cast<std::byte*>(saved_.raw_data());
    parts_.for_each_run([&](std::byte* run, size_t bytes) {
      std::memcpy(std::exchange(next, next + bytes), run, bytes);
    });
  }
  Record(const Record&) = delete;
  Record& operator=(const Record&) = delete;

  ~Record() override {
    if (is_kept_) return;
    const auto* next = static_cast<const std::byte*>(saved_.raw_data());
    parts_.for_each_run([&](std::byte* run, size_t bytes) {
      std::memcpy(run, std::exchange(next, next + bytes), bytes);
    });
  }

  void keep() const { is_kept_ = true; }

 private:
  Parts parts_;
  Tensor saved_;
  mutable bool is_kept_ = false;  // Only one call ever sees a record.
};

Value save(Context& context, const Tensor& self,
           const std::vector<std::optional<Tensor>>& indices) {
  check_writable(self);
  Value record = Object::make("litevm.Record");
  record.as_object().native =
      std::make_shared<Record>(context, parts_under(context, self, indices));
  return record;
}

Value overwrite(Context& context, const Tensor& part, const Tensor& source) {
  LITEVM_CHECK(
      source.shape() == part.shape(),
      "expected src to have a size equal to the slice of self. src size = {}, slice size = {}",
      source.shape(), part.shape());
  Value record = save(context, part, {});
  copy_into(context, part, source);
  return record;
}

void keep(Object& record) {
  record.native_as<Record>().keep();
}

constexpr std::array kRows{
    op<save>("litevm::save(Tensor(a!) self, Tensor?[] indices) -> __torch__.Record"),
    op<overwrite>("litevm::overwrite(Tensor(a!) part, Tensor source) -> __torch__.Record"),
    op<keep>("litevm::keep(__torch__.Record(a!) record) -> ()"),
};

}  // namespace

const Registry& undo_operators() {
  static constexpr OpTable kTable{kRows};
  static constexpr std::array kTables{&kTable};
  static const Registry registry(kTables);
  return registry;
}

}  // namespace litevm::pte
