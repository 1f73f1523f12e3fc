#include "tools/commands/command_line.h"

#include <litevm/backend.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>

#include "tools/commands/commands.h"
#include "tools/failure.h"
#include "tools/input/operator_list.h"
#include "tools/input/sizes.h"
#include "tools/output/terminal.h"

namespace litevm::tools {
namespace {

constexpr int64_t kMostThreads = 1024;
constexpr int64_t kLargestCount = 1'000'000'000;

constexpr const char* kArgumentHelp =
    "METHOD defaults to forward. Each ARG is read as the type that the method declares:\n"
    "  a .npy, JPEG or PNG file, or randn:1x3x224x224, for a Tensor\n"
    "  JSON, such as 3, -0.5, true, null, '[1, 2]' or '{\"a\": 1}'\n"
    "  bare text for a str\n"
    "For a .pte, randn:, images and JSON take the input's dtype, and its size unless one is "
    "given.\n"
    "With no ARG, a method that needs some runs on the model's first bundled input.\n\n";

constexpr const char* kStatusHelp =
    "\n\nExit status: 0 success, 1 the call failed, 2 wrong usage, 3 the model cannot be loaded.";

CLI::Option* add_text(CLI::App& app, const std::string& name, const std::string& placeholder,
                      const std::string& help, const std::function<void(const std::string&)>& use) {
  return app.add_option_function<std::string>(name, use, help)->type_name(placeholder);
}

void add_integer(CLI::App& app, const std::string& name, const std::string& help, int64_t least,
                 int64_t most, const std::function<void(int64_t)>& use) {
  add_text(app, name, "N", help, [=](const std::string& text) {
    const auto numbers = parse_sizes(text, '\0');
    if (!numbers || numbers->size() != 1 || numbers->front() < least || numbers->front() > most) {
      fail<UsageError>("{}: expected a whole number from {} to {}, got '{}'", name, least, most,
                       text);
    }
    use(numbers->front());
  });
}

void add_extent(CLI::App& app, const std::string& name, const std::string& help,
                std::vector<int64_t>& extent) {
  add_text(app, name, "N|HxW", help, [name, &extent](const std::string& text) {
    extent = parse_sizes(text, 'x').value_or(std::vector<int64_t>());
    if (extent.empty() || extent.size() > 2 || std::min(extent.front(), extent.back()) < 1 ||
        std::max(extent.front(), extent.back()) > kLongestImageSide) {
      fail<UsageError>("{}: expected N or HxW, from 1 to {}, got '{}'", name, kLongestImageSide,
                       text);
    }
  });
}

void add_per_channel(CLI::App& app, const std::string& name, const std::string& help,
                     std::vector<double>& values) {
  add_text(app, name, "X|R,G,B", help, [name, &values](const std::string& text) {
    values.clear();
    bool valid = true;
    for (const std::string& part : CLI::detail::split(text, ',')) {
      double& value = values.emplace_back();
      valid = valid && CLI::detail::lexical_cast(part, value) && std::isfinite(value);
    }
    if (!valid || (values.size() != 1 && values.size() != 3)) {
      fail<UsageError>("{}: expected one number, or three with commas, got '{}'", name, text);
    }
  });
}

// CLI11 applies options in the order of their declaration, so the others override the preset.
void add_image_options(CLI::App& app, ImageOptions& image) {
  app.option_defaults()->group("Images");
  add_text(app, "--preset", "NAME",
           "RGB, --resize 256, --crop 224, and ImageNet's --mean and --std",
           [&](const std::string&) {
             image = {{256}, {224}, 3, {0.485, 0.456, 0.406}, {0.229, 0.224, 0.225}};
           })
      ->check(CLI::IsMember({"imagenet"}));
  add_extent(app, "--resize", "Scale the shorter side to N, or the image to HxW", image.resize);
  add_extent(app, "--crop", "Then keep the centre", image.crop);
  add_text(app, "--color", "MODE", "One channel or three (default: as in the file)",
           [&](const std::string& color) { image.channels = color == "rgb" ? 3 : 1; })
      ->check(CLI::IsMember({"grey", "gray", "rgb"}));
  add_per_channel(app, "--mean", "Subtract this from the values, which run from 0 to 1",
                  image.mean);
  add_per_channel(app, "--std", "Then divide them by this", image.deviation);
}

void reconcile(ImageOptions& image) {
  if (std::find(image.deviation.begin(), image.deviation.end(), 0.0) != image.deviation.end()) {
    fail<UsageError>("--std: cannot divide by 0");
  }
  if (image.mean.size() < 3 && image.deviation.size() < 3) return;
  if (image.channels == 1)
    fail<UsageError>("a grey image takes one --mean and one --std, not three");
  image.channels = 3;
}

void add_model(CLI::App& app, std::string& model) {
  app.add_option("MODEL", model, "A .ptl or .pte file")->required()->type_name("");
}

void add_model_and_data(CLI::App& app, LoadRequest& load) {
  add_model(app, load.model);
  app.add_option("--data", load.data,
                 "The weights of a .pte; may be repeated (default: the .ptd of MODEL's stem)")
      ->type_name("FILE.ptd")
      ->allow_extra_args(false);
  app.add_option("--kernels", load.kernels,
                 "A TVM FFI library that runs the model's custom operators; may be repeated")
      ->type_name("FILE.so")
      ->allow_extra_args(false);
}

void add_limits(CLI::App& app, Limits& limits) {
  const auto set = [&limits](const char* option, const std::string& name, const std::string& text) {
    double value = 0;
    if (!CLI::detail::lexical_cast(text, value))
      fail<UsageError>("{}: expected a number, got '{}'", option, text);
    concerning<UsageError>(option, [&] { limits.set(name, value); });
  };
  add_text(app, "--timeout", "SECONDS", "The most time for loading, and for each call",
           [set](const std::string& text) { set("--timeout", "time", text); });
  add_text(app, "--max-memory", "BYTES", "The most memory for loading, and for running",
           [set](const std::string& text) { set("--max-memory", "memory", text); });
  const auto set_each = [set](const std::vector<std::string>& words) {
    for (const std::string& word : words) {
      const size_t sign = word.find('=');
      if (sign == std::string::npos) fail<UsageError>("--limit: expected NAME=N, got '{}'", word);
      set("--limit", word.substr(0, sign), word.substr(sign + 1));
    }
  };
  app.add_option_function<std::vector<std::string>>(
         "--limit", set_each,
         "Set time, memory, call_depth, nesting, decompressed, instructions or registers; may be "
         "repeated")
      ->type_name("NAME=N")
      ->allow_extra_args(false);
}

void add_backend(CLI::App& app, CallRequest& call) {
  std::vector<std::string> names = backend_names();
  names.emplace_back("auto");
  add_text(app, "--backend", "NAME", "What runs the model (default: native, or auto with --tuning)",
           [&](const std::string& name) {
             call.backend = name;
             if (name != "auto") call.load.options.backend = name;
           })
      ->check(CLI::IsMember(names));
  add_text(app, "--tuning", "FILE.json", "Take the fastest choice that `lite_tool tune` measured",
           [&](const std::string& path) { call.tuning = path; });
}

void add_simd(CLI::App& app, LoadOptions& load) {
  std::vector<std::string> names;
  for (const SimdTarget target : supported_simd_targets()) {
    names.emplace_back(simd_target_name(target));
  }
  add_text(app, "--simd", "TARGET", "The kernels to use (default: the first)",
           [&](const auto& name) {
             for (const SimdTarget target : supported_simd_targets()) {
               if (simd_target_name(target) == name) load.simd = target;
             }
           })
      ->check(CLI::IsMember(names));
}

CLI::Option* add_operator_list(CLI::App& app, const std::string& help,
                               std::optional<Selection>& selection) {
  return add_text(app, "--ops", "FILE", help, [&](const std::string& path) {
    selection = concerning<UsageError>(path, [&] { return read_operator_list(path); });
  });
}

// Makes `app` a command that calls a method.
void add_call(CLI::App& app, CallRequest& call, std::function<void()> action) {
  add_model_and_data(app, call.load);
  CLI::Option* const words =
      app.add_option("ARG", CLI::callback_t(), "An optional METHOD, then its arguments")
          ->expected(-1)
          ->allow_extra_args()
          ->take_all();
  add_integer(app, "--threads", "Threads to use (default: the performance cores)", 1, kMostThreads,
              [&](int64_t threads) { call.module.threads = threads; });
  app.add_flag_callback(
      "--no-optimize", [&] { call.load.options.optimize = false; },
      "Run the code as the file has it");
  add_simd(app, call.load.options);
  add_limits(app, call.load.options.limits);
  app.add_flag("--check-crc", call.load.options.check_crc, "Notice changed bytes in a zip .ptl");
  add_operator_list(app, "Use only what a selective build from this list has",
                    call.load.options.selection);
  add_integer(app, "--seed", "Seed the model's random operators, and randn: arguments", 0,
              INT64_MAX, [&](int64_t seed) { call.module.seed = seed; });
  add_image_options(app, call.image);

  app.callback([&call, words, action = std::move(action)] {
    call.words = words->results();
    reconcile(call.image);
    action();
  });
}

CLI::App& add_command(CLI::App& tool, const std::string& name, const std::string& help,
                      const std::string& example, const std::string& notes = "") {
  return *tool.add_subcommand(name, help)
              ->footer(fmt::format("{}Example:\n  lite_tool {} {}", notes, name, example));
}

// CLI11 splits "[1, 2]" at its commas, takes "-inf" for options, and lets "--" and "++" end a
// subcommand. Behind these bytes, which are not text, a word is left alone.
constexpr std::string_view kGuard = "\xFF\xFE\xFF";

void guard_literals(std::vector<std::string>& words) {
  const auto dashes = std::find(words.begin(), words.end(), "--");
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (word > dashes || word->starts_with('[') || word->starts_with("-.") || *word == "-inf" ||
        *word == "++") {
      word->insert(0, kGuard);
    }
  }
  if (dashes != words.end()) words.erase(dashes);
}

std::string unguarded(std::string text) {
  for (size_t at = text.find(kGuard); at != std::string::npos; at = text.find(kGuard, at)) {
    text.erase(at, kGuard.size());
  }
  return text;
}

void remove_guards_when_parsed(CLI::App& app) {
  for (CLI::Option* const option : app.get_options()) option->transform(unguarded);
  for (CLI::App* const command : app.get_subcommands({})) remove_guards_when_parsed(*command);
}

// Runs the callback of the command that the words choose.
void dispatch(CLI::App& app, std::vector<std::string> words) {
  app.set_version_flag("--version", fmt::format("litevm {}", version()));
  guard_literals(words);
  remove_guards_when_parsed(app);
  std::reverse(words.begin(), words.end());
  try {
    app.parse(words);
  } catch (const CLI::CallForVersion& request) {
    print("{}\n", request.what());
  } catch (const CLI::Success&) {
    write_output(app.help());
  } catch (const CLI::ParseError& error) {
    fail<UsageError>("{}\nRun '{} --help' for the usage and an example.", unguarded(error.what()),
                     app.get_name());
  }
}

}  // namespace

