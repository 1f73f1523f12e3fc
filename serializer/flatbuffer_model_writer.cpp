// Code of any version is written as it is. PyTorch decides what a call means from its count of
// arguments (or the lack of one) and from the operator version, never from the bytecode version.
//
// PyTorch's loader follows most fields without looking, so every list is written, even if empty.

#include <ptl_generated.h>

#include <tuple>

#include "core/dtypes.h"
#include "core/tensor_impl.h"
#include "core/value_walk.h"
#include "serializer/model_writer.h"
#include "serializer/zip_model.h"

namespace litevm {
namespace {

using flatbuffers::Offset;
using flatbuffers::Vector;

constexpr size_t kStorageAlignment = 16;
// Leaves room for the tables and padding that are added between two checks of the size.
constexpr size_t kLargestFile = FLATBUFFERS_MAX_BUFFER_SIZE - (1 << 16);
constexpr std::string_view kSetState = ".__setstate__";

template <class To>
To narrow(int64_t number, std::string_view what) {
  LITEVM_CHECK_AS(Save, std::in_range<To>(number),
                  "a flatbuffer cannot hold {} of {}; use the zip format", what, number);
  return static_cast<To>(number);
}

class FlatbufferWriter {
 public:
  explicit FlatbufferWriter(const Snapshot& snapshot)
      : snapshot_(snapshot), file_(snapshot.file()) {}

  void write(ByteSink& sink) {
    values_.push_back(fb::CreateValue(builder_));
    const std::vector<uint32_t> functions = add_functions();
    const uint32_t root = add(snapshot_.root());
    add_missing_instances();
    const auto runnable_count = static_cast<uint32_t>(values_.size());
    const auto script_constants = indices(file_.script.constants);

    // Braces fix the order of evaluation, and so the layout, where a call's arguments would not.
    const std::tuple tables{files(file_.extra_files), vector(functions),         vector(values_),
                            vector(classes_),         files(file_.script.files), storages()};
    const auto& [extras, function_list, values, classes, script_files, storage_list] = tables;
    fb::FinishModuleBuffer(
        builder_,
        fb::CreateModule(builder_, kNewestBytecodeVersion, extras, function_list, root, values,
                         static_cast<int32_t>(storages_.storages().size()), storage_list, classes,
                         script_files, script_constants, file_.operator_version, runnable_count));
    sink.write_at(0, std::as_bytes(std::span(builder_.GetBufferPointer(), builder_.GetSize())));
  }

 private:
  // The builder would only assert.
  void need(size_t bytes) const {
    LITEVM_CHECK_AS(Save, builder_.GetSize() + bytes <= kLargestFile,
                    "it needs more than the 2 GiB that a flatbuffer can hold; use the zip format");
  }

  template <class T>
  Offset<Vector<T>> vector(const std::vector<T>& items) {
    need(items.size() * sizeof(T));
    return builder_.CreateVector(items);
  }

  // Converts each item, and then writes the list.
  template <class Items, class Convert>
  auto vector(const Items& items, Convert convert) {
    std::vector<decltype(convert(*items.begin()))> converted;
    converted.reserve(items.size());
    for (const auto& item : items) converted.push_back(convert(item));
    return vector(converted);
  }

  Offset<flatbuffers::String> string(const std::string& content) {
    need(content.size());
    return builder_.CreateSharedString(content);
  }

  Offset<Vector<uint32_t>> strings(const std::vector<std::string>& items) {
    return vector(items, [&](const std::string& each) { return string(each); }).o;
  }

  Offset<Vector<uint32_t>> indices(const std::vector<Value>& items) {
    return vector(items, [&](const Value& each) { return add(each); });
  }

  template <class T>
  uint32_t append(fb::Content kind, Offset<T> content) {
    need(0);
    values_.push_back(fb::CreateValue(builder_, kind, content.Union()));
    return static_cast<uint32_t>(values_.size() - 1);
  }

  uint32_t add(const Value& value) {
    if (value.is_none()) return 0;
    const void* identity = value.is_str() ? &value.as_str() : identity_of(value);
    if (identity == nullptr) return add_new(value);
    if (const auto found = indices_.find(identity); found != indices_.end()) return found->second;
    const uint32_t index = add_new(value);
    return indices_[identity] = index;
  }

