"""One driver and one target of a model, with the other drivers held."""

from dataclasses import dataclass

import numpy as np

from engine.analysis.dynamics.equilibrium import equilibria
from engine.base.arrays import Array
from engine.data.signals import Signals
from engine.models.model import Model
from engine.training.evidence import Evidence
from engine.training.process.operation import whole_runs, without_shutdowns


@dataclass(frozen=True)
class Pair:
    driver: int  # columns of the model
    target: int
    held: tuple[float, ...]  # one value for each channel; only the other drivers' count

    @classmethod
    def of(cls, model: Model, driver: int | None = None, target: int | None = None) -> "Pair":
        """By default the first of each, with the rest in the middle of the training range."""
        return cls(
            model.drivers[0] if driver is None else driver,
            model.targets[0] if target is None else target,
            tuple(((model.scaling.low + model.scaling.high) / 2).tolist()),
        )

    @classmethod
    def usual(
        cls, model: Model, signals: Signals, evidence: Evidence, target: int | None = None
    ) -> "Pair":
        """The loop that the log shows, with each channel at its median while the plant ran.

        Its driver is the input that a controller moved, or else one with a clear effect: if it
        can be, the first actuator for the first output, the second for the second, and so on.
        """
        records = without_shutdowns(whole_runs(signals)).training
        values = np.concatenate([record.values for record in records])
        held = np.quantile(values, 0.5, axis=0, method="lower")
        chosen = model.targets[0] if target is None else target
        driver = model.drivers[0]
        if not model.inverse:
            moved = [loop.input for loop in evidence.loops if loop.output == chosen]
            acting = [c for c in signals.actuators if evidence.sure_of_sign(held, c, chosen)]
            opposite = dict(zip(model.targets, signals.actuators, strict=False)).get(chosen)
            acting.sort(key=lambda own: own != opposite)
            driver = [
                *(own for own in moved if own in acting),
                *acting,
                *moved,
                *signals.actuators,
                driver,
            ][0]
        return cls(driver, chosen, tuple(held.tolist()))

    def equilibria(self, model: Model, column: int, level: float) -> Array:
        """The equilibria at which `column`, the driver or the target, is at `level`."""
        held = np.array(self.held)
        held[column] = level
        return equilibria(model, held, self.free_at_rest(model, column))

    def free_at_rest(self, model: Model, column: int) -> list[int]:
        """The columns that find their own level while `column` is held."""
        return [own for own in (self.driver, *model.targets) if own != column]
