"""Makes the litevm package of the build under test importable."""

import os
import sys
from pathlib import Path

BUILD = Path(os.environ.get("LITEVM_BUILD_DIR", Path(__file__).parents[1] / "build" / "release"))
sys.path.insert(0, str(BUILD.resolve() / "python"))
