"""What the Control page says first: whether to use the gains."""

from engine.control.block.terms import Terms
from engine.control.comparing.recommendation import recommend
from engine.control.controller import Controller
from gui.pages.control.results import Results
from gui.widgets.controls import Tone

_ONE_ROW = "They are one row of a schedule over {}; Gain table also has the best single set."


def verdict(results: Results, controller: Controller) -> tuple[str, Tone]:
    """The model's grade, the recommendation, and what else the gains depend on."""
    if results.failure:
        return results.failure, "error"
    if not (results.grade and results.comparison):
        return "Simulating…", "info"
    level = results.grade.level
    found = recommend(results.comparison, level)
    missing = Terms.of(controller).missing
    causes = "" if level == "good" else results.grade.causes
    words = [
        f"The model is {results.grade.title.lower()}.",
        causes,
        missing or found.text,
        *controller.notes,
    ]
    if controller.is_scheduled:
        words.append(_ONE_ROW.format(controller.output.name))
    tone: Tone = "warning" if missing or causes or controller.notes else "good"
    return " ".join(filter(None, words)), "error" if found.advice == "beware" else tone
