"""Backends and their choice. tests/tools/test_tuning.py has what needs a tuning file."""

import multiprocessing
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import litevm

FIXTURES = Path(__file__).parents[1] / "fixtures"
PTE = FIXTURES / "pte"
NET = PTE / "net.pte"
IMAGE, SCORES = np.load(PTE / "net_input.npy"), np.load(PTE / "net_output.npy")


def assert_runs_the_net(model):
    assert_allclose(model(IMAGE), SCORES, atol=1e-5)


def profiled(model):
    with model.profile() as profile:
        model(IMAGE)
    return [event.name for event in profile.events if not event.is_call]


def test_a_full_build_has_three_backends():
    assert litevm.backend_names() == ["native", "reference", "xnnpack"]


@pytest.mark.parametrize("backend", litevm.backend_names())
@pytest.mark.parametrize("name", ["net", "net_xnnpack"])
def test_each_backend_gives_pytorchs_result(name, backend):
    model = litevm.load(PTE / f"{name}.pte", backend=backend)
    assert model.backend == backend
    assert_runs_the_net(model)


def test_the_profile_shows_what_xnnpack_ran():
    taken = [name for name in profiled(litevm.load(NET, backend="xnnpack")) if "xnnpack: " in name]
    assert taken == [
        "xnnpack: aten::convolution + aten::batch_norm + aten::relu",
        "xnnpack: aten::linear",
    ]
    assert not any("xnnpack" in name for name in profiled(litevm.load(NET)))


def test_the_reference_fuses_nothing_and_has_portable_kernels():
    model = litevm.load(NET, backend="reference")
    assert model.simd == "portable"
    assert not any("+" in name for name in profiled(model))
    fastest = litevm.simd_targets()[0]
    assert litevm.load(NET, backend="reference", simd=fastest).simd == fastest


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"backend": "cuda"}, "'cuda' is not in this build, which has: native, reference, xnnpack"),
        ({"backend": "auto"}, "only for choose_backend"),
        ({"backend": "xnnpack", "optimize": False}, "'xnnpack' needs the optimiser"),
    ],
)
def test_loading_never_falls_back_on_another_backend(options, cause):
    with pytest.raises(litevm.Error, match=cause):
        litevm.load(NET, **options)


def test_modules_of_one_program_run_on_xnnpack_at_once():
    choice = litevm.choose_backend(NET, backend="xnnpack", settings={"threads": 2})

    def work(_):
        model = choice.load()
        for _ in range(50):
            assert_runs_the_net(model)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_xnnpack_runs_on_threads_after_a_fork():
    model = litevm.load(NET, threads=2, backend="xnnpack")
    model(IMAGE)
    child = multiprocessing.get_context("fork").Process(target=assert_runs_the_net, args=[model])
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0


def test_the_default_choice_is_native_and_says_why():
    choice = litevm.choose_backend(NET)
    assert (bool(choice), choice.refusal, choice.backend, choice.path) == (
        True,
        None,
        "native",
        NET,
    )
    assert choice.reason == "the default, since no tuning file was given"
    assert choice.settings == {
        "threads": litevm.load(NET).threads,
        "simd": litevm.simd_targets()[0],
    }
    assert_runs_the_net(choice.load())
    assert litevm.choose_backend(NET.read_bytes(), device="CPU").path is None


@pytest.mark.parametrize("backend", litevm.backend_names())
def test_an_explicit_choice_and_its_settings_are_honoured(backend):
    settings = {"threads": 3, "simd": litevm.simd_targets()[0]}
    choice = litevm.choose_backend(NET, backend=backend, settings=settings)
    assert (choice.backend, choice.settings, choice.reason) == (backend, settings, "as asked")
    model = choice.load()
    assert (model.backend, model.threads, model.simd) == (backend, *settings.values())


FOREIGN_SIMD = "avx2" if "neon" in litevm.simd_targets() else "neon"
REFUSALS = [
    (NET, {"backend": "openvino"}, "not built in", "'openvino' is not in this build"),
    (NET, {"device": "cuda:0"}, "unsupported device", "the device 'cuda:0' is not supported"),
    (NET, {"settings": {"simd": FOREIGN_SIMD}}, "unsupported architecture", FOREIGN_SIMD),
    (PTE / "custom.pte", {}, "cannot run model", "app::scale"),
    (PTE / "delegate.pte", {"backend": "xnnpack"}, "cannot run model", "backend_demo"),
    (NET, {"method": "encode"}, "cannot run model", "Method 'encode' is not defined"),
    (PTE / "absent.pte", {}, "cannot run model", "absent.pte"),
    (PTE, {"name": "absent"}, "cannot run model", "there is no absent.ptl or absent.pte in"),
]


@pytest.mark.parametrize(("model", "wishes", "refusal", "cause"), REFUSALS)
def test_a_refusal_gives_its_reason(model, wishes, refusal, cause):
    choice = litevm.choose_backend(model, **wishes)
    assert (bool(choice), choice.refusal, choice.backend) == (False, refusal, None)
    assert cause in choice.reason
    with pytest.raises(litevm.Error, match=cause):
        choice.load()


@pytest.mark.parametrize(
    "settings",
    [{"precision": "fp16"}, {"threads": 0}, {"threads": "2x"}, {"threads": ""}, {"simd": "mmx"}],
)
def test_an_unknown_setting_or_value_is_an_error(settings):
    with pytest.raises(litevm.Error, match=f"setting '{next(iter(settings))}'") as raised:
        litevm.choose_backend(NET, settings=settings)
    assert raised.value.kind == "argument"


def test_in_a_folder_the_ptl_is_taken_unless_it_cannot_run(tmp_path):
    shutil.copy(PTE / "net_external.pte", tmp_path / "net.v2.pte")
    shutil.copy(PTE / "net_external.ptd", tmp_path / "net.v2.ptd")
    assert_runs_the_net(litevm.choose_backend(tmp_path, "net.v2").load())

    shutil.copy(FIXTURES / "tools/echo.ptl", tmp_path / "net.v2.ptl")
    assert litevm.choose_backend(tmp_path, "net.v2").path == tmp_path / "net.v2.ptl"

    (tmp_path / "net.v2.ptl").write_text("not a model")
    choice = litevm.choose_backend(tmp_path, "net.v2")
    assert choice.path == tmp_path / "net.v2.pte"
    assert "cannot load" in choice.reason


def test_what_cannot_be_opened_or_is_not_needed_does_not_spoil_a_folder(tmp_path):
    shutil.copy(NET, tmp_path / "net.pte")
    (tmp_path / "net.ptl").mkdir()
    (tmp_path / "net.ptd").write_text("not weights")
    assert_runs_the_net(litevm.choose_backend(tmp_path, "net").load())
