"""Text that could lose rows, or gain values that were never measured."""

import locale

import numpy as np
import pytest

from engine.base.errors import Problem
from projects.importers import Ambiguous, ImportSettings, preview_log, read_log
from projects.importers.text import reading
from tests.projects.importers.test_layouts import NAN, PLAIN, SAMPLES, labels, read, rows


def texts(log):
    return {own.name: [[*own.labels, None][code] for code in own.codes] for own in log.texts}


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("mark", ['"', '"as above', '3" pipe'])
@pytest.mark.parametrize("marked", [{3}, {3, 4}, {3, 9}, {5, 450}, {450, 452, 599}, range(1, 600)])
def test_stray_quotation_marks_swallow_no_rows(monkeypatch, separator, mark, marked):
    monkeypatch.setattr(reading, "BLOCK_CHARACTERS", 2000)
    lines = [f"{k},{-k},{mark if k in marked else 'ok'}\n" for k in range(600)]
    log = read("".join(["t,u,note\n", *lines]).replace(",", separator))
    np.testing.assert_array_equal(log.values[:, 0], -np.arange(600))


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
@pytest.mark.parametrize("row", ['{},",{},",ok', '{},AUTO,{},","', '{},",{},","', '{},",{},ok,ok'])
@pytest.mark.parametrize("marked", [{3, 450}, range(1, 600)])
def test_ditto_marks_swallow_no_cells_and_are_no_labels(monkeypatch, separator, row, marked):
    monkeypatch.setattr(reading, "BLOCK_CHARACTERS", 2000)
    lines = [(row if k in marked else "{},AUTO,{},ok,ok").format(k, -k) for k in range(600)]
    log = read("\n".join(["t,mode,u,state,note", *lines, ""]).replace(",", separator))
    np.testing.assert_array_equal(log.values.T, [-np.arange(600)])
    assert {label for own in log.texts for label in own.labels} <= {"AUTO", "ok"}


def test_a_quoted_separator_is_one_cell():
    log = read("t,key,u\n" + "".join(f'{k},"{key}",{-k}\n' for k, key in enumerate(",a" * 15)))
    np.testing.assert_array_equal(log.values.T, [-np.arange(30)])


@pytest.mark.parametrize("line", ["duty: {} {}", "# duty: {} {}", "duty = {}, {}"])
@pytest.mark.parametrize("separator", [" ", ",", "\t"])
@pytest.mark.parametrize("places", [(0, 0), (9, 30), (60, 60)], ids=["above", "within", "below"])
def test_events_beside_a_table_are_a_channel(line, separator, places):
    lines = [f"{k / 2}{separator}{20 + k % 7}.25" for k in range(60)]
    lines.insert(places[1], line.format(15.0, 0.0))
    lines.insert(places[0], line.format(4.5, 1.0))
    log = read("\n".join(lines) + "\n")
    assert labels(log) == ["duty", "col2"]
    known = np.isfinite(log.values[:, 0])
    assert (log.time[known].tolist(), log.values[known, 0].tolist()) == ([4.5, 15], [1, 0])
    assert np.isfinite(log.values[:, 1]).sum() == 60


def test_a_setting_with_two_values_is_no_channel_but_is_named():
    log = read("Range: 0 10\n\nt,u,y\n" + PLAIN)
    assert labels(log) == ["u", "y"]
    assert any("Range: 0 10" in note for note in log.notes)


QUALITIES = [
    ("192", "0"),
    ("216", "24"),
    ("0", "2147483648"),
    ("0", "-2144796672"),
    ("0x00000000", "0x80310000"),
    ("Good", "Bad, sensor failure"),
]


