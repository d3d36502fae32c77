"""A model in an engineer's terms: gain, lags and dead time, and how well the data knows them.

A `Describer` turns a linearization into a `Description`: a `Path` fitted to the step response, and
draws of other paths, of which every interval is a quantile. `sweep` follows a pair along its range.
"""
