#include "serializer/pte/data_store.h"

#include <cstdlib>
#include <utility>

#include "core/budget.h"
#include "core/tensor_impl.h"

namespace litevm::pte {
namespace {

Tensor tensor_over(Ref<Storage> storage, const TensorSpec& spec) {
  return TensorImpl::make(std::move(storage), spec.dtype, spec.sizes,
                          strides_in_order(spec.sizes, spec.dim_order));
}

void check_layout(const NamedData& found, const TensorSpec& spec) {
  const std::optional<NamedData::Layout>& layout = found.layout;
  if (!layout) return;
  LITEVM_CHECK_AS(Load,
                  layout->dtype == static_cast<int>(spec.dtype) && layout->sizes == spec.sizes &&
                      layout->dim_order == spec.dim_order,
                  "{} is for another program: its '{}' has shape {}, dim order {} and dtype code "
                  "{}, and this one's has {}, {} and {}",
                  found.part.source().name(), spec.name, layout->sizes, layout->dim_order,
                  layout->dtype, spec.sizes, spec.dim_order, static_cast<int>(spec.dtype));
}

}  // namespace

DataStore::DataStore(const ProgramFile& file, std::span<const Source> external)
    : file_(file), bytes_to_copy_(2 * uint64_t{file.source().bytes().size()}) {
  DataByName named;
  for (const auto& [key, segment] : file.named_data())
    named.emplace(key, NamedData{file.segment(segment)});
  for (const Source& source : external) {
    bytes_to_copy_ += 2 * uint64_t{source.bytes().size()};
    for (auto& [key, data] : read_data_file(source)) {
      const auto [earlier, is_new] = named.emplace(key, data);
      LITEVM_CHECK_AS(Load,
                      is_new || as_text(earlier->second.part.bytes()) == as_text(data.part.bytes()),
                      "{} and {} hold different data under the name '{}'",
                      earlier->second.part.source().name(), source.name(), key);
    }
  }
  named_ = std::make_shared<const DataByName>(std::move(named));
}

const NamedData* DataStore::find(std::string_view key) {
  const auto found = named_->find(key);
  if (found != named_->end()) return &found->second;
  missing_.emplace(key);
  return nullptr;
}

std::optional<FilePart> DataStore::data_of(const TensorSpec& spec) {
  if (!spec.has_data()) return std::nullopt;
  if (!spec.is_external) return file_.data_of(spec);
  const NamedData* const found = find(spec.name);
  if (found == nullptr) return std::nullopt;
  check_layout(*found, spec);
  return found->part.part(0, spec.bytes, spec.name);
}

Ref<Storage> DataStore::new_storage(const FilePart& part) {
  Ref<Storage> storage = storage_within(part.source(), part.bytes());
  if (storage->is_borrowed()) return storage;
  LITEVM_CHECK_AS(Load, part.size() <= bytes_to_copy_, "it repeats the same data too many times");
  bytes_to_copy_ -= part.size();
  return storage;
}

Ref<Storage> DataStore::storage(const FilePart& part) {
  Ref<Storage>& storage = storages_[{part.bytes().data(), part.size()}];
  if (!storage) storage = new_storage(part);
  return storage;
}

Ref<Storage> DataStore::named(std::string_view key, uint64_t size) {
  const NamedData* const found = find(key);
  return found != nullptr ? storage(found->part.part(0, size, key)) : zeroed_storage(size);
}

Tensor DataStore::constant(const TensorSpec& spec) {
  const std::string source = spec.is_external ? "'" + spec.name : std::to_string(spec.data_index);
  Tensor& tensor = constants_[text("{}{}{}{}", spec.dtype, spec.sizes, spec.dim_order, source)];
  if (tensor.defined()) return tensor;
  const std::optional<FilePart> data = data_of(spec);
  return tensor = tensor_over(data ? storage(*data) : zeroed_storage(spec.bytes), spec);
}

Tensor DataStore::initial_state(const TensorSpec& spec) {
  const std::optional<FilePart> data = data_of(spec);
  return tensor_over(data ? new_storage(*data) : zeroed_storage(spec.bytes), spec);
}

Ref<Storage> zeroed_storage(uint64_t size) {
  Budget::charge(size);
  void* const memory =
      std::in_range<ptrdiff_t>(size) ? std::calloc(static_cast<size_t>(size) + 1, 1) : nullptr;
  LITEVM_CHECK_AS(Load, memory != nullptr, "there is no memory for a tensor of {} bytes", size);
  return Storage::borrow(memory, static_cast<size_t>(size), {memory, std::free});
}

}  // namespace litevm::pte
