"""litevm.torch against torch.jit.mobile, and the parts of litevm that need a fresh export."""

import inspect
import io
import os
import re
import subprocess
from pathlib import Path
from typing import List, NamedTuple

import numpy as np
import pytest
import torch
from torch import Tensor, nn
from torch.jit import mobile
from torch.utils import bundled_inputs

import litevm
import litevm.torch
from oracle import assert_same, export

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "tests/fixtures/tools"
LITE_RUN = (
    Path(os.environ.get("LITEVM_BUILD_DIR", ROOT / "build/release")).resolve() / "bin/lite_run"
)
X = torch.tensor([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]])
WRONG = torch.ones(5)


class Box(NamedTuple):
    label: int
    corners: Tensor


class Offset(nn.Module):
    def forward(self, x: Tensor, by: int = 3):
        return x + by


class Methods(nn.Module):
    def __init__(self):
        super().__init__()
        self.offset = Offset()

    def forward(self, x: Tensor, scale: float = 0.5):
        return self.offset(x) * scale

    @torch.jit.export
    def views(self, x: Tensor):
        return x, x.transpose(0, 1), x[:, 1:], x[:0], x[0, 0]

    @torch.jit.export
    def box(self, x: Tensor):
        return Box(7, x)

    @torch.jit.export
    def devices(self, x: Tensor):
        return [x.device]

    @torch.jit.export
    def cast(self, x: Tensor, dtype: torch.dtype):
        return x.to(dtype)

    @torch.jit.export
    def row(self, x: Tensor, index: int):
        return x[index]

    @torch.jit.export
    def item(self, items: List[int], index: int):
        return items[index]

    @torch.jit.export
    def parse(self, text: str):
        return int(text)

    def check(self, n: int):
        if n < 0:
            raise ValueError("{} is negative".format(n))  # noqa: UP032
        assert n < 10, "too large"
        return n

    @torch.jit.export
    def checked(self, n: int):
        return self.check(n) + 1


class Product(nn.Module):
    def forward(self, a: Tensor, b: Tensor):
        return a * b


class Twins(nn.Module):
    def __init__(self):
        super().__init__()
        self.left = Product()
        self.right = Product()

    def second(self, a: Tensor, c: Tensor):
        return self.right(a, c)

    def forward(self, a: Tensor, b: Tensor, c: Tensor):
        return self.left(a, b) - self.second(a, c)


@torch.jit.interface
class Stage(nn.Module):
    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        pass


class Pluggable(nn.Module):
    stage: Stage

    def __init__(self):
        super().__init__()
        self.stage = Product()

    def forward(self, a: Tensor, b: Tensor):
        return self.stage.forward(a, b)


def load_both(data):
    return [each._load_for_lite_interpreter(io.BytesIO(data)) for each in (litevm.torch, mobile)]


def raised_by_both(subjects, action):
    """Our exception's text and PyTorch's, which must be of one class."""
    errors = []
    for subject in subjects:
        with pytest.raises(
            (RuntimeError, LookupError, ValueError, AttributeError, torch.jit.Error)
        ) as raised:
            action(subject)
        errors.append(raised.value)
    assert type(errors[0]) is type(errors[1])
    return [str(error) for error in errors]


def report_of(text):
    return text.partition("\n  \n  ")[2]


@pytest.fixture(scope="module")
def both():
    return load_both(export(Methods(), _save_mobile_debug_info=True))


@pytest.fixture
def ours(both):
    return both[0]


@pytest.mark.parametrize("debug", [False, True])
def test_every_way_of_calling_gives_pytorchs_tensor(debug):
    model, reference = load_both(export(Methods(), _save_mobile_debug_info=debug))
    for result in (model(X), model.forward(X), model.run_method("forward", X)):
        assert type(result) is Tensor
        assert torch.equal(result, reference(X))


def test_a_default_gives_way_to_an_argument_or_a_keyword(ours):
    assert torch.equal(ours(X), (X + 3) / 2)
    assert torch.equal(ours(X, 2.0), (X + 3) * 2)
    assert torch.equal(ours(scale=2.0, x=X), (X + 3) * 2)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.bool, torch.complex64])
def test_results_share_memory_and_have_pytorchs_strides(both, dtype):
    x = X.to(dtype)
    for got, want in zip(*(model.run_method("views", x) for model in both), strict=True):
        assert (got.dtype, got.shape, got.stride()) == (want.dtype, want.shape, want.stride())
        assert got.data_ptr() == want.data_ptr()


def test_named_tuples_and_devices_are_pytorchs(both):
    got, want = (model.run_method("box", X) for model in both)
    assert (type(got).__name__, got._fields) == (type(want).__name__, want._fields)
    assert_same(got, want)
    assert [model.run_method("devices", X) for model in both] == [[torch.device("cpu")]] * 2


