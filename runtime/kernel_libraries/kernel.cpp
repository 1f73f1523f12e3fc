#include "runtime/kernel_libraries/kernel.h"

#include <algorithm>
#include <cstring>

#include "core/check.h"
#include "core/copy.h"
#include "runtime/kernel_libraries/dlpack.h"
#include "runtime/kernel_libraries/ffi.h"
#include "runtime/kernel_libraries/services.h"

namespace litevm {
namespace {

// TVM's code takes a tensor to be dense and aligned, and checks only the first.
bool suits_kernels(const Tensor& tensor) {
  return tensor.is_contiguous() && reinterpret_cast<uintptr_t>(tensor.raw_data()) % kAlignment == 0;
}

// The arguments of one call, as the ABI has them.
class Passed {
 public:
  explicit Passed(const Context& context) : context_(context) {}

  TVMFFIAny convert(const Value& value, bool may_nest = true) {
    TVMFFIAny plain{};
    if (value.is_none()) return plain;
    if (value.is_str()) return ffi::text_view(value.as_str());
    if (value.is_tensor()) return convert_tensor(value.as_tensor());
    if (may_nest && value.is_list()) return convert_items(value.as_list().items());
    if (may_nest && value.is_tuple()) return convert_items(value.as_tuple().items());
    if (value.is_float()) {
      plain.type_index = kTVMFFIFloat;
      plain.v_float64 = value.as_float();
      return plain;
    }
    LITEVM_CHECK(value.is_int() || value.is_bool(), "it cannot take a {}{}", value.type(),
                 may_nest ? "" : " inside a list");
    plain.type_index = value.is_int() ? kTVMFFIInt : kTVMFFIBool;
    plain.v_int64 = value.is_int() ? value.as_int() : static_cast<int64_t>(value.as_bool());
    return plain;
  }

  // Of the tensors that had to be copied, those that the kernel has changed.
  void write_back() const {
    for (const Argument& each : tensors_) {
      if (!each.before.defined() || each.given.numel() == 0) continue;
      const auto bytes = static_cast<size_t>(each.given.numel()) * element_size(each.given.dtype());
      if (std::memcmp(each.before.raw_data(), each.given.raw_data(), bytes) != 0)
        copy_into(context_, each.original, each.given);
    }
  }

  Value result_of(ffi::Any result) const {
    const TVMFFIAny value = result.get();
    switch (value.type_index) {
      case kTVMFFIInt: return value.v_int64;
      case kTVMFFIBool: return value.v_int64 != 0;
      case kTVMFFIFloat: return value.v_float64;
      case kTVMFFITensor: break;
      default:
        fail(ErrorKind::Operator,
             "it returned neither a tensor nor a number, but type {} of the ABI", value.type_index);
    }
    for (const Argument& each : tensors_) {
      if (each.object == value.v_obj) return each.original;
    }
    return ffi::from_dlpack(*TVMFFITensorGetDLTensorPtr(value.v_obj),
                            std::make_shared<ffi::Any>(std::move(result)));
  }

 private:
  struct Argument {
    Tensor original;
    Tensor given;
    Tensor before{};  // Of a copy. The original may change through another argument.
    TVMFFIObjectHandle object = nullptr;
  };

  TVMFFIAny convert_tensor(const Tensor& tensor) {
    // One that is passed twice must be one tensor to the kernel too.
    const auto earlier = std::ranges::find_if(
        tensors_, [&](const Argument& each) { return each.original.is(tensor); });
    Argument argument{tensor, earlier != tensors_.end() ? earlier->given : tensor};
    if (!suits_kernels(argument.given)) {
      argument.given = clone(context_, tensor, MemoryFormat::Contiguous);
      argument.before = clone(context_, argument.given);
    }
    ffi::check(ffi::api().import_tensor(ffi::to_dlpack(argument.given), 0, 0, &argument.object));
    ffi::Any owner(argument.object);
    tensors_.push_back(std::move(argument));
    return owned_.emplace_back(std::move(owner)).get();
  }

  TVMFFIAny convert_items(const std::vector<Value>& items) {
    std::vector<TVMFFIAny> converted;
    converted.reserve(items.size());
    for (const Value& item : items) converted.push_back(convert(item, false));
    return owned_.emplace_back(ffi::call_global("ffi.Array", converted)).get();
  }

  const Context& context_;
  std::vector<Argument> tensors_;
  std::vector<ffi::Any> owned_;
};

}  // namespace

void Kernel::operator()(Context& context, Arguments arguments, Value* results) const {
  try {
    call(context, arguments, results);
  } catch (const Error& error) {
    fail(error.kind(), "{}: {}", description_, error.message());
  }
}

void Kernel::call(Context& context, Arguments arguments, Value* results) const {
  Passed passed(context);
  std::vector<TVMFFIAny> converted;
  converted.reserve(arguments.size());
  for (const Value* argument : arguments.pointers()) converted.push_back(passed.convert(*argument));

  const ffi::Services services(context);
  TVMFFIAny returned{};
  const int status = reinterpret_cast<TVMFFISafeCallType>(function_)(
      nullptr, converted.data(), static_cast<int32_t>(converted.size()), &returned);
  if (status != 0) {
    const std::string message = ffi::take_error();
    services.rethrow_failure();
    fail(ErrorKind::Operator, "{}", message);
  }
  ffi::Any result(returned);
  passed.write_back();
  if (result_count_ == 1 && returned.type_index != kTVMFFINone) {
    results[0] = passed.result_of(std::move(result));
    return;
  }
  LITEVM_CHECK(result_count_ == 0 || returned.type_index == kTVMFFINone,
               "it returned one value, and the model expects {}", result_count_);
  LITEVM_CHECK(result_count_ <= arguments.size(),
               "it returned nothing, and has too few arguments to stand for {} result(s)",
               result_count_);
  for (size_t i = 0; i < result_count_; ++i)
    results[i] = arguments[arguments.size() - result_count_ + i];
}

}  // namespace litevm
