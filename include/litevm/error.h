// The one exception type that litevm throws.
#pragma once

#include <litevm/ref.h>

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>

namespace litevm {

enum class ErrorKind : uint8_t {
  Load,      // The file is missing, foreign or damaged, or needs something this build lacks.
  Argument,  // The caller named an unknown method, or passed arguments that do not fit it.
  Operator,  // An operator refused its inputs.
  Index,     // An index or dimension was out of range.
  Value,     // An operator refused a value for which PyTorch raises ValueError.
  Script,    // The model ran a `raise` or a failing `assert`.
  Limit,     // Memory, time or depth ran out.
};

// Where in a model an error arose. What is not known is empty.
struct ErrorSite {
  std::string method;         // "forward"
  std::string operator_name;  // "aten::conv2d"
  std::string raised_class;   // "builtins.ValueError", for ErrorKind::Script
  std::string report;         // The lines that what() shows under the message.
};

class LITEVM_API Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, std::string message, ErrorSite site = {});
  ~Error() override;

  ErrorKind kind() const noexcept;
  // The problem alone. what() adds the operator's name and the site's report.
  const std::string& message() const noexcept;
  const ErrorSite& site() const noexcept;

 private:
  struct Details;
  std::shared_ptr<const Details> details_;
};

}  // namespace litevm
