#include <litevm/error.h>
#include <nanobind/stl/complex.h>
#include <nanobind/stl/string.h>

#include <algorithm>
#include <map>
#include <optional>

#include "tensors.h"
#include "values.h"

namespace nb = nanobind;

namespace litevm::python {
namespace {

// Why an object is not of its declared type, and the subscripts that lead to it.
struct Mismatch {
  std::string problem;
  std::string path;
};

std::string class_name(nb::handle object) {
  return object.is_none() ? "None" : Py_TYPE(object.ptr())->tp_name;
}

bool is_sequence(nb::handle object) {
  return nb::isinstance<nb::list>(object) || nb::isinstance<nb::tuple>(object);
}

// The type that an object has when nothing is declared, leaving its contents open.
TypeKind natural_kind(nb::handle object) {
  if (object.is_none()) return TypeKind::None;
  if (PyBool_Check(object.ptr())) return TypeKind::Bool;
  if (PyLong_Check(object.ptr())) return TypeKind::Int;
  if (PyFloat_Check(object.ptr())) return TypeKind::Float;
  if (PyComplex_Check(object.ptr())) return TypeKind::Complex;
  if (nb::isinstance<nb::str>(object)) return TypeKind::Str;
  if (nb::isinstance<nb::list>(object)) return TypeKind::List;
  if (nb::isinstance<nb::tuple>(object)) return TypeKind::Tuple;
  if (nb::isinstance<nb::dict>(object)) return TypeKind::Dict;
  if (is_tensor(object)) return TypeKind::Tensor;
  return class_name(object) == "torch.device" ? TypeKind::Device : TypeKind::Class;
}

// Python's tower of numbers: each kind stands in for those after it, as in PyTorch's binding.
std::optional<Value> read_number(nb::handle object, TypeKind actual, TypeKind wanted) {
  if (actual < TypeKind::Bool || actual > TypeKind::Complex) return std::nullopt;
  if (wanted == TypeKind::Number) wanted = actual;
  if (wanted == TypeKind::Bool && actual <= TypeKind::Int) return Value(bool(nb::bool_(object)));
  if (actual > wanted) return std::nullopt;
  if (wanted == TypeKind::Complex) return Value(nb::cast<std::complex<double>>(object));
  if (wanted == TypeKind::Float) return Value(nb::cast<double>(nb::float_(object)));
  int64_t number = 0;
  if (!nb::try_cast(object, number)) throw Mismatch{"the int does not fit in 64 bits"};
  return Value(number);
}

std::string read_text(nb::handle object) {
  const nb::bytes utf8(nb::str(object).attr("encode")());
  return {utf8.c_str(), utf8.size()};
}

// The type that all the values share. PyTorch takes an empty container to hold `if_empty`.
Type common_type(const std::vector<Value>& values, TypeKind if_empty) {
  if (values.empty()) return if_empty;
  const Type first = values.front().type();
  const auto is_like_first = [&](const Value& value) { return value.type() == first; };
  return std::ranges::all_of(values, is_like_first) ? first : Type();
}

// Reads the arguments of one call. In what follows, a type of Any means "whatever it holds".
class Reader {
 public:
  Value argument(nb::handle object, const Parameter& parameter, const MethodSignature& method) {
    try {
      return read(object, parameter.type, 0);
    } catch (const Mismatch& mismatch) {
      throw Error(ErrorKind::Argument,
                  "argument " + parameter.name + mismatch.path + " of " + method.str() + ": " +
                      mismatch.problem,
                  {.method = method.name});
    }
  }

 private:
  Value read(nb::handle object, const Type& type, size_t depth) {
    if (depth > kMaxDepth) {
      throw Error(ErrorKind::Argument, "an argument contains itself, or is nested over " +
                                           std::to_string(kMaxDepth) + " levels deep");
    }
    try {
      const TypeKind actual = natural_kind(object);
      if (actual == TypeKind::Class && nb::isinstance(object, numpy_scalar())) {
        return read(object.attr("item")(), type, depth + 1);
      }
      if (std::optional<Value> value = read_as(object, actual, type, depth)) return *value;
    } catch (const nb::python_error& error) {
      if (!error.matches(PyExc_Exception) || error.matches(PyExc_MemoryError)) throw;
      throw Mismatch{nb::str(error.value()).c_str()};
    } catch (const nb::builtin_exception& error) {
      throw Mismatch{error.what()};
    }
    throw Mismatch{"expected " + type.str() + ", got " + class_name(object)};
  }

  std::optional<Value> read_as(nb::handle object, TypeKind actual, const Type& type, size_t depth) {
    const TypeKind wanted = type.kind() == TypeKind::Any ? actual : type.kind();
    switch (wanted) {
      case TypeKind::None:
        if (object.is_none()) return Value();
        break;
      case TypeKind::Bool:
      case TypeKind::Int:
      case TypeKind::Float:
      case TypeKind::Complex:
      case TypeKind::Number: return read_number(object, actual, wanted);
      case TypeKind::Str:
        if (actual == wanted) return Value(read_text(object));
        break;
      case TypeKind::Device:
        if (actual == wanted || actual == TypeKind::Str) return Value::device(read_text(object));
        break;
      case TypeKind::Tensor:
        if (actual == wanted) return read_tensor(object);
        break;
      case TypeKind::List:
        if (is_sequence(object)) return read_list(nb::tuple(object), type, depth);
        break;
      case TypeKind::Tuple:
        if (is_sequence(object)) return read_tuple(nb::tuple(object), type, depth);
        break;
      case TypeKind::Dict:
        if (actual == wanted) return read_dict(object, type, depth);
        break;
      case TypeKind::Optional:
        return object.is_none() ? Value() : read(object, type.arguments()[0], depth + 1);
      case TypeKind::Union: return read_union(object, actual, type, depth);
      case TypeKind::Any:
      case TypeKind::Class:
        throw Mismatch{"a model takes only tensors, numbers, strings and containers of them, got " +
                       class_name(object)};
    }
    return std::nullopt;
  }

