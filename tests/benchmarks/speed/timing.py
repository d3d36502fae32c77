"""What the parts of the speed benchmark share."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from engine.plants.excitation import random_steps

ROOT = Path(__file__).parents[3]
# A child inherits its parent's peak, so a small process in between starts and measures it.
METER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1000)
"""


def best_of(times, *works, clock=time.perf_counter):
    """The least seconds of each work, taking turns, after one run that warms it up."""
    taken = [[] for _ in works]
    for _ in range(times + 1):
        for work, own in zip(works, taken, strict=True):
            started = clock()
            work()
            own.append(clock() - started)
    return [min(own[1:]) for own in taken]


def command_cost(line, folder, root=ROOT):
    """Processor seconds and peak megabytes of a command, from start to exit. Needs POSIX."""
    command = [sys.executable, "-c", METER, sys.executable, root / "main.py", *line.split()]
    seconds, megabytes = subprocess.check_output(command, cwd=folder).split()
    return float(seconds), round(float(megabytes))


def show(*cells):
    print(
        "| " + " | ".join(f"{c:.3g}" if isinstance(c, float) else str(c) for c in cells) + " |",
        flush=True,
    )


def long_record(rows, channels=2, seed=0):
    """A Wiener-Hammerstein plant's input and output, then further unrelated channels."""
    rng = np.random.default_rng(seed)
    u = random_steps(rng, rows, -1, 1, (3, 40))
    y = lfilter([0, 0.3], [1, -0.7], np.tanh(2 * lfilter([0, 0.4], [1, -0.6], u)))
    others = lfilter([0.05], [1, -0.95], rng.normal(size=(channels - 2, rows)))
    return np.column_stack([u, y + rng.normal(0, 0.01, rows), *others])


def write_long_log(path, rows, channels=2):
    names = ["u", "y", *(f"extra {n}" for n in range(channels - 2))]
    table = pd.DataFrame(long_record(rows, channels).round(6), columns=names)
    table.insert(0, "time", np.arange(rows) / 100)
    table.to_csv(path, index=False)
    return path
