"""Real networks, from the graphs that capture_networks.py saved."""

from functools import partial

import torch

from capture_networks import CAPTURED, NETWORKS
from exporting import RTOL, Options
from pte_recording import Program, drawn
from recipes import Catalog, Inputs

floats, int8 = catalogs = Catalog("networks"), Catalog("int8")

INT8_RTOL = 0.03


def _opposites(draw):
    """Images that give results further apart than two drawn ones do, as int8's tolerance needs."""
    (image,) = draw()
    return Inputs([(image,), (-image,)])


def _network(name, options, inputs=drawn, rtol=RTOL):
    path = CAPTURED / f"{name}.pt2"
    if not path.exists():
        raise FileNotFoundError(f"{path}: run tests/executorch/capture_networks.py first")
    _, draw = NETWORKS[name]
    calls = None if options.xnnpack else 1  # The portable kernels take seconds.
    return Program(
        torch.export.load(path), inputs(draw), options=options, rtol=rtol, executorch_calls=calls
    )


for _suffix, _xnnpack in (("", False), ("_xnnpack", True)):
    for _name in ("mobilenet_v2", "mobilenet_v3_small", "resnet18", "vit", "minilm"):
        floats.add(_name + _suffix, partial(_network, _name, Options(xnnpack=_xnnpack)))
    _options = Options(xnnpack=_xnnpack, quantize={"is_per_channel": True})
    int8.add(
        f"mobilenet_v2_int8{_suffix}",
        partial(_network, "mobilenet_v2_for_int8", _options, _opposites, INT8_RTOL),
    )
