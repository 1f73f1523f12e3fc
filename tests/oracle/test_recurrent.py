import pytest
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

import litevm
from expressions import check_each
from oracle import Pair, Raised, assert_same, export

NETWORKS = {
    "lstm": lambda: nn.LSTM(3, 5),
    "deep lstm": lambda: nn.LSTM(3, 5, 2, batch_first=True, bidirectional=True, dropout=0.5),
    "projected lstm": lambda: nn.LSTM(3, 5, 2, bias=False, bidirectional=True, proj_size=2),
    "gru": lambda: nn.GRU(3, 5, 2, batch_first=True, bidirectional=True),
    "gru without biases": lambda: nn.GRU(3, 5, bias=False),
    "tanh": lambda: nn.RNN(3, 5, 2, bidirectional=True),
    "relu": lambda: nn.RNN(3, 5, nonlinearity="relu", batch_first=True),
}


class Runner(nn.Module):
    def __init__(self, network):
        super().__init__()
        self.network = network
        self.batch_first = network.batch_first

    def forward(self, x: Tensor):
        _, state = self.network(x)
        return self.network(x, state)


class PackedRunner(Runner):
    def forward(self, x: Tensor, lengths: Tensor):
        sequences = pack_padded_sequence(x, lengths, self.batch_first, enforce_sorted=False)
        output, state = self.network(sequences)
        return pad_packed_sequence(output, self.batch_first, 7.0, 6), state


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("name", NETWORKS)
def test_a_network_agrees_on_padded_and_packed_sequences(name, dtype):
    network = NETWORKS[name]().to(dtype).eval()
    pair = Pair(Runner(network))
    x = torch.randn(4, 4, 3, dtype=dtype)
    for each in (x, x.transpose(0, 1)[:3], x[0]):
        pair.check_succeeds("forward", each)
    # Traced, since the lite interpreter cannot load the type that scripting a PackedSequence gives.
    pair = Pair(torch.jit.trace(PackedRunner(network), (x, torch.tensor([4, 4, 4, 4]))))
    pair.check_succeeds("forward", x, torch.tensor([2, 4, 1, 2]))
    pair.check_succeeds("forward", x, torch.tensor([2, 4]))
    assert isinstance(pair.check("forward", x, torch.tensor([2, 4, 0, 2])), Raised)


@pytest.mark.parametrize(
    ("call", "gates"),
    [
        ("lstm_cell(x, [h, h * 2]", 4),
        ("gru_cell(x, h", 3),
        ("rnn_tanh_cell(x, h", 1),
        ("rnn_relu_cell(x, h", 1),
    ],
)
def test_a_cell_takes_one_step(call, gates):
    weights = torch.randn(gates * 5, 3) / 2, torch.randn(5, gates * 5).t() / 2
    bias = torch.randn(gates * 5)
    states = [(2, 3, 2, 5), (1, 3, 1, 5), (2, 4, 2, 5), (2, 3, 3, 5), (2, 3, 2, 4)]
    calls = [
        (torch.randn(each[:2]), torch.randn(each[2:]), *weights, maybe)
        for each in states
        for maybe in (bias, None)
    ]
    check_each(f"torch.{call}, w, u, b, b)", "x, h, w, u, b: Optional[Tensor]", calls)


@pytest.mark.parametrize("name", ["lstm", "gru without biases"])
def test_a_half_precision_layer_is_computed_as_float32(name):
    network, x = NETWORKS[name]().half().eval(), torch.randn(4, 2, 3).half()
    got = litevm.load(export(torch.jit.trace(network, x))).run_method("forward", x)
    assert_same(got[0], network.float()(x.float())[0].half())


@pytest.mark.parametrize("name", ["RNN", "GRU"])
def test_a_network_in_training_mode_drops_between_layers(name):
    runner, x = Runner(getattr(nn, name)(3, 5, 3, dropout=0.5)), torch.randn(4, 2, 3)
    got = litevm.load(export(runner), seed=3).run_method("forward", x)
    torch.manual_seed(3)
    assert_same(got, runner(x))


class Stepper(Runner):
    def __init__(self, cell):
        cell.batch_first = False
        super().__init__(cell)

    def forward(self, x: Tensor):
        return self.network(x, self.network(x))


@pytest.mark.parametrize("name", ["LSTMCell", "GRUCell", "RNNCell"])
def test_a_cell_with_constant_weights_agrees_and_refuses_the_same_inputs(name):
    pair = Pair(Stepper(getattr(nn, name)(3, 37)))
    for shape in [(1, 3), (7, 3), (3,)]:
        pair.check_succeeds("forward", torch.randn(shape))
    for x in (torch.randn(2, 4), torch.randn(2, 3).double()):
        assert isinstance(pair.check("forward", x), Raised)
