#include "runtime/advice.h"

#include "core/check.h"

namespace litevm {

InputAdvice::InputAdvice(std::span<const Value> arguments) {
  constexpr int64_t kMostChannels = 4;
  for (size_t i = arguments.size(); i-- > 0;) {
    if (!arguments[i].is_tensor()) continue;
    const Tensor& tensor = arguments[i].as_tensor();
    if (tensor.dtype() == DType::Float64) float64_ = i;
    if (tensor.rank() == 4 && tensor.size(3) <= kMostChannels && tensor.size(1) > tensor.size(3))
      channels_last_ = i;
  }
}

Error InputAdvice::add_to(const Error& error) const {
  const auto mentions = [&](std::string_view word) {
    return error.message().find(word) != std::string::npos;
  };
  ErrorSite site = error.site();
  const char* const gap = site.report.empty() || site.report.ends_with('\n') ? "" : "\n";
  if (float64_ && mentions("float64") && mentions("float32")) {
    site.report += text(
        "{}  Argument {} is float64, which is numpy's default. Convert it to "
        "float32, as with astype(numpy.float32).",
        gap, *float64_);
  } else if (channels_last_ && (mentions("channels") || mentions("has shape"))) {
    site.report += text(
        "{}  Argument {} looks like [batch, height, width, channels]. If the model "
        "takes channels second, reorder it, as with transpose(0, 3, 1, 2).",
        gap, *channels_last_);
  }
  return {error.kind(), error.message(), std::move(site)};
}

}  // namespace litevm
