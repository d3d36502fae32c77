import numpy as np
import pytest

from projects.importers import Ambiguous, ImportSettings, preview_log, read_text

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
        (["202401312350", "202402010000"], [0, 600]),
        (["20240131_235959", "20240201T000001"], [0, 2]),
        (["2024-01-31_23-59-59", "2024-02-01_00-00-01"], [0, 2]),
        (["23:59:59 31/01/2024", "00:00:01 01/02/2024"], [0, 2]),
        (["Thu Feb 29 23:59:59 2024", "Fri Mar  1 00:00:01 2024"], [0, 2]),
        (["Do 31. Okt 2024 23:59", "Fr 1. Nov 2024 00:00"], [0, 60]),
        (["29-févr.-24 23:59", "01-mars-24 00:00"], [0, 60]),
        (["30 juin 2024 23h59", "1 juillet 2024 00h00"], [0, 60]),
        (["31/01/2024 11:59:59 a. m.", "31/01/2024 1:00:00 p. m."], [0, 3601]),
        (["2024年1月31日 23:59:59", "2024年2月1日 00:00:01"], [0, 2]),
        (["DT#2024-01-31-23:59:59", "DT#2024-02-01-00:00:01"], [0, 2]),
        (["0 days 23:00:00", "2 days 01:00:00"], [0, 93600]),
        (["23:00:00", "1.01:00:00"], [0, 7200]),
        (["-00:00:01", "00:00:00", "00:00:01"], [0, 1, 2]),
        (["23:00:00", "25:00:00"], [0, 7200]),
        (["59:59.0", "59:59.5", "00:00.0"], [0, 0.5, 1]),
    ],
)
def test_dates_and_clock_times(stamps, seconds):
    np.testing.assert_allclose(read(stamps).time, seconds)


def test_day_or_month_is_asked_when_it_matters():
    stamps = ["01/02/2024 00:00", "02/02/2024 00:00"]
    with pytest.raises(Ambiguous, match="'Date order' to day-first"):
        read(stamps)
    assert read(stamps, date_order="day-first").sample_time == 86400
    assert read(stamps, date_order="month-first").sample_time == 31 * 86400


def test_stamps_coarser_than_the_rows_ask_for_the_sample_time():
    stamps = [f"10:00:0{row // 4}" for row in range(20)]
    with pytest.raises(Ambiguous, match="Set 'Sample time"):
        read(stamps)
    assert read(stamps, sample_time=0.25).time[-1] == 4.75


def test_serial_days_are_not_taken_for_seconds():
    days = 45000 + np.arange(5) / 1440
    with pytest.raises(Ambiguous, match="'Time unit' to d"):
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


@pytest.mark.parametrize(
    ("header", "times", "step"),
    [
        ("Year,Month,Day,Hour,Minute", "2024,2,29,23,59 2024,3,1,0,0 2024,3,1,0,1", 60),
        ("Hours,Minutes,Seconds", "9,59,59 10,0,0 10,0,1", 1),
        ("sec,nanosec", "1700000000,0 1700000000,500000000 1700000001,0", 0.5),
        ("Date,Time", "20240229,235959 20240301,000000 20240301,000001", 1),
        ("Date,Time", "20240229,12:00:00 20240302,12:00:00 20240304,12:00:00", 172800),
        ("Date,Time", "45351,06:00:00 45352,00:00:00 45352,18:00:00", 64800),
        ("Date", "20240228 20240229 20240301", 86400),
        ("Time [mm:ss]", "00:55 01:00 01:05", 5),
        ("Time", "00:55 01:00 01:05", 300),
        ("Время [мс]", "0 10 20", 0.01),
        ("时间 [秒]", "0 10 20", 10),
        ("timems", "0 10 20", 0.01),
    ],
)
def test_times_in_digits_and_in_several_columns(header, times, step):
    content = "\n".join([f"{header},u", *(f"{time},7" for time in times.split())])
    preview = preview_log(content)
    for log in (preview.log, read_text(content, "log", preview.guessed)):
        assert [channel.name for channel in log.channels] == ["u"]
        np.testing.assert_allclose(log.time, [0, step, 2 * step])


@pytest.mark.parametrize("ticks", [[0, 500, 1000, 1500], [0, 10, 20, 30], [3, 23, 44, 64, 84]])
def test_ticks_without_a_unit_are_not_taken_for_seconds(ticks):
    with pytest.raises(Ambiguous, match="'Time unit' to ms"):
        read(ticks)
    np.testing.assert_allclose(read(ticks, time_unit="ms").time, np.array(ticks) / 1000)


def test_channels_that_end_in_units_of_time_stay_channels():
    log = read_text("t,T min,Flow sec\n" + "".join(f"{k},{k},{k}\n" for k in range(9)), "log")
    assert [channel.name for channel in log.channels] == ["T min", "Flow sec"]


def test_a_process_loggers_steps_without_a_unit_are_seconds():
    assert read([0, 15, 30, 45]).sample_time == 15
    assert read([0, 300, 600, 900]).sample_time == 300


def test_an_unnamed_last_column_is_the_time_only_if_it_is_exactly_even():
    assert read_text("5,0.5\n3,1.0\n4,1.5\n1,2.0\n", "log").sample_time == 0.5
    assert read_text("5,0.5\n3,1.01\n4,1.5\n1,2.02\n", "log").time is None


@pytest.mark.parametrize(
    ("name", "stamps", "start"),
    [
        ("Time", ["31/01/2024 23:59", "01/02/2024 00:00"], "2024-01-31T23:59:00"),
        ("Time", ["2/1/2024 1:00:01 PM", "2/1/2024 1:00:00 PM"], "2024-02-01T13:00:00"),
        ("Time", ["2024-10-27T02:59+02:00", "2024-10-27T02:00+01:00"], "2024-10-27T02:59:00+02:00"),
        ("Time", ["2024-03-01T10:00:00Z", "2024-03-01T10:00:01Z"], "2024-03-01T10:00:00+00:00"),
        ("Time", ["20240131235959", "20240201000001"], "2024-01-31T23:59:59"),
        ("Time", [1700000000500, 1700000001500], "2023-11-14T22:13:20.500000+00:00"),
        ("Time", [133500000000000000, 133500000010000000], "2024-01-17T21:20:00+00:00"),
        ("Date", [45351.25, 45351.5], "2024-02-29T06:00:00"),
        ("Time", ["10:00:00", "10:00:01"], ""),
        ("Time", [5, 6], ""),
    ],
)
def test_the_first_rows_date(name, stamps, start):
    assert read(stamps, name).start == start


@pytest.mark.parametrize(
    ("early", "late"),
    [
        (["10:00:00", "10:00:01"], ["10:00:02.5", "10:00:03.5"]),
        (["2024-02-29 23:59:59", "2024-03-01 00:00"], ["2024-03-01 00:00:01.5", "2024-03-02"]),
        ([1700000000, 1700000001], [1700000002.5, 1700000003]),
        ([7, 8], [9.5, 10]),
    ],
)
def test_two_logs_on_one_clock_can_be_aligned(early, late):
    first, second = (log.time[0] + log.clock_offset for log in (read(early), read(late)))
    assert second - first == 2.5


def test_counted_rows_are_no_clock():
    assert read_text("Sample rate: 2 Hz\n\nu,y\n1,5\n4,2\n3,3\n", "log").clock_offset is None
    assert read([0, 1, 2], sample_time=2).clock_offset is None
