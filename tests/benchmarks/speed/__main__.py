"""Times every feature, beside the peers where there are any.

    uv run --group peers python -m tests.benchmarks.speed [PART...]

The parts are peers, identify, scaling, commands and window; by default all run.
"""

import os
import sys
from importlib import import_module

PARTS = ("peers", "identify", "scaling", "commands", "window")

for name in sys.argv[1:] or PARTS:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    print(f"\n## {name}", flush=True)
    import_module(f"tests.benchmarks.speed.{name}").run()