@pytest.mark.parametrize(
    "dtype", [torch.uint8, torch.int64, torch.complex128, torch.bool, torch.bfloat16]
)
def test_a_dtype_is_an_argument(ours, dtype):
    assert ours.run_method("cast", X, dtype).dtype == dtype


def test_bundled_inputs_are_found_and_run():
    script = torch.jit.script(Offset())
    assert load_both(export(script))[0].find_method("get_all_bundled_inputs") is False
    bundled_inputs.augment_model_with_bundled_inputs(script, [(X, 1)])
    model, _ = load_both(export(script))
    assert model.find_method("get_all_bundled_inputs") is True
    (arguments,) = model.run_method("get_all_bundled_inputs")
    assert torch.equal(model(*arguments), X + 1)


def test_the_operator_list_is_pytorchs(both):
    assert litevm.torch._export_operator_list(both[0]) == mobile._export_operator_list(both[1])


@pytest.mark.parametrize("location", [None, "cpu", torch.device("cpu")])
def test_a_model_loads_from_a_path_or_an_open_file(location):
    path = FIXTURES / "bundled.ptl"
    with path.open("rb") as file:
        for source in (path, str(path), file):
            model = litevm.torch._load_for_lite_interpreter(source, map_location=location)
            assert isinstance(model, litevm.torch.LiteScriptModule)
            assert torch.equal(model(X, 2), X * 2)


@pytest.mark.parametrize(
    "arguments",
    [(FIXTURES / "absent.ptl",), ("",), (str(FIXTURES),), (b"PK",), (FIXTURES / "echo.ptl", 0)],
)
def test_misuse_of_the_loader_raises_what_pytorch_raises(arguments):
    got, want = raised_by_both(
        (litevm.torch, mobile), lambda each: each._load_for_lite_interpreter(*arguments)
    )
    assert got == want


def test_only_the_cpu_is_a_location():
    with pytest.raises(RuntimeError, match=r"only on the CPU.*'cuda:0'"):
        litevm.torch._load_for_lite_interpreter(FIXTURES / "echo.ptl", "cuda:0")


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("unsupported.ptl", "Following ops cannot be found: [example::mystery]."),
        ("torchscript.pt", "PytorchStreamReader failed locating file bytecode.pkl"),
        ("noise.png", "PytorchStreamReader failed reading zip archive"),
    ],
)
def test_a_failure_to_load_starts_with_pytorchs_words(name, words):
    for source in (lambda: FIXTURES / name, lambda: io.BytesIO((FIXTURES / name).read_bytes())):
        texts = raised_by_both(
            (litevm.torch, mobile),
            lambda each, source=source: each._load_for_lite_interpreter(source()),
        )
        assert all(text.startswith(words) for text in texts), texts


@pytest.mark.parametrize(
    ("call", "pattern"),
    [
        (("absent",), r"Method 'absent' is not defined\.$"),
        (
            ("forward", X, 1.0, 2),
            r"Expected at most 3 argument\(s\) for operator '\S*forward', "
            r"but received 4 argument\(s\)\.",
        ),
        (
            ("forward", X, "a"),
            r"\S*forward\(\) Expected a value of type '.+' for argument 'scale' "
            r"but instead found type '.+'\.",
        ),
        (("item", ["a"], 0), r"\S*item\(\) Expected a value of type '.+' for argument 'items'"),
        (("forward", range(2)), r"Tracer cannot infer type of range\(0, 2\)"),
        (("forward",), r".*(Expected Tensor|missing a value for argument 'x')"),
    ],
)
def test_a_wrong_call_starts_with_pytorchs_words(call, pattern):
    models = load_both(export(Methods()))
    # A wrong call crashes PyTorch unless one of its operators has failed before.
    raised_by_both(models, lambda model: model.run_method("row", X, 2))
    for text in raised_by_both(models, lambda model: model.run_method(*call)):
        assert re.match(pattern, text), text


@pytest.mark.parametrize("n", [-1, 10])
def test_a_raise_or_an_assert_in_a_called_method_is_a_bare_script_error(both, n):
    got, want = raised_by_both(both, lambda model: model.run_method("checked", n))
    assert got == want


@pytest.mark.parametrize("call", [("row", X, 2), ("item", [1], 1), ("parse", "one")])
def test_index_and_value_errors_have_a_report_where_pytorchs_do(both, call):
    got, want = raised_by_both(both, lambda model: model.run_method(*call))
    assert report_of(got) == report_of(want)


