"""Nothing shows that the optimiser keeps images channels-last: see core/layout.h.

Each seeded program mixes convolutions, slices, views and in-place writes, and returns values,
strides, offsets and whole storages.
"""

import random

import pytest
import torch

from oracle import Pair

# In these, {a} is any image so far, {b} one that broadcasts to it, and {c} its number of channels.
SLICES = [
    "{a}[:, {low}:{high}]",
    "{a}[:, {low}:{high}, :, :]",
    "{a}.narrow(1, {low}, {high} - {low})",
    "{a}.chunk(2, 1)[0]",
    "{a}.chunk(2, 1)[-1]",
    "{a}.chunk(3, -3)[-1]",
    "{a}.split([{low}, {c} - {low}], 1)[1]",
    "{a}.tensor_split(2, 1)[0]",
    "{a}.detach()",
]
VIEWS = [
    "{a}[:, ::2]",
    "{a}[:, :, 1:]",
    "{a}[-1:]",
    "{a}.transpose(2, 3)",
    "{a}.flatten(2).unflatten(2, [{a}.size(2), -1])",
    "{a}.unflatten(1, [2, -1]).transpose(1, 2).contiguous().view({a}.shape)",
]
WRITES = [
    "{a}.mul_(-0.5)",
    "{a}.relu_()",
    "{a}.add_({b})",
    "{a}.copy_({b})",
    "{a}.fill_(0.25)",
    "torch.add({b}, {a}, out={a})",
    "{a}.cumsum_(1)",
]
FUNCTIONS = [
    "{a} + {b}",
    "{b} * {a}.sigmoid()",
    "{a} * {a}.mean([2, 3], True).sigmoid()",
    "{a} - {a}.mean(1, True)",
    "torch.where({b} > 0, {a}, 1.0)",
    "torch.nn.functional.hardtanh({a})",
    "torch.ones_like({a})",
    "{a}.clone()",
    "{a}.contiguous()",
    "{a}.contiguous(memory_format=torch.channels_last)",
    "{a}.double().float()",
    "torch.cat([{a}, {b}, {a}], 1)",
    "torch.cat([{a}, {b}], 3)",
    "torch.max_pool2d({a}, 3, 2, 1)",
    "torch.max_pool2d({a}, 5, 1, 2)",
    "torch.nn.functional.avg_pool2d({a}, 3, 1, 1, False, False)",
    "torch.nn.functional.avg_pool2d({a}, 2, 2, 0, True)",
    "{a} + torch.nn.functional.adaptive_avg_pool2d({a}, 1)",
    "torch.nn.functional.interpolate({a}, scale_factor=2.0)",
    "torch.nn.functional.interpolate({a}, size=[21, 22], mode='bilinear')",
    "torch.nn.functional.pad({a}, [1, 0, 2, 1], value=0.5)",
    "torch.nn.functional.pad({a}, [0, 0, 0, 0])",
    "torch.nn.functional.pad({a}, [-1, 1, 0, 0, 1, -1])",
    "torch.nn.functional.pad({a}, [1, 1, 0, 1], mode='replicate')",
    "torch.channel_shuffle({a}, 2)",
    "torch.softmax({a}, 1)",
    "torch.batch_norm({a}, {mean}, {mean}, {mean}, {variance}, False, 0.1, 1e-5, False).relu()",
]
LAYERS = [
    "torch.conv2d({a}, {weight}, None, 1, {padding})",
    "torch.conv2d({a}, {same_weight}, {mean}, 1, {padding}) + {b}",
    "torch.conv2d({a}, {depthwise}, None, 1, 1, 1, {c}).relu()",
]
QUERIES = "{a}.stride() + [{a}.storage_offset(), int({a}.is_contiguous())]"


def offsets(tensor):
    everything = torch.arange(tensor.untyped_storage().nbytes() // tensor.element_size())
    return everything.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())


