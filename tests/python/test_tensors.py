import gc
import weakref

import numpy as np
import pytest

import litevm

DTYPES = "bool uint8 int8 int16 int32 int64 float16 float32 float64 complex64 complex128"


def grid():
    return np.arange(12, dtype=np.float32).reshape(3, 4)


class Foreign:
    """Another library's tensor, which offers only DLPack."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


@pytest.mark.parametrize("dtype", DTYPES.split())
def test_every_dtype_goes_both_ways(echo, dtype):
    array = np.array([0, 1, 1], dtype)
    result = echo(array)
    assert type(result) is np.ndarray
    assert result.dtype.type is array.dtype.type
    assert result.tolist() == array.tolist()


@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3)])
def test_arrays_without_dimensions_or_elements_keep_their_shape(probe, shape):
    np.testing.assert_array_equal(probe(np.full(shape, 2.0)), np.full(shape, 5.0), strict=True)


@pytest.mark.parametrize("wrap", [np.asarray, Foreign])
def test_the_caller_sees_a_write_through_a_strided_view(probe, wrap):
    array = np.zeros((2, 4), np.float32)
    probe.run_method("increment", wrap(array.T[1::2]))
    assert array.tolist() == [[0, 1, 0, 1], [0, 1, 0, 1]]


def test_a_result_has_the_strides_and_the_memory_of_its_tensor(probe):
    array = grid()
    result = probe.run_method("transposed", array)
    assert result.strides == (4, 16)
    result[3, 0] = -1
    assert array[0, 3] == -1


def test_an_array_passed_twice_is_one_tensor(probe):
    array = grid()
    assert probe.run_method("is_same", array, array)
    assert not probe.run_method("is_same", array, array.copy())


@pytest.mark.parametrize(
    "array",
    [
        pytest.param(np.frombuffer(grid().tobytes(), np.float32), id="read-only"),
        pytest.param(np.broadcast_to(grid(), (2, 3, 4)), id="broadcast"),
        pytest.param(
            np.frombuffer(bytearray(b"\0" + grid().tobytes()), "f4", offset=1), id="misaligned"
        ),
        pytest.param(grid().astype(">f4"), id="byte-swapped"),
        pytest.param(grid()[::-1, ::-2], id="reversed"),
        pytest.param(np.array([(1, 2), (3, 4)], "f4,u1")["f0"], id="field"),
    ],
)
def test_an_array_that_cannot_be_shared_is_copied(probe, array):
    before = array.tolist()
    probe.run_method("increment", array)
    assert array.tolist() == before
    assert probe(array, 2).tolist() == (array * 2).tolist()


def test_a_read_only_foreign_tensor_is_copied(probe):
    array = grid()
    array.flags.writeable = False
    probe.run_method("increment", Foreign(array))
    assert array.tolist() == grid().tolist()


@pytest.mark.parametrize("dtype", ["uint32", "longdouble", "object", "<U1", "datetime64[s]"])
def test_a_dtype_that_litevm_lacks_is_named(probe, dtype):
    with pytest.raises(litevm.Error, match=r"argument x .* has no dtype") as raised:
        probe(np.zeros(2, dtype))
    assert str(np.dtype(dtype)) in raised.value.message


def test_an_array_lives_as_long_as_the_model_keeps_it(probe):
    array = grid().copy()
    watcher = weakref.ref(array)
    probe.run_method("swap", array)
    del array
    assert watcher() is not None
    assert probe.run_method("swap", grid()).tolist() == grid().tolist()
    assert watcher() is None


def test_a_result_outlives_later_calls_and_its_model(path):
    model = litevm.load(path)
    computed, stored = model(grid(), 2), model.run_method("swap", grid())
    model(grid(), 3)
    del model
    gc.collect()
    assert computed.tolist() == (grid() * 2).tolist()
    assert stored.tolist() == [0]
