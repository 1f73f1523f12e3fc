"""Generate the .pte cases: make_cases.py OUT_DIR [--only NAME...] [--group G...] [--list].

The groups `networks` and `int8` start from what capture_networks.py saved.
"""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "conformance"))

import generator
from pte_recording import record
from zoo import blocks, control_flow, decoders, networks

if __name__ == "__main__":
    catalogs = [blocks.catalog, control_flow.catalog, decoders.catalog, *networks.catalogs]
    sys.exit(generator.main(catalogs, record))
