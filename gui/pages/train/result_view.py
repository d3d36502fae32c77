"""What Train shows of a model: its grade, its response, and then its map or its parameters."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QSizePolicy, QTabBar, QVBoxLayout, QWidget

from engine.training.adjustment import adjustment_of
from engine.training.live import LiveView, final_view
from engine.training.recipe import Recipe
from engine.training.train import map_epochs
from gui import theme
from gui.jobs import Query
from gui.pages.choices import TargetChoice
from gui.pages.grade_notice import GradeNotice
from gui.pages.page import offer_tab
from gui.pages.train.live_plots import LivePlots
from gui.pages.train.next_test import NextTestNotice
from gui.pages.train.parameter_editor import ParameterEditor
from gui.pages.train.record_view import RecordView
from gui.session import Session
from gui.widgets.controls import Notice, column, label
from gui.widgets.plots.grid import PlotGrid
from projects.document import SavedModel
from projects.overview import headline
from projects.typed_in import is_typed_in
from projects.viewing import MapOf, map_of

_VIEWS = {
    "Map": "Where and how the dynamics change",
    "Parameters": "Edit or fix them, and see the curve follow",
    "Training": "The residuals, and the models that were tried",
    "Next test": "Its signal, and the response to expect",
}
_EDITED = (
    "Edited, so the grade and the intervals no longer hold. Refit or keep it to have it graded."
)


class ResultView(QWidget):
    """While a model trains, the live plots have all the room."""

    def __init__(
        self,
        session: Session,
        editor: ParameterEditor,
        refit: Callable[[Recipe], None],
        failed: Callable[[str], object],
    ) -> None:
        super().__init__()
        self._saved: SavedModel | None = None
        self._training = False
        self._has_map = False
        self.replay_next = False
        self.editor = editor
        self.plots = LivePlots(session.jobs, refit)
        self.test_plots = PlotGrid(stacked=True)
        self.grade = GradeNotice(session.jobs)
        self.status = Notice()
        self.summary = label(role="muted")  # for the page to place
        self.next_test = NextTestNotice(session.jobs)
        self.channel = TargetChoice(session)
        self.channel.fit_to_items()
        self.record = RecordView(session.jobs, failed, self.channel)
        self.views = QTabBar(expanding=False, drawBase=False)
        for title, tip in _VIEWS.items():
            self.views.setTabToolTip(self.views.addTab(title), tip)
        self.plots.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self._query = Query(session.jobs, failed, self.plots.blank)
        # These two hide themselves when they have nothing to say, so each gets a box of its own.
        self._graded = column(self.grade)
        self._advised = column(self.next_test)
        layout = self._layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for widget in (self.status, self._graded, self._advised, self.record, self.views, editor):
            layout.addWidget(widget)
        layout.addWidget(self.plots, 2)
        layout.addWidget(self.test_plots, 7)
        layout.setStretchFactor(self.record, 3)
        editor.changed.connect(self._show_edit)
        self.record.horizon_chosen.connect(self._show_record)
        editor.driver.chosen.connect(self._show_record)
        editor.driver.chosen.connect(self._show_picture)
        self.next_test.changed.connect(self._show_test)
        self.plots.map.region_chosen.connect(self._show_region)
        self.views.currentChanged.connect(self._show_view)
        self.views.currentChanged.connect(self._show_record)

    def show_training(self, title: str) -> None:
        """Nothing of the model before stays."""
        self._query.forget()
        self.status.say(f"{title} is running…")
        for part in (self._graded, self._advised, self.record):
            part.hide()
        self.plots.blank()
        self._training = True
        self._offer_views()

    def show_model(self, saved: SavedModel) -> None:
        """Edits stay for as long as the model does."""
        model = saved.model
        self._training = False
        fresh = not (self._saved and self._saved.model is model)
        # Whoever has left the map for the parameters wants to see those of the refit too.
        editing = self._has_map and self.views.tabText(self.views.currentIndex()) == "Parameters"
        if fresh:
            self.editor.start(adjustment_of(model, saved.recipe))
            self._has_map = model.region_count(0) > 1  # until the map is known
            self.record.highlight(None)
        self._saved = saved
        self.channel.show_model(model)
        self.channel.setVisible(len(model.targets) > 1)
        index = self.channel.value
        for part in (self._advised, self.record):
            part.show()
        self.grade.show_model(saved)
        self.next_test.show_model(saved, index)
        self.summary.setText(_summary(saved, index))
        self.editor.show_target(model.targets[index], saved.pair.driver if saved.pair else 0)
        self.editor.refit.setHidden(is_typed_in(saved))
        self._offer_views(first=fresh and not (editing and self.editor.adjustment))
        self._show_record()
        self._show_edit()
        self._show_picture()

    def _show_picture(self) -> None:
        saved = self._saved
        if saved:
            index = self.channel.value
            driver = self.editor.driver.value if self.editor.adjustment else None
            key = saved.model, index, driver, theme.current()
            self._query.ask(
                key, partial(_picture, saved, index, driver), partial(self._draw, saved)
            )

    def _draw(self, saved: SavedModel, found: tuple[LiveView, MapOf | None]) -> None:
        view, mapped = found
        self.plots.show_view(view, saved.colour, finished=True)
        shown = self.plots.map
        if mapped:
            shown.epochs = 0 if saved.refinements else map_epochs(saved.recipe, view.rows)
            shown.show_dynamics(view, saved.colour, *mapped)
            if self.replay_next:
                shown.play()
        self.replay_next = False
        if self._has_map != bool(mapped):
            self._has_map = bool(mapped)
            self._offer_views(first=True)
        several = mapped or view.candidates or view.curves
        self._layout.setStretchFactor(self.plots, 9 if several else 2)

    def _offer_views(self, first: bool = False) -> None:
        """With `first`, the first of them comes to the front."""
        offered = [self._has_map, bool(self.editor.adjustment), True, bool(self.next_test.plan)]
        for place, visible in enumerate(offered):
            offer_tab(self.views, place, visible)
        if first:
            self.views.setCurrentIndex(offered.index(True))
        self.views.setVisible(sum(offered) > 1 and not self._training)
        self._show_view()

    def _show_view(self) -> None:
        title = "Training" if self._training else self.views.tabText(self.views.currentIndex())
        self.editor.setVisible(title == "Parameters")
        self.test_plots.setVisible(title == "Next test")
        self.plots.setVisible(title in ("Map", "Training"))
        self.plots.bring_map(title == "Map")
        self.record.allow_folding(title != "Parameters")

    def _show_test(self, asked: bool) -> None:
        plan = self.next_test.plan
        self.test_plots.draw(plan.figure if plan else None)
        self.plots.map.show_test(plan.run if plan and asked else None)  # or it hides the map
        self._offer_views()
        if asked:
            self.views.setCurrentIndex(list(_VIEWS).index("Next test"))

    def _show_region(self) -> None:
        shown = self.plots.map
        self.record.highlight(shown.active_rows if shown.table.chosen_row >= 0 else None)

    def _show_record(self) -> None:
        if self._saved and not self._training:
            # The map needs the room.
            editing = self.editor.adjustment and not self.editor.isHidden()
            driver = self.editor.driver.value if editing else None
            self.record.show_model(self._saved, self.channel.value, driver)

    def _show_edit(self) -> None:
        adjustment = self.editor.adjustment if self.editor.edited else None
        self._graded.setHidden(bool(adjustment))
        self.status.say(_EDITED if adjustment else "")
        self.record.show_edit(adjustment.model if adjustment else None)


def _picture(saved: SavedModel, index: int, driver: int | None) -> tuple[LiveView, MapOf | None]:
    signals = saved.pipeline.signals(saved.dataset)
    view = final_view(saved.model, index, signals, saved.trained.candidates)
    return view, map_of(saved, index, driver)


def _summary(saved: SavedModel, index: int) -> str:
    if is_typed_in(saved):
        return "Its data set holds only its own response to steps."
    return headline(saved, index).replace("\n", "\n\n")
