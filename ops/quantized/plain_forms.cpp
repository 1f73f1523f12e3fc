// Besides the adapters, the operators on quantized tensors that need little more than one of them:
// views, copies, indexing, joining, ordering, comparisons and statistics.

#include "ops/quantized/plain_forms.h"

#include "core/copy.h"
#include "core/out.h"
#include "ops/builtin.h"
#include "ops/creation/factory.h"
#include "ops/quantized/levels.h"
#include "ops/quantized/windows.h"
#include "ops/tensor/join.h"

namespace litevm::quantized {
namespace {

using MaybeFormat = std::optional<MemoryFormat>;

// A call's arguments, some of which are to be replaced.
class Call {
 public:
  explicit Call(Arguments arguments) : updates_first_(arguments.ownership().is_updated(0)) {
    for (const Value* argument : arguments.pointers()) values_.push_back(*argument);
  }

  Value& operator[](size_t index) { return values_[index]; }
  std::vector<Value>& values() { return values_; }
  void leave_first_unchanged() { updates_first_ = false; }

  void run(Context& context, const Operator& callee, Value* results) const {
    SmallVector<const Value*, 8> pointers;
    for (const Value& value : values_) pointers.push_back(&value);
    callee.row().invoke(
        context, Arguments({pointers.data(), pointers.size()}, {.updates_first = updates_first_}),
        results);
  }