  uint32_t add_new(const Value& value) {
    using C = fb::Content;
    switch (value.kind()) {
      case ValueKind::Bool:
        return append(C::Bool, builder_.CreateStruct(fb::Bool(value.as_bool())));
      case ValueKind::Int: return append(C::Int, builder_.CreateStruct(fb::Int(value.as_int())));
      case ValueKind::Float:
        return append(C::Float, builder_.CreateStruct(fb::Float(value.as_float())));
      case ValueKind::Complex:
        return append(C::Complex, builder_.CreateStruct(fb::Complex(value.as_complex().real(),
                                                                    value.as_complex().imag())));
      case ValueKind::Str: return append(C::Str, fb::CreateStr(builder_, string(value.as_str())));
      case ValueKind::Device:
        return append(C::Device, fb::CreateDevice(builder_, string(value.as_device())));
      case ValueKind::Tensor: return append(C::Tensor, tensor(value.as_tensor()));
      case ValueKind::Tuple:
        return append(C::Tuple, fb::CreateTuple(builder_, indices(value.as_tuple().items())));
      case ValueKind::List: return add_list(value);
      case ValueKind::Dict: return add_dict(value);
      default: return add_object(value.as_object());
    }
  }

  uint32_t add_list(const Value& value) {
    const List& list = value.as_list();
    if (list.element_type().kind() == TypeKind::Int) {
      const auto items = vector(list, [](const Value& each) { return each.as_int(); });
      return append(fb::Content::IntList, fb::CreateIntList(builder_, items));
    }
    if (list.element_type().kind() == TypeKind::Float) {
      const auto items = vector(list, [](const Value& each) { return each.as_float(); });
      return append(fb::Content::FloatList, fb::CreateFloatList(builder_, items));
    }
    const auto items = indices(list.items());
    return append(fb::Content::List,
                  fb::CreateList(builder_, items, string(container_annotation(value))));
  }

  uint32_t add_dict(const Value& value) {
    const auto entries = value.as_dict().items();
    const auto keys = vector(entries, [&](const auto& entry) { return add(entry.first); });
    const auto items = vector(entries, [&](const auto& entry) { return add(entry.second); });
    return append(fb::Content::Dict,
                  fb::CreateDict(builder_, keys, items, string(container_annotation(value))));
  }

  Offset<fb::Tensor> tensor(const Tensor& source) {
    const TensorImpl& impl = TensorImpl::of(source);
    const auto extent = [](int64_t each) { return narrow<int32_t>(each, "a size or stride"); };
    const auto shape = vector(impl.shape, extent);
    const auto strides = vector(impl.strides, extent);
    const auto parameters = impl.quantization ? quantization(*impl.quantization) : 0;
    return fb::CreateTensor(builder_, storages_.key_of(impl.storage),
                            static_cast<int8_t>(impl.dtype),
                            narrow<int32_t>(impl.offset, "a storage offset"), shape, strides,
                            snapshot_.requires_grad(source), parameters);
  }

  Offset<fb::Quantization> quantization(const Quantization& source) {
    if (!source.axis) {
      return fb::CreateQuantization(builder_, fb::Scheme::PerTensor, source.scale,
                                    narrow<int32_t>(source.zero_point, "a zero point"));
    }
    const auto scheme = is_floating(source.zero_points.dtype()) ? fb::Scheme::PerChannelFloat
                                                                : fb::Scheme::PerChannel;
    const auto scales = tensor(source.scales);
    return fb::CreateQuantization(builder_, scheme, 0, 0, scales, tensor(source.zero_points),
                                  static_cast<int32_t>(*source.axis));
  }

  // Functions and objects name a class by index, and only an object says what the class is like.
  uint32_t class_index(const std::string& name) {
    const auto [known, is_new] = class_indices_.try_emplace(name, classes_.size());
    if (is_new) classes_.emplace_back();
    return known->second;
  }

  void define_class(const Object& object, fb::ClassKind kind) {
    const uint32_t index = class_index(object.class_name);
    const auto [first, is_new] = attribute_names_.try_emplace(index, object.slot_names);
    LITEVM_CHECK_AS(Save, first->second == object.slot_names,
                    "a flatbuffer cannot hold objects of class {} that differ in their attributes",
                    object.class_name);
    if (!is_new) return;
    const auto name = string(object.class_name);
    classes_[index] = fb::CreateClass(builder_, name, kind, strings(object.slot_names));
  }

  uint32_t add_object(const Object& object) {
    const Value* state = snapshot_.state(object);
    const uint32_t state_index = state != nullptr ? add(*state) : 0;
    const auto attributes = indices(state != nullptr ? std::vector<Value>() : object.slots);
    uint32_t set_state = 0;
    if (state == nullptr) {
      define_class(object, fb::ClassKind::Attributes);
    } else if (is_custom_class(object.class_name)) {
      define_class(object, fb::ClassKind::Custom);
    } else {
      define_class(object, fb::ClassKind::SetState);
      set_state = function_indices_[object.class_name + std::string(kSetState)];
      LITEVM_CHECK_AS(Save, set_state != 0,
                      "a flatbuffer cannot hold an object of class {} ahead of its __setstate__",
                      object.class_name);
    }
    return append(fb::Content::Object, fb::CreateObject(builder_, class_index(object.class_name),
                                                        state_index, attributes, set_state));
  }

