#include <cstring>
#include <random>

#include "core/tensor_impl.h"
#include "serializer/bytes.h"
#include "serializer/model_writer.h"
#include "serializer/zip_writer.h"
#include "tests/support/helpers.h"

using namespace litevm;
using namespace litevm::testing;

namespace {

using Bytes = std::vector<std::byte>;

constexpr std::array kFormats{FileFormat::Zip, FileFormat::Flatbuffer};

Module probe() {
  return load(std::filesystem::path(LITEVM_FIXTURES) / "python/probe.ptl", {}, {.threads = 1});
}

Module reload(const Bytes& bytes) {
  return Module(Program::load(Source::memory(bytes)), {.threads = 1});
}

// A model with one attribute, whose forward() returns it.
ModelFile holding(Value attribute) {
  ModelFile file{.bytecode_version = 9, .operator_version = 3, .root = Object::make("__torch__.M")};
  file.root.as_object().slots = {std::move(attribute)};
  file.root.as_object().slot_names = {"held"};
  file.functions = {{.name = "__torch__.M.forward",
                     .code = {{StackOpcode::Store, 1, 0},
                              {StackOpcode::Move, 1, 0},
                              {StackOpcode::GetAttr, 0, 0},
                              {StackOpcode::Return, 0, 0}},
                     .register_count = 1}};
  return file;
}

Bytes written(const ModelFile& file, FileFormat format) {
  const Snapshot snapshot(file, file.root, [](const Value& each) { return state_as_loaded(each); });
  return write_to_memory([&](ByteSink& sink) {
    if (format == FileFormat::Zip) return write_zip_model(snapshot, false, sink);
    write_flatbuffer_model(snapshot, sink);
  });
}

Value held_by(const ModelFile& file) {
  return file.root.as_object().slots.at(0);
}

Value round_trip(Value value, FileFormat format) {
  return held_by(read_model_file(Source::memory(written(holding(std::move(value)), format))));
}

// A small flatbuffer with every kind of table.
Bytes varied_flatbuffer() {
  const Value dict = Value::dict(TypeKind::Str, TypeKind::Tensor);
  dict.as_dict().set("plain", counting({2, 3}));
  const Tensor quantized = TensorImpl::make(Storage::allocate(2), DType::QInt8, {2}, {1});
  std::memset(quantized.raw_data(), 1, 2);
  TensorImpl::of(quantized).quantization = std::make_shared<Quantization>(
      Quantization{.axis = 0, .scales = floats({1, 2}), .zero_points = floats({0, 1})});
  ModelFile file =
      holding(Value::tuple({dict, quantized, ints({1, 2}), 0.5, true, std::complex(1.0, 2.0),
                            Value::device("cpu"), Value::list(TypeKind::Str, {"a"})}));
  file.functions[0].operators = {{"aten::relu", "", 1}};
  file.functions[0].types = {"List[int]"};
  file.functions[0].schema = {{{"self", "__torch__.M"}}, {{"", "Any"}}};
  file.extra_files["note"] = {2, [] { return "hi"; }};
  return written(file, FileFormat::Flatbuffer);
}

}  // namespace

TEST_CASE("a saved module has the attributes of its own instance, and the program keeps its own") {
  for (const FileFormat format : kFormats) {
    Module module = reload(written(holding(counting({2})), format));
    CHECK(reload(module.save_to_buffer()).forward().as_tensor().to_vector<float>() ==
          std::vector<float>{0, 1});
  }
  Module module = probe();
  module.run_method("count");
  module.run_method("swap", {floats({4, 5})});
  Module copy = reload(module.save_to_buffer());
  CHECK(copy.run_method("count").as_int() == 2);
  CHECK(copy.run_method("swap", {floats({0})}).as_tensor().to_vector<float>() ==
        std::vector<float>{4, 5});
  CHECK(reload(Module(module.program()).save_to_buffer()).run_method("count").as_int() == 1);
}

TEST_CASE("containers keep their types, order and sharing") {
  const Value shared = Value::list(Type::parse("Optional[str]"), {"a", Value()});
  const Value dict = Value::dict(TypeKind::Int, shared.type());
  for (const int64_t key : {INT64_MAX, int64_t{-1}, int64_t{70000}})
    dict.as_dict().set(key, shared);
  for (const FileFormat format : kFormats) {
    const Value read = round_trip(dict, format);
    CHECK(read.repr() == dict.repr());
    CHECK(read.type().str() == "Dict[int, List[Optional[str]]]");
    CHECK(&read.as_dict().find(-1)->as_list() == &read.as_dict().find(70000)->as_list());
  }
}

TEST_CASE("views share one storage, which is used where it lies in the file") {
  const Tensor whole = counting({4, 4});
  const ModelFile file = holding(Value::tuple({whole, whole.view_with({4}, {4}, 1)}));
  for (const FileFormat format : kFormats) {
    const Source source = Source::memory(written(file, format));
    const Value pair = held_by(read_model_file(source));
    const Storage& storage = storage_of(pair.as_tuple()[0].as_tensor());
    const Tensor& column = pair.as_tuple()[1].as_tensor();
    CHECK(column.to_vector<float>() == std::vector<float>{1, 5, 9, 13});
    CHECK(&storage_of(column) == &storage);
    CHECK(storage.data() > source.bytes().data());
    CHECK(storage.data() < source.bytes().data() + source.bytes().size());
  }
}

