"""Each command as a process, with its processor time and peak memory. Needs a POSIX system."""

import tempfile
from pathlib import Path

from tests.benchmarks.speed.timing import command_cost, show, write_long_log

DATA = "log.csv --input u --output y"
COMMANDS = (
    "inspect log.csv",
    f"fit {DATA} --project p.h5 --model d-mksom",
    "simulate p.h5 log.csv --to out.csv",
    f"fit {DATA} --project p.h5",
    "list p.h5",
    "describe p.h5",
    f"study repeats {DATA} --repeats 10",
    "plant-test p.h5",
    "tune p.h5",
    "export p.h5 --format c --to code",
    "report p.h5 --to report.html",
)


def measure(rows):
    with tempfile.TemporaryDirectory() as folder:
        write_long_log(Path(folder) / "log.csv", rows)
        for line in COMMANDS:
            yield command_cost(line, folder)


def run():
    show("Command", "4000 rows [CPU s]", "1,000,000 rows [CPU s]", "Peak [MB]")
    list(measure(500))  # fills the kernels' cache
    for line, small, large in zip(COMMANDS, measure(4000), measure(1_000_000), strict=True):
        show(line.replace(DATA, "").replace(" --project p.h5", ""), small[0], *large)
