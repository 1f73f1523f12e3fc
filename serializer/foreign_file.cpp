#include "serializer/foreign_file.h"

#include <algorithm>
#include <array>

#include "core/check.h"

namespace litevm {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kCheckpoint =
    "it is a torch.save checkpoint, which holds weights and no runnable code. Load it into the "
    "model in "
    "Python, then export with: "
    "torch.jit.script(model.eval())._save_for_lite_interpreter(\"model.ptl\")";

struct Signature {
  size_t offset;
  std::string_view magic;
  std::string_view explanation;
};

constexpr std::array<Signature, 15> kSignatures{{
    {4, "FT01", "it is a .ptd, which holds the weights of a .pte and no code"},
    {4, "BP08", "it is a bundled ExecuTorch program, for tests; export the .pte itself"},
    {4, "ET1", "it is an ExecuTorch program of a version that this library does not read"},
    {4, "TFL3", "it is a TensorFlow Lite model, not a .ptl or .pte"},
    {0, "GGUF", "it is a GGUF model, not a .ptl or .pte"},
    {8, "{\"", "it is a safetensors file, which holds weights and no code, not a .ptl or .pte"},
    {0, "\x80\x02\x8A\x0A\x6C\xFC\x9C\x46", kCheckpoint},
    {0, "version https://git-lfs",
     "it is a Git LFS pointer, not the model itself; run `git lfs pull`"},
    {0, "<", "it is an HTML or XML page, not a model; the download probably failed"},
    {0, "\x93NUMPY", "it is a NumPy array, not a model"},
    {0, "\x89PNG", "it is a PNG image, not a model"},
    {0, "\xFF\xD8\xFF", "it is a JPEG image, not a model"},
    {0, "\x1F\x8B", "it is compressed with gzip; unpack it first"},
    {0, "\177ELF", "it is a program or a shared library, not a model"},
    {0, "PK\5\6", "it is an empty zip archive"},
}};

bool is_text(std::string_view head) {
  return std::all_of(head.begin(), head.end(), [](char c) {
    return static_cast<unsigned char>(c) >= ' ' || "\t\r\n"sv.find(c) != std::string_view::npos;
  });
}

std::string explain(std::string_view bytes) {
  if (bytes.empty()) return "the file is empty";
  for (const Signature& each : kSignatures) {
    if (bytes.substr(std::min(each.offset, bytes.size())).starts_with(each.magic)) {
      return std::string(each.explanation);
    }
  }
  if ("PK\3\4"sv.starts_with(bytes)) return "it is truncated; copy or download it again";
  // ONNX is a protobuf that opens with the IR version and then a string field.
  if (bytes.size() > 2 && bytes[0] == '\x08' && (bytes[2] == '\x12' || bytes[2] == '\x3A')) {
    return "it looks like an ONNX model, not a .ptl or .pte";
  }
  if (is_text(bytes.substr(0, 512))) return "it is a text file, not a model";
  std::string head;
  for (const char c : bytes.substr(0, 8)) head += text(" {:02x}", static_cast<unsigned char>(c));
  return "it is not a .ptl or .pte model: it starts with the bytes" + head;
}

}  // namespace

void refuse_foreign_file(std::string_view bytes) {
  throw Error(ErrorKind::Load, explain(bytes));
}

void refuse_foreign_zip(const ZipReader& zip) {
  LITEVM_CHECK_AS(
      Load, !zip.contains("constants.pkl"),
      "it is a full TorchScript file (torch.jit.save), which holds source text and no bytecode. "
      "Convert it in Python with: "
      "torch.jit.load(\"model.pt\")._save_for_lite_interpreter(\"model.ptl\")");
  LITEVM_CHECK_AS(Load, !zip.contains("data.pkl"), "{}", kCheckpoint);
  fail(ErrorKind::Load,
       "it is a zip archive of {} file(s) with no bytecode.pkl, so not a .ptl model{}",
       zip.records().size(),
       zip.records().empty() ? "" : "; the first is " + Value(zip.records().front().name).repr());
}

}  // namespace litevm
