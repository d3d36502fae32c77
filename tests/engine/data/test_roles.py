from dataclasses import replace

import numpy as np
import pytest

from engine.base.errors import Problem
from engine.data.roles import setpoint_columns, with_guessed_roles
from engine.data.sampling.steps import Decimate, Detrend
from engine.data.signals import Channel
from engine.training.recipe import Recipe
from engine.training.train import train
from tests.samples import dataset_of, linear_plant, signals_of

U, Y = linear_plant(noise=0.01)
LETTERS = {"input": "i", "output": "o", "setpoint": "s", "disturbance": "d", "unused": "-"}


@pytest.mark.parametrize(
    ("names", "roles"),
    [
        ("a,b", "io"),
        ("y,u", "oi"),
        ("SP,PV,OP", "soi"),
        ("r,u,y", "sio"),
        ("valve,measured,set point", "ios"),
        ("pump,level,level_ref", "ios"),
        ("FI200.PV,LIC201.PV,LIC201.SP,LIC201.OP", "dosi"),
        ("TIC_101_PV,TIC_101_OUT,TIC_101_SP,FIC7.SP", "ois-"),
        ("A1.PV,A1.OP,B2.PV,B2.OP,B2.SP,T3.PV", "oiois-"),
        ("speed,spindle,temperature", "---"),
        ("heater,temperature out,flow", "io-"),
    ],
)
def test_roles_are_guessed_from_names(names, roles):
    channels = with_guessed_roles(tuple(map(Channel, names.split(","))))
    assert "".join(LETTERS[channel.role] for channel in channels) == roles


@pytest.mark.parametrize(
    ("outputs", "others", "expected"),
    [
        (["T1", "T2"], ["Set Point 2", "Set Point 1"], [4, 3]),
        (["TIC1.PV"], ["LIC2.SP"], [None]),
        (["TIC1.PV"], ["LIC2.SP", "TIC1.SP"], [3]),
        (["angle"], ["reference"], [2]),
    ],
)
def test_a_set_point_is_found_for_given_outputs(outputs, others, expected):
    channels = [Channel("u", "", "input"), *(Channel(name, "", "output") for name in outputs)]
    guessed = with_guessed_roles((*channels, *map(Channel, others)))
    assert setpoint_columns(guessed) == expected


@pytest.mark.parametrize("steps", [(), (Detrend(), Decimate(3))], ids=str)
def test_a_set_point_is_prepared_like_its_output_and_is_no_channel(steps):
    dataset = dataset_of(np.c_[U[::-1], U], np.c_[Y, Y], names=["load", "u", "y", "aim"])
    dataset = replace(dataset.with_roles(["u"], ["y"], ["load"], ["aim"]), steps=steps)
    signals = signals_of(dataset)
    assert [channel.name for channel in signals.channels] == ["u", "load", "y"]
    assert (signals.inputs, signals.actuators, signals.setpoint_names) == ((0, 1), (0,), ("aim",))
    for record in (*signals.training, *signals.validation):
        np.testing.assert_allclose(record.setpoints[:, 0], record.values[:, 2])


def test_an_inverse_model_never_estimates_a_disturbance():
    dataset = dataset_of(np.c_[U, U[::-1]], Y).with_roles(["u0"], ["y2"], ["u1"])
    with pytest.raises(Problem, match="no measured disturbance"):
        train(signals_of(dataset), Recipe("arx", {}, (1,), (0, 1), (1, 1), inverse=True))


def test_adjacent_records_join_and_gaps_are_counted():
    dataset = dataset_of(U, Y)
    signals = signals_of(dataset.with_run(0, dataset.runs[0].marked(100, 130, "excluded")))
    (first, _), (second, held_out) = signals.joined()
    assert signals.gap(first, second) == 30
    np.testing.assert_array_equal(second.values, np.c_[U, Y][130:])
    np.testing.assert_array_equal(held_out, np.arange(130, 600) >= 450)
    assert len(signals_of(replace(dataset, runs=dataset.runs * 2)).joined()) == 2


def test_the_only_row_before_a_step_survives_a_shared_time_stamp():
    u = np.r_[0, np.full(599, 30.0)]
    dataset = dataset_of(u, Y, np.r_[0, 0:599])
    np.testing.assert_array_equal(signals_of(dataset).training[0].values, np.c_[u, Y][:450])
