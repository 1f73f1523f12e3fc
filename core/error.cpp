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
  std::string sizes;
  for (const int64_t size : shape) add_to_list(sizes, std::to_string(size));
  return text("[{}]", sizes);
}

void add_to_list(std::string& list, std::string_view item, const char* separator) {
  if (!list.empty()) list += separator;
  list += item;
}

void throw_formatted(ErrorKind kind, fmt::string_view format, fmt::format_args args) {
  throw Error(kind, fmt::vformat(format, args));
}

}  // namespace litevm
