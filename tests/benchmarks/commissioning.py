"""The recovered gains and the default PID on the shared plant tests, and the slider's speed.

python -m tests.benchmarks.commissioning [recovery] [servos] [slider]
"""

import json
import os
import sys
import tempfile
import time
from dataclasses import replace

import numpy as np

from engine.control.controller import Gains
from engine.control.loop.law import Law, LinearLaw
from engine.control.options import Tuning
from engine.data.assembly import dataset_from_logs
from engine.data.roles import with_guessed_setpoints
from engine.plants.experiments import heat_exchanger_log
from engine.training.recipe import Recipe
from projects.commissioning import tune_controller
from projects.document import Project
from projects.importers import ImportSettings, read_log
from projects.operations import train_model
from tests.benchmarks.plant_tests import SHARED
from tests.benchmarks.true_plant import Loop, TruePlant

HAND_PICKED = Gains(1500, 0.5, 0.06)


def truths(shared=SHARED):
    return json.loads((shared / "plant_tests" / "truth.json").read_text())


def fitted(truth, shared=SHARED, method="auto"):
    settings = {"sample_time": truth["options"][1]} if "options" in truth else {}
    log = read_log(shared / "plant_tests" / truth["log"], ImportSettings.parse(settings))
    dataset = dataset_from_logs(log.name, [log]).with_roles(truth["inputs"], [truth["output"]])
    return train_model(
        replace(dataset, channels=with_guessed_setpoints(dataset.channels)), Recipe(method)
    )


def tuned(saved, **options):
    return tune_controller(saved, saved.pair, Tuning.for_new_loop(options), None).controller


def true_peak(controller, plant):
    gains = controller.usual.gains
    loop = Loop(plant, controller.sample_time)
    s = loop.difference / controller.sample_time
    derivative = gains.kp * gains.td * s / (1 + gains.td / controller.filter_ratio * s)
    return loop.peaks(loop.pi(gains.kp, gains.ti) + derivative)[0]


def true_response(controller, plant, step, load, samples=4000):
    """The error on a plant without dead time."""
    A, B, _, C, _ = plant.sampled(controller.sample_time)
    law = Law(controller, 0, 0, 0)
    state = np.zeros(len(A))
    errors = np.empty(samples)
    for t in range(samples):
        errors[t] = step - C @ state
        state = A @ state + B * (law.step(step, C @ state) + load)
    return errors


def true_figures(controller, plant):
    """Overshoot in %, settling time to 5%, and the IAE after a unit step and a unit load."""
    step = controller.sample_time
    errors = true_response(controller, plant, 1, 0)
    settling = (np.flatnonzero(abs(errors) > 0.05)[-1] + 1) * step
    loaded = abs(true_response(controller, plant, 0, 1)).sum() * step
    return max(-100 * errors.min(), 0), settling, abs(errors).sum() * step, loaded


def with_gains(controller, gains):
    point = replace(controller.usual, gains=gains)
    return replace(
        controller, schedule=replace(controller.schedule, points=(point,)), chosen_filter=8
    )


def recovery():
    for name, truth in truths().items():
        if "logged_controller" in truth:
            found = tuned(fitted(truth)).present
            logged = truth["logged_controller"]
            errors = found.kp / logged["kp"] - 1, found.ti / logged["ti"] - 1
            print(f"{name}: Kp is off by {errors[0]:.3%}, and Ti by {errors[1]:.3%}.")


def servos():
    for name in ("dc_servo", "emps"):
        truth = truths()[name]
        plant = TruePlant(**truth["plant"])
        saved = fitted(truth)
        controllers = {"default": tuned(saved, form="pid")}
        controllers["free weight"] = tuned(saved, form="pid", weight="free")
        if name == "emps":
            ranges = saved.model.scaling.high - saved.model.scaling.low
            same = LinearLaw(HAND_PICKED, 8, saved.model.sample_time).jump * ranges[1] / ranges[0]
            controllers["free, same noise"] = tuned(
                saved, form="pid", weight="free", noise_gain=same
            )
            for weight in (1.0, 0.85):
                gains = replace(HAND_PICKED, weight=weight)
                controllers[f"hand-picked, b = {weight}"] = with_gains(
                    controllers["default"], gains
                )
        for label, controller in controllers.items():
            gains = controller.usual.gains
            jump = LinearLaw(gains, controller.filter_ratio, controller.sample_time).jump
            print(f"{name}, {label}: {gains}, N {controller.filter_ratio:g}, noise gain {jump:.5g}")
            figures = true_peak(controller, plant), *true_figures(controller, plant)
            text = "  Ms {:.2f}, overshoot {:.1f}%, settling {:.3f} s, IAE {:.4f} and {:.3g} (load)"
            print(text.format(*figures))


def slider():
    from PySide6.QtWidgets import QApplication

    from gui import theme
    from gui.shell.window import MainWindow
    from tests.gui.driving import click, open_page, open_tab, wait_until

    application = QApplication(["", "-platform", "offscreen"])
    theme.apply("light")
    window = MainWindow()
    window.resize(1366, 768)
    window.show()
    models = {name: fitted(truths()[name]) for name in ("fast_step", "level_week", "emps")}
    exchanger = dataset_from_logs("exchanger", [heat_exchanger_log()])
    models["heat exchanger"] = train_model(exchanger, Recipe())
    for name, saved in models.items():
        window.session.replace(Project().added_with_data(saved))
        page = open_page(window, "Control")
        click(page.tune)
        wait_until(page.gains.slider.isEnabled)
        wait_until(lambda: not window.session.jobs.running)
        for view in ("Response", "Frequency"):
            open_tab(window, page.views, view)
            page.gains.slider.setSliderDown(True)
            times = []
            for value in range(page.gains.slider.minimum(), page.gains.slider.maximum() + 1):
                started = time.thread_time()
                page.gains.slider.setValue(value)
                application.processEvents()
                window.repaint()
                times.append(1000 * (time.thread_time() - started))
            print(f"{name}, {view}: median {np.median(times):.0f} ms, worst {max(times):.0f} ms")
            page.gains.slider.setValue(0)
            page.gains.slider.setSliderDown(False)
    window.session.jobs.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["LOCALID_HOME"] = home
        for part in sys.argv[1:] or ("recovery", "servos", "slider"):
            {"recovery": recovery, "servos": servos, "slider": slider}[part]()
