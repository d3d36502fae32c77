"""From a data set to the signals that a model sees: faults left out, then the sampling steps."""