def is_undefined_write(a, b):
    """PyTorch refuses a partial overlap only if both tensors are dense."""
    if a.untyped_storage().data_ptr() != b.untyped_storage().data_ptr() or a.is_set_to(b):
        return False
    are_dense = a.is_contiguous() and b.is_contiguous()
    return not are_dense and bool(torch.isin(offsets(a), offsets(b)).any())


class Program:
    """Runs each line in PyTorch as it is drawn, to learn the shapes and drop lines that fail."""

    def __init__(self, seed):
        self.draw = random.Random(seed)
        torch.manual_seed(seed)
        self.module = type("Relaid", (torch.nn.Module,), {})().eval()
        self.image = torch.randn(self.draw.choice([1, 1, 2]), 3, *self.draw.sample(range(3, 9), 2))
        self.values = {"x": self.image.clone()}
        self.lines = ["facts: List[List[int]] = []"]
        self.add(LAYERS[0])
        del self.values["x"]
        for _ in range(14):
            tables = [SLICES, VIEWS, WRITES, FUNCTIONS, LAYERS]
            self.add(self.draw.choice(self.draw.choices(tables, [8, 1, 4, 8, 4])[0]))

    def constant(self, tensor):
        name = f"constant{len(self.module._buffers)}"
        self.module.register_buffer(name, tensor)
        return f"self.{name}"

    def add(self, template):
        draw, values = self.draw, self.values
        a = draw.choice(list(values)[-4:])
        batch, c, *size = values[a].shape
        fits = [(batch, c, *size), (batch, 1, *size)]
        b = draw.choice([name for name, value in values.items() if value.shape in fits])
        if template in WRITES and is_undefined_write(values[a], values[b]):
            return
        low = draw.randrange(c)
        fields = {"a": a, "b": b, "c": c, "low": low, "high": draw.randint(low + 1, c)}
        side = draw.choice([1, 3])
        fields["padding"] = side // 2
        constants = {
            "weight": torch.randn(draw.choice([4, 6, 19, 40]), c, side, side) / side / c**0.5,
            "same_weight": torch.randn(c, c, side, side) / side / c**0.5,
            "depthwise": torch.randn(c, 1, 3, 3) / 3,
            "mean": torch.randn(c),
            "variance": torch.rand(c) + 1,
        }
        # With one channel, the strides of a convolution depend on which library PyTorch picks.
        if template in LAYERS and c == 1:
            return
        fields |= {k: self.constant(v) for k, v in constants.items() if f"{{{k}}}" in template}
        expression = template.format(**fields)
        try:
            value = eval(expression, {"torch": torch, "self": self.module}, values)
        except RuntimeError:
            return
        if not 0 < value.numel() < 50_000 or min(value.shape[2:]) < 2:
            return
        name = f"v{len(self.lines)}"
        values[name] = value
        self.lines.append(f"{name} = {expression}")
        self.lines.append(f"facts.append({QUERIES.format(a=name)})")

    def source(self):
        results = []
        for name in self.draw.sample(list(self.values), min(3, len(self.values))):
            value = self.values[name]
            size = value.untyped_storage().nbytes() // value.element_size()
            results += [name, f"{name}.as_strided([{size}], [1], 0)"][: self.draw.randint(1, 2)]
        lines = [*self.lines, f"return facts, [{name}, {', '.join(results)}]"]
        return "def run(self, x):\n" + "".join(f"  {line}\n" for line in lines)


@pytest.mark.parametrize("seed", range(60))
def test_random_programs(seed):
    program = Program(seed)
    source = program.source()
    print(source)
    module = torch.jit.script(program.module)
    module.define(source)
    want = Pair(module).check("run", program.image)
    assert isinstance(want, tuple), want


def after_convolution(body):
    """A method that runs `body` on `y`, a relaid image of four channels."""
    module = type("Convolved", (torch.nn.Module,), {})().eval()
    module.register_buffer("weight", torch.randn(4, 3, 1, 1))
    module = torch.jit.script(module)
    module.define(
        f"def run(self, x, low: int, high: int):\n  y = torch.conv2d(x, self.weight)\n  {body}\n"
    )
    return Pair(module)


