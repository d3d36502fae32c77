"""The Train page: choose a method, watch it learn, and see what came of it."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QPushButton, QWidget

from engine.base.errors import Problem
from engine.data.dataset import DataSet
from engine.data.structure import split_terms
from engine.training.adjustment import Adjustment
from engine.training.known_plant import KnownPlant
from engine.training.live import Candidate, LiveView
from engine.training.recipe import DEFAULT_METHOD, Recipe
from engine.training.refine import RefineOptions
from engine.training.train import find_method
from gui.jobs import Job
from gui.pages.choices import ItemChoice
from gui.pages.page import NO_DATA, Page
from gui.pages.train.parameter_editor import ParameterEditor
from gui.pages.train.result_view import ResultView
from gui.session import Session
from gui.widgets.controls import (
    Choice,
    Fold,
    Form,
    Notice,
    button,
    column,
    label,
    line_edit,
    point_to,
    row,
)
from gui.widgets.option_form import OptionForm
from gui.widgets.recipe_form import RecipeForm
from projects.document import Refinement, SavedModel
from projects.naming import named_model
from projects.operations import adopt_candidate, refine_model, train_model, train_models
from projects.typed_in import is_typed_in, typed_in
from projects.updating import update_model

_NOTHING_YET = "Press Identify to find a model automatically, or choose a method and train it."

_Trained = SavedModel | list[SavedModel]


class TrainPage(Page):
    """Each training, refinement or edit adds a model, and leaves the others as they are."""

    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(session, parent)
        self._job: Job[_Trained] | None = None
        self._watched = False
        self.problem = Notice()
        self.editor = ParameterEditor(self._refit, self._keep)
        self.result = ResultView(session, self.editor, self._refit_with, self.notice.complain)
        self.plots = self.result.plots
        self.form = RecipeForm(session.jobs)
        self.dataset = ItemChoice(session, DataSet, "The data set to train on")
        self._source = Form(("Data set", self.dataset))
        self.train = button(
            "Identify", "Train a new model (Ctrl+Return)", self._train, "play", "primary"
        )
        self.train.setShortcut("Ctrl+Return")
        self.validate = button(
            "Validate",
            "Judge this model by its residuals and on other data",
            partial(session.page_wanted.emit, "Validate"),
            "check-decagram-outline",
        )
        self.tune = button(
            "Tune", "Tune a controller on this model", session.tuning_wanted.emit, "tune"
        )
        self._onward = row(self.validate, self.tune)
        self.refine_options = OptionForm(RefineOptions)
        self.gate = line_edit("New scheduling variables, such as flow(t-1)", "unchanged")
        self._gate = Form(("New gate on", self.gate))
        self.refine = button(
            "Refine", "Add a tuned copy of the selected model", self._refine, "tune"
        )
        self.refining = Fold(
            "Refine the selected model",
            "Tune it further on its simulation error",
            column(self.refine_options, self._gate, self.refine),
        )
        self.new_log = Choice("A later log of the same plant. Three steps are enough")
        self.update_model = button(
            "Update",
            "Say how the plant has changed, and add a copy of the model that follows it",
            self._update,
            "update",
        )
        self._no_log = label("Import a later log of the same plant first.", "muted")
        self._log = Form(("New log", self.new_log))
        self.updating = Fold(
            "Update the selected model",
            "Adapt it to a plant that has fouled or worn",
            column(self._no_log, self._log, self.update_model),
        )
        self.planning = Fold(
            "Plan the next test",
            "Design the test from which the selected model would learn the most",
            self.result.next_test.form,
        )
        self._summary = column(label("The model shown", "heading"), self.result.summary)
        self.canvas.addWidget(self.result)
        self.add_settings(
            self.train,
            self._onward,
            self.problem,
            self._source,
            self.form,
            self._summary,
            self.planning,
            self.updating,
            self.refining,
        )
        self.form.method_changed.connect(self._show_buttons)
        self.plots.candidate_clicked.connect(self._adopt)
        self.editor.changed.connect(self._show_buttons)
        session.jobs.changed.connect(self._show_buttons)

    @property
    def _busy(self) -> bool:
        return bool(self._job and self._job.awaited)

    def refresh(self) -> None:
        """Show the running training, or else the selected model."""
        dataset = self.session.dataset
        saved = self.session.model
        self.dataset.refresh()
        self._source.setVisible(self.dataset.count() > 1)
        if dataset:
            self.form.show_dataset(dataset)
        self._offer_logs()
        if self._busy:
            self.show_content()
        elif saved:
            self.show_content()
            self.notice.say(self._origin(saved))
            self.result.show_model(saved)
        else:
            self.show_empty(_NOTHING_YET if dataset else NO_DATA, keep_settings=bool(dataset))
        self._show_buttons()

    def train_with(self, recipe: Recipe) -> None:
        """For other pages, which do not show the form: nothing that was typed in it counts."""
        self.form.set_recipe(recipe)
        self._train()

    def _origin(self, saved: SavedModel) -> str:
        """Empty if the model belongs to the selected data as it is now."""
        selected = self.session.dataset
        if selected and selected.same_as(saved.dataset):
            return ""
        return self.session.project.drift(saved) or f"Trained on '{saved.dataset.name}'."

    def _offer_logs(self) -> None:
        """The selected data set comes first, or else the newest."""
        saved = self.session.model
        datasets = sorted(
            self.session.project.datasets, key=lambda own: own is self.session.dataset
        )
        names = [own.name for own in datasets[::-1] if saved and own.name != saved.dataset.name]
        self.new_log.offer((name, name) for name in names)
        self._log.setVisible(bool(names))
        self._no_log.setHidden(bool(names))

    def _show_buttons(self) -> None:
        saved = self.session.model
        self.train.setText("Identify" if self.form.method.value == DEFAULT_METHOD else "Train")
        self.train.setEnabled(bool(self.session.dataset) and not self._busy)
        self.refine.setEnabled(bool(saved) and not self._busy)
        self.refining.setVisible(bool(saved and not is_typed_in(saved)))
        self._gate.setVisible(bool(saved and saved.trained.structure))
        for fold in (self.planning, self.updating):
            fold.setVisible(bool(saved and not saved.model.inverse))
        self.update_model.setEnabled(self.new_log.count() > 0 and not self._busy)
        self.editor.set_busy(self._busy)
        self._onward.setVisible(bool(saved))
        self._summary.setVisible(bool(saved) and not self._busy)
        # They would act on the model in the project, and not on the edit that is on the screen.
        self._onward.setEnabled(not self._busy and not self.editor.edited)
        self.tune.setHidden(bool(saved and saved.model.inverse))
        point_to(self._next_step(), self.train, self.validate, self.tune)

    def _next_step(self) -> QPushButton:
        """Once Identify has answered, pressing it again would only add the same model."""
        saved = self.session.model
        identified = saved and saved.recipe.method == self.form.method.value == DEFAULT_METHOD
        if not (saved and identified) or self._busy or not self.notice.isHidden():
            return self.train
        level = saved.grade.level if saved.grade else "doubtful"
        if level == "unusable":
            return self.train
        return self.tune if level == "good" and not saved.model.inverse else self.validate

    def _train(self) -> None:
        try:
            recipe = self.form.recipe()
        except Problem as problem:
            self.problem.complain(str(problem))
            return
        dataset = self.session.dataset
        if dataset:
            self._start(find_method(recipe.method).title, partial(_train, dataset, recipe))

    def _refine(self) -> None:
        try:
            options = self.refine_options.options().changes()
        except Problem as problem:
            self.problem.complain(str(problem))
            return
        saved = self.session.model
        if saved:
            scheduling = split_terms(self.gate.text()) if saved.trained.structure else ()
            refinement = Refinement(options, scheduling)
            self._start("Refine", partial(refine_model, saved, refinement), "Refined")

    def _update(self) -> None:
        saved = self.session.model
        dataset = self.session.project.find(DataSet, self.new_log.value)
        if saved and dataset:
            self._start("Update", partial(update_model, saved, dataset), "Updated")

    def _adopt(self, candidate: Candidate) -> None:
        saved = self.session.model
        if saved and candidate.model in saved.trained.adoptable:
            number = saved.trained.adoptable.index(candidate.model) + 1
            self._start("Adopt", partial(adopt_candidate, saved, number), "Adopted")

    def _refit(self) -> None:
        if self.editor.adjustment:
            self._refit_with(self.editor.adjustment.refitting())

    def _refit_with(self, recipe: Recipe) -> None:
        saved = self.session.model
        if saved:
            self._start("Refit", partial(train_model, saved.dataset, recipe), "Refitted")

    def _keep(self) -> None:
        saved = self.session.model
        adjustment = self.editor.adjustment
        if saved and isinstance(adjustment, Adjustment) and is_typed_in(saved):
            self._start("Keep", lambda: typed_in(KnownPlant.of(adjustment)), "Typed")
        elif saved and adjustment:
            self._start("Keep", partial(train_model, saved.dataset, adjustment.keeping()), "Edited")

    def _start(self, title: str, work: Callable[[], _Trained], origin: str = "") -> None:
        """`origin` goes into the new model's name."""
        if self._busy:
            self.problem.say("A training is running. Wait for it, or stop it.", "warning")
            return
        self._watched = False
        self.problem.say("")
        self.notice.say("")
        self.result.show_training(title)
        done = partial(self._trained, origin)
        self._job = self.session.jobs.start(title, work, done, self._failed, self._watch)
        self.refresh()

    def _watch(self, view: LiveView) -> None:
        self._watched = True
        if self.isVisible():
            self.plots.show_view(view, "accent")

    def _trained(self, origin: str, saved: _Trained) -> None:
        # A map that converged between two redraws is played back, so that it can be watched.
        self.result.replay_next = not self._watched and origin in ("", "Refitted")
        if isinstance(saved, list):
            for loop in saved:
                self.session.add_with_data(named_model(loop))
        elif is_typed_in(saved):
            self.session.add_with_data(saved)
        elif origin == "Updated":
            self.session.add_with_data(named_model(saved, origin))
            self.problem.say(saved.trained.summary)
        else:
            self.session.add(named_model(saved, origin))

    def _failed(self, cause: str) -> None:
        self.problem.say(cause or "Stopped. Nothing was added.", "error" if cause else "info")
        self.refresh()


def _train(dataset: DataSet, recipe: Recipe) -> _Trained:
    """A list if the models have data sets of their own, as an export's separate loops do."""
    models = train_models(dataset, recipe)
    return models[0] if models[0].dataset is dataset else models
