"""The three shapes that a fitted model can have. Each maps scaled regressors to a scaled target."""

from engine.forms.gated import Gated
from engine.forms.interpolator import Interpolator
from engine.forms.network import Network

Form = Gated | Network | Interpolator

__all__ = ["Form", "Gated", "Interpolator", "Network"]
