"""Train local linear models on a hidden state.

A weight of exactly zero is absent, so static curves, block-diagonal dynamics and committees are
patterns of zeros, and share all kernels. Each segment starts from the observer, whose gains are
renewed every few steps. With free initial states instead, or with few segments, models of slow
plants learn states that no observer can find. Trials are therefore scored from other starts.
"""
