// SIMD loops over adjacent float32 elements.
#pragma once

#include <litevm/system.h>

#include <array>
#include <cstddef>

namespace litevm::kernels {

constexpr size_t kMaxElementInputs = 4;

// `count` elements of each operand. `out` may be one of the inputs, but may not partly overlap one.
struct ElementBlock {
  void* out;
  std::array<const void*, kMaxElementInputs> in;
  size_t count;
};

using ElementLoop = void (*)(const ElementBlock& block);

// Each gives its loop for one target. A NaN in any input gives NaN.
ElementLoop abs_loop(SimdTarget target);
ElementLoop neg_loop(SimdTarget target);
ElementLoop relu_loop(SimdTarget target);
ElementLoop exp_loop(SimdTarget target);
ElementLoop expm1_loop(SimdTarget target);
ElementLoop log_loop(SimdTarget target);
ElementLoop log1p_loop(SimdTarget target);
ElementLoop sin_loop(SimdTarget target);
ElementLoop cos_loop(SimdTarget target);
ElementLoop log_sigmoid_loop(SimdTarget target);
ElementLoop sigmoid_loop(SimdTarget target);
ElementLoop tanh_loop(SimdTarget target);
ElementLoop erf_loop(SimdTarget target);
ElementLoop gelu_loop(SimdTarget target);
ElementLoop gelu_tanh_loop(SimdTarget target);
ElementLoop silu_loop(SimdTarget target);
ElementLoop mish_loop(SimdTarget target);
ElementLoop hardsigmoid_loop(SimdTarget target);
ElementLoop hardswish_loop(SimdTarget target);
ElementLoop square_loop(SimdTarget target);
ElementLoop cube_loop(SimdTarget target);
ElementLoop sqrt_loop(SimdTarget target);
ElementLoop rsqrt_loop(SimdTarget target);
ElementLoop reciprocal_loop(SimdTarget target);
ElementLoop floor_loop(SimdTarget target);
ElementLoop ceil_loop(SimdTarget target);
ElementLoop round_loop(SimdTarget target);
ElementLoop trunc_loop(SimdTarget target);

ElementLoop add_loop(SimdTarget target);
ElementLoop sub_loop(SimdTarget target);
ElementLoop mul_loop(SimdTarget target);
ElementLoop div_loop(SimdTarget target);
ElementLoop maximum_loop(SimdTarget target);
ElementLoop minimum_loop(SimdTarget target);

ElementLoop add_scaled_loop(SimdTarget target);  // in[0] + in[1] * in[2]
ElementLoop glu_loop(SimdTarget target);         // in[0] * sigmoid(in[1])
ElementLoop clamp_loop(SimdTarget target);       // min(max(in[0], in[1]), in[2])

// In these a NaN that is not chosen has no effect.
ElementLoop where_loop(SimdTarget target);        // in[0] != 0 ? in[1] : in[2]
ElementLoop masked_fill_loop(SimdTarget target);  // in[1] != 0 ? in[2] : in[0]
ElementLoop leaky_relu_loop(SimdTarget target);   // Of x and the slope.
ElementLoop softplus_loop(SimdTarget target);     // Of x, beta and threshold.
ElementLoop elu_loop(SimdTarget target);          // Of x, alpha, scale and input_scale.

// These write bools.
ElementLoop eq_loop(SimdTarget target);
ElementLoop ne_loop(SimdTarget target);
ElementLoop lt_loop(SimdTarget target);
ElementLoop le_loop(SimdTarget target);
ElementLoop gt_loop(SimdTarget target);
ElementLoop ge_loop(SimdTarget target);

}  // namespace litevm::kernels
