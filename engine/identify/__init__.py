"""Identify: search for the best simulation model, from training and validation data alone."""

from engine.identify.identification import identify
from engine.identify.options import IdentifyOptions

__all__ = ["IdentifyOptions", "identify"]
