"""Expressions that call the operators of ExecuTorch's portable and quantized libraries.

Each group is exported as one program. An expression's variables are the tensors of `inputs`, and
`F`, `aten` and `qd` are torch.nn.functional, torch.ops.aten and torch.ops.quantized_decomposed.
"""

import torch


def inputs():
    generator = torch.Generator().manual_seed(0)

    def reals(*shape):
        return torch.randn(shape, generator=generator)

    def integers(low, high, *shape, dtype=torch.int64):
        return torch.randint(low, high, shape, generator=generator, dtype=dtype)

    return {
        "x": reals(2, 3, 4),
        "y": reals(3, 4),
        "z": reals(),
        "empty": reals(0, 4),
        "unit": reals(3, 4).sigmoid(),
        "odd": torch.tensor([0.5, -1.5, 2.5, 0.0, torch.inf, -torch.inf, torch.nan]),
        "d": reals(3, 4).double(),
        "h": reals(3, 4).half(),
        "i": integers(-9, 10, 3, 4),
        "j": integers(1, 5, 3, 4, dtype=torch.int32),
        "u": integers(0, 256, 3, 4, dtype=torch.uint8),
        "b": reals(3, 4) > 0,
        "c": reals(2, 1, 4) > 0,
        "rows": torch.tensor([2, 0]),
        "places": torch.tensor([[3, 0], [1, 2], [0, 1]]),
        "image": reals(2, 4, 6, 8),
        "volume": reals(1, 4, 3, 4, 5),
        "kernel": reals(4, 2, 3, 2),
        "v": reals(4),
        "grid": reals(2, 3, 5, 2) * 0.7,
        "q": integers(-128, 128, 3, 16, dtype=torch.int8),
        "packed": integers(0, 256, 3, 16, dtype=torch.uint8),
        "scales": reals(3).sigmoid() / 16,
        "group_scales": reals(3, 2).sigmoid() / 16,
        "zeros": integers(-5, 5, 3),
    }


def each(pattern, words):
    return [pattern.replace("$", word) for word in words.split()]


