#include "serializer/pickle_globals.h"

#include <algorithm>

#include "core/copy.h"
#include "core/narrowing.h"
#include "serializer/pickle.h"
#include "serializer/stored_tensor.h"

namespace litevm {
namespace {

const Value& at(const Tuple& tuple, size_t index) {
  LITEVM_CHECK_AS(Load, index < tuple.size(), "expected at least {} values, got {}", index + 1,
                  tuple.size());
  return tuple[index];
}

Dims dims_of(const Value& tuple) {
  Dims dims;
  for (const Value& item : tuple.as_tuple()) dims.push_back(item.as_int());
  return dims;
}

Tensor view_of_storage(const Tuple& arguments) {
  return at(arguments, 0)
      .as_tensor()
      .view_with(dims_of(at(arguments, 2)), dims_of(at(arguments, 3)), arguments[1].as_int());
}

// PyTorch keeps conjugation and negation as flags. Here the elements are the whole truth.
Tensor with_flags_applied(const Tensor& tensor, const Dict& flags) {
  const bool conjugates = flags.find("conj") != nullptr;
  const bool negates = flags.find("neg") != nullptr;
  if (!conjugates && !negates) return tensor;
  LITEVM_CHECK_AS(Load, span_of(tensor.shape(), tensor.strides()) >= tensor.numel(),
                  "an expanded tensor with a conjugate or negative flag is not supported");
  Tensor result = clone(Context(), tensor);
  dispatch(Elements<float, double, std::complex<float>, std::complex<double>>(), result.dtype(),
           [&]<class T>() {
             for (T& element : std::span(result.data<T>(), result.numel())) {
               if constexpr (kIsComplex<T>) element = conjugates ? std::conj(element) : element;
               if (negates) element = -element;
             }
           });
  return result;
}

Value rebuild_tensor(const Tuple& arguments) {
  const Tensor tensor = view_of_storage(arguments);
  check_quantization(tensor);
  return arguments.size() > 6 ? with_flags_applied(tensor, arguments[6].as_dict()) : tensor;
}

Value rebuild_quantized_tensor(const Tuple& arguments) {
  const Tensor tensor = view_of_storage(arguments);
  const Tuple& scheme = at(arguments, 4).as_tuple();
  if (at(scheme, 0).as_str() == "torch.per_tensor_affine") {
    set_quantization(tensor,
                     {.scale = at(scheme, 1).as_float(), .zero_point = at(scheme, 2).as_int()});
  } else {
    set_quantization(tensor, {.axis = saturated_size(at(scheme, 3).as_int()),
                              .scales = scheme[1].as_tensor(),
                              .zero_points = scheme[2].as_tensor()});
  }
  check_quantization(tensor);
  return tensor;
}

Value refuse_sparse_tensor(const Tuple&) {
  fail(ErrorKind::Load,
       "it holds a sparse tensor, which is not supported; export it after to_dense()");
}

template <TypeKind Element>
Value typed_list(const Tuple& arguments) {
  at(arguments, 0).as_list().set_element_type(Element);
  return arguments[0];
}

Value restore_type_tag(const Tuple& arguments) {
  const Type type = Type::parse(charged_text(at(arguments, 1)));
  const Value& container = arguments[0];
  if (type.kind() == TypeKind::Dict) {
    container.as_dict().set_types(type.arguments()[0], type.arguments()[1]);
  } else {
    LITEVM_CHECK_AS(Load, type.kind() == TypeKind::List, "a container cannot be of type {}", type);
    container.as_list().set_element_type(type.arguments()[0]);
  }
  return container;
}

struct Constructor {
  std::string_view name;
  Value (*call)(const Tuple& arguments);
};

constexpr std::array<Constructor, 11> kConstructors{{
    {"torch._utils._rebuild_tensor_v2", rebuild_tensor},
    {"collections.OrderedDict", [](const Tuple&) { return Value(); }},  // A tensor's hooks.
    {"torch._utils._rebuild_qtensor", rebuild_quantized_tensor},
    {"torch._utils._rebuild_sparse_tensor", refuse_sparse_tensor},
    {"torch.jit._pickle.build_intlist", typed_list<TypeKind::Int>},
    {"torch.jit._pickle.build_doublelist", typed_list<TypeKind::Float>},
    {"torch.jit._pickle.build_boollist", typed_list<TypeKind::Bool>},
    {"torch.jit._pickle.build_tensorlist", typed_list<TypeKind::Tensor>},
    {"torch.jit._pickle.restore_type_tag", restore_type_tag},
    {"torch.device",
     [](const Tuple& arguments) { return Value::device(charged_text(at(arguments, 0))); }},
    {"builtins.complex",
     [](const Tuple& arguments) {
       return Value(std::complex<double>(at(arguments, 0).as_float(), at(arguments, 1).as_float()));
     }},
}};

const Constructor* find_constructor(std::string_view name) {
  const auto* const found =
      std::find_if(kConstructors.begin(), kConstructors.end(),
                   [&](const Constructor& each) { return each.name == name; });
  return found == kConstructors.end() ? nullptr : found;
}

std::optional<DType> storage_dtype(std::string_view name) {
  constexpr std::string_view kModule = "torch.";
  if (!name.starts_with(kModule)) return std::nullopt;
  for (const pickle::StorageClass& each : pickle::kStorageClasses) {
    if (name.substr(kModule.size()) == each.name.view()) return each.dtype;
  }
  return std::nullopt;
}

}  // namespace

bool is_script_class(std::string_view name) {
  return name.starts_with("__torch__.") || name.starts_with("torch.jit.");
}

bool is_allowed_global(std::string_view name) {
  return is_script_class(name) || find_constructor(name) != nullptr || storage_dtype(name) ||
         name == "torch.per_tensor_affine" || name == "torch.per_channel_affine" ||
         name == "torch.per_channel_affine_float_qparams";
}

Value call_global(const std::string& name, const Value& arguments, const PickleHooks& hooks) {
  const Constructor* constructor = find_constructor(name);
  LITEVM_CHECK_AS(Load, constructor != nullptr || !is_script_class(name),
                  "it holds a value of the enum {}, which lite files cannot use", name);
  LITEVM_CHECK_AS(Load, constructor != nullptr, "the pickle calls {}, which is not allowed",
                  Value(name));
  Value result = constructor->call(arguments.as_tuple());
  if (hooks.trainable && constructor->call == rebuild_tensor &&
      at(arguments.as_tuple(), 4).as_bool()) {
    (*hooks.trainable)(result.as_tensor());
  }
  return result;
}

Tensor load_storage(const Tuple& id, const PickleHooks& hooks) {
  const std::optional<DType> dtype = storage_dtype(at(id, 1).as_str());
  LITEVM_CHECK_AS(Load, dtype && hooks.storage, "a storage of class {} cannot be read here", id[1]);
  return TensorImpl::make((*hooks.storage)(at(id, 2).as_str()), *dtype, {0}, {1});
}

}  // namespace litevm
