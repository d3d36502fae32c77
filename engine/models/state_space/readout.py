"""A network's equations and matrices, with inputs and outputs in engineering units."""

import numpy as np

from engine.base.arrays import Array
from engine.base.tables import Table
from engine.data.structure import term_label
from engine.models.model import Model
from engine.models.state_space.network import StateNetwork

_LINEAR = "The matrices [A B; C D] and the constants. The states have no unit."
_REGIONS = "What each region adds to the linear part. Region 2.1 is the first of the second gate."
_GATES = "Within a gate, each region's share is the softmax of these affine scores."


def outline(network: StateNetwork) -> str:
    """Such as "4 states, 3 + 2 regions"."""
    states = "1 state" if network.states == 1 else f"{network.states} states"
    regions = " + ".join(str(len(gate.scores)) for gate in network.gates)
    if len(network.gates) > 3:
        count = sum(len(gate.scores) for gate in network.gates)
        return f"{states}, {count} regions in {len(network.gates)} gates"
    return f"{states}, {regions} regions" if regions else f"{states}, linear"


def signal_labels(model: Model, network: StateNetwork, delays: tuple[int, ...]) -> list[str]:
    """The names of z, but for its constant."""
    states = [f"x{number}(t)" for number in range(1, network.states + 1)]
    return states + [term_label(model.channels, term) for term in enumerate(delays)]


def equation(model: Model, network: StateNetwork, delays: tuple[int, ...]) -> str:
    """How all outputs are computed, in the terms of `parameter_tables`."""
    outputs = [term_label(model.channels, (target, 0)) for target in model.targets]
    inputs = signal_labels(model, network, delays)[network.states :]
    results = f"[x(t+1), {', '.join(outputs)}]"
    lines = [f"z = [x(t), {', '.join(inputs)}, 1], where x holds {network.states} hidden states"]
    if network.gates:
        lines.append("share_i = exp(gate_i · z) / Σ_j exp(gate_j · z), within a gate")
        lines.append(f"{results} = (linear part + Σ_i share_i region_i) z")
    else:
        lines.append(f"{results} = (linear part) z")
    if np.isfinite(network.limits[: network.states]).any():
        lines.append("The states are then limited to at most a few times their range in training")
    for name, target, scaled in zip(
        outputs, model.targets, network.limits[network.states :], strict=True
    ):
        low, high = scaled * model.scaling.spread[target] + model.scaling.centre[target]
        if np.isfinite(scaled).any():
            lines.append(f"{name} is then limited to {low:.6g} … {high:.6g}")
    return "\n".join(lines)


def parameter_tables(
    model: Model, network: StateNetwork, delays: tuple[int, ...], index: int
) -> list[Table]:
    """The rows of the states, which all outputs share, and of one output."""
    states = network.states
    target = model.targets[index]
    header = (*signal_labels(model, network, delays), "constant")
    names = [f"x{number}(t+1)" for number in range(1, states + 1)]
    names.append(term_label(model.channels, (target, 0)))
    scaled_z = np.eye(network.width)
    for driver in model.drivers:
        scaled_z[states + driver, -1] = -model.scaling.centre[driver]
        scaled_z[states + driver] /= model.scaling.spread[driver]

    def unscaled(matrix: Array) -> Array:
        rows = matrix[[*range(states), states + index]] @ scaled_z
        rows[-1] *= model.scaling.spread[target]
        return np.asarray(rows)

    linear = unscaled(network.linear)
    linear[-1, -1] += model.scaling.centre[target]
    rows = tuple((name, *row) for name, row in zip(names, linear.tolist(), strict=True))
    tables = [Table("Linear part", ("Result", *header), rows, _LINEAR)]
    additions = []
    scores = []
    for number, gate in enumerate(network.gates, 1):
        for region, score in enumerate(gate.scores @ gate.view @ scaled_z):
            label = f"{number}.{region + 1}" if len(network.gates) > 1 else str(region + 1)
            added = unscaled(gate.coupling @ gate.experts[:, region] @ gate.view).tolist()
            additions += [(label, name, *row) for name, row in zip(names, added, strict=True)]
            scores.append((label, *score.tolist()))
    if network.gates:
        tables.append(Table("Regions", ("Region", "Result", *header), tuple(additions), _REGIONS))
        tables.append(Table("Gate", ("Region", *header), tuple(scores), _GATES))
    return tables
