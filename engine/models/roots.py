"""Newton's method from many starting points at once, by which models find their equilibria."""

from collections.abc import Callable

import numpy as np

from engine.base.arrays import Array

# From (points, unknowns) to the errors (points, equations) and their exact Jacobians.
Equations = Callable[[Array], tuple[Array, Array]]

_SETTLED = 1e-11  # scaled
_FAR = 1e3
_ITERATIONS = 40


def find_roots(equations: Equations, starts: Array, free: list[int]) -> Array:
    """The roots reached by moving the `free` columns, each start within its own trust region."""
    points = starts.copy()
    errors, jacobians = equations(points)
    radii = np.full(len(points), 0.25)
    going = np.arange(len(points))
    for _ in range(_ITERATIONS):
        sizes = np.linalg.norm(errors[going], axis=1)
        steps = _newton_steps(jacobians[going][:, :, free], errors[going])
        lengths = np.maximum(abs(steps).max(axis=1), 1e-300)
        # A slow plant hardly moves even far from rest, so the step must be small as well.
        arrived = (sizes <= _SETTLED) & (lengths < 1e-7)
        on = ~arrived & np.isfinite(sizes) & (radii[going] > 1e-9) & (radii[going] < _FAR)
        going = going[on]
        if not len(going):
            break
        taken = np.minimum(lengths[on], radii[going])
        tried = points[going]
        tried[:, free] += steps[on] * (taken / lengths[on])[:, None]
        new_errors, new_jacobians = equations(tried)
        better = np.linalg.norm(new_errors, axis=1) < sizes[on]
        moved = going[better]
        points[moved] = tried[better]
        errors[moved] = new_errors[better]
        jacobians[moved] = new_jacobians[better]
        radii[going] = np.where(better, np.maximum(radii[going], 2 * taken), taken / 4)
    return np.asarray(points[np.linalg.norm(errors, axis=1) <= _SETTLED])


def _newton_steps(slopes: Array, errors: Array) -> Array:
    """The pseudo-inverse takes ten times as long, so it serves only where a matrix is singular."""
    slopes = np.nan_to_num(slopes)
    wanted = -np.nan_to_num(errors)[:, :, None]
    with np.errstate(all="ignore"):
        volume = np.linalg.norm(slopes, axis=2).prod(axis=1)
        regular = abs(np.linalg.det(slopes)) > 1e-10 * volume
    steps = np.empty(wanted.shape)
    steps[regular] = np.linalg.solve(slopes[regular], wanted[regular])
    if not regular.all():
        steps[~regular] = np.linalg.pinv(slopes[~regular]) @ wanted[~regular]
    return steps[:, :, 0]