@pytest.mark.parametrize(("good", "bad"), QUALITIES)
@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Tag;Time;Value;Quality", "u;{t};{u};{q}\ny;{t};7;{good}"),
        ("Time;Quality;Tag;Value", "{t};{q};u;{u}\n{t};{good};y;7"),
        ("Time;u;Quality;y;Quality", "{t};{u};{q};7;{good}"),
        ("Time;u;y;u.Status;y.Status", "{t};{u};7;{q};{good}"),
    ],
)
def test_values_of_bad_quality_are_missing(good, bad, header, row):
    samples = [(k, 0, bad) if k == 2 else (k, 5 + k, good) for k in range(6)]
    content = "\n".join([header, *(row.format(t=t, u=u, q=q, good=good) for t, u, q in samples)])
    preview = preview_log(content)
    for log in (preview.log, read(content, **preview.guessed.values())):
        found = dict(zip(labels(log), log.values.T, strict=True))
        np.testing.assert_array_equal(found["u"], [5, 6, NAN, 8, 9, 10])
        np.testing.assert_array_equal(found["y"], 7)
    assert read(content, bad_quality="none").values[2, 0] == 0


def test_unknown_quality_codes_are_asked_for():
    content = "Tag,Time,Value,Quality\nu,0,1,100\nu,1,0,0\nu,2,3,100\n"
    with pytest.raises(Ambiguous, match="codes '100', '0'"):
        read(content)
    np.testing.assert_array_equal(read(content, bad_quality="0").values[:, 0], [1, NAN, 3])


def test_a_sensor_that_is_always_bad_is_left_out():
    log = read("t,u,u quality,y,y quality,Status\n" + rows("{t},{u},192,0,0,0"))
    assert "y" not in labels(log) and np.isfinite(log.values[:, 0]).all()


def test_a_measured_quality_is_no_code():
    log = read("t,Air,Air quality\n" + "".join(f"{k},1,{k}\n" for k in range(300)))
    assert np.isfinite(log.values).all()


@pytest.mark.parametrize(
    ("last", "kept"),
    [("20,8", False), ("20,850.", False), ("20", False), ("20,850.25", True), ("20,8\n", True)],
)
def test_a_last_line_that_was_cut_short_is_left_out(last, kept):
    log = read("t,y\n" + "".join(f"{k},850.{k + 10}\n" for k in range(20)) + last)
    assert len(log.values) == 20 + kept
    assert any("cut short" in note for note in log.notes) != kept


def test_a_short_last_value_stays_where_lengths_vary():
    lines = [f"{k},{value}" for k, value in enumerate([1.5, 12.125, 3.25] * 6 + [7])]
    assert read("\n".join(["t,y", *lines])).values[-1, 0] == 7


@pytest.mark.parametrize("modes", [("AUTO", "MAN", None, "AUTO"), ("OFF", "AUTO", "OFF", "MAN")])
def test_modes_are_kept_as_text(modes):
    lines = [f"{k},{k * k},{mode or ''}\n" for k, mode in enumerate(modes)]
    log = read("".join(["time,u,Mode\n", *lines[::-1]]))
    assert (labels(log), texts(log)) == (["u"], {"Mode": list(modes)})


def test_a_tag_may_hold_words():
    samples = [f"PV,{k},{k}.5\nSP,{k},50\n" for k in range(4)]
    log = read("".join(["Tag,Time,Value\n", *samples, "MODE,0,AUTO\nMODE,2,MAN\n"]))
    assert (labels(log), texts(log)) == (["PV", "SP"], {"MODE": ["AUTO", None, "MAN", None]})
    assert not any("not numbers" in note for note in log.notes)


def test_free_text_is_left_out_with_a_note():
    log = read("t,u,id\n" + "".join(f"{k},1,no{k}x\n" for k in range(1200)))
    assert not log.texts
    assert any("different texts: 'id'" in note for note in log.notes)


def test_megawatts_are_not_milliwatts():
    log = read("t,P\n0,2 MW\n1,3 MW\n2,500 mW\n3,4 MW\n")
    np.testing.assert_allclose(log.values[:, 0], [2, 3, 5e-7, 4])


