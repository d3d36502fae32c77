"""Gain-scheduled PID control of one loop: tuning, margins, feed-forward and simulation."""
