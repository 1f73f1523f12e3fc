#include "serializer/flatbuffer_model.h"

#include <ptl_generated.h>

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "core/dtypes.h"
#include "core/object.h"
#include "serializer/bytes.h"
#include "serializer/flatbuffer_fields.h"
#include "serializer/stored_tensor.h"

namespace litevm {
namespace {

using flatbuffers::Offset;
using flatbuffers::String;
using flatbuffers::Vector;

StackInstruction read_instruction(const fb::Instruction* stored) {
  const auto opcode = static_cast<StackOpcode>(stored->opcode());
  LITEVM_CHECK_AS(Load, !spelling_of(opcode).empty(), "there is no instruction with the code {}",
                  stored->opcode());
  return {opcode, stored->x(), stored->n()};
}

class FlatbufferReader : FieldReader {
 public:
  explicit FlatbufferReader(const Source& source)
      : FieldReader(source.bytes().size()),
        source_(source),
        verifier_(verifier_for(source.bytes())) {
    check_verified(fb::VerifyModuleBuffer(verifier_));
    module_ = fb::GetModule(source.bytes().data());
  }

  ModelFile read(FileParts parts) {
    file_.format = "ptl-flatbuffer";
    file_.bytecode_version = module_->bytecode_version();
    file_.operator_version = module_->operator_version();
    check_versions(file_);

    const uint32_t all = present(module_->values(), "the table of values").size();
    const uint32_t runnable = module_->runnable_value_count();
    read_values_up_to(runnable == 0 ? all : std::min(runnable, all));
    file_.root = value(module_->value_of_root());
    place_functions();
    file_.extra_files = read_files(module_->extra_files());
    if (parts == FileParts::All) {
      read_values_up_to(all);
      file_.script = {read_files(module_->script_files()), values(module_->script_constants())};
    }
    return std::move(file_);
  }

 private:
  void check_verified(bool is_sound) const {
    LITEVM_CHECK_AS(Load, is_sound,
                    "it is a flatbuffer .ptl that was truncated or damaged ({} bytes); copy or "
                    "download it again",
                    source_.bytes().size());
  }

  std::vector<std::string> strings(const Vector<uint32_t>* offsets) {
    const auto* const items = reinterpret_cast<const Vector<Offset<String>>*>(offsets);
    check_verified(verifier_.VerifyVectorOfStrings(items));
    return read_all(items, [&](const String* each) { return string_of(each, "a name"); });
  }

  const Value& value(uint32_t index) const {
    LITEVM_CHECK_AS(Load, index < values_.size(), "value {} is used before it is defined", index);
    LITEVM_CHECK_AS(Load, !functions_.contains(index), "value {} is a function, not data", index);
    return values_[index];
  }

  std::vector<Value> values(const Vector<uint32_t>* indices) {
    return read_all(indices, [&](uint32_t index) { return value(index); });
  }

  void read_values_up_to(uint32_t count) {
    while (values_.size() < count) {
      try {
        values_.push_back(read_value(*module_->values()->Get(values_.size())));
      } catch (const Error& error) {
        fail(ErrorKind::Load, "value {}: {}", values_.size(), error.message());
      }
    }
  }

