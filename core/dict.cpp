#include <litevm/value.h>

#include <list>
#include <unordered_map>

#include "core/budget.h"
#include "core/check.h"
#include "core/narrowing.h"
#include "core/value_walk.h"

namespace litevm {
namespace {

// std::hash would drop the high half on a 32-bit machine, and keys often pack a pair of numbers.
size_t hash_of_int(uint64_t key) {
  return static_cast<size_t>(kIs32Bit ? key + (key >> 32) * 0x9E3779B1U : key);
}

struct KeyHash {
  size_t operator()(const Value& key) const {
    switch (key.kind()) {
      case ValueKind::Bool: return key.as_bool() ? 1 : 0;
      case ValueKind::Int: return hash_of_int(key.as_int());
      case ValueKind::Float: return std::hash<double>()(key.as_float());
      case ValueKind::Complex: return std::hash<double>()(key.as_complex().real());
      case ValueKind::Str: return std::hash<std::string>()(key.as_str());
      case ValueKind::Device: return std::hash<std::string>()(key.as_device());
      case ValueKind::Tensor: return std::hash<const void*>()(identity_of(key));
      default: fail(ErrorKind::Operator, "a {} cannot be a dict key", key.type());
    }
  }
};

struct KeyEqual {
  bool operator()(const Value& a, const Value& b) const {
    if (a.kind() != b.kind()) return false;
    switch (a.kind()) {
      case ValueKind::Bool: return a.as_bool() == b.as_bool();
      case ValueKind::Int: return a.as_int() == b.as_int();
      case ValueKind::Float: return a.as_float() == b.as_float();
      case ValueKind::Complex: return a.as_complex() == b.as_complex();
      case ValueKind::Str: return a.as_str() == b.as_str();
      case ValueKind::Device: return a.as_device() == b.as_device();
      default: return identity_of(a) == identity_of(b);
    }
  }
};

}  // namespace

struct Dict::Table {
  using Entries = std::list<std::pair<Value, Value>>;
  Type key_type;
  Type value_type;
  Entries entries;
  std::unordered_map<Value, Entries::iterator, KeyHash, KeyEqual> index;
};

Dict::Dict(Type key_type, Type value_type) : table_(std::make_unique<Table>()) {
  set_types(std::move(key_type), std::move(value_type));
}

Dict::~Dict() = default;

const Type& Dict::key_type() const noexcept {
  return table_->key_type;
}

const Type& Dict::value_type() const noexcept {
  return table_->value_type;
}

void Dict::set_types(Type key_type, Type value_type) {
  table_->key_type = std::move(key_type);
  table_->value_type = std::move(value_type);
}

size_t Dict::size() const noexcept {
  return table_->entries.size();
}

const Value* Dict::find(const Value& key) const {
  const auto found = table_->index.find(key);
  return found == table_->index.end() ? nullptr : &found->second->second;
}

void Dict::set(const Value& key, Value value) {
  if (const auto found = table_->index.find(key); found != table_->index.end()) {
    found->second->second = std::move(value);
    return;
  }
  Budget::charge(kBytesOfHeader + bytes_of_item(key) + bytes_of_item(value));
  Table::Entries added{{key, std::move(value)}};  // Spliced in last, so a throw changes nothing.
  table_->index.emplace(key, added.begin());
  table_->entries.splice(table_->entries.end(), added);
}

bool Dict::erase(const Value& key) {
  const auto found = table_->index.find(key);
  if (found == table_->index.end()) return false;
  table_->entries.erase(found->second);
  table_->index.erase(found);
  return true;
}

void Dict::clear() {
  table_->index.clear();
  table_->entries.clear();
}

std::vector<std::pair<Value, Value>> Dict::items() const {
  return {table_->entries.begin(), table_->entries.end()};
}

const std::pair<Value, Value>& Dict::front() const {
  LITEVM_CHECK_AS(Index, size() > 0, "the dict is empty");
  return table_->entries.front();
}

}  // namespace litevm
