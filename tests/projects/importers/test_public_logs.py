"""Files as real instruments and tools saved them."""

import json

import numpy as np
import pytest

from projects.importers import preview_log, read_log


def test_every_log_gives_its_expected_readings(shared):
    for name, expected in json.loads((shared / "logs/expected.json").read_text("utf-8")).items():
        log = read_log(shared / "logs" / name)
        known = [column[np.isfinite(column)] for column in log.values.T]
        np.testing.assert_allclose(
            [(len(column), column[0], column[-1]) for column in known],
            [(c["rows"], c["first"], c["last"]) for c in expected["channels"]],
            rtol=1e-6,
            err_msg=name,
        )
        assert log.sample_time == pytest.approx(expected["sample_time"], rel=1e-4, abs=0), name


def test_the_guessed_settings_give_the_same_log(shared):
    for name in json.loads((shared / "logs/expected.json").read_text("utf-8")):
        preview = preview_log(shared / "logs" / name)
        again = read_log(shared / "logs" / name, preview.guessed)
        assert preview.raw, name
        assert again.channels == preview.log.channels, name
        np.testing.assert_array_equal(again.values, preview.log.values, name)
        np.testing.assert_array_equal(again.time, preview.log.time, name)


@pytest.mark.parametrize(
    ("name", "first_channels", "shape", "sample_time"),
    [
        ("exchanger.dat", ["col2", "col3"], (4000, 2), 1),
        ("Throttle1.mat", ["u", "y"], (2498, 2), None),
        ("dc_servo.csv", ["Channel 1", "Channel 2"], (10000, 4), None),
        ("tclab.txt", ["Heater 1", "Heater 2"], (599, 6), 1),
    ],
)
def test_original_records(shared, name, first_channels, shape, sample_time):
    log = read_log(shared / "originals" / name)
    assert [channel.name for channel in log.channels[:2]] == first_channels
    assert log.values.shape == shape
    assert log.sample_time == (sample_time and pytest.approx(sample_time, rel=0.01))
