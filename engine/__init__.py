"""Numerics: data, models, training, validation and control. No Qt and no files."""
