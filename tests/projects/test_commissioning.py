"""From a loop's log to gains for a block, to exported code, and to the report's first page."""

import base64
import math
import re
import runpy
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.signal import lfilter

from engine.control.block.terms import Terms
from engine.control.controller import Filter, Gains, LeadLag, Motion, Schedule
from engine.control.options import NEW_LOOP, Tuning
from engine.data.assembly import dataset_from_logs
from engine.data.log import Log
from engine.data.signals import Channel
from engine.training.recipe import Recipe
from projects.commissioning import comparison_of, design_of, tune_controller
from projects.document import Project
from projects.exporters.items import export_code, preview_export
from projects.exporters.repeat import controller_commands
from projects.operations import train_model
from projects.storage import load_project, save_project
from tests.benchmarks import commissioning as benchmark
from tests.benchmarks.true_plant import Loop, TruePlant, judge
from tests.engine.control.controllers import fixed_controller
from tests.engine.control.loop_logs import DELAY, GAIN, LAG, saved_loop
from tests.projects.exporters.code import runners
from tests.projects.exporters.code.structured_text import passes_its_self_test
from tests.projects.test_commands import run
from tests.samples import dataset_of


@pytest.fixture(scope="module")
def oven():
    return Project().added_with_data(saved_loop(Gains(0.4, 90.0)))


@pytest.fixture
def project(oven, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_project(oven, Path("p.h5"))
    return lambda: load_project(Path("p.h5"))[0]


def test_tune_prints_both_sets_of_gains_in_the_blocks_terms_first(project):
    lines = run("tune p.h5 --block logix-pid-dependent --set span=200").stdout.splitlines()
    controller = project().controllers[0].controller
    gains = controller.usual.gains
    assert "grade is good" in lines[0] and lines[3].split() == ["Present", "0.8", "1.5", "off", "1"]
    assert [float(word) for word in lines[4].split()[1:3]] == pytest.approx(
        [2 * gains.kp, gains.ti / 60], rel=1e-3
    )
    assert controller.limits == (0, 100)


def test_entered_gains_are_stored_and_can_be_repeated(project):
    printed = run("tune p.h5 --set algorithm=parallel --present 1,0.02 --gains 30,2,9").stdout
    assert "Do not use these gains" in printed
    run(
        controller_commands(project().controllers[0], project())[0][8:].replace("repeat.h5", "p.h5")
    )
    for saved in project().controllers:
        assert saved.controller.present == Gains(1, 50)
        assert saved.controller.usual.gains == Gains(30, 15, 0.3)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--block logix-pide-dependent", "span of temperature"),
        ("--block codesys-pid --set time_unit=minutes", "has time_unit=seconds, not minutes"),
        ("--present 1;2", "numbers with commas"),
        ("--gains 0", "other than zero"),
        ("--set scan_time=1e9", "within a factor"),
        ("--all", "no second loop"),
    ],
)
def test_a_refusal_adds_no_controller(project, options, words):
    assert words in run(f"tune p.h5 {options}", 1).stderr
    assert not project().controllers


def test_code_with_unknown_limits_recovers_from_a_set_point_out_of_reach(tmp_path):
    saved = saved_loop(Gains(0.4, 90.0), unit="kW")
    tuned = tune_controller(saved, saved.pair, NEW_LOOP, None)
    warning = preview_export(tuned, "python")[-1]
    assert "assumes 0 to 200 kW" in warning and "'highest'" in warning
    exported = runpy.run_path(str(export_code(tuned, "python", tmp_path)[0]))
    controller = exported["Controller"]([60, 60], [40])
    level = 60.0
    moves = [40.0] * DELAY
    for setpoint in [150] * 5000 + [90] * 400:  # the heater ends at 70 kW, which gives 105 °C
        moves.append(min(controller.step([setpoint, level])[0], 70))
        level += (GAIN * moves[-1 - DELAY] - level) / LAG
    assert level == pytest.approx(90, abs=0.5)


def saved_test(moves, plant, step=1.0, noise=0.0):
    """A process model of an open-loop test, whose channels have no units."""
    A, now, before, C, delay = plant.sampled(step)
    late = np.pad(moves - moves[0], (delay + 1, 0))
    state = np.zeros(len(A))
    outputs = np.random.default_rng(0).normal(20, noise, len(moves))
    for t in range(len(moves)):
        outputs[t] += C @ state
        state = A @ state + now * late[t + 1] + before * late[t]
    channels = (Channel("u", "", "input"), Channel("y", "", "output"))
    log = Log(
        "test", channels, np.column_stack([moves, outputs]), step * np.arange(len(moves)), step
    )
    return train_model(dataset_from_logs("test", [log]), Recipe("process"))


