"""What the tests of quantizing and of quantized layers share."""

from oracle import Pair, script_source

QUINT8, QINT8, QINT32, QUINT4 = 13, 12, 14, 16  # A script holds a dtype as its number.
Q = "torch.ops.quantized"


def script(parameters, *lines):
    return Pair(script_source(f"def run(self, {parameters}):\n  " + "\n  ".join(lines) + "\n"))


def passes(pair, *arguments):
    return pair.check_succeeds("run", *arguments)
