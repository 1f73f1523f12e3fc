#include "serializer/foreign_file.h"

#include <algorithm>
#include <array>

#include "core/check.h"

namespace litevm {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kCheckpoint =
    "it is a torch.save checkpoint, which holds weights and no runnable code. Load it into the "
    "model in Python, then export with: "
    "torch.jit.script(model.eval())._save_for_lite_interpreter(\"model.ptl\")";

struct Signature {
  size_t offset;
  std::string_view magic;
  std::string_view explanation;
};

constexpr std::array<Signature, 14> kSignatures{{
    {4, "FT01", "it is a .ptd, which holds the weights of a .pte and no code"},
    {4, "BP08", "it is a bundled ExecuTorch program, for tests; export the .pte itself"},
    {4, "ET1", "it is an ExecuTorch program of a version that this library does not read"},
    {4, "TFL3",
     "it is a TensorFlow Lite model, not a .ptl or .pte; run it with LiteRT, or export the PyTorch "
     "model as one of those"},
    {0, "GGUF", "it is a GGUF model, not a .ptl or .pte"},
    {8, "{\"",
     "it is a safetensors file, which holds weights and no code; load them into the model in "
     "Python, and export that as a .ptl or .pte"},
    {0, "\x80\x02\x8A\x0A\x6C\xFC\x9C\x46", kCheckpoint},
    {0, "version https://git-lfs",
     "it is a Git LFS pointer, not the model itself; run `git lfs pull`"},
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
  if ("PK\3\4"sv.starts_with(bytes)) return "it is truncated";
  // ONNX is a protobuf that opens with the IR version and then a string field.
  if (bytes.size() > 2 && bytes[0] == '\x08' && (bytes[2] == '\x12' || bytes[2] == '\x3A')) {
    return "it looks like an ONNX model, not a .ptl or .pte; run it with ONNX Runtime, or export "
           "the PyTorch model as one of those";
  }
  // Past any byte-order mark and blank lines.
  const size_t first = bytes.substr(0, 512).find_first_not_of("\xEF\xBB\xBF \t\r\n");
  if (first != std::string_view::npos && bytes[first] == '<' && is_text(bytes.substr(0, 16)))
    return "it is an HTML or XML page, not a model; download it again from the file's direct link";
  if (is_text(bytes.substr(0, 512))) return "it is a text file, not a model";
  std::string head;
  for (const char c : bytes.substr(0, 8)) head += text(" {:02x}", static_cast<unsigned char>(c));
  return "it is not a .ptl or .pte model: it starts with the bytes" + head;
}

bool was_copied_as_text(std::string_view bytes) {
  constexpr size_t kLeast = 4;
  const std::string_view head = bytes.substr(0, size_t{1} << 20);
  const auto count = [&](std::string_view part) {
    size_t found = 0;
    for (size_t at = head.find(part); at != std::string_view::npos; at = head.find(part, at + 1))
      ++found;
    return found;
  };
  const size_t lines = count("\r\n");
  const bool has_new_line_ends = lines >= kLeast && lines == count("\n");
  // U+FFFD is what a decoder leaves of each byte that is not UTF-8.
  return !is_text(head) && (has_new_line_ends || count("\xEF\xBF\xBD") >= 4 * kLeast);
}

}  // namespace

std::string_view advice_on_damage(std::string_view bytes, std::string_view message) {
  if (was_copied_as_text(bytes)) {
    return ". It has been copied as text, which changes bytes; copy it again in binary mode, and "
           "mark it as binary in .gitattributes or the build";
  }
  return message.find("truncated") != std::string_view::npos ? "; copy or download it again" : "";
}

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
