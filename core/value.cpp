#include <litevm/value.h>

#include <array>

#include "core/budget.h"
#include "core/check.h"
#include "core/object.h"
#include "core/value_walk.h"

namespace litevm {
namespace {

template <class T>
struct Box final : detail::Counted {
  explicit Box(T content) : content(std::move(content)) {}
  const T content;
};

// Containers whose last reference went while another was being freed on this thread. Freeing them
// in a loop keeps a value nested a million deep from overflowing the stack.
thread_local std::vector<const detail::Counted*>* pending_release = nullptr;

void release_container(const detail::Counted* container) {
  if (!container->has_one_owner()) return container->release();
  if (pending_release != nullptr) {
    try {
      return pending_release->push_back(container);
    } catch (const std::bad_alloc&) {
      return container->release();
    }
  }
  std::vector<const detail::Counted*> pending;
  pending_release = &pending;
  container->release();
  while (!pending.empty()) {
    container = pending.back();
    pending.pop_back();
    container->release();
  }
  pending_release = nullptr;
}

std::string charged(std::string text) {
  Budget::charge(kBytesOfHeader + text.size());
  return text;
}

// The items of a long one are all alike.
void charge_for(const std::vector<Value>& items) {
  Budget::charge(kBytesOfHeader + (items.empty() ? 0 : items.size() * bytes_of_item(items[0])));
}

// `budget` bounds the work, since tuples that share elements can unfold exponentially.
Type type_within(const Value& value, int& budget) {
  if (!value.is_tuple()) return value.type();
  const Tuple& tuple = value.as_tuple();
  if (tuple.named_type().kind() == TypeKind::Tuple) return tuple.named_type();
  if (--budget < 0) return TypeKind::Any;
  Budget::charge(tuple.size() * sizeof(Type));
  std::vector<Type> elements;
  for (const Value& item : tuple) elements.push_back(type_within(item, budget));
  return {TypeKind::Tuple, std::move(elements)};
}

}  // namespace

Value::Value(std::complex<double> number) : Value(ValueKind::Complex, new Box(number)) {}

Value::Value(std::string text) : Value(ValueKind::Str, new Box(charged(std::move(text)))) {}

Value::Value(List& list) noexcept : Value(ValueKind::List, &list) {
  list.retain();
}

Value::Value(Dict& dict) noexcept : Value(ValueKind::Dict, &dict) {
  dict.retain();
}

Value Value::list(Type element_type, std::vector<Value> items) {
  charge_for(items);
  return {ValueKind::List, new List(std::move(element_type), std::move(items))};
}

Value Value::tuple(std::vector<Value> items, Type type) {
  charge_for(items);
  return {ValueKind::Tuple, new Tuple(std::move(items), std::move(type))};
}

Value Value::dict(Type key_type, Type value_type) {
  Budget::charge(2 * kBytesOfHeader);
  return {ValueKind::Dict, new Dict(std::move(key_type), std::move(value_type))};
}

Value Value::device(std::string name) {
  return {ValueKind::Device, new Box(std::move(name))};
}

std::complex<double> Value::as_complex() const {
  return static_cast<Box<std::complex<double>>*>(expect(ValueKind::Complex).plain.shared)->content;
}

const std::string& Value::as_str() const {
  return static_cast<Box<std::string>*>(expect(ValueKind::Str).plain.shared)->content;
}

const std::string& Value::as_device() const {
  return static_cast<Box<std::string>*>(expect(ValueKind::Device).plain.shared)->content;
}

Object& Value::as_object() const {
  return *static_cast<Object*>(expect(ValueKind::Object).plain.shared);
}

Type Value::type() const {
  switch (kind_) {
    case ValueKind::None: return TypeKind::None;
    case ValueKind::Bool: return TypeKind::Bool;
    case ValueKind::Int: return TypeKind::Int;
    case ValueKind::Float: return TypeKind::Float;
    case ValueKind::Tensor: return TypeKind::Tensor;
    case ValueKind::Complex: return TypeKind::Complex;
    case ValueKind::Str: return TypeKind::Str;
    case ValueKind::Device: return TypeKind::Device;
    case ValueKind::List: return {TypeKind::List, {as_list().element_type()}};
    case ValueKind::Dict: return {TypeKind::Dict, {as_dict().key_type(), as_dict().value_type()}};
    case ValueKind::Object: return {TypeKind::Class, {}, as_object().class_name};
    case ValueKind::Tuple: break;
  }
  int budget = kMaxValueDepth;
  return type_within(*this, budget);
}

void Value::throw_wrong_kind(ValueKind expected) const {
  constexpr std::array kNames{"None",  "a bool",   "an int", "a float", "a Tensor", "a complex",
                              "a str", "a Device", "a list", "a tuple", "a dict",   "an object"};
  fail(ErrorKind::Operator, "expected {}, got {}", kNames[static_cast<size_t>(expected)], type());
}

void Value::release() noexcept {
  if (kind_ == ValueKind::Tensor) {
    payload_.tensor.~Tensor();
    payload_.plain = {};
  } else if (kind_ >= ValueKind::List) {
    release_container(payload_.plain.shared);
  } else {
    payload_.plain.shared->release();
  }
}

List::List(Type element_type, std::vector<Value> items)
    : element_type_(std::move(element_type)), items_(std::move(items)) {}

Tuple::Tuple(std::vector<Value> items, Type named_type)
    : named_type_(std::move(named_type)), items_(std::move(items)) {}

}  // namespace litevm
