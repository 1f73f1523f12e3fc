// Writes ExecuTorch programs by hand, for what the exporter seldom or never writes.
#pragma once

#include <pte_generated.h>

#include <numeric>
#include <optional>
#include <string>
#include <vector>

#include "tests/support/helpers.h"

namespace litevm::testing {

struct PlannedTensor {
  std::vector<int32_t> sizes;
  std::optional<uint32_t> offset{};  // In the one arena.
  uint32_t data = 0;
  int8_t dtype = static_cast<int8_t>(DType::Float32);
  std::optional<std::vector<uint8_t>> dim_order{};
  int8_t dynamism = 0;
  const char* name = nullptr;
};

// A program of one method. Each function that adds a value gives its index.
class PteBuilder {
 public:
  using Indices = std::vector<int32_t>;

  int32_t tensor(const PlannedTensor& spec) {
    std::vector<uint8_t> order(spec.sizes.size());
    std::iota(order.begin(), order.end(), 0);
    order = spec.dim_order.value_or(order);
    const auto place = spec.offset ? pte::fb::CreatePlace(out_, 1, *spec.offset) : 0;
    const auto extras = spec.name ? pte::fb::CreateTensorExtrasDirect(out_, 0, spec.name) : 0;
    return add(pte::fb::CreateTensorDirect(out_, spec.dtype, 0, &spec.sizes, &order, spec.data,
                                           place, 0, spec.dynamism, extras));
  }
  // In the layout of files before September 2024.
  uint32_t inline_data(const std::vector<float>& elements) {
    const size_t size = elements.size() * sizeof(float);
    out_.ForceVectorAlignment(size, 1, 16);
    const auto bytes = out_.CreateVector(reinterpret_cast<const uint8_t*>(elements.data()), size);
    constants_.push_back(pte::fb::CreateBuffer(out_, bytes));
    return static_cast<uint32_t>(constants_.size() - 1);
  }
  int32_t none() { return add(pte::fb::CreateNull(out_)); }
  int32_t integer(int64_t number) { return add(pte::fb::CreateInt(out_, number)); }
  int32_t flag(bool flag) { return add(pte::fb::CreateBool(out_, flag)); }
  int32_t int_list(const std::vector<int64_t>& items) {
    return add(pte::fb::CreateIntListDirect(out_, &items));
  }
  int32_t tensor_list(const Indices& items) {
    return add(pte::fb::CreateTensorListDirect(out_, &items));
  }
  int32_t optional_list(const Indices& items) {
    return add(pte::fb::CreateOptionalTensorListDirect(out_, &items));
  }

  void call(const std::string& name, const Indices& arguments) {
    const size_t dot = std::min(name.find('.'), name.size());
    operators_.push_back(pte::fb::CreateOperatorDirect(
        out_, name.substr(0, dot).c_str(), name.substr(std::min(dot + 1, name.size())).c_str()));
    const auto index = static_cast<int32_t>(operators_.size() - 1);
    emit(pte::fb::CreateKernelCallDirect(out_, index, &arguments));
  }
  void delegate(const char* backend, const std::vector<uint8_t>& payload,
                const Indices& arguments) {
    const auto index = static_cast<uint32_t>(delegates_.size());
    payloads_.push_back(pte::fb::CreateBufferDirect(out_, &payload));
    const auto place = pte::fb::CreatePayloadPlace(out_, false, index);
    delegates_.push_back(pte::fb::CreateDelegateDirect(out_, backend, place));
    emit(pte::fb::CreateDelegateCallDirect(out_, static_cast<int32_t>(index), &arguments));
  }
  void move(int32_t from, int32_t to) { emit(pte::fb::CreateMove(out_, from, to)); }
  void jump_unless(int32_t condition, int32_t target) {
    emit(pte::fb::CreateJumpUnless(out_, condition, target));
  }
  void free(int32_t value) { emit(pte::fb::CreateFree(out_, value)); }

  Source finish(const Indices& inputs, const Indices& outputs, const char* name = "forward") {
    const std::vector<int64_t> arena_sizes{0, 1024};
    const std::vector chains{pte::fb::CreateChainDirect(out_, &code_)};
    const std::vector methods{pte::fb::CreateMethodDirect(
        out_, name, &values_, &inputs, &outputs, &chains, &operators_, &delegates_, &arena_sizes)};
    pte::fb::FinishProgramBuffer(
        out_, pte::fb::CreateProgramDirect(out_, 0, &methods, &constants_, &payloads_));
    return Source::memory(std::as_bytes(std::span(out_.GetBufferPointer(), out_.GetSize())));
  }

 private:
  template <class T>
  int32_t add(flatbuffers::Offset<T> content) {
    values_.push_back(
        pte::fb::CreateValue(out_, pte::fb::ContentTraits<T>::enum_value, content.Union()));
    return static_cast<int32_t>(values_.size() - 1);
  }
  template <class T>
  void emit(flatbuffers::Offset<T> action) {
    code_.push_back(
        pte::fb::CreateInstruction(out_, pte::fb::ActionTraits<T>::enum_value, action.Union()));
  }

  flatbuffers::FlatBufferBuilder out_;
  std::vector<flatbuffers::Offset<pte::fb::Buffer>> constants_{pte::fb::CreateBuffer(out_)};
  std::vector<flatbuffers::Offset<pte::fb::Value>> values_;
  std::vector<flatbuffers::Offset<pte::fb::Operator>> operators_;
  std::vector<flatbuffers::Offset<pte::fb::Buffer>> payloads_;
  std::vector<flatbuffers::Offset<pte::fb::Delegate>> delegates_;
  std::vector<flatbuffers::Offset<pte::fb::Instruction>> code_;
};

}  // namespace litevm::testing
