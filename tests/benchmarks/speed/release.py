"""`tune` and `report` on a small log, in turns with LocalID 0.1.0 from this clone's history."""

import compileall
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.benchmarks.speed.timing import ROOT, command_cost, show, write_long_log

RELEASE = "7eadd54"
FIT = "fit log.csv --input u --output y --project"
KINDS = {
    "process": "--model process",
    "lagged": "--input-lags 1,2 --output-lags 1,2",
    "state-space": "--model state-space",
}


def unpack_release(folder):
    subprocess.run(["git", "archive", RELEASE, "-o", folder / "old.tar"], cwd=ROOT, check=True)
    shutil.unpack_archive(folder / "old.tar", folder / "old")
    return folder / "old"


def run():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_long_log(folder / "log.csv", 4000)
        roots = {"0.1.0": unpack_release(folder)} | dict.fromkeys(KINDS, ROOT)
        for kind, root in roots.items():
            for package in ("engine", "projects"):  # as an installation has them
                compileall.compile_dir(root / package, quiet=1)
            command_cost(f"{FIT} {kind}.h5 {KINDS.get(kind, '')}", folder, root)
        costs = {kind: [] for kind in roots}
        for _ in range(4):  # the first also fills the kernels' cache
            for kind, root in roots.items():
                shutil.copy(folder / f"{kind}.h5", folder / "p.h5")
                lines = "tune p.h5", "report p.h5 --to report.html"
                costs[kind].append([command_cost(line, folder, root)[0] for line in lines])
    show("Model", "tune [CPU s]", "report [CPU s]")
    for kind, turns in costs.items():
        show(kind, *map(min, zip(*turns, strict=True)))