  Value read_value(const fb::Value& stored) {
    using C = fb::Content;
    if (stored.content_type() == C::NONE) return {};
    LITEVM_CHECK_AS(Load, stored.content() != nullptr, "its content is missing");
    switch (stored.content_type()) {
      case C::Int: return stored.content_as_Int()->number();
      case C::Bool: return stored.content_as_Bool()->flag();
      case C::Float: return stored.content_as_Float()->number();
      case C::Complex:
        return std::complex(stored.content_as_Complex()->real(),
                            stored.content_as_Complex()->imaginary());
      case C::Tensor: return read_tensor(*stored.content_as_Tensor());
      case C::Str: return text_of(stored.content_as_Str()->text(), "the text");
      case C::Device:
        return Value::device(string_of(stored.content_as_Device()->name(), "the device"));
      case C::List: return read_list(*stored.content_as_List());
      case C::Tuple: return Value::tuple(values(stored.content_as_Tuple()->items()));
      case C::Dict: return read_dict(*stored.content_as_Dict());
      case C::Object: return read_object(*stored.content_as_Object());
      case C::IntList: return list_of(TypeKind::Int, stored.content_as_IntList()->items());
      case C::FloatList: return list_of(TypeKind::Float, stored.content_as_FloatList()->items());
      case C::BoolList:
        return Value::list(TypeKind::Bool, read_all(stored.content_as_BoolList()->items(),
                                                    [](uint8_t each) { return Value(each != 0); }));
      case C::Enum:
        fail(ErrorKind::Load, "it holds a value of the enum {}, which lite files cannot use",
             text_of(stored.content_as_Enum()->type(), "the enum's name"));
      case C::Function:
        functions_.emplace(values_.size(), read_function(*stored.content_as_Function()));
        return {};
      default:
        fail(ErrorKind::Load, "there is no kind of value with the tag {}",
             static_cast<int>(stored.content_type()));
    }
  }

  template <class T>
  Value list_of(TypeKind kind, const Vector<T>* stored) {
    const std::vector<T> items = numbers(stored);
    return Value::list(kind, {items.begin(), items.end()});
  }

  // Containers share their annotations, so each is parsed once.
  std::span<const Type> type_arguments(const String* annotation, TypeKind expected) {
    const auto [known, is_new] = types_.try_emplace(annotation);
    if (is_new) known->second = Type::parse(text_of(annotation, "the container's type"));
    LITEVM_CHECK_AS(Load, known->second.kind() == expected, "a {} cannot be of type {}",
                    Type(expected), known->second);
    return known->second.arguments();
  }

  Value read_list(const fb::List& stored) {
    return Value::list(type_arguments(stored.type(), TypeKind::List)[0], values(stored.items()));
  }

  Value read_dict(const fb::Dict& stored) {
    const std::span<const Type> types = type_arguments(stored.type(), TypeKind::Dict);
    const std::vector<Value> keys = values(stored.keys());
    const std::vector<Value> items = values(stored.items());
    LITEVM_CHECK_AS(Load, keys.size() == items.size(), "a dict has {} keys and {} values",
                    keys.size(), items.size());
    Value dict = Value::dict(types[0], types[1]);
    for (size_t i = 0; i < keys.size(); ++i) {
      if (keys[i].is_str()) spend(keys[i].as_str().size() / kMostExpansion);  // For hashing it.
      dict.as_dict().set(keys[i], items[i]);
    }
    return dict;
  }

  Ref<Storage> storage(uint32_t index) {
    Ref<Storage>& held = storages_[index];
    if (!held) {
      const Vector<uint8_t>& bytes =
          present(entry(module_->storages(), index, "storage").bytes(), "the storage's data");
      spend(bytes.size());
      held = storage_within(source_, std::as_bytes(std::span(bytes.data(), bytes.size())));
    }
    return held;
  }

  Tensor read_tensor(const fb::Tensor& stored) {
    const auto widen = [](int32_t each) { return int64_t{each}; };
    Tensor tensor = TensorImpl::make(storage(stored.storage()), dtype_from_code(stored.dtype()),
                                     read_all(stored.shape(), widen),
                                     read_all(stored.strides(), widen), stored.offset());
    if (stored.quantization() != nullptr) {
      set_quantization(tensor, read_quantization(*stored.quantization()));
    }
    check_quantization(tensor);
    if (stored.requires_grad()) file_.trainable_tensors.push_back(tensor);
    return tensor;
  }