  // PyTorch learns of a class only from an object, and crashes on a method of any other class.
  void add_missing_instances() {
    for (const auto& [name, index] : class_indices_) {
      if (!attribute_names_.contains(index)) add_object(Object::make(name).as_object());
    }
  }

  std::vector<uint32_t> add_functions() {
    std::vector<uint32_t> result(file_.functions.size());
    // Objects, which can be among any function's constants, refer back to their __setstate__.
    for (const bool sets_state : {true, false}) {
      for (size_t i = 0; i < result.size(); ++i) {
        const StackFunction& function = file_.functions[i];
        if (function.name.ends_with(kSetState) != sets_state) continue;
        result[i] = add_function(function);
        function_indices_.try_emplace(function.name, result[i]);
      }
    }
    return result;
  }

  uint32_t add_function(const StackFunction& function) {
    for (const std::string& type : function.types) {
      LITEVM_CHECK_AS(Save, type.find("[NamedTuple,") == std::string::npos,
                      "{} uses a NamedTuple, which PyTorch lacks in a flatbuffer; use the "
                      "zip format",
                      function.name);
    }
    std::vector<fb::Instruction> instructions;
    for (const StackInstruction& each : function.code) {
      instructions.emplace_back(static_cast<uint8_t>(each.opcode),
                                narrow<uint16_t>(each.n, "an instruction with a count"), each.x);
    }
    need(instructions.size() * sizeof(fb::Instruction));
    const auto code = builder_.CreateVectorOfStructs(instructions);
    const auto operators = vector(function.operators, [&](const StackOperator& each) {
      const auto name = string(each.name);
      return fb::CreateOperator(builder_, name, string(each.overload), each.specified_arguments);
    });
    const auto name = string(function.name);
    const auto constants = indices(function.constants);
    const auto types = strings(function.types);
    const auto signature = function.schema ? schema(*function.schema) : 0;
    const auto debug_info = fb::CreateDebugInfo(builder_, vector(function.debug_handles));
    const uint32_t owner = class_index(function.name.substr(0, function.name.rfind('.')));
    return append(fb::Content::Function,
                  fb::CreateFunction(builder_, name, code, operators, constants, types,
                                     narrow<int32_t>(function.register_count, "a register count"),
                                     signature, debug_info, owner));
  }

  Offset<fb::Schema> schema(const StackSchema& source) {
    const auto argument = [&](const StackArgument& each) {
      const auto name = string(each.name);
      const auto type = string(each.type);
      return fb::CreateArgument(builder_, name, type, add(each.default_value));
    };
    const auto arguments = vector(source.arguments, argument);
    return fb::CreateSchema(builder_, arguments, vector(source.results, argument));
  }

  Offset<Vector<Offset<fb::File>>> files(const std::map<std::string, ExtraFile>& sources) {
    return vector(sources, [&](const auto& each) {
      need(each.second.size);
      const auto content = builder_.CreateString(each.second.read());
      return fb::CreateFile(builder_, string(each.first), content);
    });
  }

  Offset<Vector<Offset<fb::Storage>>> storages() {
    size_t total = 0;
    for (const Ref<Storage>& storage : storages_.storages()) total += storage->size();
    need(total);  // Refuses before copying any.
    return vector(storages_.storages(), [&](const Ref<Storage>& storage) {
      need(storage->size());
      builder_.ForceVectorAlignment(storage->size(), 1, kStorageAlignment);
      return fb::CreateStorage(builder_,
                               builder_.CreateVector(storage->as<uint8_t>(), storage->size()));
    });
  }

  const Snapshot& snapshot_;
  const ModelFile& file_;
  flatbuffers::FlatBufferBuilder builder_;
  std::vector<Offset<fb::Value>> values_;
  std::vector<Offset<fb::Class>> classes_;
  StorageTable storages_;
  std::unordered_map<const void*, uint32_t> indices_;
  std::map<std::string, uint32_t> class_indices_;
  std::map<std::string, uint32_t> function_indices_;
  std::map<uint32_t, std::vector<std::string>> attribute_names_;  // Of each class defined so far.
};

}  // namespace

void write_flatbuffer_model(const Snapshot& snapshot, ByteSink& sink) {
  FlatbufferWriter(snapshot).write(sink);
}

}  // namespace litevm
