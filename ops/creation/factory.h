// Table rows for operators that make a tensor from PyTorch's options: dtype, layout, device and
// pin_memory.
//
// A factory is written once, as Tensor(Context&, std::optional<DType>, its own arguments...). Its
// out form calls it with the dtype of `out`.
#pragma once

#include "core/op_table.h"
#include "core/out.h"
#include "core/schema_text.h"

namespace litevm {
namespace creation {

using MaybeDType = std::optional<DType>;
using MaybeFormat = std::optional<MemoryFormat>;

// Arguments of which only the default is supported. Unboxing one checks that.
struct Strided {
  static constexpr TypeKind kKind = TypeKind::Int;
  static void check(const Value& layout);
};
struct OnCpu {
  static constexpr TypeKind kKind = TypeKind::Device;
  static void check(const Value& device);
};
struct Unpinned {
  static constexpr TypeKind kKind = TypeKind::Bool;
  static void check(const Value& pin_memory);
};
struct OwnGenerator {
  static constexpr TypeKind kKind = TypeKind::Any;
  static void check(const Value& generator);
};

template <class T>
concept DefaultOnly = requires(const Value& value) {
  T::kKind;
  T::check(value);
};

// Not initialised. Quantized dtypes are refused.
Tensor allocate(const Context& context, IntSpan shape, DType dtype,
                MemoryFormat format = MemoryFormat::Contiguous);
Tensor allocate_like(const Context& context, const Tensor& self, MaybeDType dtype,
                     MaybeFormat format);

// Dense strides, where `order` lists the dimensions from the slowest in memory to the fastest.
Dims strides_in_order(IntSpan size, IntSpan order);

// The dtype that PyTorch gives a tensor made from a Python number of the dtype `number`.
DType default_dtype(DType number);

template <auto Make>
struct Forms;

template <class... Own, Tensor (*Make)(Context&, MaybeDType, Own...)>
struct Forms<Make> {
  static Tensor fresh(Context& context, Own... own, MaybeDType dtype, Strided, OnCpu, Unpinned) {
    return Make(context, dtype, own...);
  }
  static Tensor into(Context& context, Own... own, const Tensor& out) {
    return store_out(context, out, Make(context, out.dtype(), own...));
  }
};

// For a factory that takes a memory format after the dtype.
template <auto Make>
struct FormattedForms;

template <class... Own, Tensor (*Make)(Context&, MaybeDType, MaybeFormat, Own...)>
struct FormattedForms<Make> {
  static Tensor fresh(Context& context, Own... own, MaybeDType dtype, Strided, OnCpu, Unpinned,
                      MaybeFormat format) {
    return Make(context, dtype, format, own...);
  }
  static Tensor into(Context& context, Own... own, MaybeFormat format, const Tensor& out) {
    return store_out(context, out, Make(context, out.dtype(), format, own...));
  }
};

inline constexpr Literal kOptions =
    ", ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None";
inline constexpr Literal kFormat = ", MemoryFormat? memory_format=None";
inline constexpr Literal kOut = ", Tensor(a!) out) -> Tensor(a!)";

// `Own` is the schema's text for the factory's own arguments, with its `*`.
template <auto Make, Literal Name, Literal Own>
inline constexpr OpRow fresh_form =
    op<Forms<Make>::fresh>(kSchema<Name, "(", Own, kOptions, ") -> Tensor">);

template <auto Make, Literal Name, Literal Own>
inline constexpr OpRow out_form = op<Forms<Make>::into>(kSchema<Name, "(", Own, kOut>);

template <auto Make, Literal Name, Literal OutName, Literal Own>
inline constexpr std::array<OpRow, 2> factory{fresh_form<Make, Name, Own>,
                                              out_form<Make, OutName, Own>};

template <auto Make, Literal Name, Literal OutName, Literal Own>
inline constexpr std::array<OpRow, 2> formatted_factory{
    op<FormattedForms<Make>::fresh>(kSchema<Name, "(", Own, kOptions, kFormat, ") -> Tensor">),
    op<FormattedForms<Make>::into>(kSchema<OutName, "(", Own, kFormat, kOut>)};

}  // namespace creation

template <creation::DefaultOnly T>
struct detail::Boxing<T> {
  static constexpr std::array kSpelling{TypeKind::Optional, T::kKind};
  static T unbox(Context&, const Value& value) {
    if (!value.is_none()) T::check(value);
    return {};
  }
};

}  // namespace litevm
