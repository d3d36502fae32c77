import numpy as np
import pytest

from projects.importers import Ambiguous, ImportSettings, read_text

NAN = np.nan


def read(times, name="Time", **settings):
    lines = [f"{name};row", *(f"{time};{row}" for row, time in enumerate(times))]
    return read_text("\n".join(lines), "log", ImportSettings(**settings))


@pytest.mark.parametrize(
    ("stamps", "seconds"),
    [
        (["31/01/2024 23:59", "01/02/2024 00:00"], [0, 60]),
        (["1/31/2024 11:59:59 PM", "2/1/2024 12:00:01 AM"], [0, 2]),
        (["01/02/2024 10:00:00", "01/02/2024 10:00:05"], [0, 5]),
        (["01.02.24 23:59:59,5", "02.02.24", "02.02.24 00:00:01"], [0, 0.5, 1.5]),
        (["2024/02/28 12:00:00:250", "2024/03/01 12:00:00:500"], [0, 172800.25]),
        (["2024-10-27T02:59:00+02:00", "2024-10-27T02:00:00+01:00"], [0, 60]),
        (["Mar 1, 2024 9:00:00 AM", "Mar 1, 2024 1:00:00 PM"], [0, 14400]),
        (["2024-01-31", "2024-02-01"], [0, 86400]),
        (["23:59:59.5", "00:00:00", "00:00:00.5"], [0, 0.5, 1]),
        (["01.02.2024 10.00.59", "01.02.2024 10.01.00"], [0, 1]),
        (["20240131235959", "20240201000001"], [0, 2]),
        (["23:00:00", "25:00:00"], [0, 7200]),
        (["59:59.0", "59:59.5", "00:00.0"], [0, 0.5, 1]),
    ],
)
def test_dates_and_clock_times(stamps, seconds):
    np.testing.assert_allclose(read(stamps).time, seconds)


def test_day_or_month_is_asked_when_it_matters():
    stamps = ["01/02/2024 00:00", "02/02/2024 00:00"]
    with pytest.raises(Ambiguous, match="--read date_order=day-first"):
        read(stamps)
    assert read(stamps, date_order="day-first").sample_time == 86400
    assert read(stamps, date_order="month-first").sample_time == 31 * 86400


def test_stamps_coarser_than_the_rows_ask_for_the_sample_time():
    stamps = [f"10:00:0{row // 4}" for row in range(20)]
    with pytest.raises(Ambiguous, match="--sample-time"):
        read(stamps)
    assert read(stamps, sample_time=0.25).time[-1] == 4.75


def test_serial_days_are_not_taken_for_seconds():
    days = 45000 + np.arange(5) / 1440
    with pytest.raises(Ambiguous, match="time_unit=d"):
        read(days)
    assert read(days, time_unit="d").sample_time == read(days, "Date").sample_time == 60


def test_a_temperature_is_not_the_time():
    assert read([20.1, 20.2, 20.7, 22.5, 22.6], "T").time is None
    assert read([20, 21, 22, 23], "T [°C]").time is None


def test_rows_without_a_time_are_left_out_with_a_note():
    log = read([0, 1, "", 3, 4])
    assert log.values[:, 0].tolist() == [0, 1, 3, 4]
    assert any("readable time" in note for note in log.notes)


def test_stray_rows_are_sorted_but_restarts_are_not_interleaved():
    assert read([0, 1, 3, 2, 4, 5]).values[:, 0].tolist() == [0, 1, 3, 2, 4, 5]
    restarted = read([0, 1, 2, 3, 0, 1, 2])
    assert restarted.values[:, 0].tolist() == list(range(7))
    assert np.diff(restarted.time).tolist() == [1, 1, 1, 100, 1, 1]


def test_different_rates_go_on_the_union_of_their_stamps():
    log = read_text("t1,u,t2,y\n0,1,0,5\n1,2,2,6\n2,3,,\n3,4,,\n", "log")
    np.testing.assert_array_equal(log.values, [[1, 5], [2, NAN], [3, 6], [4, NAN]])


def test_jitter_within_a_scan_shares_a_row():
    lines = [f"{10 * k + delay},{tag},{k}" for k in range(5) for tag, delay in (("a", 0), ("b", 1))]
    log = read_text("\n".join(["time,tag,value", *lines]), "log")
    assert (log.values.tolist(), log.sample_time) == ([[k, k] for k in range(5)], 10)
