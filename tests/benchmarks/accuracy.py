"""Identify's free-run test error beside the best peer's, through the command line.

python -m tests.benchmarks.accuracy [CASE ...] [--seeds 5] [--results FILE]

Each fit adds a line to the results file, and fits that it holds already are not repeated.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import timeit
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from click.testing import CliRunner

from projects.commands.simulate import simulate
from projects.importers import ImportSettings, read_log
from projects.storage import load_project
from tests.benchmarks.upkeep import band_figures, summarise_bands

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


def timed_fit(case, seed, project):
    """The CPU seconds of a default `fit`, start-up included."""
    command = [sys.executable, ROOT / "main.py", "fit", *map(case.path, case.train)]
    command += [f"--input={name}" for name in case.inputs]
    command += [f"--output={name}" for name in case.outputs]
    command += [f"--project={project}", f"--seed={seed}"]
    before = os.times()
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    after = os.times()
    return (
        after.children_user + after.children_system - before.children_user - before.children_system
    )


def blind_errors(case, file, project):
    """`simulate` gets the record with all but its first outputs blanked."""
    blind = project.with_name("in.csv")
    result = project.with_name("out.csv")
    table = pd.read_csv(case.path(file))
    table.loc[case.initial_samples :, case.outputs] = np.nan
    table.to_csv(blind, index=False)
    arguments = project, blind, "--to", result, "--initial", case.initial_samples
    CliRunner().invoke(simulate, list(map(str, arguments)), catch_exceptions=False)
    errors = case.rmse(file, pd.read_csv(result)[case.outputs].to_numpy())
    result.unlink()
    return errors


def nanoseconds_a_sample(case, model):
    values = np.resize(case.values(case.train[0]), (20_000, len(model.channels)))
    timer = timeit.Timer(
        lambda: model.simulate(values, case.initial_samples), timer=time.process_time
    )
    return 1e9 * min(timer.repeat(3, 1)) / len(values)


def band_on_tests(case, saved):
    logs = (
        read_log(case.path(file), ImportSettings(sample_time=case.sample_time))
        for file in case.test
    )
    return np.vstack([band_figures(saved, log, case.initial_samples) for log in logs]).mean(axis=0)


def measure(case, seed):
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder) / "p.h5"
        seconds = timed_fit(case, seed, project)
        errors = np.concatenate([blind_errors(case, file, project) for file in case.test])
        saved = load_project(project)[0].models[-1]
    errors[np.isnan(errors)] = np.inf
    return {
        "case": case.name,
        "seed": seed,
        "ratio": geometric_mean(errors / case.best_peer()[1]),
        "rmse": errors.tolist(),
        "weights": saved.model.parameters,
        "seconds": seconds,
        "nanoseconds": nanoseconds_a_sample(case, saved.model),
        "band": band_on_tests(case, saved).tolist(),
        "summary": saved.trained.summary,
    }


def figures(values):
    """A long list is given as its mean."""
    if len(values) > 4:
        return f"{np.mean(values):.3g} in the mean"
    return ", ".join(f"{value:.3g}" for value in values)


def print_table(results):
    """Medians over the seeds."""
    print("| Plant | RMSE | Best peer | Ratio | Ratio by seed | Weights | CPU s | ns a sample |")
    print("|---|---|---|---|---|---|---|---|")
    for name, runs in results.groupby("case"):
        peer, theirs = Case.load(name).best_peer()
        cells = [name, figures(np.median(list(runs.rmse), axis=0)), f"{peer}: {figures(theirs)}"]
        cells += [f"{runs.ratio.median():.2f}", " ".join(f"{ratio:.2f}" for ratio in runs.ratio)]
        cells += [f"{runs[key].median():.0f}" for key in ("weights", "seconds", "nanoseconds")]
        print(f"| {' | '.join(cells)} |")
    medians = results.groupby("case").median(numeric_only=True)
    by_seed = " ".join(f"{mean:.2f}" for mean in results.groupby("seed").ratio.agg(geometric_mean))
    print(
        f"| All | | | {geometric_mean(medians.ratio):.2f} | {by_seed} | "
        f"{medians.weights.median():.0f} | {medians.seconds.sum():.0f} | "
        f"{medians.nanoseconds.median():.0f} |"
    )
    summarise_bands("The 95% bands", list(results[results.seed == 0].band))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=case_names())
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--results", type=Path, default=Path(os.devnull))
    options = parser.parse_args()
    with options.results.open("a+", encoding="utf-8") as file:
        file.seek(0)
        results = [json.loads(line) for line in file]
        done = {(result["seed"], result["case"]) for result in results}
        for seed, name in product(range(options.seeds), options.cases):
            if (seed, name) not in done:
                results.append(measure(Case.load(name), seed))
                print(json.dumps(results[-1]), file=file, flush=True)
    print_table(pd.DataFrame(results))


if __name__ == "__main__":
    main()
