"""A model's grade and its reasons, as every page that shows the model puts them first."""

from functools import partial

from engine.analysis.grade.grade import Grade, Level
from gui.jobs import Jobs, Query
from gui.widgets.controls import Notice, Tone
from projects.document import SavedModel
from projects.grading import grade_of

_TONES: dict[Level, Tone] = {"good": "good", "doubtful": "warning", "unusable": "error"}


class GradeNotice(Notice):
    """A model from an old project is graded in the background."""

    def __init__(self, jobs: Jobs) -> None:
        super().__init__()
        self._query = Query(jobs, self.complain, lambda: self.say(""))

    def show_model(self, saved: SavedModel, name: str = "") -> None:
        """Say the grade with the reasons that decide it, after the model's `name`, if any."""
        show = partial(self._show, f"{name}: " if name else "")
        if saved.grade:
            self._query.forget()
            show(saved.grade)
        else:
            self._query.ask(saved, partial(grade_of, saved), show)

    def _show(self, lead: str, grade: Grade) -> None:
        self.say(f"{lead}{grade.level.capitalize()}. {grade.causes}".strip(), _TONES[grade.level])
