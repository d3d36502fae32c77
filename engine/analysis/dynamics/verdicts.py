"""What a static curve and its operating points mean, in plain sentences."""

from engine.analysis.dynamics.curve import OperatingPoint, StaticCurve
from engine.models.model import Model

NO_EFFECT = "This model has no useful slope: in it, {} has no effect on {}."
FLAT_TABLE = " A look-up table such as VQTAM is flat between its jumps; train D-MKSOM or a mixture."
_UNSTABLE_UNSEEN = "Where the log has too little data, the model is unstable"


def curve_verdicts(model: Model, curve: StaticCurve, horizon: float = 0.0) -> list[str]:
    """What is unusual about the curve as a whole. Empty if nothing is."""
    found = curve.found
    driver, target = (model.channels[c].name for c in (curve.pair.driver, curve.pair.target))
    if not found:
        return [f"There is no equilibrium: wherever {driver} is held, {target} keeps moving."]
    if all(point.transfer.flat for point in found):
        return [NO_EFFECT.format(driver, target) + ("" if model.smooth else FLAT_TABLE)]
    verdicts = []
    if sum(integrates(point, horizon) for point in found) > len(found) / 2:
        verdicts.append(
            f"The model integrates: {target} rests only near one value of {driver}, so its gain "
            "and slowest time constant mean little."
        )
    unstable = [own for own in found if not (own.transfer.stable or integrates(own, horizon))]
    seen = any(point.supported for point in unstable)
    for count, what in (
        (len(curve.points) - len(found), "There is no equilibrium"),
        (sum(len(point.rivals) > 0 for point in found), "There are several equilibria"),
        (len(unstable), "The equilibrium is unstable" if seen else _UNSTABLE_UNSEEN),
    ):
        if count:
            verdicts.append(f"{what} over {count / len(curve.points):.0%} of the range.")
    directions = {p.transfer.direction for p in found if p.supported and not p.transfer.flat}
    if directions >= {-1, 1}:
        verdicts.append("The gain changes sign, so no one controller can cover the whole range.")
    if not any(point.supported for point in found):
        verdicts.append("The training data never comes near this curve: it is an extrapolation.")
    if not model.smooth:
        verdicts.append(
            "The model switches between regions, so its slopes jump at their borders. "
            "A mixture gives smoother ones."
        )
    return verdicts


def point_verdicts(model: Model, curve: StaticCurve, index: int, horizon: float = 0.0) -> list[str]:
    """What is unusual about one operating point. Empty if nothing is."""
    point = curve.points[index]
    if point is None:
        return ["There is no equilibrium here: the model keeps moving."]
    verdicts = []
    if point.transfer.flat:
        verdicts.append("The model has no slope here.")
    elif integrates(point, horizon):
        verdicts.append("The model integrates here: a step makes it ramp.")
    elif not point.transfer.stable:
        verdicts.append("This equilibrium is unstable: without control the model leaves it.")
    if len(point.rivals):
        verdicts.append(
            f"There are {len(point.rivals) + 1} equilibria at this value of "
            f"{model.channels[curve.along].name}; the others are marked on the static curve."
        )
    if not point.supported and any(other.supported for other in curve.found):
        verdicts.append("Little or no training data lies near this point.")
    return verdicts


def integrates(point: OperatingPoint, horizon: float = 0.0) -> bool:
    """A fitted integrator's pole is never exactly one; near it, on either side, it counts.

    `horizon` is the longest lag, in seconds, that the data can tell from an integrator.
    """
    transfer = point.transfer
    near = transfer.sample_time / horizon if horizon else 1e-4
    return not transfer.flat and bool((abs(transfer.poles - 1) < near).any())