  Quantization read_quantization(const fb::Quantization& stored) {
    if (stored.scheme() == fb::Scheme::PerTensor) {
      return {.scale = stored.scale(), .zero_point = stored.zero_point()};
    }
    LITEVM_CHECK_AS(
        Load,
        stored.scheme() == fb::Scheme::PerChannel || stored.scheme() == fb::Scheme::PerChannelFloat,
        "there is no quantization scheme {}", static_cast<int>(stored.scheme()));
    return {.axis = stored.axis(),
            .scales = read_tensor(present(stored.scales(), "the tensor of scales")),
            .zero_points = read_tensor(present(stored.zero_points(), "the tensor of zero points"))};
  }

  Value read_object(const fb::Object& stored) {
    const fb::Class& type = entry(module_->classes(), stored.class_index(), "class");
    Value result = Object::make(string_of(type.name(), "the class's name"));
    Object& object = result.as_object();
    if (type.kind() == fb::ClassKind::Custom || type.kind() == fb::ClassKind::SetState) {
      object.saved_state = value(stored.value_of_state());
      file_.unbuilt_objects.push_back(result);
      return result;
    }
    LITEVM_CHECK_AS(Load, type.kind() == fb::ClassKind::Attributes, "there is no kind of class {}",
                    static_cast<int>(type.kind()));
    object.slots = values(stored.attributes());
    object.slot_names = strings(type.attribute_names());
    LITEVM_CHECK_AS(Load, object.slots.size() == object.slot_names.size(),
                    "class {} has {} attributes, and an object of it has {}", object.class_name,
                    object.slot_names.size(), object.slots.size());
    return result;
  }

  StackFunction read_function(const fb::Function& stored) {
    const auto read_operator = [&](const fb::Operator* each) {
      return StackOperator{string_of(each->name(), "an operator's name"),
                           string_of(each->overload(), "an operator's overload"),
                           each->specified_arguments()};
    };
    const auto read_argument = [&](const fb::Argument* each) {
      return StackArgument{string_of(each->name(), "an argument's name"),
                           string_of(each->type(), "an argument's type"),
                           value(each->value_of_default())};
    };
    StackFunction function{
        .name = string_of(stored.name(), "the function's name"),
        .code = read_all(stored.code(), read_instruction),
        .operators = read_all(stored.operators(), read_operator),
        .constants = values(stored.constants()),
        .types = strings(stored.types()),
        .register_count = stored.register_count(),
    };
    if (const fb::Schema* schema = stored.schema()) {
      function.schema = {read_all(schema->arguments(), read_argument),
                         read_all(schema->results(), read_argument)};
    }
    if (const fb::DebugInfo* debug = stored.debug_info()) {
      function.debug_handles = numbers(debug->handles());
    }
    return function;
  }

  // In the order of the module's list. PyTorch also loads any that the list leaves out.
  void place_functions() {
    for (const uint32_t index : numbers(module_->functions())) {
      const auto found = functions_.find(index);
      LITEVM_CHECK_AS(Load, found != functions_.end(), "value {} is not a function", index);
      place(found->second);
    }
    for (auto& [index, function] : functions_) place(function);
  }

  void place(std::optional<StackFunction>& function) {
    if (function) file_.functions.push_back(*std::exchange(function, std::nullopt));
  }

  std::map<std::string, ExtraFile> read_files(const Vector<Offset<fb::File>>* stored) {
    const auto files = read_all(stored, [&](const fb::File* each) {
      const std::string_view content = text_of(each->content(), "a file's content");
      return std::pair(
          string_of(each->name(), "a file's name"),
          ExtraFile{content.size(), [content, owner = source_] { return std::string(content); }});
    });
    return {files.begin(), files.end()};
  }

  const Source& source_;
  flatbuffers::Verifier verifier_;
  const fb::Module* module_ = nullptr;
  ModelFile file_;
  std::vector<Value> values_;
  std::map<uint32_t, std::optional<StackFunction>> functions_;  // Empty once placed.
  std::unordered_map<uint32_t, Ref<Storage>> storages_;
  std::unordered_map<const String*, Type> types_;
};

}  // namespace

ModelFile read_flatbuffer_model(const Source& source, FileParts parts) {
  return FlatbufferReader(source).read(parts);
}

}  // namespace litevm
