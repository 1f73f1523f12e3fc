import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import litevm

X = np.array([-1, 3], np.float32)


def test_an_observer_gets_copies_of_each_output_in_order(layers):
    events = []
    layers.set_observer(lambda *event: events.append(event))
    assert layers(X, X).tolist() == [-1, 9]
    assert [(name, path, output.tolist()) for name, path, (output,) in events] == [
        ("aten::mul.Tensor", "stem.0", [-2, 6]),
        ("aten::relu_", "", [0, 6]),
        ("aten::add.Tensor", "", [-1, 9]),
    ]


def test_writing_to_an_output_changes_nothing_in_the_model(layers):
    with layers.observe(lambda name, path, outputs: outputs[0].fill(100)):
        assert layers(X, X).tolist() == [-1, 9]


def test_a_block_restores_the_observer_before_it(probe):
    outer, inner = [], []
    probe.set_observer(lambda name, path, outputs: outer.extend(outputs))
    with pytest.raises(KeyError), probe.observe(lambda name, path, outputs: inner.extend(outputs)):
        probe.run_method("count")
        raise KeyError
    probe.run_method("count")
    probe.set_observer(None)
    probe.run_method("count")
    assert (inner, outer) == ([1], [2])


@pytest.mark.parametrize("error", [KeyError("k"), KeyboardInterrupt(), litevm.Error("own")])
def test_what_an_observer_raises_reaches_the_caller_unchanged(layers, error):
    def refuse(*event):
        raise error

    with layers.observe(refuse), pytest.raises(type(error)) as raised:
        layers(X, X)
    assert raised.value is error
    assert layers(X, X).tolist() == [-1, 9]


def test_an_observer_that_uses_its_own_model_gets_an_error(layers, tmp_path):
    def reenter(*event):
        for action in (lambda: layers(X, X), lambda: layers.save(tmp_path / "model.ptl")):
            with pytest.raises(litevm.Error, match="inside one of its own calls"):
                action()
        refusals.append(event)

    refusals = []
    with layers.observe(reenter):
        assert layers(X, X).tolist() == [-1, 9]
    assert len(refusals) == 3


def test_an_observer_may_call_another_model(layers, probe):
    with layers.observe(lambda *event: probe.run_method("count")):
        layers(X, X)
    assert probe.run_method("count") == 4


def test_observed_calls_from_many_threads_take_turns(probe):
    seen = []
    probe.set_observer(lambda name, path, outputs: seen.extend(outputs))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: probe.run_method("count"), range(200)))
    assert seen == list(range(1, 201))


def test_a_model_whose_observer_refers_to_it_is_collected(path):
    model = litevm.load(path)
    model.set_observer(lambda *event, model=model: None)
    model.run_method("count")
    reference = weakref.ref(model)
    del model
    gc.collect()
    assert reference() is None


def test_an_observer_must_be_callable(probe):
    with pytest.raises(TypeError, match="callable or None, got int"):
        probe.set_observer(3)