@pytest.mark.parametrize(
    "body",
    [
        "y[:, 1:].add_(y[:, :-1])",
        "y[:, 1:].copy_(y[:, :-1])",
        "y.mul_(y[:, :1])",
        "y[:, :2].add_(y[:, 2:])",
        "y[:, :2].add_(y[:, :2])",
        "y[:, 2:].resize_([1, 2, 3, 5]).zero_()",
        "y[:, 2:2].zero_()",
        "y[:, 1:3].transpose_(2, 3).add_(1)",
    ],
)
def test_writes_through_slices(body):
    after_convolution(f"{body}\n  return y").check("run", torch.randn(1, 3, 4, 5), 0, 0)


@pytest.mark.parametrize(
    "expression",
    [
        "s.abs()",
        "s.neg_()",
        "s.pow_(2)",
        "s > 0",
        "torch.nn.functional.leaky_relu(s)",
        "torch.nn.functional.gelu(s)",
        "torch.nn.functional.logsigmoid(s)",
        "torch.nan_to_num(s)",
        "s.masked_fill(s > 0, 1.0)",
        "torch.prelu(s, torch.ones([1]))",
        "s.half()",
        "s.to(memory_format=torch.contiguous_format)",
        "torch.zeros_like(s)",
        "s.clone(memory_format=torch.contiguous_format)",
        "torch.ops.aten.copy(s, s * 2)",
        "torch.fill(s, 2.0)",
        "s.index_fill(2, torch.ones([1], dtype=torch.long), 1.0)",
        "torch.dropout(s, 0.5, False)",
        "s.sum(1, True)",
        "s.mean([2, 3], True)",
        "s.amax([2, 3], True)",
        "s.argmax(1, True)",
        "s.var([2, 3], False, True)",
        "s.cumsum(2)",
        "s.log_softmax(3)",
        "torch.layer_norm(s, [5])",
        "torch.rms_norm(s, [5], None, 1e-5)",
        "torch.group_norm(s, 1)",
        "torch.nn.functional.instance_norm(s)",
        "torch.nn.functional.adaptive_avg_pool2d(s, [3, 2])",
        "torch.nn.functional.adaptive_avg_pool2d(s, 1)",
        "torch.nn.functional.avg_pool2d(s, 2, 1, 1, False, True, 3)",
        "torch.nn.functional.avg_pool3d(s, 1)",
        "torch.nn.functional.interpolate(s, size=[3, 7], mode='bicubic')",
        "torch.nn.functional.pad(s, [1, 1, 1, 1], mode='reflect')",
        "torch.nn.functional.pad(s, [-1, 0])",
        "torch.grid_sampler(s, torch.full([s.size(0), 2, 2, 2], 0.3), 0, 0, False)",
        "torch.conv_transpose2d(s, torch.ones([s.size(1), 2, 2, 2]), None, 2)",
        # The stride of a depth of 1 is not PyTorch's, with or without the optimiser.
        "torch.conv3d(s, torch.ones([2, s.size(0), 1, 2, 2])).squeeze(1)",
        "torch.nn.functional.linear(s, torch.ones([2, 5]))",
        "torch.cat([s, s])",
        "torch.quantize_per_tensor(s, 0.125, 3, torch.quint8).dequantize()",
    ],
)
def test_operators_on_slices(expression):
    pair = after_convolution(
        f"s = y[:, low:high]\n  r = {expression}\n  return r, y, {QUERIES.format(a='r')}"
    )
    for batch, low, high in [(1, 0, 2), (1, 1, 4), (2, 1, 3), (1, 2, 3), (2, 0, 1)]:
        want = pair.check("run", torch.randn(batch, 3, 4, 5), low, high)
        assert isinstance(want, tuple), want
