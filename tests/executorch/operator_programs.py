"""The programs that test_operators.py runs: the tables of expressions, and what needs a module."""

import functools
import importlib
import math
import operator

import torch
from torch import nn
from torch.export import Dim
from torch.utils._pytree import tree_leaves

import operator_cases
from exporting import export

aten = torch.ops.aten

# ExecuTorch has kernels for these, but the exporter decomposes them unless it is told not to.
PRESERVED = [
    operator.attrgetter(name if "." in name else f"{name}.default")(aten)
    for name in """
        _cdist_forward _conj_physical _upsample_bilinear2d_aa alias_copy arange detach_copy elu
        fill.Scalar fill.Tensor floor_divide glu grid_sampler_2d linear logit
        masked_fill.Scalar masked_scatter narrow_copy ones pixel_shuffle pixel_unshuffle
        reflection_pad1d reflection_pad2d reflection_pad3d replication_pad1d replication_pad2d
        replication_pad3d roll rsub.Scalar split_copy.Tensor squeeze_copy.dim stack t_copy
        transpose_copy.int tril unbind_copy.int unfold_copy var.dim var.correction
        var_mean.correction select_scatter zeros
    """.split()  # noqa: SIM905
]


def evaluate(expression, tensors):
    spaces = {"F": nn.functional, "aten": aten, "qd": torch.ops.quantized_decomposed}
    return eval(expression, {"torch": torch, **spaces, **tensors})


def export_expressions(expressions, **options):
    used = {name for each in expressions for name in compile(each, "", "eval").co_names}
    tensors = {name: tensor for name, tensor in operator_cases.inputs().items() if name in used}
    names = list(tensors)

    def forward(*args):
        variables = dict(zip(names, args, strict=True))
        return tree_leaves([evaluate(each, variables) for each in expressions])

    return export(forward, tuple(tensors.values()), **options)


@functools.cache
def define_quantized_operators():
    """ExecuTorch declares these three, and can export them only once they have a meaning."""
    importlib.import_module("executorch.exir.passes._quant_patterns_and_replacements")
    qd = torch.ops.quantized_decomposed

    def real(weight, scales):
        return (weight.view(*scales.shape, -1) * scales[..., None]).view(weight.shape)

    def add(a, *rest):
        left = qd.dequantize_per_tensor(a, *rest[:4], a.dtype)
        right = qd.dequantize_per_tensor(*rest[4:9], a.dtype)
        return qd.quantize_per_tensor(left + right, *rest[9:], a.dtype)

    for name, meaning in {
        "add": add,
        "mixed_mm": lambda x, weight, scales, _: x @ real(weight, scales),
        "mixed_linear": lambda x, weight, scales, *_: x @ real(weight, scales).t(),
    }.items():
        torch.library.impl(f"quantized_decomposed::{name}", "default", meaning)


def with_quantized_operators(module):
    define_quantized_operators()
    return module


def sizes(x):
    n = x.size(0)
    third = n / 3
    numbers = [n + 2, 7 - n, n * n, -n, n // 3, n % 3, torch.sym_max(n, 4), torch.sym_min(n, 4)]
    numbers += [math.ceil(third), round(n / 2), math.trunc(third), torch.sym_int(third * 2)]
    numbers += [x.numel(), torch.sym_ite(n > 4, n, n * 2)]
    truths = [n == 5, n < 5, n <= 5, n > 5, n >= 5, torch.sym_not(n == 5)]
    return numbers, truths, x * third, x + torch.sym_float(n), torch.arange(n * 2).view(2, n) + 1


def export_sizes():
    calls = [(torch.randn(n, 3),) for n in (5, 3, 8)]
    return export(sizes, calls, ({0: Dim("n", min=2, max=9)},))


def items(whole, real, flag):
    a, b = whole[0].item(), whole[1].item()
    return a // b, a % b, a * real.item(), torch.sym_ite(flag.item(), a, b), real * a


def export_items(*pairs):
    calls = [(torch.tensor(pair), torch.tensor(0.75), torch.tensor(pair[0] > 7)) for pair in pairs]
    return export(items, calls)


class Table(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("rows", torch.zeros(4, 3))
        self.register_buffer("total", torch.zeros(1, 3))

    def forward(self, index, row):
        self.rows.index_put_((index,), row)
        self.total += row
        return self.rows * self.total


def export_writes():
    calls = [(torch.tensor([i]), torch.randn(1, 3)) for i in (2, 0, 2)]
    config = {"run_reinplace_pass": True}
    return export(Table(), calls, config=config, initialized=["rows", "total"])


def doubled_rows(x):
    from functorch.experimental import control_flow

    return control_flow.map(lambda row: row * 2, x)


def retarget(graph_module):
    """A pass that puts in the operators which only a backend's own passes would."""
    from executorch.exir.dialects._ops import ops
    from torch.fx.passes.infra.pass_base import PassResult

    importlib.import_module("executorch.exir.passes._device_copy_ops_registry")
    edge = ops.edge.aten
    copies = [edge.lift_fresh_copy, ops.edge.et_copy._h2d_copy, ops.edge.et_copy._d2h_copy]
    for node in graph_module.graph.nodes:
        if node.target == edge.alias_copy.default:
            node.target = copies.pop(0).default
        elif node.target == edge._native_batch_norm_legit_no_training.default:
            node.target = edge._native_batch_norm_legit.default
            node.insert_arg(5, False)
        elif node.target == aten.sym_size.int:
            node.target, node.args = aten.sym_numel.default, node.args[:1]
        elif node.target == math.trunc:
            node.target = torch.sym_int
    graph_module.recompile()
    return PassResult(graph_module, True)


def export_retargeted(copies):
    def forward(x, image, v):
        normal = nn.functional.batch_norm(image, v, v.exp(), v, v)
        for _ in range(copies):
            normal = aten.alias_copy(normal) + 1
        return normal, x * math.trunc(x.size(0) / 2)

    calls = [(torch.randn(n), torch.randn(2, 4, 3, 3), torch.randn(4)) for n in (5, 8)]
    dynamic_shapes = {0: Dim("n", min=2, max=9)}, None, None
    options = {"edge_config": {"preserve_ops": PRESERVED}, "config": {"passes": [retarget]}}
    return export(forward, calls, dynamic_shapes, **options)


def tables(groups, **options):
    return {
        name: functools.partial(export_expressions, expressions, **options)
        for name, expressions in groups.items()
    }


PROGRAMS = {
    **tables(operator_cases.PORTABLE, edge_config={"preserve_ops": PRESERVED}),
    **tables(operator_cases.EAGER_ONLY),
    **tables(operator_cases.HALVES),
    **tables(operator_cases.PLAIN_COPIES, edge_config={"_skip_dim_order": True}),
    **tables(operator_cases.QUANTIZED, prepare=with_quantized_operators),
    "sizes": export_sizes,
    "items": functools.partial(export_items, (7, 2), (9, 3), (0, 5)),
    "negative_items": functools.partial(export_items, (7, 2), (-7, 2), (8, -3), (-7, -2)),
    "retargeted": functools.partial(export_retargeted, 1),
    "device_copies": functools.partial(export_retargeted, 3),
    "writes": export_writes,
    "map": lambda: export(doubled_rows, (torch.randn(3, 2),)),
}