PORTABLE = {
    "unary": [
        *each("y.$()", "abs asinh atan ceil cos cosh erf exp expm1 floor neg relu round sigmoid"),
        *each("y.$()", "sign sin sinh tan tanh trunc"),
        *each("unit.$()", "acos asin atanh log log10 log1p log2 logit reciprocal rsqrt sqrt"),
        *each("odd.$()", "isinf isnan round abs logical_not"),
        *each("j.$()", "acosh sqrt sigmoid neg sign bitwise_not"),
        *("unit.logit(0.3)", "~b", "d.exp()", "z.cos()", "empty.tanh()"),
    ],
    "activations": [
        *("F.elu(y, 0.7)", "F.selu(y)", "F.gelu(y)", "F.gelu(y, approximate='tanh')"),
        *("F.glu(x)", "F.glu(x, 0)", "F.hardtanh(y, -0.5, 1)", "F.relu6(y * 9)"),
        *("F.leaky_relu(y, 0.2)", "y.clamp(min=0.1)", "y.clamp(max=0)", "i.clamp(-2, 3)"),
        *("i.clamp(-2.5, 3)", "x.clamp(y, unit)", "x.clamp(None, y)", "i.relu()"),
        *("x.softmax(1)", "x.log_softmax(-1)", "aten.native_dropout(y, 0.0, True)"),
    ],
    "arithmetic": [
        *each("torch.$(x, y)", "add sub mul div atan2 fmod remainder maximum minimum"),
        *each("torch.$(i, j)", "add mul div fmod floor_divide pow maximum"),
        *("torch.add(x, i, alpha=2.5)", "torch.sub(i, j, alpha=3)", "y * d", "u + u", "y + z"),
        *("x // y", "u % j", "b + b", "b * y", "y + 1", "i * 0.5", "empty + v", "unit ** y"),
        *each("torch.div(i, j, rounding_mode=$)", "'floor' 'trunc'"),
        "torch.div(x, y, rounding_mode='floor')",
    ],
    "numbers": [
        *each("aten.$.Scalar(y, 0.7)", "add sub mul div rsub fmod remainder"),
        *each("aten.$.Scalar(i, 3)", "add sub mul div rsub fmod"),
        *("aten.add.Scalar(i, 2, 3)", "aten.rsub.Scalar(y, 2, 0.5)", "aten.mul.Scalar(i, True)"),
        *each("aten.div.Scalar_mode(i, 4, rounding_mode=$)", "'floor' 'trunc'"),
        *("y ** 2", "unit ** -0.3", "j ** 3", "2 ** y", "2 ** j"),
    ],
    "logic": [
        *each("i.$(j)", "eq ne lt le gt ge"),
        *each("i.$(2)", "eq ne lt le gt ge"),
        *("x > y", "i < 0.5", "odd == odd", "b == c"),
        *each("i.bitwise_$(j)", "and or xor left_shift right_shift"),
        *each("i.bitwise_$(3)", "and or xor left_shift right_shift"),
        *each("b.logical_$(c)", "and or xor"),
        *("b & c", "u ^ u.flip(0)", "y.logical_and(i)", "torch.where(c, x, y)"),
        *("torch.where(b, i, y)", "torch.where(b, 1.5, y)", "x.masked_fill(b, -torch.inf)"),
        "i.masked_fill(b, 7)",
    ],
    "views": [
        *("aten.alias_copy(y)", "aten.detach_copy(y)", "aten.t_copy(y)"),
        *("x.permute(2, 0, -2)", "aten.transpose_copy(x, 0, -1)", "x.view(4, -1)", "z.view(1, 1)"),
        *("aten.view_copy(x.sin(), [-1])", "z.reshape(1).view([])", "c.expand(2, 3, -1)"),
        *("aten.squeeze_copy.dim(c, 1)", "aten.squeeze_copy.dim(c, 0)", "c.squeeze((0, 1))"),
        *("aten.squeeze_copy.dims(c, [])", "y.unsqueeze(-1)", "x[1]", "x[:, -1]", "x[..., 1::2]"),
        *("x[:, 2:1]", "x[:, -9:9]", "aten.slice_copy(x, 2, None, None, 3)", "x.diagonal(1, 2, 1)"),
        *("aten.narrow_copy(x, 2, 1, 2)", "aten.unfold_copy(x, 2, 2, 1)"),
        *("aten.as_strided_copy(x, [3, 3], [2, 5], 1)", "aten.as_strided_copy(x, [2], [7])"),
        "aten.as_strided_copy(aten.permute_copy(x, [2, 0, 1]), [3, 3], [2, 5])",
    ],
    "pieces": [
        *("aten.split_copy.Tensor(x, 3, 2)", "aten.split_copy.Tensor(i, 5)", "x.split([1, 2], 1)"),
        *("x.split([0, 4], -1)", "aten.unbind_copy(x, 1)", "aten.unbind_copy(b)[1]"),
        *("aten.unbind_copy(c, 1)", "torch.cat([x, x.neg()], 1)", "torch.cat([empty, y, i])"),
        *("torch.cat([y])", "torch.stack([y, unit], -1)", "torch.stack([z, z])"),
        *("x.repeat(2, 1, 1, 2)", "x.flip(0, 2)", "x.roll((1, -2), (1, 2))", "x.tril(1)"),
        *("i.tril(-1)", "F.pixel_shuffle(image, 2)", "F.pixel_unshuffle(image, 2)"),
    ],
    "padding": [
        *("F.pad(x, (1, 2, 0, 1), value=0.5)", "F.pad(i, (2, 0))", "F.pad(b, (0, 1), value=1)"),
        *each("aten.$_pad1d(x, [2, 1])", "reflection replication"),
        *each("aten.$_pad2d(image, [2, 1, 0, 3])", "reflection replication"),
        *each("aten.$_pad3d(volume, [2, 1, 0, 3, 1, 1])", "reflection replication"),
    ],
    "indexing": [
        *("x[:, rows]", "x[:, rows, rows]", "y[places % 3]", "image[rows // 2, :, rows]"),
        *("x.index_select(1, rows)", "y.gather(1, places)", "F.embedding(places % 3, y)"),
        *(
            "y.scatter(1, places, unit)",
            "i.scatter(1, places, 9)",
            "y.scatter_add(1, places, unit)",
        ),
        *("y.index_put((rows,), v)", "y.index_put((rows * 0,), v, accumulate=True)"),
        *("aten.index_put(x, [None, rows], z)", "y.masked_scatter(b, x)"),
        *("x.select_scatter(y, 0, -1)", "y.slice_scatter(unit[:, :2], 1, 1, None, 2)"),
        "y.slice_scatter(unit)",
    ],
    "creation": [
        *("torch.arange(5)", "torch.arange(2.5)", "torch.arange(1, 9, 3, dtype=torch.int32)"),
        *("torch.arange(1, 0, -0.25)", "torch.full((2, 3), 1.5)", "torch.full((), 7)"),
        *(
            "torch.full((2,), True)",
            "torch.full_like(i, 3)",
            "torch.full_like(i, 3, dtype=d.dtype)",
        ),
        *("torch.ones(2, 3)", "torch.zeros(3, dtype=torch.int16)", "torch.scalar_tensor(2)"),
        *("torch.scalar_tensor(2, dtype=torch.uint8)", "aten.fill.Scalar(i, 4)", "aten.copy(x, y)"),
        *("aten.fill.Tensor(y, z)", "torch.empty(0, 3)", "aten.copy(torch.empty(3, 4), y)"),
        *("torch.rand(2, 50).floor()", "torch.randn(2, 50, dtype=d.dtype).isnan()"),
    ],
    "conversion": [
        *each("(y * 9).to(torch.$)", "float64 float16 int64 int8 bool"),
        *("b.float()", "u.long()", "h.float()", "y.bfloat16().float()", "x.clone()"),
        "image.contiguous(memory_format=torch.channels_last)",
        "image.to(torch.float64, memory_format=torch.channels_last).contiguous()",
    ],
    "reductions": [
        *each("x.$((0, 2), True)", "sum mean amax amin any"),
        *each("x.$(1)", "sum mean amax argmax argmin max min prod cumsum var"),
        *each("x.$()", "sum mean max min amax argmax prod any"),
        *("x.sum([])", "b.sum(0)", "j.sum(1, dtype=torch.float64)", "j.prod(0)", "b.cumsum(1)"),
        *("aten.mean.default(x, dtype=torch.float64)", "b.any(1)", "aten.any.dims(b)", "z.sum()"),
        *("empty.sum(0)", "j.cumsum(0, dtype=torch.float32)", "x.max(-1, True)[1]", "i.amax(0)"),
        *("x.var((0, 1), correction=0)", "aten.var.dim(x, [2], False, True)", "odd.max()"),
        *("aten.var.correction(x)", "torch.var_mean(x, 1, correction=2, keepdim=True)"),
        *("x.topk(2)", "x.topk(1, 1, largest=False)"),
    ],
    "products": [
        *("y @ unit.t()", "x @ x.mT", "i @ i.t()", "torch.addmm(v, y.t(), unit)"),
        *("torch.addmm(z, y.t(), unit, beta=0.5, alpha=2)", "F.linear(x, y)"),
        *("F.linear(x, y, v[:3])", "aten._pdist_forward(y)", "aten._pdist_forward(y, 1.0)"),
        *("aten._cdist_forward(x, x.flip(2), 2.0, None)", "aten._cdist_forward(y, unit, 3.0, 2)"),
    ],
    "convolutions": [
        "F.conv2d(image, kernel, v, (2, 1), (1, 0), (1, 2), 2)",
        "F.conv2d(image[:, :2], kernel)",
        "F.conv1d(image[0, :, :2], kernel[..., 0], None, 2, 1)",
        "F.conv_transpose2d(image, kernel, v, 2, 1, (1, 0), 2)",
        "aten.convolution_backward(image[..., :4, :7], image, kernel, [4], [1, 1], [0, 0], [1, 1], "
        "False, [0, 0], 2, [True, True, True])",
    ],
    "pooling": [
        *("F.max_pool2d(image, 2)", "F.max_pool2d(image, 3, 2, 1, 1, True, True)"),
        *("F.avg_pool2d(image, 2)", "F.avg_pool2d(image, 3, 2, 1, True, False)"),
        *("F.avg_pool2d(image[0], (2, 3), divisor_override=5)", "F.adaptive_avg_pool2d(image, 5)"),
    ],
    "norms": [
        *("F.batch_norm(image, v, v.exp(), v, v)", "F.batch_norm(image, v, v.exp())"),
        "aten._native_batch_norm_legit.no_stats(image, v, None, True, 0.1, 1e-3)[0]",
        *("F.layer_norm(x, (3, 4))", "aten.native_layer_norm(x, [4], v, v, 1e-3)"),
        *("F.group_norm(image, 2)", "aten.native_group_norm(image, v, v, 2, 4, 48, 2, 1e-3)"),
    ],
    "resampling": [
        *("F.interpolate(image, (9, 5))", "F.interpolate(image, scale_factor=1.5)"),
        "F.interpolate(image, (9, 5), mode='bilinear', align_corners=True)",
        "F.interpolate(image, scale_factor=(2, 0.5), mode='bilinear')",
        "aten._upsample_bilinear2d_aa(image, [3, 4], False)",
        "F.grid_sample(image, grid, align_corners=False)",
        "F.grid_sample(image, grid, 'nearest', 'border', True)",
        "F.grid_sample(image, grid, 'bicubic', 'reflection', False)",
    ],
    "spectra": [
        *("torch.view_as_real(torch.fft.rfft(image))", "torch.fft.rfft2(image, norm='ortho')"),
        *("torch.fft.irfft(torch.fft.rfft(x))", "aten._conj_physical(torch.fft.rfft(y))"),
    ],
    "data_dependent": [
        *("b[0].nonzero()", "x.masked_select(b)", "x.masked_select(x > 99)"),
        "aten.repeat_interleave.Tensor(rows, output_size=2)",
    ],
}

