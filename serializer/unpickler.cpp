#include "serializer/unpickler.h"

#include <bit>
#include <map>

#include "core/budget.h"
#include "core/object.h"
#include "serializer/pickle.h"
#include "serializer/pickle_globals.h"

namespace litevm {
namespace {

using pickle::Op;

class Unpickler {
 public:
  Unpickler(std::string_view bytes, const PickleHooks& hooks) : rest_(bytes), hooks_(hooks) {}

  Value run() {
    for (Op op = next_op(); op != Op::Stop; op = next_op()) step(op);
    return pop();
  }

 private:
  Op next_op() { return static_cast<Op>(take(1)[0]); }

  void step(Op op) {
    Budget::charge(sizeof(Value));
    switch (op) {
      case Op::Proto: take(1); break;
      case Op::Mark: marks_.push_back(stack_.size()); break;
      case Op::None: push({}); break;
      case Op::NewTrue: push(true); break;
      case Op::NewFalse: push(false); break;
      case Op::BinInt1: push(little_endian(1)); break;
      case Op::BinInt2: push(little_endian(2)); break;
      case Op::BinInt: push(signed_integer(4)); break;
      case Op::Long1: push(signed_integer(little_endian(1))); break;
      case Op::BinFloat: push(std::bit_cast<double>(__builtin_bswap64(little_endian(8)))); break;
      case Op::BinUnicode: push(take(little_endian(4))); break;
      case Op::EmptyTuple: push(Value::tuple({})); break;
      case Op::Tuple1: push(Value::tuple(pop_many(1))); break;
      case Op::Tuple2: push(Value::tuple(pop_many(2))); break;
      case Op::Tuple3: triple(); break;
      case Op::Tuple: push(Value::tuple(pop_to_mark())); break;
      case Op::EmptyList: push(Value::list(TypeKind::Any)); break;
      case Op::Append: append(pop_many(1)); break;
      case Op::Appends: append(pop_to_mark()); break;
      case Op::EmptyDict: push(Value::dict(TypeKind::Any, TypeKind::Any)); break;
      case Op::SetItem: set_items(pop_many(2)); break;
      case Op::SetItems: set_items(pop_to_mark()); break;
      case Op::BinPut: remember(little_endian(1)); break;
      case Op::LongBinPut: remember(little_endian(4)); break;
      case Op::BinGet: recall(little_endian(1)); break;
      case Op::LongBinGet: recall(little_endian(4)); break;
      case Op::Global: global(); break;
      case Op::Reduce: reduce(); break;
      case Op::NewObj: new_object(); break;
      case Op::Build: build(); break;
      case Op::BinPersId: push(load_storage(pop().as_tuple(), hooks_)); break;
      default:
        fail(ErrorKind::Load, "pickle opcode {:#04x} is not one that PyTorch writes",
             static_cast<int>(op));
    }
  }

  std::string_view take(size_t count) {
    LITEVM_CHECK_AS(Load, count <= rest_.size(), "the pickle ends too soon");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  std::string_view take_line() {
    const std::string_view line = take(rest_.find('\n'));
    take(1);
    return line;
  }

  uint64_t little_endian(size_t count) {
    uint64_t value = 0;
    const std::string_view bytes = take(count);
    for (size_t i = 0; i < count; ++i) value |= uint64_t{static_cast<uint8_t>(bytes[i])} << (8 * i);
    return value;
  }

  int64_t signed_integer(size_t count) {
    LITEVM_CHECK_AS(Load, count <= 8, "an integer of {} bytes is too large", count);
    if (count == 0) return 0;
    const size_t unused = 64 - 8 * count;
    return static_cast<int64_t>(little_endian(count) << unused) >> unused;
  }

  void push(Value value) { stack_.push_back(std::move(value)); }

  void require(size_t count) const {
    LITEVM_CHECK_AS(Load, count <= stack_.size() - (marks_.empty() ? 0 : marks_.back()),
                    "the pickle takes more values than it made");
  }

  Value& top() {
    require(1);
    return stack_.back();
  }

  Value pop() {
    Value value = std::move(top());
    stack_.pop_back();
    return value;
  }

  std::vector<Value> pop_many(size_t count) {
    require(count);
    const auto first = stack_.end() - static_cast<ptrdiff_t>(count);
    std::vector<Value> values(std::make_move_iterator(first),
                              std::make_move_iterator(stack_.end()));
    stack_.erase(first, stack_.end());
    return values;
  }

  std::vector<Value> pop_to_mark() {
    LITEVM_CHECK_AS(Load, !marks_.empty(), "the pickle closes a group that it never opened");
    std::vector<Value> values = pop_many(stack_.size() - marks_.back());
    marks_.pop_back();
    return values;
  }

  void triple() {
    require(3);
    std::optional<Value> brief;
    if (hooks_.abridge) brief = (*hooks_.abridge)(std::span(stack_).last<3>());
    if (brief) stack_.resize(stack_.size() - 3);
    push(brief ? std::move(*brief) : Value::tuple(pop_many(3)));
  }

  void append(std::vector<Value> values) {
    std::vector<Value>& items = top().as_list().items();
    std::move(values.begin(), values.end(), std::back_inserter(items));
  }

  void set_items(std::vector<Value> values) {
    LITEVM_CHECK_AS(Load, values.size() % 2 == 0, "a dict key has no value");
    for (size_t i = 0; i < values.size(); i += 2)
      top().as_dict().set(values[i], std::move(values[i + 1]));
  }

  void remember(uint32_t id) {
    if (id == memo_.size()) memo_.emplace_back();
    (id < memo_.size() ? memo_[id] : sparse_memo_[id]) = top();
  }

  void recall(uint32_t id) {
    if (id < memo_.size()) return push(memo_[id]);
    const auto found = sparse_memo_.find(id);
    LITEVM_CHECK_AS(Load, found != sparse_memo_.end(),
                    "the pickle recalls value {}, which it never stored", id);
    push(found->second);
  }

  // A global stands on the stack as its qualified name.
  void global() {
    const std::string_view module = take_line();
    std::string name = text("{}.{}", module, take_line());
    LITEVM_CHECK_AS(Load, is_allowed_global(name), "the pickle names {}, which is not allowed",
                    Value(name));
    push(std::move(name));
  }

  void reduce() {
    const Value arguments = pop();
    top() = call_global(top().as_str(), arguments, hooks_);
  }

  void new_object() {
    pop();
    LITEVM_CHECK_AS(Load, is_script_class(top().as_str()), "{} is not a TorchScript class", top());
    top() = Object::make(charged_text(top()));
  }

  void build() {
    Value state = pop();
    LITEVM_CHECK_AS(Load, hooks_.build && top().is_object(), "a {} cannot be given a state here",
                    top().type());
    (*hooks_.build)(top(), std::move(state));
  }

  std::string_view rest_;
  const PickleHooks& hooks_;
  std::vector<Value> stack_;
  std::vector<size_t> marks_;
  std::vector<Value> memo_;  // Picklers number values from 0.
  std::map<uint32_t, Value> sparse_memo_;
};

}  // namespace

Value unpickle(std::string_view bytes, const PickleHooks& hooks) {
  return Unpickler(bytes, hooks).run();
}

const std::string& charged_text(const Value& value) {
  Budget::charge(sizeof(std::string) + value.as_str().size());
  return value.as_str();
}

}  // namespace litevm
