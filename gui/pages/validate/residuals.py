"""The residuals' distribution, and the correlation tests with their verdict."""

import numpy as np
from PySide6.QtWidgets import QVBoxLayout, QWidget

from engine.analysis.validation.assessment import Assessment
from engine.analysis.validation.correlation import ResidualReport
from engine.analysis.validation.scores import horizon_label
from engine.data.signals import Channel
from gui import theme
from gui.widgets.controls import Choice, Notice, Tone, caption, label, row
from gui.widgets.plots.correlation import draw_test, tests_for
from gui.widgets.plots.grid import PlotGrid

_UNTESTED = "Not tested against {}: it does not move in these rows, or they are too few."


class ResidualsView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._report: ResidualReport | None = None
        self.verdict = Notice()
        self.shape = PlotGrid()
        self.tests = PlotGrid()
        self.untested = label(role="muted")
        self.input = Choice("The input that the residuals are tested against")
        self._picker = row(None, caption("Test against"), self.input)
        self.input.fit_to_items()
        layout = QVBoxLayout(self)
        for widget, share in (
            (self.verdict, 0),
            (self.shape, 1),
            (self.tests, 2),
            (self.untested, 0),
            (self._picker, 0),
        ):
            layout.addWidget(widget, share)
        self.input.chosen.connect(self._draw_tests)

    def clear(self) -> None:
        self._report = None
        self.verdict.say("")
        self._picker.hide()
        self.untested.hide()
        self.shape.arrange(0)
        self.tests.arrange(0)

    def show_assessment(
        self, found: Assessment, channel: Channel, inputs: list[str], colour: str
    ) -> None:
        self._report = found.tests
        self._colour = colour
        failed: Tone = "info" if found.tests.harmless else "warning"
        self.verdict.say(
            f"One step ahead: {found.tests.verdict}", "good" if found.tests.passed else failed
        )
        self.input.offer((name, at) for at, name in enumerate(inputs))
        self._picker.setVisible(len(inputs) > 1)
        self.tests.when_ready(4, self._draw_tests)
        spread = found.distribution
        own_past, *others = self.shape.arrange(3 if spread else 1, 3)
        draw_test(own_past, found.tests.tests[0], colour)
        if not spread:
            return
        histogram, quantiles = others
        name, text = f"Residual of {channel.label}", theme.current().text
        histogram.begin(name, "Density", f"Histogram, {horizon_label(found.score.horizon)}")
        width = float(spread.edges[1] - spread.edges[0])
        histogram.bars(spread.edges[1:] - width / 2, spread.density, 0.9 * width, colour)
        histogram.line(spread.edges, spread.normal, text, dashed=True)
        quantiles.begin("Normal quantile", "Residual", "Q-Q plot")
        quantiles.points(spread.expected, spread.observed, colour, size=4)
        ends = np.array([spread.expected[0], spread.expected[-1]])
        quantiles.line(ends, ends, text, dashed=True)
        histogram.fit()
        quantiles.fit()

    def _draw_tests(self) -> None:
        if not self._report:
            return
        tests = [test for test in tests_for(self._report, self.input.value)[1:] if test.applies]
        self.tests.setVisible(bool(tests))
        self.untested.setText(_UNTESTED.format(self.input.currentText()))
        self.untested.setHidden(bool(tests))
        for plot, test in zip(self.tests.arrange(len(tests), 2), tests, strict=True):
            draw_test(plot, test, self._colour)