# ExecuTorch's runtime does not give eager PyTorch's results for these, or has no kernel for them.
EAGER_ONLY = {
    "beyond_executorch": [
        *("i % j", "aten.remainder.Scalar(i, 3)"),  # It takes the sign of the dividend.
        "b.nonzero()",  # It ignores the dim order that the exporter gives the result.
        "aten.copy(torch.empty(image.shape, memory_format=torch.channels_last), image)",
        "aten.max_pool2d_with_indices_backward(image[..., :3, :4], image, [2, 2], [2, 2], [0, 0], "
        "[1, 1], False, F.max_pool2d(image, 2, return_indices=True)[1])",
        "aten.convolution_backward(image[..., :4, :7], image, kernel, None, [1, 1], [0, 0], "
        "[1, 1], False, [0, 0], 2, [False, True, False])[1]",
        *("F.conv3d(volume, kernel[..., None], v, groups=2)", "F.pad(x, (-1, 2))", "x.roll(5)"),
        "aten.as_strided_copy(image.contiguous(memory_format=torch.channels_last), [5], [3])",
    ],
}

HALVES = {
    "halves": [
        *each("h.$()", "abs exp sigmoid tanh relu sum amax argmax"),
        *("h + h", "h * 0.3", "h / j", "h > 0", "h @ h.t()", "h.softmax(1)", "F.gelu(h)"),
        *("F.layer_norm(h, (4,))", "torch.cat([h, h])", "torch.where(b, h, 2.0)", "h.mean(0)"),
        *("torch.full_like(h, 0.1)", "h[rows]"),
    ],
}

