"""VQTAM training: any of five quantizers, on the regressors and the target together."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from engine.arrays import Array, Indices, chunks, readonly
from engine.data.regression import Regression
from engine.errors import Problem
from engine.options import Options, option
from engine.progress import Progress, Report
from engine.quantizers import kernels
from engine.quantizers.codebook import Codebook

QUANTIZERS = ("som", "wta", "fscl", "fcl", "kmeans")  # in the order of the kernels' rules
MOST_UNITS = 2000
_FRAMES = 50


@dataclass(frozen=True)
class QuantizerOptions(Options):
    units: int = option(30, "Regions", "Number of prototypes, N.", low=1, high=MOST_UNITS)
    quantizer: str = option(
        "som",
        "Quantizer",
        "How the prototypes are placed: self-organizing map, winner-take-all, "
        "frequency-sensitive or fuzzy competitive learning, or sequential K-means.",
        choices=QUANTIZERS,
    )
    lattice: str = option(
        "chain",
        "Lattice",
        "How the SOM's units are joined. The grid is the squarest that holds them exactly.",
        choices=("chain", "grid"),
    )
    epochs: int = option(
        0,
        "Epochs",
        "Passes over the training rows. Auto is 50, and fewer on more than 40,000 rows.",
        high=100_000,
        automatic=True,
        advanced=True,
    )
    first_rate: float = option(
        0.5, "First rate", "Learning rate at the start, α₀.", low=1e-9, high=1, advanced=True
    )
    last_rate: float = option(
        0.001, "Last rate", "Learning rate at the end, α_T.", low=1e-9, high=1, advanced=True
    )
    last_radius: float = option(
        0.001,
        "Last radius",
        "Neighbourhood radius at the end, σ_T. It starts at half the lattice's length.",
        low=1e-9,
        high=MOST_UNITS,
        advanced=True,
    )


@dataclass(frozen=True, eq=False)
class Quantized:
    codebook: Codebook
    curves: dict[str, Array]
    maps: Array  # (units, regressors + 1) local linear maps; no rows unless asked for


def quantize(
    data: Regression,
    options: QuantizerOptions,
    seed: int,
    report: Report,
    view: Callable[[Quantized], object] | None = None,
    map_rate: float = 0.0,
    intercept: bool = True,
) -> Quantized:
    """Train prototypes. `view` makes the live picture; a `map_rate` also trains LLM's maps."""
    x, d, units = readonly(data.training.x), readonly(data.training.d), options.units
    if units > len(d):
        raise Problem(
            f"There are more regions ({units}) than training rows ({len(d)}). "
            "Use fewer units or more training data."
        )
    rng, rule = np.random.default_rng(seed), QUANTIZERS.index(options.quantizer)
    start = _distinct_rows(x, rng, units)
    weights = kernels.by_column(np.column_stack([x[start], d[start]]))
    columns = _lattice_columns(options) if rule == kernels.SOM else 0
    wins, maps = np.ones(units), np.zeros((units if map_rate else 0, len(weights)))
    seen, map_sees = np.flatnonzero(data.gate_sees), np.append(data.experts_see, intercept) * 1.0

    epochs = options.epochs or min(50, math.ceil(2_000_000 / len(d)))
    total, first_radius = epochs * len(d), max(columns, 1) / 2
    rate_factor = (options.last_rate / options.first_rate) ** (1 / total)
    radius_factor = (options.last_radius / first_radius) ** (1 / total)
    trail, steps = [weights[:, :units].T.copy()], list[tuple[float, float, float]]()

    def result() -> Quantized:
        errors, rates, radii = np.array(steps).T
        curves = {"Quantization error": errors}
        curves |= {"Rate": rates} if rule != kernels.KMEANS else {}
        curves |= {"Radius": radii} if columns else {}
        prototypes = weights[:, :units].T.copy()
        codebook = Codebook(prototypes, data.gate_sees, columns, np.array(trail))
        return Quantized(codebook, curves, maps.copy())

    picture = view and partial(lambda show: show(result()), view)
    done, most = 0, max(1, min(math.ceil(total / _FRAMES), 50_000_000 // weights.size))
    for order in _presentations(rng, len(d), epochs, most):
        rate, radius = options.first_rate * rate_factor**done, first_radius * radius_factor**done
        schedule = (rate, radius, rate_factor, radius_factor)
        distance = kernels.learn(
            rule, x, d, order, seen, weights, wins, columns, schedule, maps, map_rate, map_sees
        )
        done += len(order)
        steps.append((distance / len(order), rate, radius))
        if done * _FRAMES >= len(trail) * total:
            trail.append(weights[:, :units].T.copy())
        report(Progress("Placing regions", done / total, picture))
    return result()


def _presentations(
    rng: np.random.Generator, rows: int, epochs: int, most: int
) -> Iterator[Indices]:
    """Each epoch's shuffled rows, in equal pieces of at most `most`."""
    size = math.ceil(rows / math.ceil(rows / most))
    for _ in range(epochs):
        order = rng.permutation(rows)
        yield from (order[some] for some in chunks(rows, size))


def _distinct_rows(x: Array, rng: np.random.Generator, count: int) -> Indices:
    """Random rows, differing in value as far as possible: logs rest at one point for long."""
    drawn = rng.choice(len(x), min(len(x), 20 * count), replace=False)
    firsts = {x[row].tobytes(): row for row in drawn[::-1]}
    repeated = ~np.isin(drawn, list(firsts.values()))
    return drawn[np.argsort(repeated, kind="stable")[:count]]


def _lattice_columns(options: QuantizerOptions) -> int:
    units = options.units
    if options.lattice == "chain":
        return units
    return units // max(rows for rows in range(1, math.isqrt(units) + 1) if units % rows == 0)
