#include <litevm/error.h>
#include <nanobind/stl/complex.h>
#include <nanobind/stl/string.h>

#include <unordered_map>

#include "gil.h"
#include "values.h"

namespace nb = nanobind;

namespace litevm::python {
namespace {

class Writer {
 public:
  Writer(nb::handle wrap_tensor, nb::handle wrap_device, bool lenient, bool keeps_bytes = false)
      : wrap_tensor_(wrap_tensor),
        wrap_device_(wrap_device),
        lenient_(lenient),
        keeps_bytes_(keeps_bytes) {}

  nb::object write(const Value& value, size_t depth) {
    if (depth > kMaxDepth) {
      throw Error(ErrorKind::Limit, "the result contains itself, or is nested over " +
                                        std::to_string(kMaxDepth) + " levels deep");
    }
    switch (value.kind()) {
      case ValueKind::None: return nb::none();
      case ValueKind::Bool: return nb::bool_(value.as_bool());
      case ValueKind::Int: return nb::int_(value.as_int());
      case ValueKind::Float: return nb::float_(value.as_float());
      case ValueKind::Complex: return nb::cast(value.as_complex());
      case ValueKind::Str: return text(value.as_str());
      case ValueKind::Device: return call(wrap_device_, text(value.as_device()));
      case ValueKind::Tensor: return call(wrap_tensor_, Tensor(value.as_tensor()));
      case ValueKind::List: return once(value.as_list(), depth);
      case ValueKind::Tuple: return once(value.as_tuple(), depth);
      case ValueKind::Dict: return once(value.as_dict(), depth);
      case ValueKind::Object: break;
    }
    if (lenient_) return nb::none();
    throw Error(ErrorKind::Value, "the result holds an instance of " + value.type().str() +
                                      ", which has no meaning outside the model");
  }

 private:
  nb::object text(const std::string& utf8) const {
    if (keeps_bytes_) return call(helper("text_or_bytes"), nb::bytes(utf8.data(), utf8.size()));
    if (lenient_) return lenient_text(utf8);
    return nb::str(utf8.data(), utf8.size());
  }

  // A container that appears many times stays one object, or a small result could unfold into an
  // exponentially large one.
  template <class Container>
  nb::object once(const Container& container, size_t depth) {
    if (const auto found = written_.find(&container); found != written_.end()) return found->second;
    nb::object object = write_container(container, depth + 1);
    written_.emplace(&container, object);
    return object;
  }

  nb::list write_items(const std::vector<Value>& items, size_t depth) {
    nb::list objects;
    for (const Value& item : items) objects.append(write(item, depth));
    return objects;
  }

  nb::object write_container(const List& list, size_t depth) {
    return write_items(list.items(), depth);
  }

  nb::object write_container(const Tuple& tuple, size_t depth) {
    nb::tuple items(write_items(tuple.items(), depth));
    const Type& type = tuple.named_type();
    if (type.name().empty()) return items;
    nb::list fields;
    for (const std::string& field : type.field_names()) fields.append(text(field));
    return call(helper("named_tuple"), text(type.name()), nb::tuple(fields), items);
  }

  nb::object write_container(const Dict& dict, size_t depth) {
    nb::dict object;
    for (const auto& [key, value] : dict.items()) {
      if (lenient_ && key.is_tensor()) return nb::none();  // An array cannot be a key.
      object[write(key, depth)] = write(value, depth);
    }
    return object;
  }

  nb::handle wrap_tensor_;
  nb::handle wrap_device_;
  bool lenient_;
  bool keeps_bytes_;
  std::unordered_map<const void*, nb::object> written_;
};

}  // namespace

nb::object to_python(const Value& value, nb::handle wrap_tensor, nb::handle wrap_device) {
  return Writer(wrap_tensor, wrap_device, /*lenient=*/false).write(value, 0);
}

nb::object snapshot(std::span<const Value> values) {
  const nb::object copy = helper("to_numpy_copy");
  return Writer(copy, nb::handle(&PyUnicode_Type), /*lenient=*/true)
      .write(Value::tuple({values.begin(), values.end()}), 0);
}

nb::object stored_to_python(const Value& value) {
  const nb::object copy = helper("to_numpy_copy");
  return Writer(copy, nb::handle(&PyUnicode_Type), /*lenient=*/true, /*keeps_bytes=*/true)
      .write(value, 0);
}

nb::object lenient_text(std::string_view text) {
  return nb::bytes(text.data(), text.size()).attr("decode")("utf-8", "backslashreplace");
}

}  // namespace litevm::python