# Without dim orders, the exporter uses aten's own operators for these.
PLAIN_COPIES = {
    "copies": ["x.clone()", "i.float()", "y.to(torch.int16)", "aten.copy(torch.empty(3, 4), y)"],
}

INT8 = "-128, 127, torch.int8"
QUANTIZED = {
    "per_tensor": [
        f"qd.quantize_per_tensor(image, 0.02, 3, {INT8})",
        "qd.quantize_per_tensor(y, 0.02, 100, 0, 127, torch.uint8)",
        "qd.quantize_per_tensor(y, 2**-12, 0, -32768, 32767, torch.int16)",
        f"qd.dequantize_per_tensor(q, 0.02, -3, {INT8})",
        "qd.dequantize_per_tensor(j, 0.5, 0, -(2**31), 2**31 - 1, torch.int32)",
        f"qd.quantize_per_tensor.tensor(x, scales[:1].double(), zeros[:1], {INT8})",
        f"qd.dequantize_per_tensor.tensor(q, scales[:1].double(), zeros[:1], {INT8})",
        "qd.choose_qparams.tensor(x, -128, 127, 1e-7, torch.int8)",
        "qd.add(u, 0.02, 9, 0, 255, u.flip(0), 0.03, 120, 0, 255, 0.0437, 70, 0, 255)",
    ],
    "per_row": [
        f"qd.quantize_per_channel(x, scales.double(), zeros, 1, {INT8})",
        f"qd.dequantize_per_channel(q, scales.double(), zeros, 0, {INT8})",
        f"qd.dequantize_per_channel(q.t(), scales, None, -1, {INT8})",
        "qd.choose_qparams_per_token_asymmetric(x, torch.int8)",
        f"qd.quantize_per_token(y, scales.double()[:, None], zeros[:, None], {INT8})",
        f"qd.dequantize_per_token(q, scales.double()[:, None], zeros[:, None], {INT8}, y.dtype)",
    ],
    "integer_weights": [
        "qd.embedding_byte(q, scales, None, -128, 127, rows)",
        "qd.embedding_byte(packed, scales, zeros.float(), 0, 255, places % 3)",
        "qd.embedding_byte.dtype(q, group_scales, None, -128, 127, rows, dtype=torch.float32)",
        "qd.embedding_4bit(packed, scales, None, -8, 7, rows)",
        "qd.embedding_2bit(packed, scales, None, -2, 1, rows)",
        "qd.embedding_4bit.dtype(packed, j[:, :2].half(), None, -8, 7, rows, dtype=y.dtype)",
        "qd.embedding_2bit.dtype(packed, group_scales, group_scales, -2, 1, rows, dtype=y.dtype)",
        "qd.mixed_mm(y.t(), q, scales, None)",
        "qd.mixed_linear(image.view(-1, 16), q, scales, None)",
        "qd.mixed_linear(image.view(-1, 16), q, group_scales, None, torch.float32)",
    ],
}