@pytest.mark.parametrize(
    ("encoding", "system", "name"),
    [("cp1250", "cp1250", "Przepływ"), ("cp1251", "cp1251", "Расход"), ("gbk", "cp936", "流量")],
)
def test_code_pages(tmp_path, monkeypatch, encoding, system, name):
    content = f"t;{name} [m3/h]\n" + "".join(f"{k};{k},5\n" for k in range(40))
    (tmp_path / "local.csv").write_text(content, encoding)
    (tmp_path / "unicode.csv").write_text(content, "utf-8")
    given = read_log(tmp_path / "local.csv", ImportSettings(encoding=encoding))
    monkeypatch.setattr(locale, "getencoding", lambda: system)
    for log in (given, read_log(tmp_path / "local.csv"), read_log(tmp_path / "unicode.csv")):
        assert labels(log) == [f"{name} [m3/h]"]


@pytest.mark.parametrize("encoding", ["klingon", "hex"])
def test_an_unknown_encoding_is_named(tmp_path, encoding):
    (tmp_path / "log.csv").write_text(PLAIN)
    with pytest.raises(Problem, match=f"no encoding '{encoding}'"):
        read_log(tmp_path / "log.csv", ImportSettings(encoding=encoding))


TWINCAT = (
    "Name;u;Name;y\nSymbolBased;True;SymbolBased;True\nSampleTime[ms];500;SampleTime[ms];1000\n"
    "Port;851;Port;851\nUnit;V (Voltage);Unit;(None)\n"
)


@pytest.mark.parametrize("step", [1, -1], ids=["as saved", "reversed"])
def test_twincat_columns_keep_their_own_times(step):
    lines = TWINCAT.splitlines() + [f"{500 * k};{k};{1000 * k};{-k}" for k in range(4)]
    preview = preview_log("".join(";".join(line.split(";")[::step]) + "\n" for line in lines))
    assert (preview.guessed.profile, labels(preview.log)[::step]) == ("twincat", ["u [V]", "y"])
    assert preview.log.time.tolist() == [0, 0.5, 1, 1.5, 2, 3]
    np.testing.assert_array_equal(
        preview.log.values.T[::step], [[0, 1, 2, 3, NAN, NAN], [0, NAN, -1, NAN, -2, -3]]
    )


def test_a_profile_can_be_overruled():
    assert labels(read("Source,u,y\n" + rows("{u},{u},{y}"), profile="none"))[0] == "Source"
    with pytest.raises(Problem, match="does not follow the profile 'tektronix'"):
        read("t,u,y\n" + PLAIN, profile="tektronix")


def test_times_to_the_right_of_their_channels():
    log = read("u,time,y,time\n" + rows("{u},{t},{y},{t}"))
    np.testing.assert_array_equal(np.column_stack([log.time, log.values]), SAMPLES)


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (b'{\n  "up": [\n    [\n      1.5,\n      2.5\n    ]\n  ]\n}', "JSON"),
        (b'[{"t": 0, "u": 1}, {"t": 1, "u": 2}]', "JSON"),
        (b'{"t": 0, "a": {"x": 1}, "b": {"x": 2}}\n' * 9, "JSON"),
        (b'<?xml version="1.0"?>\n' + b"<v>1</v>\n" * 9, "XML"),
        (b"\x89HDF\r\n\x1a\n" + bytes(99), "HDF5"),
        (b"#ROSBAG V2.0\n" + bytes(99), "ROS bag"),
        (b"PK\x03\x04" + bytes(99), "archive"),
        (b"SQLite format 3\0" + bytes(99), "SQLite"),
    ],
)
def test_an_unsupported_format_is_named(tmp_path, content, kind):
    (tmp_path / "log.dat").write_bytes(content)
    with pytest.raises(Problem, match=f"is an? {kind}.*does not read"):
        read_log(tmp_path / "log.dat")
