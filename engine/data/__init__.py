"""Logged data, its preparation, and the regressors built from it."""