TEST_CASE("a value that doubles at each level is written in proportion to its memory") {
  Value value = Value::tuple({});
  for (int level = 0; level < 100; ++level) value = Value::tuple({value, value});
  for (const FileFormat format : kFormats) CHECK(written(holding(value), format).size() < 10'000);
}

TEST_CASE("what no format can hold is refused") {
  const Value knot = Value::list(TypeKind::Any);
  knot.as_list().items().push_back(knot);
  CHECK_ERROR(written(holding(knot), FileFormat::Zip), "contains itself");
  knot.as_list().items().clear();

  Value deep;
  for (int level = 0; level < 300; ++level) deep = Value::tuple({deep});
  CHECK_ERROR(written(holding(deep), FileFormat::Zip), "nested more than 200 deep");
}

TEST_CASE("a flatbuffer refuses what its fields cannot count, before it reads any weight") {
  const Tensor strided = counting({1}).view_with({1}, {int64_t{1} << 31}, 0);
  CHECK_ERROR(round_trip(strided, FileFormat::Flatbuffer), "a size or stride of 2147483648");
  CHECK(round_trip(strided, FileFormat::Zip).as_tensor().stride(0) == int64_t{1} << 31);

  float only = 0;
  CHECK_ERROR(round_trip(Tensor::from_memory(&only, {(1 << 29) - 1}), FileFormat::Flatbuffer),
              "2 GiB");
}

TEST_CASE("a zip refuses extra files that could not be read back") {
  const Module module = probe();
  CHECK_ERROR(module.save_to_buffer({.extra_files = {{"a", ""}, {"A", ""}}}), "only in case");
  CHECK_ERROR(module.save_to_buffer({.extra_files = {{"folder/", ""}}}), "named 'extra/folder/'");
  CHECK_ERROR(module.save_to_buffer({.extra_files = {{std::string(70'000, 'a'), ""}}}),
              "70006 bytes");
}

TEST_CASE("a flatbuffer from a newer PyTorch is refused with the range") {
  ModelFile file = holding(1);
  file.operator_version = 11;
  CHECK_ERROR(reload(written(file, FileFormat::Flatbuffer)),
              "operator version is 11, and this library reads 0 to 10");

  // The bytecode version is the first field of the root table.
  Bytes bytes = written(holding(1), FileFormat::Flatbuffer);
  const auto read = [&](size_t offset, auto number) {
    std::memcpy(&number, &bytes[offset], sizeof(number));
    return number;
  };
  const int32_t root = read(0, int32_t());
  bytes[root + read(root - read(root, int32_t()) + 4, uint16_t())] = std::byte{10};
  CHECK_ERROR(reload(bytes), "bytecode version is 10, and this library reads 4 to 9");
}

TEST_CASE("a flatbuffer that names one long string very many times is refused") {
  ModelFile file = holding(1);
  file.functions[0].types.assign(1000, std::string(10'000, 'a'));
  CHECK_ERROR(reload(written(file, FileFormat::Flatbuffer)), "repeats the same data");
}

TEST_CASE("a zip that names one long string very many times is held to the limit on memory") {
  ModelFile file = holding(1);
  file.functions[0].operators.assign(1000, {std::string(10'000, 'a'), "", 1});
  const Bytes bytes = written(file, FileFormat::Zip);
  LoadOptions options;
  options.limits.memory = 1'000'000;
  CHECK(bytes.size() < 100'000);
  CHECK_ERROR(Program::load(Source::memory(bytes), options), "bytecode.pkl");
}

TEST_CASE("a record that a zip names in both cases is inflated once") {
  const Value pair = Value::tuple({counting({4}), counting({4})});
  const Bytes sound = written(holding(pair), FileFormat::Zip);
  const ZipReader reader(Source::memory(sound));
  const Bytes respelled = write_to_memory([&](ByteSink& sink) {
    ZipWriter writer(sink);
    for (const ZipReader::Record& record : reader.records()) {
      std::string content(as_text(*reader.read(record.name)));
      if (record.name == "data.pkl") {
        const std::string one_letter("X\1\0\0\0", 5);
        content.at(content.find(one_letter + "0") + 5) = 'a';
        content.at(content.find(one_letter + "1") + 5) = 'A';
      }
      writer.add(record.name == "data/0" ? "data/a" : record.name, content,
                 ZipWriter::Method::Deflate);
    }
    writer.finish();
  });
  const Value read = held_by(read_model_file(Source::memory(respelled)));
  CHECK(read.as_tuple()[0].as_tensor().raw_data() == read.as_tuple()[1].as_tensor().raw_data());
}

TEST_CASE("a truncated flatbuffer is called so") {
  const Bytes bytes = varied_flatbuffer();
  for (size_t size = 8; size + 32 < bytes.size(); size += 7)
    CHECK_ERROR(reload({bytes.data(), bytes.data() + size}), "truncated or damaged");
}

TEST_CASE("a damaged flatbuffer either loads or fails to load") {
  const Bytes sound = varied_flatbuffer();
  REQUIRE(reload(sound).forward().as_tuple().size() == 8);
  std::mt19937 random(1);
  int refused = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    Bytes bytes = sound;
    for (int hit = 0; hit <= trial % 3; ++hit) {
      // Small numbers make plausible offsets, indices and tags.
      const auto replacement = static_cast<std::byte>(random() % (trial % 2 == 0 ? 24 : 256));
      bytes[random() % bytes.size()] = replacement;
    }
    try {
      Program::load(Source::memory(bytes));
    } catch (const Error& error) {
      CHECK(error.kind() == ErrorKind::Load);
      ++refused;
    }
  }
  CHECK(refused > 1000);
}
