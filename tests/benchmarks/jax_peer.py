"""jax-sysid on one public plant, in an environment of its own. It prints its errors and its time.

python jax_peer.py FOLDER

A linear state-space model, then that plus networks of 16 neurons, from two seeds.
"""

import contextlib
import json
import sys
import time
from pathlib import Path

import jax
import numpy as np
import pandas as pd
from jax_sysid.models import LinearModel, Model

NEURONS = 16
MOST_ROWS = 16_000  # from all records together
MOST_ROWS_OF_A_RECORD = 8000


def layer(x, u, linear_x, linear_u, hidden_x, hidden_u, bias, outer, offset):
    hidden = jax.nn.swish(hidden_x @ x + hidden_u @ u + bias)
    return linear_x @ x + linear_u @ u + outer @ hidden + offset


def with_network(linear_x, linear_u, rng):
    shapes = (NEURONS, linear_x.shape[1]), (NEURONS, linear_u.shape[1]), NEURONS
    hidden = [0.3 * rng.normal(size=shape) for shape in shapes]
    outer = 1e-3 * rng.normal(size=(len(linear_x), NEURONS))
    return [linear_x, linear_u, *hidden, outer, np.zeros(len(linear_x))]


def trained(model, inputs, outputs):
    model.loss(rho_x0=1e-4, rho_th=1e-5)
    model.optimization(adam_epochs=300, lbfgs_epochs=1500, iprint=-1)
    model.fit(*((outputs, inputs) if len(inputs) > 1 else (outputs[0], inputs[0])))
    return model


def fit(inputs, outputs, seed):
    sizes = 4 * outputs[0].shape[1], outputs[0].shape[1], inputs[0].shape[1]
    linear = trained(LinearModel(*sizes, feedthrough=True, seed=seed), inputs, outputs)
    a, b, c, d = map(np.asarray, linear.ssdata())
    rng = np.random.default_rng(seed)
    model = Model(
        *sizes,
        state_fcn=jax.jit(lambda x, u, params: layer(x, u, *params[:7])),
        output_fcn=jax.jit(lambda x, u, params: layer(x, u, *params[7:])),
    )
    model.init(params=with_network(a, b, rng) + with_network(c, d, rng))
    return trained(model, inputs, outputs)


def main(folder):
    case = json.loads((folder / "case.json").read_text())
    split, initial = len(case["inputs"]), case["initial_samples"]
    training, tests = (
        [pd.read_csv(folder / f)[case["inputs"] + case["outputs"]].to_numpy(float) for f in files]
        for files in (case["train"], case["test"])
    )
    centre, spread = np.vstack(training).mean(axis=0), np.vstack(training).std(axis=0)
    rows = min(MOST_ROWS // len(training), MOST_ROWS_OF_A_RECORD)
    scaled = [(values[:rows] - centre) / spread for values in training]
    inputs, outputs = [v[:, :split] for v in scaled], [v[:, split:] for v in scaled]
    start = time.process_time()
    model = min((fit(inputs, outputs, seed) for seed in (0, 1)), key=lambda model: model.Jopt)
    seconds, rmse = time.process_time() - start, []
    for values in tests:
        u, y = np.split((values - centre) / spread, [split], axis=1)
        state = model.learn_x0(u[:initial], y[:initial], RTS_epochs=10, verbosity=False)
        errors = (np.asarray(model.predict(state, u)[0]) - y)[initial:] * spread[split:]
        rmse += np.sqrt(np.mean(errors**2, axis=0)).tolist()
    return {"case": folder.name, "seconds": seconds, "rmse": rmse}


if __name__ == "__main__":
    jax.config.update("jax_enable_x64", True)
    with contextlib.redirect_stdout(sys.stderr):
        result = main(Path(sys.argv[1]))
    print(json.dumps(result))
