"""Correlation tests of one-step residuals (Billings and Zhu), with one verdict for all of them.

A test takes the stronger of two p-values on clipped signals: of its largest correlation, and of a
χ² statistic that allows for the input's own autocorrelation. All share one false-alarm budget.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.base.arrays import Array, Frozen, Indices, Mask, varies
from engine.base.progress import report
from engine.data.advice.spectra import correlate, end_to_end

MOST_LAG = 20
FEWEST_SAMPLES = 20
FALSE_ALARMS = 0.06  # split between all checks; they overlap, which leaves about 5% in total
SLIGHT = 0.1

# By kind of test: its title, its symbol, what a failure means and what may help.
_KINDS = {
    "ee": (
        "Residual autocorrelation",
        "Φ(e, e)",
        "The residuals can be predicted from their own past",
        "more {own} lags",
    ),
    "ue": (
        "Residual against {name}",
        "Φ(u, e)",
        "The residuals follow earlier values of {names}",
        "more input lags or another dead time",
    ),
    "u2e": (
        "Residual against {name} squared",
        "Φ(u²′, e)",
        "A nonlinear effect of {names} is left in the residuals",
        "more local models",
    ),
    "u2e2": (
        "Squared residual against {name} squared",
        "Φ(u²′, e²)",
        "The size of the residuals changes with {names}, as it also does if the noise level does",
        "more local models",
    ),
    "eeu": (
        "Residual against past residual × {name}",
        "Φ(e, eu)",
        "The dynamics that are left in the residuals change with {names}",
        "more local models",
    ),
}
OF_THE_INPUT = _KINDS["ue"][1], _KINDS["u2e"][1]  # the tests for an effect of the input


@dataclass(frozen=True, eq=False)
class CorrelationTest(Frozen):
    title: str
    symbol: str
    lags: Indices  # how much earlier than the residual the other signal is taken
    values: Array  # zero where the test does not apply
    band: float  # 95% of white residuals' values lie within plus or minus this
    judged: Mask  # the lags that count; correlation at the others is expected
    applies: bool
    passed: bool  # also true of a test that does not apply


@dataclass(frozen=True, eq=False)
class ResidualReport:
    tests: tuple[CorrelationTest, ...]
    verdict: str
    harmless: bool = False  # whether sensor noise explains the tests that fail

    @property
    def passed(self) -> bool:
        return all(test.passed for test in self.tests)


@dataclass(frozen=True, eq=False)
class _Outcome:
    kind: str
    name: str
    test: CorrelationTest
    chance: float  # of so much correlation, were the residuals white


def residual_tests(
    residuals: Sequence[Array],
    inputs: Sequence[Array],
    input_names: Sequence[str],
    inverse: bool,
    lead: int = 0,
) -> ResidualReport:
    """Test one target's residuals, given with the plant's inputs for each unbroken record.

    Only earlier samples are judged, since a model could have known them in either direction.
    An inverse model's residual holds noise from `lead` samples ahead, so those lags are drawn too.
    """
    lengths = [len(record) for record in residuals]
    depth = max(1, min(MOST_LAG, sum(lengths) // 10, max(lengths, default=0) // 2))
    past, both = np.arange(depth + 1), np.arange(-depth - min(lead, 5 * MOST_LAG), depth + 1)
    outcomes: list[_Outcome] = []

    def run(kind: str, name: str, residual: Array, other: Array, lags: Indices) -> None:
        report("Testing residuals", len(outcomes) / (1 + 4 * len(input_names)))
        outcomes.append(_test(kind, name, residual, other, lags, lengths))

    e = _standardised(np.concatenate([[], *residuals]))
    e_squared = _squared(e)
    run("ee", "", e, e, past)
    for column, name in enumerate(input_names):
        u = _standardised(np.concatenate([[], *(record[:, column] for record in inputs)]))
        u_squared = _squared(u)
        run("ue", name, e, u, both)
        run("u2e", name, e, u_squared, both)
        run("u2e2", name, e_squared, u_squared, both)
        run("eeu", name, e, _standardised(e * u), past[1:])
    limit = FALSE_ALARMS / max(1, sum(outcome.test.applies for outcome in outcomes))
    outcomes = [replace(o, test=replace(o.test, passed=o.chance >= limit)) for o in outcomes]
    return ResidualReport(tuple(o.test for o in outcomes), _verdict(outcomes, len(e), inverse))


def _standardised(values: Array) -> Array:
    if not len(values) or not varies(values):
        return np.zeros(len(values))
    centred = values - values.mean()
    centred /= np.abs(centred).max()  # the squares of a diverging model's errors would overflow
    return np.asarray(centred / centred.std())


def _squared(values: Array) -> Array:
    """Zero for a two-level signal, whose square says nothing that the signal does not."""
    if not values.any():
        return values
    square = values**2
    novel = square - np.mean(square * values) * values
    return _standardised(square) if novel.var() > 1e-3 else np.zeros(len(values))


def _test(
    kind: str, name: str, residual: Array, other: Array, lags: Indices, lengths: list[int]
) -> _Outcome:
    title, symbol, *_ = _KINDS[kind]
    applies = bool(len(residual) >= FEWEST_SAMPLES and residual.any() and other.any())
    band, judged = 1.96 / max(len(residual), 1) ** 0.5, lags >= 1
    values: Array = np.zeros(len(lags))
    chance = 1.0
    if applies:
        gap = int(np.abs(lags).max())
        values = correlate(
            end_to_end(residual, lengths, gap), end_to_end(other, lengths, gap), lags
        )
        # A test never fails while its plot shows nothing outside the band.
        if np.abs(values[judged]).max() > band:
            chance = _chance(residual, other, lags[judged], lengths)
    test = CorrelationTest(
        title.format(name=name), symbol, lags, values, band, judged, applies, True
    )
    return _Outcome(kind, name, test, chance)


def _chance(residual: Array, other: Array, lags: Indices, lengths: list[int]) -> float:
    """The p-value of the largest correlation or of all together, whichever is the stronger."""
    from scipy.special import chdtrc

    # Clipped, since two outliers that happen to lie a few samples apart are no pattern.
    first, second = (
        end_to_end(_standardised(np.clip(signal, -3, 3)), lengths, len(lags))
        for signal in (residual, other)
    )
    scores = correlate(first, second, lags) * len(residual) ** 0.5
    # Against white residuals, neighbouring lags are as alike as the other signal's samples are.
    covariance = correlate(second, second, np.arange(len(lags)))[np.abs(lags[:, None] - lags)]
    together = scores @ np.linalg.solve(covariance + 1e-9 * np.eye(len(lags)), scores)
    largest = len(lags) * chdtrc(1, np.max(scores**2))
    return float(2 * min(largest, chdtrc(len(lags), together)))


def _verdict(outcomes: list[_Outcome], samples: int, inverse: bool) -> str:
    if samples < FEWEST_SAMPLES:
        return f"The residual tests need at least {FEWEST_SAMPLES} samples; there are {samples}."
    if not outcomes[0].test.applies:
        return "The residuals do not vary, so there is nothing to test."
    failed = [outcome for outcome in outcomes if not outcome.test.passed]
    sentences = _failures(failed, inverse) or [
        "The residuals look like noise: the tests find nothing more to learn from earlier samples."
    ]
    for outcome in outcomes:
        test = outcome.test
        if (
            outcome.kind == "ue"
            and not inverse
            and abs(test.values[test.lags == 0][0]) > 2 * test.band
        ):
            sentences.append(
                f"The residuals correlate with '{outcome.name}' in the same sample. That is normal "
                "under feedback; without feedback, try input lag 0."
            )
    if inverse:
        sentences.append("An inverse model's residual always correlates with later inputs.")
    return " ".join(sentences)


def _failures(failed: list[_Outcome], inverse: bool) -> list[str]:
    if not failed:
        return []
    sentences, remedies = [], []
    for kind, (*_, meaning, remedy) in _KINDS.items():
        if names := [f"'{outcome.name}'" for outcome in failed if outcome.kind == kind]:
            sentences.append(meaning.format(names=" and ".join(names)) + ".")
            remedies.append(remedy.format(own="input and output" if inverse else "output"))
    sentences.append(f"Try {', then '.join(dict.fromkeys(remedies))}.")
    largest = max(np.abs(o.test.values[o.test.judged]).max() for o in failed)
    if largest < SLIGHT:
        sentences.append(
            f"The correlations are slight (up to {largest:.2g}), so expect little gain."
        )
    return sentences
