"""What the data says before any model is fitted: faults, dead times, orders and spectra.

It works on a bounded `excerpt`, so its cost hardly grows with the log.
"""
