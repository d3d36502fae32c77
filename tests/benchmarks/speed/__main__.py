"""Times every feature, beside the peers where there are any.

    uv run --group peers python -m tests.benchmarks.speed [PART...]

By default all of the `PARTS` run.
"""

import gc
import os
import sys
from importlib import import_module

PARTS = ("peers", "identify", "scaling", "commands", "release", "projects", "stop", "window")

# As in the program itself.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
gc.set_threshold(100_000)

for name in sys.argv[1:] or PARTS:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    print(f"\n## {name}", flush=True)
    import_module(f"tests.benchmarks.speed.{name}").run()
