"""Records cases with PyTorch 2.10: export_ptl.py FOLDER...

Each folder, named after its case, gets the .ptl files, the graphs that the peers' converters start
from, an input, and what eager PyTorch makes of it.
"""

import shutil
import sys
import warnings
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils._pytree import tree_leaves
from torch.utils.flop_counter import FlopCounterMode
from torch.utils.mobile_optimizer import optimize_for_mobile

import networks
from suite import Case, Facts, is_int8, is_model


def count_multiply_adds(network: networks.Network) -> int:
    """Those of convolutions and matrix products, computed directly."""
    # The counter cannot see into fused attention or oneDNN's LSTM.
    unfused = torch.backends.mkldnn.flags(enabled=False)
    with unfused, sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        network.model(*network.inputs)
    return int(counter.get_total_flops()) // 2


def count_weight_bytes(model: torch.nn.Module) -> int:
    tensors = (each for each in tree_leaves(model.state_dict()) if isinstance(each, torch.Tensor))
    return sum(tensor.numel() * tensor.element_size() for tensor in tensors)


def save_files(network: networks.Network, case: Case) -> None:
    model, inputs = network.model, network.inputs
    traced = cache(lambda: torch.jit.trace(model, inputs, check_trace=False))
    script: Any = traced() if network.is_traced else torch.jit.script(model)
    script._save_for_lite_interpreter(str(case.folder / "model.ptl"))
    if not is_model(case.name):
        return
    case.make(
        "optimized.ptl",
        lambda path: optimize_for_mobile(script)._save_for_lite_interpreter(str(path)),
    )
    case.make("traced.pt", lambda path: traced().save(path))
    if network.for_ncnn:
        case.make("for_ncnn.pt", torch.jit.trace(network.for_ncnn, inputs, check_trace=False).save)
    if not is_int8(case.name):
        case.make(
            "exported.pt2", lambda path: torch.export.save(torch.export.export(model, inputs), path)
        )


def record(case: Case) -> None:
    torch.manual_seed(0)
    if is_int8(case.name):
        float_name = case.name.removesuffix("_int8")
        network, counted = networks.quantized(float_name), networks.outline(float_name)
    else:
        network = counted = networks.fitted(case.name)

    shutil.rmtree(case.folder, ignore_errors=True)
    case.folder.mkdir(parents=True)
    save_files(network, case)
    multiply_adds = count_multiply_adds(counted) if is_model(case.name) else 0
    case.record(
        [np.asarray(each) for each in network.inputs],
        [np.asarray(each) for each in tree_leaves(network.model(*network.inputs))],
        Facts(multiply_adds, count_weight_bytes(network.model), network.tolerance),
    )


def main() -> None:
    warnings.simplefilter("ignore")  # Every export step warns that it is deprecated.
    torch.backends.quantized.engine = "qnnpack"
    folders = list(map(Path, sys.argv[1:]))
    if unknown := [folder.name for folder in folders if not networks.is_known(folder.name)]:
        sys.exit(f"No such model: {', '.join(unknown)}")
    for folder in folders:
        print(f"Exporting {folder.name}", file=sys.stderr)
        with torch.no_grad():
            record(Case(folder))


if __name__ == "__main__":
    main()
