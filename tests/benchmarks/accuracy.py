"""Identify's free-run test error beside the best peer's, through the command line.

python -m tests.benchmarks.accuracy [CASE ...] [--seeds 5]
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

ROOT = Path(__file__).resolve().parents[2]
FOLDER = ROOT.parent / "shared" / "benchmarks"


@dataclass
class Case:
    name: str
    inputs: list[str]
    outputs: list[str]
    sample_time: float
    initial_samples: int
    train: list[str]
    test: list[str]

    @classmethod
    def load(cls, name):
        return cls(name, **json.loads((FOLDER / name / "case.json").read_text()))

    def path(self, file):
        return FOLDER / self.name / file

    def values(self, file):
        return pd.read_csv(self.path(file))[self.inputs + self.outputs].to_numpy(float)

    def rmse(self, file, simulated):
        """Of each output, after the initial samples."""
        errors = simulated - self.values(file)[:, len(self.inputs) :]
        return np.sqrt(np.mean(errors[self.initial_samples :] ** 2, axis=0))

    def best_peer(self):
        peers = json.loads((FOLDER / "peers.json").read_text())[self.name]
        finite = {name: peer["rmse"] for name, peer in peers.items() if None not in peer["rmse"]}
        return min(finite.items(), key=lambda peer: geometric_mean(peer[1]))


def case_names():
    if not FOLDER.is_dir():
        print(f"Skipped: the public data sets are not in {FOLDER}.")
        sys.exit()
    return sorted(path.parent.name for path in FOLDER.glob("*/case.json"))


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(values))))


def localid(*arguments):
    command = [sys.executable, ROOT / "main.py", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)


def fit_and_test(case, seed=0):
    """The seconds that `fit` takes, start-up included, and the RMSE by test record and output."""
    with tempfile.TemporaryDirectory() as folder:
        project, blind, result = (Path(folder) / name for name in ("p.h5", "in.csv", "out.csv"))
        roles = [f"--input={name}" for name in case.inputs]
        roles += [f"--output={name}" for name in case.outputs]
        start = time.perf_counter()
        localid("fit", *map(case.path, case.train), *roles, "--project", project, "--seed", seed)
        seconds, errors = time.perf_counter() - start, []
        for file in case.test:
            table = pd.read_csv(case.path(file))
            table.loc[case.initial_samples :, case.outputs] = np.nan
            table.to_csv(blind, index=False)
            localid("simulate", project, blind, "--to", result, "--initial", case.initial_samples)
            errors += list(case.rmse(file, pd.read_csv(result)[case.outputs].to_numpy()))
    return seconds, np.array(errors)


def figures(values):
    return ", ".join(f"{value:.3g}" for value in values)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=case_names())
    parser.add_argument("--seeds", type=int, default=1)
    options, table = parser.parse_args(), []
    print("| Case | RMSE, seed 0 | Best peer | Ratio by seed | Seconds |\n|---|---|---|---|---|")
    for case in map(Case.load, options.cases):
        peer, theirs = case.best_peer()
        seconds, errors = zip(*(fit_and_test(case, s) for s in range(options.seeds)), strict=True)
        table.append([geometric_mean(ours / theirs) for ours in errors])
        ratios = " ".join(f"{ratio:.2f}" for ratio in table[-1])
        cells = case.name, figures(errors[0]), f"{peer}: {figures(theirs)}", ratios
        print(f"| {' | '.join(cells)} | {np.median(seconds):.1f} |", flush=True)
    means = " ".join(f"{geometric_mean(ratios):.2f}" for ratios in np.transpose(table))
    print(f"| Geometric mean | | | {means} | |\n\nWorst ratio: {np.max(table):.2f}")


if __name__ == "__main__":
    main()
