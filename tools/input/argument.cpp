#include "tools/input/argument.h"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <optional>

#include "tools/failure.h"
#include "tools/input/dtypes.h"

namespace litevm::tools {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kMaxDepth = 64;

// The JSON does not fit the type, so another reading of it may be tried.
class Mismatch : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

[[noreturn]] void mismatch(std::string_view expected, const Json& json) {
  fail<Mismatch>("expected {}, got {:.80}", expected,
                 json.dump(-1, ' ', false, Json::error_handler_t::replace));
}

// A discarded value if `text` is not JSON.
Json parse(const std::string& text) {
  const auto limit_depth = [](int depth, Json::parse_event_t, const Json&) {
    if (depth > kMaxDepth) fail<Mismatch>("the JSON is over {} levels deep", kMaxDepth);
    return true;
  };
  return Json::parse(text, limit_depth, /*allow_exceptions=*/false);
}

int64_t to_int(const Json& json) {
  if (!json.is_number_integer()) mismatch("int", json);
  if (json.is_number_unsigned() && json.get<uint64_t>() > INT64_MAX) mismatch("a 64-bit int", json);
  return json.get<int64_t>();
}

// A string can hold what JSON's numbers cannot: "nan", "-inf" or ".5".
double to_float(const Json& json) {
  if (json.is_number()) return json.get<double>();
  const std::string text = json.is_string() ? json.get<std::string>() : "";
  // libc++ has no from_chars for a double. The programs never leave the C locale.
  char* end = nullptr;
  errno = 0;
  const double number = std::strtod(text.c_str(), &end);
  const bool is_out_of_range = errno == ERANGE && (number == 0 || std::isinf(number));
  if (text.empty() || end != text.c_str() + text.size() || is_out_of_range) mismatch("float", json);
  return number;
}

void flatten(const Json& json, std::span<const int64_t> shape, std::vector<const Json*>& elements) {
  if (shape.empty()) {
    if (json.is_structured() || json.is_null()) mismatch("a number for a Tensor", json);
    elements.push_back(&json);
    return;
  }
  if (!json.is_array() || std::cmp_not_equal(json.size(), shape[0])) {
    mismatch(fmt::format("a Tensor's row of length {}", shape[0]), json);
  }
  for (const Json& item : json) flatten(item, shape.subspan(1), elements);
}

// The dtype is the one expected if that can hold the numbers, or else what torch.tensor() chooses.
Tensor to_tensor(const Json& json, std::optional<DType> expected) {
  std::vector<int64_t> shape;
  for (const Json* level = &json; level->is_array(); level = &level->front()) {
    shape.push_back(std::ssize(*level));
    if (level->empty()) break;
  }
  std::vector<const Json*> elements;
  flatten(json, shape, elements);

  std::vector<int64_t> integers;
  std::vector<double> reals;
  bool all_bool = true;
  for (const Json* element : elements) {
    const Json number = element->is_boolean() ? Json(element->get<bool>() ? 1 : 0) : *element;
    all_bool = all_bool && element->is_boolean();
    reals.push_back(to_float(number));
    if (number.is_number_integer()) integers.push_back(to_int(number));
  }
  if (expected && (reals.empty() || holds_fractions(*expected)))
    return Tensor::from_values(reals, shape).to(*expected);
  if (reals.empty() || integers.size() < reals.size()) {
    return Tensor::from_values(reals, shape).to(DType::Float32);
  }
  const Tensor whole = Tensor::from_values(integers, shape);
  if (expected && whole.to(*expected).to_vector<int64_t>() == integers) return whole.to(*expected);
  return whole.to(all_bool ? DType::Bool : DType::Int64);
}

// What JSON means where the type is Any.
Type natural_type(const Json& json) {
  if (json.is_boolean()) return TypeKind::Bool;
  if (json.is_number()) return json.is_number_integer() ? TypeKind::Int : TypeKind::Float;
  if (json.is_string()) return TypeKind::Str;
  if (json.is_null()) return TypeKind::None;

  std::optional<Type> common;
  for (const Json& item : json) {
    const Type type = natural_type(item);
    common = !common || *common == type ? type : Type();
  }
  const Type element = common.value_or(Type());
  return json.is_array() ? Type(TypeKind::List, {element})
                         : Type(TypeKind::Dict, {TypeKind::Str, element});
}

// A container's type may come without arguments.
Type argument_of(const Type& type, size_t index) {
  return index < type.arguments().size() ? type.arguments()[index] : Type();
}

bool admits_tensor(const Type& type) {
  const auto inner = type.arguments();
  const bool is_choice = type.kind() == TypeKind::Optional || type.kind() == TypeKind::Union;
  return type.kind() == TypeKind::Tensor || type.kind() == TypeKind::Any ||
         (is_choice && std::any_of(inner.begin(), inner.end(), admits_tensor));
}

class Reader {
 public:
  explicit Reader(TensorReader& tensors) : tensors_(tensors) {}

