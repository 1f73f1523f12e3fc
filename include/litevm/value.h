// Anything that a model can take, hold or return.
//
// Numbers are stored in the Value itself. Everything else is shared, as in Python: a copy of a
// Value that holds a list names the same list.
#pragma once

#include <litevm/ref.h>
#include <litevm/tensor.h>
#include <litevm/type.h>

#include <complex>
#include <concepts>
#include <new>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace litevm {

class Dict;
class List;
class Object;  // A submodule or other class instance. Opaque to apps.
class Tuple;

// Kinds from Tensor on are reference-counted.
enum class ValueKind : uint8_t {
  None,
  Bool,
  Int,
  Float,
  Tensor,
  Complex,
  Str,
  Device,
  List,
  Tuple,
  Dict,
  Object,
};

class LITEVM_API Value {
 public:
  Value() noexcept = default;
  template <std::same_as<bool> T>  // A template, so that a pointer does not convert.
  Value(T flag) noexcept : kind_(ValueKind::Bool) {
    payload_.plain.integer = flag ? 1 : 0;
  }
  template <std::integral T>
  requires(!std::same_as<T, bool>) Value(T number)
  noexcept : kind_(ValueKind::Int) { payload_.plain.integer = static_cast<int64_t>(number); }
  Value(double number) noexcept : kind_(ValueKind::Float) { payload_.plain.real = number; }
  Value(std::complex<double> number);
  Value(std::string text);
  Value(std::string_view text) : Value(std::string(text)) {}
  Value(const char* text) : Value(std::string(text)) {}
  // An undefined tensor becomes None.
  Value(Tensor tensor) noexcept {
    if (!tensor.defined()) return;
    new (&payload_.tensor) Tensor(std::move(tensor));
    kind_ = ValueKind::Tensor;
  }
  // Another reference to a container that some Value already holds.
  Value(List& list) noexcept;
  Value(Dict& dict) noexcept;

  static Value list(Type element_type, std::vector<Value> items = {});
  // `type` is given for a NamedTuple.
  static Value tuple(std::vector<Value> items, Type type = {});
  static Value dict(Type key_type, Type value_type);
  static Value device(std::string name);

  Value(const Value& other) noexcept : kind_(other.kind_) {
    if (kind_ == ValueKind::Tensor) {
      new (&payload_.tensor) Tensor(other.payload_.tensor);
      return;
    }
    payload_.plain = other.payload_.plain;
    if (kind_ > ValueKind::Tensor) payload_.plain.shared->retain();
  }
  Value(Value&& other) noexcept { take(other); }
  Value& operator=(const Value& other) noexcept { return *this = Value(other); }
  Value& operator=(Value&& other) noexcept {
    Value held(std::move(other));  // `other` may live inside what this Value releases.
    reset();
    take(held);
    return *this;
  }
  ~Value() { reset(); }

  // Becomes None.
  void reset() noexcept {
    if (kind_ >= ValueKind::Tensor) release();
    kind_ = ValueKind::None;
  }

  ValueKind kind() const noexcept { return kind_; }
  bool is_none() const noexcept { return kind_ == ValueKind::None; }
  bool is_bool() const noexcept { return kind_ == ValueKind::Bool; }
  bool is_int() const noexcept { return kind_ == ValueKind::Int; }
  bool is_float() const noexcept { return kind_ == ValueKind::Float; }
  bool is_complex() const noexcept { return kind_ == ValueKind::Complex; }
  bool is_tensor() const noexcept { return kind_ == ValueKind::Tensor; }
  bool is_str() const noexcept { return kind_ == ValueKind::Str; }
  bool is_device() const noexcept { return kind_ == ValueKind::Device; }
  bool is_list() const noexcept { return kind_ == ValueKind::List; }
  bool is_tuple() const noexcept { return kind_ == ValueKind::Tuple; }
  bool is_dict() const noexcept { return kind_ == ValueKind::Dict; }
  bool is_object() const noexcept { return kind_ == ValueKind::Object; }

