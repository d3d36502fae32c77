"""The error against how far ahead the model predicts."""

from engine.analysis.validation.trust import HorizonCurve
from engine.data.signals import Channel
from gui import theme
from gui.widgets.plots.plot import Plot
from projects.document import SavedModel


def draw_horizon(
    plot: Plot, curve: HorizonCurve | None, saved: SavedModel, channel: Channel
) -> None:
    title = "Error against horizon" if curve else "These rows are too few for this plot"
    plot.begin("Steps ahead", f"RMSE of {channel.label}", title, counts="x")
    if curve:
        muted = theme.current().muted
        plot.line(curve.horizons, curve.repeating, muted, "Repeat the last value", dashed=True)
        plot.line(curve.horizons, curve.model, theme.series(saved.colour), "Model", width=2)
    plot.fit()
