"""Identify, Refine and the free run, beside fastcan."""

import subprocess
import sys

from tests.benchmarks.speed.timing import ROOT


def run():
    subprocess.run([sys.executable, "-m", "tests.benchmarks.fastcan_grid"], cwd=ROOT, check=True)