  // One array passed twice is one tensor, so that operators see the overlap.
  Value read_tensor(nb::handle object) {
    auto& [held, tensor] = tensors_[object.ptr()];
    held = nb::borrow(object);
    if (!tensor.defined()) tensor = import_tensor(object);
    return tensor;
  }

  Value read_item(nb::handle item, const Type& type, nb::handle subscript, size_t depth) {
    try {
      return read(item, type, depth + 1);
    } catch (Mismatch& mismatch) {
      mismatch.path = "[" + std::string(nb::repr(subscript).c_str()) + "]" + mismatch.path;
      throw;
    }
  }

  Value read_list(const nb::tuple& objects, const Type& type, size_t depth) {
    const bool declared = type.kind() == TypeKind::List;
    Type element = declared ? type.arguments()[0] : Type();
    std::vector<Value> items;
    items.reserve(objects.size());
    for (const nb::handle object : objects) {
      items.push_back(read_item(object, element, nb::int_(items.size()), depth));
    }
    if (!declared) element = common_type(items, TypeKind::Tensor);
    return Value::list(element, std::move(items));
  }

  Value read_tuple(const nb::tuple& objects, const Type& type, size_t depth) {
    const bool declared = type.kind() == TypeKind::Tuple;
    if (declared && objects.size() != type.arguments().size()) {
      throw Mismatch{"expected " + type.str() + ", got " + std::to_string(objects.size()) +
                     " item(s)"};
    }
    std::vector<Value> items;
    for (size_t i = 0; i < objects.size(); ++i) {
      const Type item_type = declared ? type.arguments()[i] : Type();
      items.push_back(read_item(objects[i], item_type, nb::int_(i), depth));
    }
    return Value::tuple(std::move(items), type.name().empty() ? Type() : type);
  }

  Value read_dict(nb::handle object, const Type& type, size_t depth) {
    const bool declared = type.kind() == TypeKind::Dict;
    const Type key_type = declared ? type.arguments()[0] : Type();
    const Type value_type = declared ? type.arguments()[1] : Type();
    std::vector<Value> keys;
    std::vector<Value> values;
    for (const nb::handle entry : nb::list(object.attr("items")())) {
      const nb::object key = entry[0];
      try {
        keys.push_back(read(key, key_type, depth + 1));
      } catch (const Mismatch& mismatch) {
        throw Mismatch{"in a key, " + mismatch.problem};
      }
      values.push_back(read_item(nb::object(entry[1]), value_type, key, depth));
    }
    Value dict = declared ? Value::dict(key_type, value_type)
                          : Value::dict(common_type(keys, TypeKind::Str),
                                        common_type(values, TypeKind::Tensor));
    for (size_t i = 0; i < keys.size(); ++i) dict.as_dict().set(keys[i], std::move(values[i]));
    return dict;
  }

  // An alternative that needs no conversion wins, so 1 stays an int in Union[float, int].
  std::optional<Value> read_union(nb::handle object, TypeKind actual, const Type& type,
                                  size_t depth) {
    const std::span<const Type> alternatives = type.arguments();
    try {
      Value natural = read_as(object, actual, Type(), depth).value();
      const auto exact = std::ranges::find(alternatives, natural.type());
      if (exact != alternatives.end()) return natural;
    } catch (const Mismatch&) {
      return std::nullopt;
    }
    for (const Type& alternative : alternatives) {
      try {
        return read(object, alternative, depth + 1);
      } catch (const Mismatch&) {
        continue;
      }
    }
    return std::nullopt;
  }

  static nb::object numpy_scalar() { return nb::module_::import_("numpy").attr("generic"); }

  // Each object is held, so that its address names no other.
  std::map<PyObject*, std::pair<nb::object, Tensor>> tensors_;
};

}  // namespace

Arguments from_python(const MethodSignature& method, const nb::tuple& positional,
                      const nb::dict& keywords) {
  Reader reader;
  // An argument with no parameter goes on as None, for Module::run_method to report.
  const auto read = [&](nb::handle object, size_t index) {
    if (index >= method.parameters.size()) return Value();
    return reader.argument(object, method.parameters[index], method);
  };
  Arguments arguments;
  for (const nb::handle object : positional) {
    arguments.positional.push_back(read(object, arguments.positional.size()));
  }
  for (const auto& [key, object] : keywords) {
    const std::string name = read_text(key);
    const auto parameter = std::ranges::find(method.parameters, name, &Parameter::name);
    arguments.keywords.emplace_back(name, read(object, parameter - method.parameters.begin()));
  }
  return arguments;
}

}  // namespace litevm::python
