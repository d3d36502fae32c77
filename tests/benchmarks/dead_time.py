"""How often advice is right on simulated plants: python -m tests.benchmarks.dead_time [SEED]"""

import sys
import time
from collections import Counter, defaultdict

import numpy as np

from engine.advice.dead_time import suggest_dead_times
from engine.advice.findings import review
from engine.advice.overview import advise
from engine.advice.structure import complete_structure
from engine.recipe import Recipe
from tests.engine.advice.plants import random_case


def dead_times(seeds, **case):
    misses = defaultdict(list)
    for seed in seeds:
        signals, truth, labels = random_case(seed, **case)
        for found, dead_time in zip(suggest_dead_times(signals), truth, strict=True):
            for label in ("all", *labels):
                misses[label].append(found.samples - dead_time)
    for label, errors in sorted(misses.items()):
        miss = np.array(errors)
        print(
            f"{label:>16}: {np.mean(abs(miss) <= 1):6.1%} within one sample, "
            f"{np.mean(miss == 0):6.1%} exact, {np.mean(miss > 1):5.1%} too long, of {len(miss)}"
        )


def flags(seeds):
    counts = defaultdict(Counter)
    for seed in seeds:
        signals, _, (kind, excitation, *_) = random_case(seed)
        found = suggest_dead_times(signals)
        kinds = {finding.kind for finding in review(signals, found)}
        kinds |= {"false feedthrough" for d in found if d.first_lag == 0}
        group = f"{kind}, {excitation}" if kind == "closed loop" else "open loop"
        counts[group].update(["cases", *kinds])
    for group, count in sorted(counts.items()):
        print(f"{group:>28}: {dict(count)}")


def speed():
    for samples in (4000, 1_000_000):
        signals = random_case(0, samples=samples)[0]
        for work, arguments in ((complete_structure, [Recipe()]), (advise, [])):
            start = time.process_time()
            work(signals, *arguments)
            print(f"{work.__name__}, {samples} samples: {time.process_time() - start:.3f} s of CPU")


if __name__ == "__main__":
    first = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000
    print("Dead times of 0 to 40 samples")
    dead_times(range(first, first + 800))
    print("Dead times of 41 to 500 samples")
    dead_times(range(first, first + 96), dead_times=(41, 500), samples=4000)
    print("Findings")
    flags(range(first, first + 400))
    speed()
