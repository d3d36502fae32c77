"""The Control page: gains for the user's own block, beside the present ones."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QWidget

from engine.analysis.dynamics.pair import Pair
from engine.base.errors import Problem
from engine.control.controller import Controller, Gains
from engine.control.options import Tuning
from engine.control.tuning.feed_forward import inverts
from engine.control.tuning.rules import RULES
from engine.data.signals import actuators, columns
from gui.pages.choices import ItemChoice
from gui.pages.control.gains_panel import GainsPanel
from gui.pages.control.results import Results
from gui.pages.control.settings_form import SettingsForm
from gui.pages.control.tabs import ControlTabs
from gui.pages.control.verdict import verdict
from gui.pages.grade_notice import GradeNotice
from gui.pages.page import NO_MODEL, Page
from gui.pages.pair_form import PairForm
from gui.session import Session
from gui.widgets.controls import Choice, Fold, Form, Notice, button, column, label, row
from projects.commissioning import (
    ACTUATOR_FACTS,
    NOT_TUNED,
    SENSOR_FACTS,
    keeping_present,
    known_facts,
    siblings,
    tune_all,
    tune_loop,
)
from projects.document import Project, SavedController, SavedModel
from projects.naming import named_controller

_NO_CONTROLLER = "Choose your PID block, and press Tune."
_SEVERAL = "Choose your PID block. Then choose a loop and press Tune, or press Tune all loops."
_UNUSABLE = "An unusable model gives no gains. Run a better test, or choose another model."
_INVERSE = "This is an inverse model. A controller is tuned on a forward one: choose that."


class ControlPage(Page):
    """Every change of gains is an edit of the project's controller, which can be undone."""

    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(session, parent)
        self._channels: object = None
        self._loop: object = None  # whose spans and limits the form holds
        self._idle = True
        self.results = Results(session, self)
        self.grade = GradeNotice(session.jobs)
        self.gains = GainsPanel()
        self.tabs = ControlTabs(session, self.results)
        self.views = self.tabs.bar
        self.settings_form = SettingsForm()
        self.tuning = self.settings_form.tuning
        self.header.addWidget(self.grade)
        self.canvas.addWidget(self.settings_form.shortcuts)
        self.canvas.addWidget(self.gains)
        self.canvas.addWidget(self.tabs, 1)
        self._fill_panel()
        self.results.changed.connect(self._draw)
        self.tabs.opened.connect(self._draw)
        self.tuning.changed.connect(self._offer_sources)
        self.pair.changed.connect(self._offer_sources)
        self.pair.changed.connect(self._recall_facts)
        self.settings_form.block_changed.connect(self._restate)
        self.rule.chosen.connect(self.refresh)
        self.gains.rows.chosen.connect(self.refresh)
        self.gains.present_entered.connect(self._enter_present)
        self.gains.proposed_entered.connect(self._enter_proposed)
        self.gains.speed_moved.connect(self._sketch)
        self.gains.speed_chosen.connect(self.results.set_speed)

    def _fill_panel(self) -> None:
        session = self.session
        self.tune = button(
            "Tune", "Tune a controller, and add it to the project", self._tune, "tune", "primary"
        )
        self.export = button(
            "Export…",
            "Write the controller that is shown as code or tables",
            self._export,
            "export",
        )
        self.tune_all = button(
            "Tune all loops", "Tune every loop, so that they hold together", self._tune_all
        )
        self.problem = Notice()
        self.models = ItemChoice(session, SavedModel, "The model to tune on")
        self.pair = PairForm(
            ("Actuator", "The input that the controller moves"),
            ("Controls", "The output that it holds at the set point"),
        )
        self.inverses = Choice("The inverse model that gives the feed-forward")
        self._inverse_row = Form(("Inverse model", self.inverses))
        self.controllers = ItemChoice(session, SavedController, "The controller that is shown")
        rules = [(title, key) for key, title in RULES.items()]
        self.rule = Choice("The textbook rule to show as a reference", [*rules, ("None", "none")])
        self._shown_rows = column(
            label("Shown", "heading"), self.controllers, Form(("Reference", self.rule))
        )
        self.test = Fold("Test settings", "Change the steps and loads", self.tabs.trial)
        self.add_settings(
            row(self.tune, self.export),
            self.problem,
            self.models,
            self.pair,
            self.tune_all,
            self.settings_form,
            self._inverse_row,
            self._shown_rows,
            self.test,
        )

    def refresh(self) -> None:
        model = self.session.model
        saved = self.session.controller
        before = self.results.saved
        self.models.refresh()
        self.controllers.refresh()
        self._shown_rows.setVisible(bool(saved))
        self.export.setEnabled(bool(saved))
        another = saved and not (before and before.name == saved.name)
        self._show_model(model, saved if another else None)
        self._recall_facts()
        if saved and (another or (before and before.controller.tuning != saved.controller.tuning)):
            self.settings_form.set_options(saved.controller.tuning)
            self.gains.forget_typing()
        self._offer_sources()
        self.settings_form.ask_about(saved)
        if saved:
            self._offer_rows(saved.controller, bool(another))
        self.results.show(saved, self.gains.rows.value or 0, self.rule.value)
        if not saved:
            self.show_empty(_what_to_do(model, self.session.project), keep_settings=bool(model))
        self._offer_tuning()
        self._draw()

    def _show_model(self, saved: SavedModel | None, tuned: SavedController | None) -> None:
        """Spans, limits and the like belong to one plant, and must not reach the next."""
        channels = saved.model.channels if saved else None
        pair = None
        if channels != self._channels:
            self._channels = channels
            self._loop = None
            self.settings_form.reset()
            self.problem.say("")
            pair = saved.pair if saved else None
        self.tune_all.setVisible(bool(saved and _has_several_loops(saved, self.session.project)))
        if not saved:
            self.pair.hide()
            self.grade.hide()
            return
        if tuned and tuned.model.model is saved.model:
            pair = tuned.controller.pair
        self.pair.show_model(saved.model, pair)
        if self.session.controller:
            self.grade.hide()
        else:
            self.grade.show_model(saved)

    def _recall_facts(self) -> None:
        """Each loop has its own spans and limits, which the project remembers."""
        saved = self.session.model
        if not saved:
            return
        pair = Pair(self.pair.driver.value, self.pair.target.value, ())
        if (saved.dataset.name, pair) != self._loop:
            self._loop = saved.dataset.name, pair
            self.settings_form.set_facts(known_facts(self.session.project, saved, pair))

    def _offer_rows(self, controller: Controller, afresh: bool) -> None:
        name = controller.output.name
        points = enumerate(controller.schedule.points)
        items = [(f"at {name} = {point.output:.4g}", at) for at, point in points]
        self.gains.rows.offer(items, controller.usual_row if afresh else None)
        self.gains.rows.setVisible(len(items) > 2 or controller.is_scheduled)

    def _offer_sources(self) -> None:
        saved = self.session.model
        models = self.session.project.models
        fitting = [each for each in models if saved and inverts(each.model, saved.model)]
        self.inverses.offer((each.name, each.model) for each in reversed(fitting))
        self._inverse_row.setVisible(
            self.tuning.entry("feed_forward") == "inverse" and bool(fitting)
        )
        others = [c for c in saved.model.drivers if c != self.pair.driver.value] if saved else []
        names = [saved.model.channels[column].name for column in others if saved]
        self.settings_form.offer_disturbances(names)

    def _draw(self) -> None:
        results = self.results
        self.tabs.draw()
        self.test.setVisible(bool(results.saved) and self.tabs.over_the_range)
        if not results.saved:
            return
        self.show_content()
        controller = results.saved.controller
        self.gains.show_gains(controller, self.gains.rows.value, results.comparison)
        self.gains.explain_reference(results.comparison, RULES.get(self.rule.value, ""))
        self.gains.allow_proposals(results.design is not None)
        if not results.sketching:  # a notice that changed its height would move the slider
            self.gains.show_speed(controller.tuning.speed, results.speeds is not None)
            self.notice.say(*verdict(results, controller))

    def _sketch(self, speed: float) -> None:
        if self.results.speeds:
            self.results.sketch(self.results.speeds.gains.at(speed))

    def _enter_present(self, gains: Gains | None) -> None:
        entered = gains is not None
        self.results.change(
            "enter the present gains",
            lambda shown: replace(shown, present=gains, present_entered=entered),
        )

    def _enter_proposed(self, gains: Gains) -> None:
        if self.results.saved:
            controller = self.results.saved.controller
            rows = [point.gains for point in controller.schedule.points]
            rows[self.gains.rows.value] = gains
            self.results.enter(rows if controller.is_scheduled else [gains] * len(rows))

    def _restate(self) -> None:
        """Other units only convert the gains. A block that can do less needs other gains."""
        saved = self.results.saved
        if not saved:
            return
        controller = saved.controller
        block = self.settings_form.block.options()
        form_is_of_it = self._loop == (saved.model.dataset.name, replace(controller.pair, held=()))
        changes = block.values() if form_is_of_it else block.habits
        tuning = Tuning.parse(controller.tuning.values() | changes)
        self.gains.forget_typing()
        if controller.runs_alike_in(tuning):
            self.results.store("change the block", replace(controller, tuning=tuning))
            return

        def done(loops: list[SavedController]) -> None:
            if self.results.saved and self.results.saved.name == saved.name:
                self.results.store("retune for the block", loops[-1].controller)

        loop = saved.model, controller.pair, tuning, controller.inverse
        self._start(partial(tune_loop, self.session.project, *loop), done)

    def _tune(self) -> None:
        work = partial(tune_loop, self.session.project)
        self._start_with_settings(work, self._add, self.inverses.value)

    def _tune_all(self) -> None:
        project = self.session.project

        def work(saved: SavedModel, chosen: Pair, tuning: Tuning) -> object:
            def tuning_of(model: SavedModel, pair: Pair) -> Tuning:
                # The form's spans and limits are those of the chosen channels alone.
                entered: tuple[str, ...] = SENSOR_FACTS if pair.target == chosen.target else ()
                entered += ACTUATOR_FACTS if pair.driver == chosen.driver else ()
                facts = known_facts(project, model, pair)
                others = {k: v for k, v in facts.items() if model is not saved or k not in entered}
                return Tuning.parse(tuning.values() | others)

            return tune_all(project, saved, chosen.held, tuning_of)

        def done(found: tuple[list[SavedController], list[str]]) -> None:
            self._add(found[0])
            refusals = found[1]
            if len(siblings(found[0][0].model, project)) > 1:
                self.tabs.bar.setCurrentWidget(self.tabs.survey)
                # The survey says what to do, and each model's page has the whole story.
                refusals = ["".join(own.partition(NOT_TUNED)[:2]) for own in refusals]
            self.problem.say(" ".join(refusals), "warning")

        self._start_with_settings(work, done)

    def _start_with_settings(
        self, work: Callable[..., object], done: Callable[..., object], *further: object
    ) -> None:
        saved = self.session.model
        try:
            if not saved:
                raise Problem(NO_MODEL)
            settings = (saved, self.pair.pair(), self.settings_form.options())
        except Problem as problem:
            self.problem.complain(str(problem))
            return
        self._start(partial(work, *settings, *further), done)

    def _start(self, work: Callable[[], object], done: Callable[..., object]) -> None:
        def ended(why: str = "") -> None:
            self._set_idle(True)
            self.problem.complain(why)

        def finished(result: object) -> None:
            ended()
            done(result)

        self.problem.say("")
        self._set_idle(False)
        self.session.jobs.start("Tuning", work, finished, ended)

    def _set_idle(self, idle: bool) -> None:
        self._idle = idle
        self.settings_form.shortcuts.setEnabled(idle)
        self._offer_tuning()

    def _offer_tuning(self) -> None:
        saved = self.session.model
        for control in (self.tune, self.tune_all):
            control.setEnabled(self._idle and not (saved and saved.model.inverse))

    def _add(self, loops: list[SavedController]) -> None:
        for tuned in loops:
            kept = keeping_present(tuned, self.session.project, self.results.saved)
            self.session.add(named_controller(kept))
        self.session.select(self.session.project.controllers[-1])

    def _export(self) -> None:
        self.session.export_wanted.emit(self.results.saved)


def _has_several_loops(saved: SavedModel, project: Project) -> bool:
    """As the roles tell: a cascade has one actuator, and a set point."""
    two_loops = len(actuators(saved.channels)) > 1 or columns(saved.dataset.channels, "setpoint")
    return bool(saved.model.targets[1:] and two_loops) or len(siblings(saved, project)) > 1


def _what_to_do(saved: SavedModel | None, project: Project) -> str:
    if not saved:
        return NO_MODEL
    if saved.model.inverse:
        return _INVERSE
    if saved.grade and saved.grade.level == "unusable":
        return _UNUSABLE
    return _SEVERAL if _has_several_loops(saved, project) else _NO_CONTROLLER
