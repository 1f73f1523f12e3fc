#include "core/check.h"

namespace litevm {
namespace {

std::string full_text(const std::string& message, const ErrorSite& site) {
  std::string result = site.operator_name.empty() ? message : site.operator_name + ": " + message;
  if (!site.report.empty()) result += "\n\n" + site.report;
  return result;
}

}  // namespace

struct Error::Details {
  ErrorKind kind;
  std::string message;
  ErrorSite site;
};

Error::Error(ErrorKind kind, std::string message, ErrorSite site)
    : std::runtime_error(full_text(message, site)),
      details_(std::make_shared<Details>(Details{kind, std::move(message), std::move(site)})) {}

Error::~Error() = default;

ErrorKind Error::kind() const noexcept {
  return details_->kind;
}

const std::string& Error::message() const noexcept {
  return details_->message;
}

const ErrorSite& Error::site() const noexcept {
  return details_->site;
}

std::string shape_text(IntSpan shape) {
  std::string result = "[";
  for (const int64_t size : shape) {
    if (result.size() > 1) result += ", ";
    result += std::to_string(size);
  }
  return result + "]";
}

void throw_formatted(ErrorKind kind, fmt::string_view format, fmt::format_args args) {
  throw Error(kind, fmt::vformat(format, args));
}

}  // namespace litevm
