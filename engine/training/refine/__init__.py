"""Tune all weights of a gated linear model on one-step, multi-step or free-run error.

Normal equations are summed a few hundred rows at a time, to bound the memory. Large models form
them in single precision while the error is large. Near an exact fit plain steps crawl, and get a
second-order correction. Levels and differences keep oversampled plants well conditioned.
"""

from engine.training.refine.refinement import RefineOptions, refine

__all__ = ["RefineOptions", "refine"]
