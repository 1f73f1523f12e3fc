#include "serializer/pickler.h"

#include <algorithm>
#include <bit>

#include "core/dtypes.h"
#include "core/tensor_impl.h"
#include "core/value_walk.h"
#include "serializer/pickle.h"
#include "serializer/pickle_globals.h"

namespace litevm {
namespace {

using pickle::Op;

std::string_view storage_class(DType dtype) {
  return std::find_if(pickle::kStorageClasses.begin(), pickle::kStorageClasses.end(),
                      [&](const pickle::StorageClass& each) { return each.dtype == dtype; })
      ->name.view();
}

// PyTorch has a function of its own to build each of these lists. Empty for any other.
std::string_view list_builder(const Type& element) {
  switch (element.kind()) {
    case TypeKind::Int: return "build_intlist";
    case TypeKind::Float: return "build_doublelist";
    case TypeKind::Bool: return "build_boollist";
    case TypeKind::Tensor: return "build_tensorlist";
    default: return {};
  }
}

class Pickler {
 public:
  Pickler(const Snapshot& snapshot, StorageTable& storages)
      : snapshot_(snapshot), storages_(storages) {}

  std::string run(const Value& value) {
    emit(Op::Proto, 2, 1);
    write(value);
    emit(Op::Stop);
    return std::move(bytes_);
  }

 private:
  void emit(Op op, uint64_t operand = 0, size_t operand_size = 0) {
    bytes_ += static_cast<char>(op);
    little_endian(operand, operand_size);
  }

  void little_endian(uint64_t number, size_t size) {
    for (size_t i = 0; i < size; ++i) bytes_ += static_cast<char>(number >> (8 * i));
  }

  // Writes something the first time that `key` is seen, and a reference to it after that.
  template <class Memo>
  void once(Memo& memo, const typename Memo::key_type& key, FunctionRef<void()> write_it) {
    if (const auto found = memo.find(key); found != memo.end()) {
      return emit_memo(Op::BinGet, Op::LongBinGet, found->second);
    }
    write_it();
    memo.emplace(key, memo_size_);
    emit_memo(Op::BinPut, Op::LongBinPut, memo_size_++);
  }

  void emit_memo(Op short_form, Op long_form, uint32_t id) {
    std::in_range<uint8_t>(id) ? emit(short_form, id, 1) : emit(long_form, id, 4);
  }

  void write(const Value& value) {
    switch (value.kind()) {
      case ValueKind::None: return emit(Op::None);
      case ValueKind::Bool: return emit(value.as_bool() ? Op::NewTrue : Op::NewFalse);
      case ValueKind::Int: return write_int(value.as_int());
      case ValueKind::Float:
        return emit(Op::BinFloat, __builtin_bswap64(std::bit_cast<uint64_t>(value.as_float())), 8);
      case ValueKind::Str: return write_string(value.as_str());
      case ValueKind::Complex:
        return call("builtins", "complex", [&] {
          write(value.as_complex().real());
          write(value.as_complex().imag());
        });
      case ValueKind::Device:
        return call("torch", "device", [&] { write_string(value.as_device()); });
      default: return once(values_, identity_of(value), [&] { write_shared(value); });
    }
  }

  void write_shared(const Value& value) {
    switch (value.kind()) {
      case ValueKind::Tensor: return write_tensor(value.as_tensor());
      case ValueKind::Tuple: return tuple([&] { write_each(value.as_tuple().items()); });
      case ValueKind::List: return write_list(value);
      case ValueKind::Dict: return write_dict(value);
      default: return write_object(value.as_object());
    }
  }

  void write_each(const std::vector<Value>& items) {
    for (const Value& item : items) write(item);
  }

  void write_int(int64_t number) {
    if (std::in_range<uint8_t>(number)) return emit(Op::BinInt1, number, 1);
    if (std::in_range<uint16_t>(number)) return emit(Op::BinInt2, number, 2);
    if (std::in_range<int32_t>(number)) return emit(Op::BinInt, number, 4);
    emit(Op::Long1, sizeof(number), 1);
    little_endian(number, sizeof(number));
  }

  void write_string(const std::string& string) {
    LITEVM_CHECK_AS(Save, std::in_range<uint32_t>(string.size()),
                    "a zip cannot hold a string of {} bytes", string.size());
    once(strings_, string, [&] {
      emit(Op::BinUnicode, string.size(), 4);
      bytes_ += string;
    });
  }

  void global(std::string_view module, std::string_view name) {
    const std::string lines = text("{}\n{}\n", module, name);
    once(globals_, lines, [&] {
      emit(Op::Global);
      bytes_ += lines;
    });
  }