@pytest.mark.parametrize(("top", "full"), [(1.0, 1.0), (60.0, 100.0)])
def test_code_for_a_heater_or_a_valve_does_not_wind_up(top, full, tmp_path):
    moves = np.repeat([0, top, 0, top, 0], 150)
    saved = saved_test(moves, TruePlant(50 / full, (30.0,), dead_time=3), noise=0.05)
    tuned = tune_controller(saved, saved.pair, NEW_LOOP, None)
    exported = runpy.run_path(str(export_code(tuned, "python", tmp_path)[0]))
    controller = exported["Controller"]([20, 20], [0])
    level = 20.0
    applied = [0.0] * 3
    for setpoint in [90] * 500 + [0] * 500 + [45] * 60:  # it can only reach 20 to 70
        applied.append(controller.step([setpoint, level])[0])
        level += (20 + 50 / full * np.clip(applied[-4], 0, full) - level) * -math.expm1(-1 / 30)
    assert (min(applied), max(applied)) == (0, full)
    assert level == pytest.approx(45, abs=1.5)


def test_code_for_a_position_can_reverse_although_its_test_did_not():
    moves = np.repeat([0, 1.0, 0, 1, 0], 100)
    saved = saved_test(moves, TruePlant(0.1, (5.0,), integrates=True), noise=0.01)
    controller = tune_controller(saved, saved.pair, NEW_LOOP, None).controller
    assert controller.exported_limits(saved.model) == (-1, 1)


def test_the_derivatives_noise_is_that_at_the_blocks_own_scan():
    plant = TruePlant(1.5, (300.0, 80.0), dead_time=30)
    saved = saved_test(np.repeat([50.0, 60, 45, 55, 50], 150), plant, 10.0, 0.05)
    block = {"form": "pid", "block": "codesys-pid", "lowest": "0", "highest": "100"}
    unsaid = tune_controller(saved, saved.pair, Tuning.for_new_loop(block), None)
    assert "scan time" in Terms.of(unsaid.controller).missing

    def true_noise(gains):
        loop = Loop(plant, 0.1)
        pid = loop.pi(gains.kp, gains.ti)
        pid += gains.kp * gains.td * loop.difference / (0.1 + gains.td / 1000 * loop.difference)
        power = abs(pid / (1 + pid * loop.response)) ** 2
        return 0.05 * math.sqrt(np.trapezoid(power, loop.angles) / math.pi)

    tuning = Tuning.for_new_loop(block | {"scan_time": 0.1})
    tuned = tune_controller(saved, saved.pair, tuning, None)
    bold = unsaid.controller.usual.gains
    compared = comparison_of(
        replace(tuned, controller=replace(tuned.controller, present=bold)), Project()
    )
    assert true_noise(compared.proposed.point.gains) < 7 < 30 < true_noise(bold)
    for each in compared.candidates:
        assert each.noise == pytest.approx(true_noise(each.point.gains), rel=0.15)