@pytest.mark.parametrize("prepare", [torch.jit.script, lambda m: torch.jit.trace(m, (X, X, X))])
@pytest.mark.parametrize(("side", "arguments"), [("left", (X, WRONG, X)), ("right", (X, X, WRONG))])
def test_a_failing_operator_has_pytorchs_hierarchy_and_source_lines(prepare, side, arguments):
    models = load_both(export(prepare(Twins()), _save_mobile_debug_info=True))
    got, want = raised_by_both(models, lambda model: model(*arguments))
    assert f"{side}(Product)::forward.aten::mul" in got
    assert report_of(got) == report_of(want)


def test_a_report_follows_a_call_through_an_interface():
    torch._C._enable_mobile_interface_call_export()
    models = load_both(export(Pluggable(), _save_mobile_debug_info=True))
    got, want = raised_by_both(models, lambda model: model(X, WRONG))
    assert got.count("<--- HERE") == 2
    assert report_of(got) == report_of(want)


def test_without_debug_records_a_report_names_the_operator_and_no_file():
    got, _ = raised_by_both(load_both(export(Twins())), lambda model: model(X, WRONG, X))
    assert "aten::mul" in report_of(got)
    assert Path(__file__).name not in got


@pytest.fixture
def twins_path(tmp_path):
    path = tmp_path / "twins.ptl"
    path.write_bytes(export(Twins(), _save_mobile_debug_info=True))
    return path


def error_of_twins(source):
    with pytest.raises(litevm.Error) as raised:
        litevm.load(source)(X, X, WRONG)
    return raised.value


def test_an_error_holds_its_site_in_parts(twins_path):
    error = error_of_twins(twins_path)
    assert (error.method, error.module_path) == ("forward", "right")
    assert error.traceback.startswith(f"Module hierarchy:{error.hierarchy}\n")
    functions = (Twins.forward, Twins.second, Product.forward)
    lines = [inspect.getsourcelines(function)[1] + 1 for function in functions]
    assert [(frame.file, frame.line) for frame in error.frames] == [(__file__, n) for n in lines]
    assert (error.frames[-1].function, error.frames[-1].code) == ("forward", "a * b")


@pytest.mark.parametrize("strip_debug", [False, True])
def test_saving_keeps_the_debug_records_unless_told_not_to(twins_path, strip_debug):
    file = io.BytesIO()
    litevm.load(twins_path).save(file, strip_debug=strip_debug)
    assert len(error_of_twins(file.getvalue()).frames) == (0 if strip_debug else 3)


def test_lite_run_prints_a_traceback_line_by_line(twins_path):
    command = [LITE_RUN, twins_path, "randn:2x3", "randn:2x3", "randn:5"]
    printed = subprocess.run(command, capture_output=True, text=True).stderr
    assert error_of_twins(twins_path).traceback in printed


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.features = nn.Sequential(nn.Conv2d(2, 2, 3, padding=1), nn.BatchNorm2d(2))
        self.relu = nn.ReLU(inplace=True)
        self.head = nn.Linear(4, 3)

    def forward(self, x: Tensor):
        return self.head(self.relu(self.relu(self.features(x)) - x))


def test_the_documented_recipe_finds_the_first_layer_that_differs(tmp_path, monkeypatch, capsys):
    page = (ROOT / "docs/command-line.md").read_text()
    section = page[page.index("### Finding the first layer that differs") :]
    command, recipe = re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)[:2]
    monkeypatch.chdir(tmp_path)
    model = Residual().eval()
    Path("model.ptl").write_bytes(export(model, _save_mobile_debug_info=True))
    np.save("input.npy", torch.randn(1, 2, 4, 4).numpy())
    subprocess.run([LITE_RUN, *command.split()[1:]], check=True, capture_output=True)

    model.features[1].bias.data += 0.25
    exec(recipe, {"model": model})
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert [key.split("/")[1] for key, _ in rows] == [
        "features.0",
        "features.1",
        "relu",
        "relu",
        "head",
    ]
    assert [float(error) for _, error in rows[:2]] == pytest.approx([0, 0.25], abs=1e-5)


def test_an_executorch_program_loads_unless_its_weights_are_elsewhere():
    folder = ROOT / "tests/fixtures/pte"
    model = litevm.torch._load_for_lite_interpreter(folder / "add.pte")
    assert_same(model(X[:, :2], X[:, 1:]), X[:, :2] + X[:, 1:])
    external = folder / "net_external.pte"
    for source in (external, io.BytesIO(external.read_bytes())):
        with pytest.raises(RuntimeError, match=r"^cannot load .* in a \.ptd file"):
            litevm.torch._load_for_lite_interpreter(source)
