"""From a recipe and prepared signals to a trained model, by any method."""

from threadpoolctl import threadpool_limits

from engine.advice.dead_time import suggest_dead_times
from engine.advice.structure import complete_structure
from engine.data.signals import Signals
from engine.errors import Problem
from engine.fixed_structure import fit_baseline, fit_model
from engine.identify import IdentifyOptions, identify
from engine.methods import METHODS
from engine.options import Options
from engine.progress import Progress, Report, silent
from engine.recipe import Recipe, Trained

AUTO = "auto"
METHOD_KEYS = (AUTO, *METHODS)


def method_title(key: str) -> str:
    return "Identify" if key == AUTO else METHODS[key].title


def method_options(key: str) -> type[Options]:
    if key not in METHOD_KEYS:
        raise Problem(f"There is no method '{key}'. The methods are: {', '.join(METHOD_KEYS)}.")
    return IdentifyOptions if key == AUTO else METHODS[key].options


def train(signals: Signals, recipe: Recipe, report: Report = silent) -> Trained:
    method_options(recipe.method).parse(recipe.options)
    # The matrices are small, and one thread makes the result the same on any number of cores.
    with threadpool_limits(1):
        if recipe.method == AUTO:
            return identify(signals, recipe, report)
        method = METHODS[recipe.method]
        report(Progress("Choosing lags", 0))
        structure = complete_structure(signals, recipe)
        options = method.options.parse(recipe.options)
        model = fit_model(signals, structure, method, options, recipe.seed, report)
        baseline = fit_baseline(signals, structure, lambda _: report(Progress("Baseline", 1)))
    lags_chosen = None in (recipe.input_lags, recipe.output_lags)
    chose = signals.validation and (lags_chosen or any(p.fitted.chosen for p in model.predictors))
    return Trained(
        model, structure, baseline, "chose" if chose else "unseen", _timing_hint(signals, recipe)
    )


def _timing_hint(signals: Signals, recipe: Recipe) -> str:
    """Given lags are used as given, but the user should hear if they miss the response."""
    lags = recipe.output_lags if recipe.inverse else recipe.input_lags
    if not lags or recipe.dead_times is not None:
        return ""
    reached = -min(lags) if recipe.inverse else max(lags)
    missed = [own for own in suggest_dead_times(signals) if own.clear and own.first_lag > reached]
    return " ".join(
        f"'{own.channel}' seems to act only after {own.first_lag} samples, which these lags miss: "
        f"try a dead time of {own.first_lag if recipe.inverse else own.samples}."
        for own in missed
    )