def test_clamps_are_not_the_outputs_span_and_spans_are_asked_for_once(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    clamped = saved_loop(Gains(2.0, 25.0), limits=(33, 48), unit="")
    save_project(Project().added_with_data(clamped), Path("p.h5"))
    assert "output span" in run("tune p.h5 --block logix-pid-dependent --set span=50", 1).stderr
    run("tune p.h5 --set span=50 --set output_span=100")
    printed = run("tune p.h5 --block logix-pid-dependent").stdout
    proposed = next(line for line in printed.splitlines() if "Proposed" in line).split()
    kp, ti = float(proposed[1]) * 100 / 50, float(proposed[2]) * 60
    assert judge(TruePlant(GAIN, (LAG,), dead_time=DELAY), kp, ti, 1.0)[0] < 1.7
    assert "span of 50 °C, an output span of 100 and a scan time of 1 s" in printed
    run("tune p.h5 --block siemens-pid-compact")
    run("report p.h5 --to r.html")
    assert "Sampling time of PID algorithm" in Path("r.html").read_text(encoding="utf-8")


def test_entered_present_gains_survive_tuning_again_and_a_corrected_span(project):
    run("tune p.h5 --block logix-pid-dependent --set span=200 --present 0.7,2")
    for options in ("", "--set span=100"):
        printed = run(f"tune p.h5 --block logix-pid-dependent {options}").stdout
        assert printed.splitlines()[3].split() == ["Present", "0.7", "2", "off", "1"]
    assert project().controllers[-1].controller.present == Gains(0.7, 120)


def test_the_report_opens_with_one_page_for_a_manager(project):
    def first_page():
        run("report p.h5 --to r.html")
        return Path("r.html").read_text(encoding="utf-8").split("Appendix")[0]

    assert "No controller has been tuned" in first_page()
    run("tune p.h5")
    page = first_page()
    for expected in ("grade is good", "temperature rises by", "Present", "Change to the proposed"):
        assert expected in page
    pictures = [
        ElementTree.fromstring(base64.b64decode(own)) for own in re.findall('64,(.*?)"', page)
    ]
    assert len(pictures) == 2 and {"Present", "Proposed"} <= set(pictures[1].itertext())


def filtered(output_filter):
    point = fixed_controller().usual
    return Schedule((replace(point, gains=replace(point.gains, filter=output_filter)),), 1.5)


@pytest.mark.parametrize("format", ["c", "st"])
@pytest.mark.parametrize(
    "added",
    [
        {"motion": Motion(0.5, 2.0, 0.01)},
        {"schedule": filtered(Filter("notch", 1.0, 0.5, 0.05))},
        {"schedule": filtered(Filter("low-pass", 0.1, 0.7))},
        {"lead_lag": LeadLag(2, Channel("feed", "t/h"), -0.7, 3.0, 2.0, 0.0)},
        {"lead_lag": LeadLag(2, Channel("feed", "t/h"), -0.7, 3.0, 2.0, 0.4)},
    ],
)
def test_feed_forward_and_filters_are_exported(added, format, tmp_path):
    plain = fixed_controller(ti=float("inf") if "motion" in added else 5.0)
    controller = replace(plain, pair=replace(plain.pair, held=(30.0, 50.0, 12.0)), **added)
    paths = runners.export(controller, format, tmp_path, "single")
    if format == "st":
        assert passes_its_self_test(paths[0])
    else:
        runners.build_c(tmp_path)
        assert runners.self_test(tmp_path) == 0


@pytest.mark.parametrize("name", ["loaded_loop", "level_week", "friction_servo"])
def test_the_shared_logs_controllers_are_recovered(shared, name):
    truth = benchmark.truths(shared)[name]
    found = benchmark.tuned(benchmark.fitted(truth, shared, "process")).present
    logged = truth["logged_controller"]
    assert (found.kp, found.ti) == pytest.approx((logged["kp"], logged["ti"]), rel=0.05)


@pytest.mark.parametrize("name", ["emps", "dc_servo"])
def test_the_default_pid_is_robust_on_the_measured_servos(shared, name):
    truth = benchmark.truths(shared)[name]
    controller = benchmark.tuned(benchmark.fitted(truth, shared), form="pid")
    assert controller.usual.gains.td > 0
    assert benchmark.true_peak(controller, TruePlant(**truth["plant"])) <= 2


def test_a_quick_plants_own_motion_is_not_taken_for_sensor_noise():
    rng = np.random.default_rng(0)
    u = rng.normal(size=600)
    y = lfilter([0, 0.5], [1, -0.5], u) + rng.normal(0, 0.01, 600)
    saved = train_model(dataset_of(u, y), Recipe("process"))
    assert design_of(saved, saved.pair, NEW_LOOP).sensor.noise == pytest.approx(0.01, rel=0.2)


def test_a_replay_begins_after_the_start_up(oven):
    dataset = oven.datasets[0]
    values = dataset.runs[0].values.copy()
    values[:40, 1] = np.linspace(20, 60, 40)
    cold = replace(dataset, runs=(replace(dataset.runs[0], values=values),))
    saved = oven.models[0]
    tuned = tune_controller(saved, saved.pair, NEW_LOOP, None)
    replay = comparison_of(replace(tuned, model=replace(saved, dataset=cold)), Project()).replay
    assert abs(replay.logged.measured - replay.setpoints).max() < 15