void lite_run(std::vector<std::string> words) {
  CLI::App app("Runs one method of a PyTorch Mobile or ExecuTorch model and prints the result.",
               "lite_run");
  app.footer(fmt::format(
      "{}Examples:\n"
      "  lite_run model.ptl forward input.npy --output result.npz\n"
      "  lite_run model.pte randn: --data weights.ptd\n"
      "  lite_run resnet18.ptl photo.jpg --preset imagenet --top 5 --labels labels.txt{}",
      kArgumentHelp, kStatusHelp));

  RunOptions options{.call = {.command = "lite_run"}};
  add_integer(app, "--top", "Print the N best classes of the first tensor", 1, kLargestCount,
              [&](int64_t count) { options.top = count; });
  add_text(app, "--labels", "FILE", "Class names, one a line; --top then defaults to 5",
           [&](const std::string& path) { options.labels = path; });
  app.add_flag("--json", options.json, "Print the whole result as JSON");
  add_text(app, "--output", "FILE.npz", "Store the result's tensors under the keys 0, 1, ...",
           [&](const std::string& path) { options.output = path; });
  add_text(app, "--dump-operators", "FILE.npz",
           "Store every operator's tensors under the keys STEP/MODULE/OPERATOR",
           [&](const std::string& path) { options.operator_dump = path; });
  add_text(app, "--profile", "TRACE.json", "Store a Chrome trace, and print where the time went",
           [&](const std::string& path) { options.profile = path; });
  add_backend(app, options.call);
  add_call(app, options.call, [&] { run(options); });
  dispatch(app, std::move(words));
}