  void tuple(FunctionRef<void()> write_items) {
    emit(Op::Mark);
    write_items();
    emit(Op::Tuple);
  }

  void call(std::string_view module, std::string_view name, FunctionRef<void()> write_arguments) {
    global(module, name);
    tuple(write_arguments);
    emit(Op::Reduce);
  }

  void fill(Op empty, Op add, FunctionRef<void()> write_items) {
    emit(empty);
    emit(Op::Mark);
    write_items();
    emit(add);
  }

  void with_type_tag(const Value& container, FunctionRef<void()> write_untyped) {
    call("torch.jit._pickle", "restore_type_tag", [&] {
      write_untyped();
      write_string(container_annotation(container));
    });
  }

  void write_list(const Value& value) {
    const List& list = value.as_list();
    const auto untyped = [&] {
      fill(Op::EmptyList, Op::Appends, [&] { write_each(list.items()); });
    };
    const std::string_view builder = list_builder(list.element_type());
    if (!builder.empty()) return call("torch.jit._pickle", builder, untyped);
    // Old files have no tags, and PyTorch then infers the type, which a tag would prevent.
    if (list.element_type().kind() == TypeKind::Any) return untyped();
    with_type_tag(value, untyped);
  }

  void write_dict(const Value& value) {
    const auto untyped = [&] {
      fill(Op::EmptyDict, Op::SetItems, [&] {
        for (const auto& [key, item] : value.as_dict().items()) write_each({key, item});
      });
    };
    if (value.as_dict().key_type().kind() == TypeKind::Any) return untyped();
    with_type_tag(value, untyped);
  }

  void write_object(const Object& object) {
    const std::string_view name = object.class_name;
    LITEVM_CHECK_AS(Save, is_script_class(name) && name.find('\n') == std::string_view::npos,
                    "a zip cannot hold an object of the class {}", Value(name));
    global(name.substr(0, name.rfind('.')), last_component(name));
    emit(Op::EmptyTuple);
    emit(Op::NewObj);
    if (const Value* state = snapshot_.state(object)) {
      write(*state);
    } else {
      fill(Op::EmptyDict, Op::SetItems, [&] {
        for (size_t i = 0; i < object.slots.size(); ++i) {
          write_string(object.slot_names[i]);
          write(object.slots[i]);
        }
      });
    }
    emit(Op::Build);
  }

  void write_tensor(const Tensor& tensor) {
    const TensorImpl& impl = TensorImpl::of(tensor);
    call("torch._utils", impl.quantization ? "_rebuild_qtensor" : "_rebuild_tensor_v2", [&] {
      write_storage(impl);
      write_int(impl.offset);
      for (const IntSpan dims : {tensor.shape(), tensor.strides()}) {
        tuple([&] {
          for (const int64_t each : dims) write_int(each);
        });
      }
      if (impl.quantization) tuple([&] { write_quantization(*impl.quantization); });
      write(snapshot_.requires_grad(tensor));
      call("collections", "OrderedDict", [] {});  // Its hooks.
    });
  }

  // PyTorch reads the record anew for each persistent id, so views share only through the memo.
  void write_storage(const TensorImpl& impl) {
    const size_t key = storages_.key_of(impl.storage);
    once(storage_ids_, {key, impl.dtype}, [&] {
      tuple([&] {
        write_string("storage");
        global("torch", storage_class(impl.dtype));
        write_string(std::to_string(key));
        write_string("cpu");
        write(impl.storage->size() / element_size(impl.dtype));
      });
      emit(Op::BinPersId);
    });
  }

  void write_quantization(const Quantization& quantization) {
    if (!quantization.axis) {
      global("torch", "per_tensor_affine");
      return write_each({quantization.scale, quantization.zero_point});
    }
    global("torch", is_floating(quantization.zero_points.dtype())
                        ? "per_channel_affine_float_qparams"
                        : "per_channel_affine");
    write_each({quantization.scales, quantization.zero_points, *quantization.axis});
  }

  const Snapshot& snapshot_;
  StorageTable& storages_;
  std::string bytes_;
  uint32_t memo_size_ = 0;
  std::unordered_map<const void*, uint32_t> values_;
  std::unordered_map<std::string, uint32_t> strings_;
  std::unordered_map<std::string, uint32_t> globals_;
  std::map<std::pair<size_t, DType>, uint32_t> storage_ids_;
};

}  // namespace

std::string pickle_value(const Value& value, const Snapshot& snapshot, StorageTable& storages) {
  return Pickler(snapshot, storages).run(value);
}

}  // namespace litevm
