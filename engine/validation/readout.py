"""A predictor's prototypes and coefficients in engineering units, labelled by channel and lag."""

from collections.abc import Sequence

import numpy as np

from engine.arrays import Array
from engine.data.structure import term_label
from engine.forms import Gated, Interpolator, Network
from engine.model import Model, Predictor
from engine.tables import Table


def unscaled_planes(model: Model, predictor: Predictor, planes: Array) -> Array:
    """Affine functions of the scaled regressors, rewritten for the unscaled ones."""
    columns = [column for column, _ in predictor.terms]
    slopes = planes[:, :-1] / model.scaling.spread[columns]
    return np.column_stack([slopes, planes[:, -1] - slopes @ model.scaling.centre[columns]])


def unit_names(form: Gated) -> list[str]:
    """Regions count from 1. In a committee, "2.3" is the second member's third."""
    return [
        f"{member}.{unit}" if len(form.members) > 1 else str(unit)
        for member, size in enumerate(form.members, 1)
        for unit in range(1, size + 1)
    ]


def parameter_tables(model: Model, predictor: Predictor) -> list[Table]:
    """Whichever of coefficients, gate and prototypes the predictor has."""
    form, scaling, target = predictor.form, model.scaling, predictor.target
    labels = [term_label(model.channels, term) for term in predictor.terms]
    tables = []
    if isinstance(form, Gated):
        experts = unscaled_planes(model, predictor, form.experts) * scaling.spread[target]
        experts[:, -1] += scaling.centre[target]
        title = "Coefficients" if form.outer is None else "Coefficients of the linear parts"
        parts = [(title, experts, form.experts_see)]
        if not form.hard and max(form.members) > 1:
            parts.append(("Gate", unscaled_planes(model, predictor, form.gate), form.gate_sees))
        for title, planes, sees in parts:
            header = [*(labels[at] for at in np.flatnonzero(sees)), "constant"]
            tables.append(_table(title, header, unit_names(form), planes[:, [*sees, True]]))
    if codebook := predictor.fitted.codebook:
        terms = [*predictor.terms, (target, 0)]
        columns = [column for column, _ in terms]
        header = [
            term_label(model.channels, term) + (f" [{unit}]" if unit else "")
            for term in terms
            for unit in [model.channels[term[0]].unit]
        ]
        values = codebook.prototypes * scaling.spread[columns] + scaling.centre[columns]
        tables.append(_table("Prototypes", header, range(1, len(values) + 1), values))
    return tables


def _table(title: str, header: list[str], names: Sequence[str | int], values: Array) -> Table:
    rows = tuple((name, *row) for name, row in zip(names, values.tolist(), strict=True))
    return Table(title, ("Region", *header), rows)


def equation(model: Model, predictor: Predictor) -> str:
    """How the estimate is computed, in the terms of `parameter_tables`."""
    form, name = predictor.form, term_label(model.channels, (predictor.target, 0))
    lines = [f"x = [{', '.join(term_label(model.channels, term) for term in predictor.terms)}, 1]"]
    if isinstance(form, Interpolator):
        lines.append(f"{name} = the prototypes, interpolated at x by the {form.rule} rule")
    elif isinstance(form, Network):
        sizes = " and ".join(str(len(layer)) for layer in form.layers[:-1])
        lines.append(f"{name} = a network of {sizes} tanh neurons at x; the CSV export has it")
    else:
        expert = "coefficients_i · x" + " + its hidden layer" * (form.outer is not None)
        if len(form.experts) == 1:
            lines.append(f"{name} = {expert.replace('_i', '')}")
        elif form.hard:
            lines.append(f"{name} = {expert}, for the region i whose scaled prototype is nearest")
        else:
            mean = f"the mean over {len(form.members)} members of " * (len(form.members) > 1)
            lines.append(
                "share_i = exp(gate_i · x) / Σ_j exp(gate_j · x)" + ", within a member" * bool(mean)
            )
            lines.append(f"{name} = {mean}Σ_i share_i ({expert})")
    spread, centre = (own[predictor.target] for own in (model.scaling.spread, model.scaling.centre))
    if np.isfinite(limits := np.array(predictor.limits) * spread + centre).any():
        lines.append(f"{name} is then limited to {limits[0]:.6g} … {limits[1]:.6g}")
    return "\n".join(lines)
