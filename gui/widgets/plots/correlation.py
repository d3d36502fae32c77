"""One residual correlation test, as Validate and Compare draw it."""

from collections.abc import Sequence
from html import escape

from engine.analysis.validation.correlation import CorrelationTest, ResidualReport
from engine.data.signals import Channel
from gui import theme
from gui.widgets.plots.plot import Plot

_KEY = (
    "Dashed: the 95% band. Among so many lags some leave it by chance, which the verdict "
    "allows for. Grey lags are not judged."
)
_NOT_TESTED = "These rows are too few, or the signal does not vary in them."


def draw_test(plot: Plot, test: CorrelationTest, colour: str, row_name: str | None = None) -> None:
    """Lags that are not judged are grey. A `row_name` makes it one of a terse row."""
    outcome = "untested" if not test.applies else "✓" if test.passed else "✗ fails"
    if row_name is None:
        plot.begin("Lag", test.symbol, f"{test.title}  {outcome}", counts="x")
    else:
        plot.begin("", row_name, f"{test.symbol}  {outcome}", counts="x")
    plot.setToolTip(f"<p>{escape(test.title)}. {_KEY if test.applies else _NOT_TESTED}</p>")
    for chosen, shade in ((test.judged, colour), (~test.judged, theme.current().faded)):
        if chosen.any():
            plot.bars(test.lags[chosen] * 1.0, test.values[chosen], 0.7, shade)
    for sign in (-1, 1):
        plot.rule(theme.current().text, y=sign * test.band)
    reach = max(2.5 * test.band, float(abs(test.values[test.judged]).max(initial=0)))
    plot.fit()
    plot.box.setYRange(-reach, reach)


def tests_for(report: ResidualReport, which: int) -> tuple[CorrelationTest, ...]:
    """The autocorrelation, and the four tests against one input."""
    return (*report.tests[:1], *report.tests[1 + 4 * which : 5 + 4 * which])


def input_names(channels: Sequence[Channel]) -> list[str]:
    """In the order that `tests_for` counts them."""
    return [channel.name for channel in channels if channel.is_input]
