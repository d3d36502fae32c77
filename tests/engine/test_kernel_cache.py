"""Kernels load from the disk in a process that has never compiled."""

import os
import subprocess
import sys
from pathlib import Path

SCRIPT = """
import sys
import numpy as np
from engine.base.compiled import kernel

@kernel
def doubled(values):
    return values + values

print(doubled(np.ones(2)), "numba.np.linalg" in sys.modules)
"""


def test_a_cached_kernel_runs_without_the_compiler(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(SCRIPT)
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    printed = [
        subprocess.check_output([sys.executable, script], env=environment, text=True).strip()
        for _ in range(2)
    ]
    assert printed == ["[2. 2.] True", "[2. 2.] False"]