  Value read_word(const std::string& word, const Type& type) {
    const bool accepts_text = type.kind() != TypeKind::Any && type.accepts(word);
    try {
      const Json json = parse(word);
      if (!json.is_discarded()) return read(json, type);
      if (admits_tensor(type) && TensorReader::names_tensor(word)) return tensors_.read(word);
      if (word.find_first_of("[{") == 0) fail<Mismatch>("{:.80} is not valid JSON", word);
      return read(word, type);
    } catch (const Mismatch&) {
      if (!accepts_text) throw;
      return word;
    }
  }

 private:
  Value read(const Json& json, const Type& type) {
    switch (type.kind()) {
      case TypeKind::Any: return read(json, natural_type(json));
      case TypeKind::Int: return to_int(json);
      case TypeKind::Float: return to_float(json);
      case TypeKind::Optional: return json.is_null() ? Value() : read(json, argument_of(type, 0));
      case TypeKind::Union: return read_union(json, type);
      case TypeKind::Tuple: return read_tuple(json, type);
      case TypeKind::List: return read_list(json, type);
      case TypeKind::Dict: return read_dict(json, type);
      case TypeKind::Tensor:
        return json.is_string() ? tensors_.read(json.get<std::string>())
                                : to_tensor(json, tensors_.expected_dtype());
      case TypeKind::Number:
        return json.is_boolean() || json.is_number() ? read(json, Type()) : to_float(json);
      case TypeKind::Complex:
        if (!json.is_array() || json.size() != 2) return std::complex(to_float(json));
        return std::complex(to_float(json.front()), to_float(json.back()));
      case TypeKind::None:
        if (json.is_null()) return {};
        break;
      case TypeKind::Bool:
        if (json.is_boolean()) return json.get<bool>();
        mismatch("true or false", json);
      case TypeKind::Str:
        if (json.is_string()) return json.get<std::string>();
        break;
      case TypeKind::Device:
        if (json.is_string()) return Value::device(json.get<std::string>());
        break;
      case TypeKind::Class: break;
    }
    mismatch(type.str(), json);
  }

  // An alternative that needs no conversion wins, so 3 is an int even in Union[float, int].
  Value read_union(const Json& json, const Type& type) {
    std::vector<Type> alternatives(type.arguments().begin(), type.arguments().end());
    const Value natural = read(json, Type());
    std::stable_partition(alternatives.begin(), alternatives.end(),
                          [&](const Type& each) { return each.accepts(natural); });
    for (const Type& alternative : alternatives) {
      try {
        return read(json, alternative);
      } catch (const Mismatch&) {
        continue;
      }
    }
    mismatch(type.str(), json);
  }

  Value read_list(const Json& json, const Type& type) {
    if (!json.is_array()) mismatch(type.str(), json);
    std::vector<Value> items;
    for (const Json& item : json) items.push_back(read(item, argument_of(type, 0)));
    return Value::list(argument_of(type, 0), std::move(items));
  }

  Value read_tuple(const Json& json, const Type& type) {
    const auto types = type.arguments();
    const auto fields = type.field_names();
    const auto has_field = [&](const std::string& name) { return json.contains(name); };
    const bool by_name = json.is_object() && fields.size() == types.size() &&
                         std::all_of(fields.begin(), fields.end(), has_field);
    if ((!json.is_array() && !by_name) || json.size() != types.size()) mismatch(type.str(), json);
    std::vector<Value> items;
    for (size_t index = 0; index < types.size(); ++index) {
      items.push_back(read(by_name ? json.at(fields[index]) : json.at(index), types[index]));
    }
    return Value::tuple(std::move(items), fields.empty() ? Type() : type);
  }

  Value read_dict(const Json& json, const Type& type) {
    if (!json.is_object()) mismatch(type.str(), json);
    const Type key_type = argument_of(type, 0);
    Value dict = Value::dict(key_type, argument_of(type, 1));
    for (const auto& entry : json.items()) {
      // JSON's keys are strings, so any other key is written inside one.
      const Value key = key_type.accepts("") ? entry.key() : read_word(entry.key(), key_type);
      dict.as_dict().set(key, read(entry.value(), argument_of(type, 1)));
    }
    return dict;
  }

  TensorReader& tensors_;
};

}  // namespace

Value read_argument(const std::string& word, const Type& type, TensorReader& tensors) {
  return Reader(tensors).read_word(word, type);
}

}  // namespace litevm::tools
