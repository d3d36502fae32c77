"""Simulated plants and test signals, for the examples and for checking against known answers."""