void lite_tool(std::vector<std::string> words) {
  CLI::App app(
      "Inspects, checks, times and tunes PyTorch Mobile and ExecuTorch models, and converts .ptl "
      "files.",
      "lite_tool");
  app.footer(fmt::format("Example:\n  lite_tool info model.ptl{}", kStatusHelp));
  app.require_subcommand(0, 1);
  app.callback([&] {
    if (app.get_subcommands().empty()) throw CLI::RequiredError("A command");
  });
  std::string model;

  bool json = false;
  CLI::App& info = add_command(app, "info", "Describe a model", "model.ptl --json");
  add_model(info, model);
  info.add_flag("--json", json, "Print JSON");
  info.callback([&] { print_info(model, json); });

  OpsOptions listing;
  CLI::App& ops = add_command(app, "ops", "List the operators that models name",
                              "detector.ptl classifier.ptl > operators.yaml");
  CLI::Option* const models =
      ops.add_option("MODEL", listing.models, ".ptl or .pte files")->type_name("");
  CLI::Option* const builtin =
      ops.add_flag("--builtin", listing.builtin, "List this build's operators")->excludes(models);
  add_operator_list(ops, "Of those, the ones that a selective build from this list keeps",
                    listing.selection)
      ->needs(builtin);
  ops.add_option("--format", listing.format,
                 "A list for LITEVM_SELECTED_OPS (default), or one name a line")
      ->type_name("NAME")
      ->check(CLI::IsMember({"yaml", "text"}));
  ops.callback([&] {
    if (listing.models.empty() && !listing.builtin) throw CLI::RequiredError("MODEL or --builtin");
    print_operators(listing);
  });

  std::string method;
  bool optimized = false;
  CLI::App& disasm =
      add_command(app, "disasm", "Print a model's register code", "model.ptl forward --optimized");
  add_model(disasm, model);
  disasm.add_option("METHOD", method, "One method (default: every function)")->type_name("");
  disasm.add_flag("--optimized", optimized, "Show the code after the optimiser");
  disasm.callback([&] { print_disassembly(model, method, optimized); });

  CLI::App& checker =
      add_command(app, "verify", "Load and check a model without calling it", "model.ptl");
  LoadRequest checking{.options = {.check_crc = true}};
  add_model_and_data(checker, checking);
  add_limits(checker, checking.options.limits);
  add_operator_list(checker, "Check that a selective build from this list can run it",
                    checking.options.selection);
  checker.callback([&] { verify(checking); });

  ConvertOptions conversion;
  CLI::App& converter = add_command(
      app, "convert", "Rewrite a .ptl, in either format", "model.ptl small.ptl --strip-debug",
      "OUT is replaced whole or not at all, and may be IN.\n"
      "Exit status: 0 success, 1 OUT cannot be written, 2 wrong usage, 3 IN cannot be read.\n\n");
  converter.add_option("IN", conversion.input, "A .ptl file")->required()->type_name("");
  converter.add_option("OUT", conversion.output, "The file to write")->required()->type_name("");
  add_text(converter, "--format", "NAME", "The format to write (default: that of IN)",
           [&](const std::string& name) {
             conversion.save.format = name == "zip" ? FileFormat::Zip : FileFormat::Flatbuffer;
           })
      ->check(CLI::IsMember({"zip", "flatbuffer"}));
  converter.add_flag("--strip-debug", conversion.save.strip_debug,
                     "Leave out the debug records and the source text");
  converter.callback([&] { convert_model(conversion); });

  BenchOptions timing{.call = {.command = "lite_tool bench"}};
  CLI::App& timer = add_command(app, "bench", "Time the loading and running of a model",
                                "model.ptl forward randn:1x3x224x224 --threads 1", kArgumentHelp);
  timer.add_flag("--json", timing.json, "Print JSON");
  add_integer(timer, "--runs", "Timed runs after the first (default: a second's worth)", 1,
              kLargestCount, [&](int64_t runs) { timing.runs = runs; });
  add_text(timer, "--profile", "TRACE.json", "Then profile as many calls again, as lite_run does",
           [&](const std::string& path) { timing.profile = path; });
  add_backend(timer, timing.call);
  add_call(timer, timing.call, [&] { bench(timing); });

  TuneRequest tuning{.call = {.command = "lite_tool tune"}};
  CLI::App& tuner =
      add_command(app, "tune", "Find the fastest backend and thread count on this machine",
                  "model.ptl forward randn:1x3x224x224 --out tuning.json", kArgumentHelp);
  tuner.add_option("--out", tuning.out, "The file to add the ranking to, for --tuning")
      ->required()
      ->type_name("FILE.json");
  tuner.add_flag("--json", tuning.json, "Print JSON");
  add_call(tuner, tuning.call, [&] { tune_model(tuning); });

  dispatch(app, std::move(words));
}

}  // namespace litevm::tools
