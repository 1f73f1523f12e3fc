#include "tools/commands/loading.h"

#include <fmt/core.h>
#include <litevm/error.h>
#include <litevm/inspect.h>

#include <algorithm>
#include <new>

#include "tools/commands/commands.h"
#include "tools/output/terminal.h"
#include "tools/output/text.h"

namespace litevm::tools {
namespace {

LoadedFile load_with(const Source& source, const std::vector<std::string>& data,
                     const LoadRequest& request) {
  LoadOptions options = request.options;
  for (const std::string& path : data) options.external_data.push_back(Source::file(path));
  for (const std::string& path : request.kernels) options.kernels.emplace_back(path);
  return {source, Program::load(source, options), options};
}

// This parses the file again, so it is asked only once a load has failed.
bool needs_data(const Source& source) {
  try {
    return !inspect(source).external_data.empty();
  } catch (const Error&) {
    return false;
  }
}

LoadedFile load_with_data_beside(const Source& source, const LoadRequest& request) {
  const std::string beside =
      std::filesystem::path(request.model).replace_extension(".ptd").string();
  std::error_code ignored;
  const bool is_there =
      beside != request.model && std::filesystem::is_regular_file(beside, ignored);
  try {
    return load_with(source, is_there ? std::vector{beside} : request.data, request);
  } catch (const Error& error) {
    if (needs_data(source)) {
      const std::string advice =
          is_there ? fmt::format("{} was used; name another file with --data FILE.ptd.", beside)
                   : fmt::format("Name the weights' file with --data FILE.ptd, or put it at {}.",
                                 beside);
      throw Error(ErrorKind::Load, error.message() + "\n" + advice, error.site());
    }
    if (!is_there) throw;
  }
  // A .ptd that nobody asked for must not stop a model that does without it.
  return load_with(source, {}, request);
}

}  // namespace

bool is_executorch_program(const Source& source) {
  const std::span<const std::byte> bytes = source.bytes();
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return text.substr(std::min<size_t>(4, text.size())).starts_with("ET12");
}

LoadedFile load_file(const LoadRequest& request) {
  try {
    const Source source = Source::file(request.model);
    if (request.data.empty() && is_executorch_program(source))
      return load_with_data_beside(source, request);
    return load_with(source, request.data, request);
  } catch (const Error& error) {
    const std::string scope =
        request.options.selection ? "in a build from that operator list, " : "";
    throw Error(ErrorKind::Load, scope + error.message(), error.site());
  } catch (const std::bad_alloc&) {
    throw Error(ErrorKind::Load, request.model + ": out of memory while loading");
  }
}

void verify(const LoadRequest& request) {
  load_file(request);
  print("{}: ok\n", printable(request.model));
}

}  // namespace litevm::tools
