"""LLM: each unit's coefficients learn by normalised LMS while the map trains."""

from dataclasses import dataclass

from engine.data.regression import Regression
from engine.forms import Gated
from engine.forms.gated import nearest_gate
from engine.methods.options import AffineOptions
from engine.methods.prototypes import Built, fit_on_prototypes
from engine.model import Fitted
from engine.options import option
from engine.progress import Report
from engine.quantizers.training import Quantized, QuantizerOptions


@dataclass(frozen=True)
class LlmOptions(AffineOptions, QuantizerOptions):
    rate: float = option(
        0.1, "LMS rate", "Step size of the normalised LMS rule.", low=1e-9, high=1, advanced=True
    )


def fit(data: Regression, options: LlmOptions, seed: int, report: Report) -> Fitted:
    def build(rows: Regression, placed: Quantized, told: Report) -> Built:
        gate = nearest_gate(placed.codebook.centres, data.gate_sees)
        sees = data.gate_sees, data.experts_see
        return Gated(gate, placed.maps, True, *sees, (options.units,)), {}

    return fit_on_prototypes(data, options, seed, report, build, options.rate, options.intercept)