  // Each throws if the Value holds another kind. A reference lives as long as the Value.
  bool as_bool() const { return expect(ValueKind::Bool).plain.integer != 0; }
  int64_t as_int() const { return expect(ValueKind::Int).plain.integer; }
  double as_float() const { return expect(ValueKind::Float).plain.real; }
  std::complex<double> as_complex() const;
  const Tensor& as_tensor() const& { return expect(ValueKind::Tensor).tensor; }
  Tensor as_tensor() && { return expect(ValueKind::Tensor).tensor; }
  const std::string& as_str() const;
  const std::string& as_device() const;
  List& as_list() const;
  const Tuple& as_tuple() const;
  Dict& as_dict() const;
  Object& as_object() const;

  // The most specific type of this value.
  Type type() const;
  // Python's repr(), except that a tensor shows only its dtype and shape.
  std::string repr() const;

 private:
  friend class Object;

  union Plain {
    int64_t integer;
    double real;
    detail::Counted* shared;
  };
  union Payload {
    Payload() noexcept : plain{} {}
    ~Payload() {}
    Plain plain;
    Tensor tensor;
  };

  // Takes over one reference to `shared`.
  Value(ValueKind kind, detail::Counted* shared) noexcept : kind_(kind) {
    payload_.plain.shared = shared;
  }

  const Payload& expect(ValueKind kind) const {
    if (kind_ != kind) [[unlikely]]
      throw_wrong_kind(kind);
    return payload_;
  }
  void take(Value& other) noexcept {
    kind_ = std::exchange(other.kind_, ValueKind::None);
    if (kind_ == ValueKind::Tensor) {
      new (&payload_.tensor) Tensor(std::move(other.payload_.tensor));
      other.payload_.plain = {};
    } else {
      payload_.plain = other.payload_.plain;
    }
  }
  [[noreturn]] void throw_wrong_kind(ValueKind expected) const;
  void release() noexcept;

  Payload payload_;
  ValueKind kind_ = ValueKind::None;
};

class LITEVM_API List final : public detail::Counted {
 public:
  const Type& element_type() const noexcept { return element_type_; }
  void set_element_type(Type type) { element_type_ = std::move(type); }
  std::vector<Value>& items() noexcept { return items_; }
  const std::vector<Value>& items() const noexcept { return items_; }
  size_t size() const noexcept { return items_.size(); }
  const Value& operator[](size_t index) const noexcept { return items_[index]; }
  auto begin() const noexcept { return items_.begin(); }
  auto end() const noexcept { return items_.end(); }

 private:
  friend class Value;
  List(Type element_type, std::vector<Value> items);

  Type element_type_;
  std::vector<Value> items_;
};

class LITEVM_API Tuple final : public detail::Counted {
 public:
  // The NamedTuple's type, or Any for a plain tuple.
  const Type& named_type() const noexcept { return named_type_; }
  const std::vector<Value>& items() const noexcept { return items_; }
  size_t size() const noexcept { return items_.size(); }
  const Value& operator[](size_t index) const noexcept { return items_[index]; }
  auto begin() const noexcept { return items_.begin(); }
  auto end() const noexcept { return items_.end(); }

 private:
  friend class Value;
  Tuple(std::vector<Value> items, Type named_type);

  Type named_type_;
  std::vector<Value> items_;
};

// Keeps insertion order. Keys are numbers, strings, devices, or tensors by identity.
class LITEVM_API Dict final : public detail::Counted {
 public:
  ~Dict() override;

  const Type& key_type() const noexcept;
  const Type& value_type() const noexcept;
  void set_types(Type key_type, Type value_type);
  size_t size() const noexcept;
  // Null if the key is absent.
  const Value* find(const Value& key) const;
  void set(const Value& key, Value value);
  // Whether the key was there.
  bool erase(const Value& key);
  void clear();
  std::vector<std::pair<Value, Value>> items() const;
  // The oldest entry. Throws ErrorKind::Index if there is none.
  const std::pair<Value, Value>& front() const;

 private:
  friend class Value;
  Dict(Type key_type, Type value_type);

  struct Table;
  std::unique_ptr<Table> table_;
};

inline List& Value::as_list() const {
  return *static_cast<List*>(expect(ValueKind::List).plain.shared);
}

inline const Tuple& Value::as_tuple() const {
  return *static_cast<const Tuple*>(expect(ValueKind::Tuple).plain.shared);
}

inline Dict& Value::as_dict() const {
  return *static_cast<Dict*>(expect(ValueKind::Dict).plain.shared);
}

}  // namespace litevm
