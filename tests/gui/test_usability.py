"""The keyboard, and plots that stay legible."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
from scipy.io import savemat

from gui import theme
from gui.widgets.plots.grid import PlotGrid
from gui.widgets.plots.plot import Plot
from tests.gui.driving import LEFT, choose, click, import_dialog, open_page, settle, type_into
from tests.samples import linear_plant, write_log

U, Y = linear_plant(noise=0.01)


def test_tab_follows_the_layout_even_into_forms_made_late(example):
    page = open_page(example, "Train")
    choose(page.form.method, "d-mksom")
    page.form.method.setFocus()
    QTest.keyClick(page.form.method, Qt.Key.Key_Tab)
    assert example.focusWidget() is page.form.options.fields["units"]
    for _ in range(2):
        QTest.keyClick(example.focusWidget(), Qt.Key.Key_Backtab)
    assert example.focusWidget() is page.train
    QTest.keyClick(page.train, Qt.Key.Key_Return)
    settle(example)
    assert example.session.model


def test_one_typed_sample_time_serves_all_logs_that_lack_one(window, tmp_path):
    dialog = import_dialog(window, *(write_log(tmp_path / f"{n}.csv", u=U, y=Y) for n in "abc"))
    QTest.keyClicks(dialog.focusWidget(), "0.5")
    for _ in ("confirm", "import"):
        QTest.keyClick(dialog.focusWidget(), Qt.Key.Key_Return)
        settle(window)
    assert [run.time[1] for run in window.session.dataset.runs] == [0.5] * 3


def test_matlab_variables_can_be_typed(window, tmp_path):
    savemat(tmp_path / "a.mat", {"u": U, "v": -U, "y": Y})
    dialog = import_dialog(window, tmp_path / "a.mat")
    type_into(dialog.form.fields["sheet"].lineEdit(), "y, v")
    settle(window)
    assert dialog.table.table.header == ("y", "v")


def test_the_start_page_leads_to_the_papers(window):
    click(window.start_page.papers)
    assert window.page("Studies").run.isVisible() and not window.windowIcon().pixmap(32).isNull()


def test_the_legend_stays_clear_of_the_data_and_hides_a_curve(qtbot):
    qtbot.addWidget(plot := Plot())
    plot.resize(300, 300)
    plot.show()
    curves = [plot.line([0, 1], [0, at], "red", f"channel {at}") for at in range(6)]
    QApplication.processEvents()
    legend = plot.legend.sceneBoundingRect()
    assert legend.height() > 2 * plot.fontMetrics().height(), "the entries need several lines"
    assert legend.bottom() <= plot.box.sceneBoundingRect().top() + 1
    QTest.mouseClick(plot.viewport(), LEFT, pos=plot.mapFromScene(legend.x() + 9, legend.y() + 8))
    assert [own.isVisible() for own in curves] == [False, *[True] * 5]


def test_stacked_plots_are_equally_tall_and_their_names_fit(qtbot):
    qtbot.addWidget(grid := PlotGrid(time_axis=True))
    grid.resize(800, 600)
    grid.show()
    for plot in (plots := grid.arrange(8)):
        plot.begin_stacked("Outlet water temperature [°C]", plot is plots[-1])
    plots[0].begin("Time [s]", plots[0].titles[1])
    plots[0].begin_stacked(plots[0].titles[1], False)
    for _ in range(3):
        grid.grab()
        QApplication.processEvents()
    assert np.ptp([plot.box.height() for plot in plots]) < 8
    axis = plots[0].plotItem.getAxis("left")
    assert axis.label.boundingRect().width() <= plots[0].height() + 8
    assert "[°C]" in axis.label.toPlainText()
    assert axis.labelStyle["color"] == theme.current().text