 private:
  std::vector<Value> values_;
  bool updates_first_;
};

const Tensor& first_tensor(Context& context, Arguments arguments) {
  settle_layout(context, arguments[0].as_tensor());
  return arguments[0].as_tensor();
}

void run_on_integers(Context& context, const Operator& callee, Call& call, Value* results) {
  const Tensor self = call[0].as_tensor();
  settle_layout(context, self);
  const QParams qparams = qparams_of(self);
  call[0] = as_integers(self);
  call.run(context, callee, results);
  const Tensor& result = results[0].as_tensor();
  results[0] = result.is(call[0].as_tensor()) ? self : as_quantized(result, qparams);
}

// For the operators whose quantized kernels in PyTorch ignore the input's format.
void on_contiguous_integers(Context& context, const Operator& callee, Arguments arguments,
                            Value* results) {
  on_integers(context, callee, arguments, results);
  results[0] = contiguous(context, results[0].as_tensor());
}

// For an operator that gives only positions.
void on_order(Context& context, const Operator& callee, Arguments arguments, Value* results) {
  const Tensor& self = first_tensor(context, arguments);
  qparams_of(self);
  Call call(arguments);
  call[0] = as_integers(self);
  call.run(context, callee, results);
}

// What stands for a real number, or a tensor of them, among the integers of `self`.
Value levels_for(Context& context, const Value& real, const Tensor& self) {
  const QParams qparams = qparams_of(self);
  if (!real.is_tensor())
    return quantize_value(Scalar::from(real).to<float>(), self.dtype(), qparams);
  const Tensor floats = cast(context, real.as_tensor(), DType::Float32);
  return as_integers(quantize(context, floats, self.dtype(), qparams));
}

// For an operator that stores its argument at `Position` among the elements.
template <size_t Position>
void storing(Context& context, const Operator& callee, Arguments arguments, Value* results) {
  Call call(arguments);
  call[Position] = levels_for(context, arguments[Position], arguments[0].as_tensor());
  run_on_integers(context, callee, call, results);
}

void on_index_put(Context& context, const Operator& callee, Arguments arguments, Value* results) {
  LITEVM_CHECK(!arguments[3].as_bool(), "accumulate=True is not supported for quantized tensors");
  storing<2>(context, callee, arguments, results);
}

void on_pad(Context& context, const Operator& callee, Arguments arguments, Value* results) {
  if (arguments[2].as_str() != "constant")
    return on_contiguous_integers(context, callee, arguments, results);
  Call call(arguments);
  const Value real = arguments[3].is_none() ? Value(0.0) : arguments[3];
  call[3] = static_cast<double>(levels_for(context, real, arguments[0].as_tensor()).as_int());
  run_on_integers(context, callee, call, results);
}

// A general copy would move channels-last bytes in runs as short as the number of groups.
void on_channel_shuffle(Context& context, const Operator& callee, Arguments arguments,
                        Value* results) {
  const Tensor& self = first_tensor(context, arguments);
  const int64_t groups = arguments[1].as_int();
  if (self.dtype() != DType::QUInt8 || self.rank() != 4 || self.is_contiguous() ||
      !self.is_contiguous(MemoryFormat::ChannelsLast) || groups <= 0 || self.size(1) % groups != 0)
    return on_integers(context, callee, arguments, results);
  const Tensor result = empty_quantized(context, self.shape(), self.dtype(), qparams_of(self),
                                        MemoryFormat::ChannelsLast);
  const int64_t channels = self.size(1);
  context.parallel_ranges(self.numel() / channels, 512, [&](int64_t begin, int64_t end) {
    kernels::interleave_bytes(context.simd(), bytes_of(self) + begin * channels, end - begin,
                              groups, channels / groups,
                              writable_bytes_of(result) + begin * channels);
  });
  *results = result;
}

void on_reals(Context& context, const Operator& callee, Arguments arguments, Value* results) {
  Call call(arguments);
  call.leave_first_unchanged();
  for (Value& value : call.values()) {
    if (!value.is_tensor() || !is_quantized(value.as_tensor().dtype())) continue;
    settle_layout(context, value.as_tensor());
    value = dequantize(context, value.as_tensor());
  }
  call.run(context, callee, results);
}

void through_reals(Context& context, const Operator& callee, Arguments arguments, Value* results) {
  const Tensor& self = arguments[0].as_tensor();
  const QParams qparams = qparams_of(self);
  on_reals(context, callee, arguments, results);
  settle_layout(context, results[0].as_tensor());
  results[0] = quantize(context, results[0].as_tensor(), self.dtype(), qparams);
}

// `channels` is the same view of a tensor whose strides lead to each element's channel number.
Tensor with_channels(const Context& context, const Tensor& integers, const Tensor& channels,
                     const Quantization& source) {
  std::optional<size_t> axis;
  for (size_t i = 0; i < channels.rank(); ++i) {
    if (channels.size(i) == 1 || channels.stride(i) == 0) continue;
    LITEVM_CHECK(!axis, "this view would mix the channels of a tensor quantized per channel");
    axis = i;
  }
  const auto part = [&](const Tensor& all) {
    const Tensor dense = contiguous(context, all);
    return dense.view_with({axis ? channels.size(*axis) : 1}, {axis ? channels.stride(*axis) : 1},
                           dense.offset() + channels.offset());
  };
  if (!axis) {
    LITEVM_CHECK(!is_floating(source.zero_points.dtype()),
                 "a single channel cannot keep a floating zero point");
    return as_quantized(integers, {item(part(source.scales)).to<double>(),
                                   item(part(source.zero_points)).to<int64_t>()});
  }
  Tensor result = as_quantized(integers, {});
  TensorImpl::of(result).quantization = std::make_shared<Quantization>(
      per_channel(context, integers.shape(), part(source.scales), part(source.zero_points),
                  static_cast<int64_t>(*axis)));
  return result;
}

// A view keeps its input's parameters by itself, unless those are per channel.
void on_view(Context& context, const Operator& callee, Arguments arguments, Value* results) {
  const Tensor& self = first_tensor(context, arguments);
  const Quantization& source = quantization_of(self);
  if (!source.axis) return callee.row().invoke(context, arguments, results);
  LITEVM_CHECK(*source.axis < self.rank(), "shape {} has no channels along axis {}", self.shape(),
               *source.axis);
  Dims strides(self.rank());
  strides[*source.axis] = 1;
  const Tensor numbers = context.empty({self.size(*source.axis)}, DType::UInt8);
  Call call(arguments);
  Value channels;
  call[0] = numbers.view_with(self.shape(), strides, 0);
  call.run(context, callee, &channels);
  call[0] = as_integers(self);
  call.run(context, callee, results);

  const auto finish = [&](Value& view, const Value& numbered) {
    context.check_deadline();
    LITEVM_CHECK(&storage_of(numbered.as_tensor()) == &storage_of(numbers),
                 "this view would mix the channels of a tensor quantized per channel");
    view = with_channels(context, view.as_tensor(), numbered.as_tensor(), source);
  };
  if (!channels.is_list()) return finish(*results, channels);
  for (size_t i = 0; i < channels.as_list().size(); ++i)
    finish(results->as_list().items()[i], channels.as_list().items()[i]);
}

// The integers of each tensor under other parameters.
std::vector<Tensor> requantized(Context& context, const std::vector<Tensor>& tensors,
                                QParams qparams, bool is_fused) {
  std::vector<Tensor> parts;
  for (const Tensor& tensor : tensors) {
    const DType dtype = tensor.dtype();
    const QParams own = qparams_of(tensor);
    LITEVM_CHECK(dtype == tensors.front().dtype(), "All dtypes must be the same, got {} and {}",
                 tensors.front().dtype(), dtype);
    const auto requantize = [&](int64_t level) {
      const float real = is_fused ? dequantize_fused(level, own) : dequantize_value(level, own);
      return quantize_value(real, dtype, qparams);
    };
    parts.push_back(
        as_integers(own == qparams ? tensor : map_levels(context, tensor, qparams, requantize)));
  }
  return parts;
}

// For an operator that joins a list of tensors. The first gives its parameters.
void on_list(Context& context, const Operator& callee, Arguments arguments, Value* results) {
  using Tensors = litevm::detail::Boxing<std::vector<Tensor>>;
  const std::vector<Tensor> tensors = Tensors::unbox(context, arguments[0]);
  const QParams qparams = qparams_of(tensors.front());
  Call call(arguments);
  call[0] = Tensors::box(requantized(context, tensors, qparams, false));
  call.run(context, callee, results);
  results[0] = as_quantized(results[0].as_tensor(), qparams);
}

template <bool Relu>
Tensor cat_as(Context& context, const std::vector<Tensor>& tensors, int64_t dim,
              std::optional<double> scale, std::optional<int64_t> zero_point) {
  LITEVM_CHECK(!tensors.empty(), "expected a non-empty list of Tensors");
  const QParams first = qparams_of(tensors.front());
  const QParams qparams{scale.value_or(first.scale), zero_point.value_or(first.zero_point)};
  const bool joins_pixels =
      dim == 1 && std::all_of(tensors.begin(), tensors.end(), [](auto& each) {
        return each.rank() == 4 && each.is_contiguous(MemoryFormat::ChannelsLast);
      });
  const std::vector<Tensor> parts = requantized(context, tensors, qparams, joins_pixels);
  Tensor result = as_quantized(cat(context, {parts.begin(), parts.end()}, dim), qparams);
  if (joins_pixels) result = contiguous(context, result, MemoryFormat::ChannelsLast);
  if (!Relu) return result;
  return clamp_levels(context, {result, Activation::Reuse::Allowed},
                      {qparams.zero_point, limits_of(result.dtype()).high});
}

Tensor cat_as_first(Context& context, const std::vector<Tensor>& tensors, int64_t dim) {
  const auto rank = static_cast<int64_t>(tensors.front().rank());
  return cat_as<false>(context, tensors, rank == 4 && dim == -3 ? 1 : dim, {}, {});
}

template <bool Relu>
Tensor cat_out(Context& context, const std::vector<Tensor>& tensors, int64_t dim,
               const Tensor& out) {
  const QParams qparams = qparams_of(out);
  return store_out(context, out,
                   cat_as<Relu>(context, tensors, dim, qparams.scale, qparams.zero_point));
}

Tensor copy_of(Context& context, const Tensor& self, MaybeFormat format) {
  const MemoryFormat asked = format.value_or(MemoryFormat::Contiguous);
  return clone(context, self, asked == MemoryFormat::Preserve ? apparent_format(self) : asked);
}

Tensor empty_copy(Context& context, const Tensor& self, std::optional<DType> dtype,
                  creation::Strided, creation::OnCpu, creation::Unpinned, MaybeFormat format) {
  LITEVM_CHECK(dtype.value_or(self.dtype()) == self.dtype(),
               "a tensor like a {} one cannot have another dtype", self.dtype());
  const MemoryFormat asked = format.value_or(MemoryFormat::Preserve);
  return empty_like(context, self, self.dtype(),
                    asked == MemoryFormat::Preserve ? apparent_format(self) : asked);
}

// Floats are quantized with the destination's parameters. A quantized source brings its own.
Tensor assign(Context& context, const Tensor& self, const Tensor& source) {
  if (!is_quantized(source.dtype())) {
    LITEVM_CHECK(source.shape() == self.shape(),
                 "a quantized tensor of shape {} cannot be copied from shape {}", self.shape(),
                 source.shape());
    return store_out(context, self, quantize(context, source, self.dtype(), quantization_of(self)));
  }
  if (source.shape() == self.shape()) return store_out(context, self, source);
  const Dims strides = broadcast_strides(source.shape(), source.strides(), self.shape());
  qparams_of(source);
  return store_out(context, self, source.view_with(self.shape(), strides, source.offset()));
}

Tensor copy_from(Context& context, Activation self, const Tensor& source, bool /*non_blocking*/) {
  settle_layout(context, self.tensor);
  if (self.reuse == Activation::Reuse::Intended) return assign(context, self.tensor, source);
  return assign(context, empty_like(context, self.tensor, self->dtype()), source);
}

bool are_equal(Context& context, const Tensor& a, const Tensor& b) {
  const auto same = [&](const Tensor& left, const Tensor& right) {
    if (left.dtype() != right.dtype() || left.shape() != right.shape()) return false;
    const Tensor first = contiguous(context, left);
    const Tensor second = contiguous(context, right);
    const size_t size = storage_bytes(first.dtype(), first.shape(), first.strides());
    return std::equal(bytes_of(first), bytes_of(first) + size, bytes_of(second));
  };
  if (!same(a, b)) return false;
  const Quantization& left = quantization_of(a);
  const Quantization& right = quantization_of(b);
  if (left.axis != right.axis) return false;
  if (!left.axis) return qparams_of(a) == qparams_of(b);
  return same(left.scales, right.scales) && same(left.zero_points, right.zero_points);
}

// PyTorch has three kernels for this, which differ in where ties go.
Tensor mean_over(Context& context, const Tensor& self, const std::optional<Dims>& dims,
                 bool keepdim, std::optional<DType> dtype) {
  LITEVM_CHECK(dtype.value_or(self.dtype()) == self.dtype(),
               "the mean of a {} tensor cannot have another dtype", self.dtype());
  const QParams qparams = qparams_of(self);
  if (self.dtype() == DType::QUInt8 && self.rank() == 4 && dims == Dims{2, 3}) {
    const Dims shape =
        keepdim ? Dims{self.size(0), self.size(1), 1, 1} : Dims(self.shape().first(2));
    return adaptive_average(context, self, {1, 1}).view_with(shape, strides_for(shape), 0);
  }
  const Dims named = dims.value_or(Dims());
  const bool is_innermost =
      self.is_contiguous() && std::all_of(named.begin(), named.end(), [&](int64_t dim) {
        return wrap_dim(dim, self.rank()) + named.size() >= self.rank();
      });
  const Tensor source = is_innermost ? as_quantized(as_integers(self), {}) : self;
  const Tensor mean = call_plain(
      context, plain<"aten::mean.dim">(),
      {dequantize(context, source), litevm::detail::Boxing<Dims>::box(named), keepdim, Value()});
  Tensor result = quantize(context, mean, self.dtype(), qparams_of(source));
  set_qparams(result, qparams);
  return result;
}

Tensor mean_of_all(Context& context, const Tensor& self, std::optional<DType> dtype) {
  return mean_over(context, self, std::nullopt, false, dtype);
}

constexpr std::array kOwnRows{
    op<cat_as<false>>(
        "quantized::cat(Tensor[] qx, int dim, float? scale, int? zero_point) -> Tensor"),
    op<cat_as<true>>(
        "quantized::cat_relu(Tensor[] qx, int dim, float? scale, int? zero_point) -> Tensor"),
    op<cat_out<false>>("quantized::cat_out(Tensor[] qx, int dim, Tensor(a!) out) -> Tensor(a!)"),
    op<cat_out<true>>(
        "quantized::cat_relu_out(Tensor[] qx, int dim, Tensor(a!) out) -> Tensor(a!)"),
    for_quantized<cat_as_first>("aten::cat"),
    for_quantized<cat_as_first>("aten::concat"),
    for_quantized<cat_as_first>("aten::concatenate"),
    for_quantized<copy_of>("aten::clone"),
    for_quantized<empty_copy>("aten::empty_like"),
    for_quantized<copy_from>("aten::copy"),
    for_quantized<assign>("aten::copy_.Tensor"),
    for_quantized<are_equal>("aten::equal"),
    for_quantized<mean_over>("aten::mean.dim"),
    for_quantized<mean_of_all>("aten::mean"),
};

constexpr std::array kRows = join(
    kOwnRows,
    adapted<on_view, "aten::view", "aten::reshape", "aten::flatten.using_ints", "aten::select.int",
            "aten::slice.Tensor", "aten::narrow", "aten::squeeze", "aten::squeeze.dim",
            "aten::squeeze.dims", "aten::unsqueeze", "aten::chunk", "aten::split.Tensor",
            "aten::split", "aten::split.sizes", "aten::split_with_sizes", "aten::unbind.int">,
    adapted<on_list, "aten::stack", "aten::hstack", "aten::vstack", "aten::dstack">,
    adapted<on_integers, "aten::index.Tensor", "aten::index.Tensor_hacked_twin",
            "aten::index_select", "aten::flip", "aten::repeat", "aten::tile",
            "aten::repeat_interleave.self_int", "aten::repeat_interleave.self_Tensor", "aten::max",
            "aten::min", "aten::sort", "aten::sort.stable">,
    adapted<on_contiguous_integers, "aten::reflection_pad1d", "aten::reflection_pad2d",
            "aten::pixel_shuffle", "aten::pixel_unshuffle", "aten::max.dim", "aten::min.dim",
            "aten::topk">,
    adapted<on_order, "aten::argsort", "aten::argsort.stable">,
    adapted<storing<1>, "aten::fill.Scalar", "aten::fill.Tensor">,
    adapted<storing<2>, "aten::masked_fill.Scalar", "aten::masked_fill.Tensor",
            "aten::constant_pad_nd">,
    adapted<on_index_put, "aten::index_put", "aten::index_put.hacked_twin">,
    adapted<on_pad, "aten::pad">, adapted<on_channel_shuffle, "aten::channel_shuffle">,
    adapted<on_reals, "aten::eq.Scalar", "aten::eq.Tensor", "aten::ne.Scalar", "aten::ne.Tensor",
            "aten::lt.Scalar", "aten::lt.Tensor", "aten::le.Scalar", "aten::le.Tensor",
            "aten::gt.Scalar", "aten::gt.Tensor", "aten::ge.Scalar", "aten::ge.Tensor">,
    adapted<through_reals, "aten::std", "aten::std.dim", "aten::std.correction",
            "aten::grid_sampler", "aten::grid_sampler_2d">);

}  // namespace

std::shared_ptr<const Operator> find_plain(std::string_view name) {
  std::shared_ptr<const Operator> found = builtin_registry().find(std::string(name));
  LITEVM_CHECK(found != nullptr, "for a quantized tensor this needs {}, which this build lacks",
               name);
  return found;
}

Tensor call_plain(Context& context, const Operator& callee,
                  std::initializer_list<Value> arguments) {
  SmallVector<const Value*, 8> pointers;
  for (const Value& argument : arguments) pointers.push_back(&argument);
  Value result;
  callee.invoke(context, Arguments({pointers.data(), pointers.size()}), &result);
  settle_layout(context, result.as_tensor());
  return result.as_tensor();
}

void on_integers(Context& context, const Operator& callee, Arguments arguments, Value* results) {
  Call call(arguments);
  run_on_integers(context, callee, call, results);
}

void on_bytes(Context& context, const Operator& callee, Arguments arguments, Value* results) {
  const auto retyped = [](const Tensor& tensor, DType dtype) {
    const TensorImpl& impl = TensorImpl::of(tensor);
    return TensorImpl::make(impl.storage, dtype, impl.shape, impl.strides, impl.offset);
  };
  const Tensor& self = first_tensor(context, arguments);
  const QParams qparams = qparams_of(self);
  flip_of(self.dtype());
  Call call(arguments);
  call[0] = retyped(self, DType::UInt8);
  call.run(context, callee, results);
  settle_layout(context, results[0].as_tensor());
  results[0] = retyped(results[0].as_tensor(), self.dtype());
  set_qparams(results[0].as_tensor(), qparams);
}

}  // namespace litevm::quantized

namespace litevm {

extern constinit const OpTable quantized_plain_form_operators = selected<quantized::kRows>();

}  // namespace litevm
