// What the programs do once their command line has been read. Each throws if it fails.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/commands/call.h"

namespace litevm::tools {

struct RunOptions {
  CallRequest call;
  bool json = false;
  std::optional<size_t> top;
  std::optional<std::string> labels;
  std::optional<std::string> output;
  std::optional<std::string> operator_dump;
  std::optional<std::string> profile;
};

struct BenchOptions {
  CallRequest call;
  bool json = false;
  std::optional<size_t> runs;
  std::optional<std::string> profile;
};

struct TuneRequest {
  CallRequest call;
  std::string out;
  bool json = false;
};

struct OpsOptions {
  std::vector<std::string> models;
  bool builtin = false;
  std::optional<Selection> selection;  // With `builtin`.
  std::string format = "yaml";
};

struct ConvertOptions {
  std::string input;
  std::string output;
  SaveOptions save;
};

void run(const RunOptions& options);
void bench(const BenchOptions& options);
void tune_model(const TuneRequest& request);
void print_info(const std::string& model, bool json);
void print_operators(const OpsOptions& options);
void print_disassembly(const std::string& model, const std::string& method, bool optimized);
void verify(const LoadRequest& request);
void convert_model(const ConvertOptions& options);

}  // namespace litevm::tools
