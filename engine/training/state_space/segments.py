"""The data that a network is trained on: unbroken segments, each started by the observer."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, product

import numpy as np

from engine.base.arrays import Array, Frozen, Indices, Mask
from engine.data.scaling import Scaling
from engine.data.signals import Record
from engine.models.state_space.model import delayed
from engine.training.records import sample_count, starting_samples

_SHORTEST = 150


@dataclass(frozen=True, eq=False)
class Segments(Frozen):
    """Pieces of records, laid end to end. One's starting samples repeat the end of another."""

    inputs: Array  # (samples, inputs), scaled and delayed
    outputs: Array  # (samples, outputs), scaled
    scored: Mask  # measured, and not among the starting samples
    edges: Indices  # where each segment begins, and the last ends
    starting: tuple[int, ...]  # how many starting samples each has

    @classmethod
    def of(
        cls,
        records: Sequence[Record],
        scaling: Scaling,
        delays: tuple[int, ...],
        cuts: Sequence[float],
    ) -> "Segments":
        """For each of the `cuts`, all the records in about so many segments.

        Rows whose delayed inputs are unknown are left out, if the record can spare them.
        """
        tables = []
        starting = []
        for record, cut in product(records, cuts):
            scaled = scaling.apply(record.values)
            table = np.column_stack(
                [delayed(scaled, delays), scaled[:, len(delays) :], record.measured]
            )
            table = table[min(max(delays), len(table) // 3) :]
            initial = starting_samples(len(table))
            length = max(sample_count(records) / cut, _SHORTEST)
            count = max(round(len(table) / length), 1)
            for rows in np.array_split(np.arange(initial, len(table)), count):
                piece = table[rows[0] - initial : rows[-1] + 1].copy()
                piece[:initial, -1] = False
                tables.append(piece)
                starting.append(initial)
        joined = np.concatenate(tables)
        return cls(
            joined[:, : len(delays)].copy(),
            joined[:, len(delays) : -1].copy(),
            joined[:, -1] > 0,
            np.cumsum([0, *map(len, tables)]),
            tuple(starting),
        )

    def __len__(self) -> int:
        return len(self.inputs)

    @cached_property
    def spans(self) -> tuple[slice, ...]:
        """Each segment's rows."""
        return tuple(slice(*ends) for ends in pairwise(self.edges.tolist()))

    @cached_property
    def segment(self) -> Indices:
        """Each sample's."""
        return np.repeat(np.arange(len(self.starting)), np.diff(self.edges))

    @cached_property
    def age(self) -> Indices:
        """How many samples of its segment come before each one."""
        return np.asarray(np.arange(len(self)) - self.edges[self.segment])

    @cached_property
    def count(self) -> int:
        """How many samples are scored."""
        return int(self.scored.sum())
