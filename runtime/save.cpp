#include <litevm/save.h>

#include "runtime/module_state.h"
#include "runtime/optional_parts.h"
#include "serializer/model_writer.h"

namespace litevm {
namespace {

// A source, parsed again for one save.
class Rewrite {
 public:
  Rewrite(const Source& source, const SaveOptions& options) : strips_debug_(options.strip_debug) {
    require_saving();
    LITEVM_CHECK_AS(
        Save, !is_pte(source),
        "cannot write {}: it is an ExecuTorch program, and litevm writes only .ptl files",
        source.name());
    const FileFormat loaded = is_flatbuffer(source) ? FileFormat::Flatbuffer : FileFormat::Zip;
    format_ = options.format.value_or(loaded);
    // From zip to zip, the other parts are copied without being parsed.
    const bool copies_records = loaded == FileFormat::Zip && format_ == FileFormat::Zip;
    while_loading(source, [&] {
      file_ = read_model_file(
          source, strips_debug_ || copies_records ? FileParts::Runnable : FileParts::All);
      LITEVM_CHECK_AS(Load, file_.root.is_object(), "it holds a {} in place of a module",
                      file_.root.type());
    });
    for (const auto& [name, content] : options.extra_files)
      file_.extra_files[name] = {content.size(), [held = &content] { return *held; }};
  }

  void write_as_loaded(ByteSink& sink) const {
    write({file_, file_.root, [](const Value& object) { return state_as_loaded(object); }}, sink);
  }

  void write_instance(Instance& instance, ByteSink& sink) const {
    instance.with_attributes([&](const Value& root, Instance::StateOf state_of) {
      write({file_, root, state_of}, sink);
    });
  }

 private:
  void write(const Snapshot& snapshot, ByteSink& sink) const {
    if (format_ == FileFormat::Zip) return write_zip_model(snapshot, strips_debug_, sink);
    write_flatbuffer_model(snapshot, sink);
  }

  bool strips_debug_;
  FileFormat format_;
  ModelFile file_;
};

// Whatever goes wrong becomes an ErrorKind::Save, except damage that is found late in the source.
void while_saving(const Source& source, std::string_view target, FunctionRef<void()> step) {
  try {
    step();
  } catch (const std::bad_alloc&) {
    fail(ErrorKind::Save, "cannot write {}: out of memory", target);
  } catch (const std::exception& error) {
    const auto* const ours = dynamic_cast<const Error*>(&error);
    if (ours != nullptr && ours->kind() == ErrorKind::Load) while_loading(source, [] { throw; });
    fail(ErrorKind::Save, "cannot write {}: {}", target, error.what());
  }
}

}  // namespace

void convert(const Source& source, const std::filesystem::path& target,
             const SaveOptions& options) {
  const Rewrite rewrite(source, options);
  while_saving(source, target.native(), [&] {
    replace_file(target, [&](ByteSink& sink) { rewrite.write_as_loaded(sink); });
  });
}

void Module::save(const std::filesystem::path& path, const SaveOptions& options) const {
  const Source& source = program().state_->source;
  const Rewrite rewrite(source, options);
  while_saving(source, path.native(), [&] {
    replace_file(path, [&](ByteSink& sink) { rewrite.write_instance(state_->instance, sink); });
  });
}

std::vector<std::byte> Module::save_to_buffer(const SaveOptions& options) const {
  const Source& source = program().state_->source;
  const Rewrite rewrite(source, options);
  std::vector<std::byte> bytes;
  while_saving(source, "the model", [&] {
    bytes =
        write_to_memory([&](ByteSink& sink) { rewrite.write_instance(state_->instance, sink); });
  });
  return bytes;
}

}  // namespace litevm
