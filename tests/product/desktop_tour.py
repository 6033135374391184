"""What a newcomer does in the desktop. Leaves a picture of the map and of each dialog in the profile's folder."""

import sys
import time

import processing
import qgis.utils
from processing.gui.BatchAlgorithmDialog import BatchAlgorithmDialog
from qgis.core import QgsApplication, QgsProject
from qgis.gui import QgsProcessingAlgorithmDialogBase
from qgis.PyQt.QtCore import QTimer
from qgis.PyQt.QtWidgets import QApplication, QDockWidget, QPushButton
from qgis.utils import iface


def styles():
    return {layer.name(): layer.renderer().type() for layer in QgsProject.instance().mapLayers().values()}


def registered():
    provider = QgsApplication.processingRegistry().providerById("spatiallearn")
    return provider.algorithms() if provider else []


def let_the_map_draw(driver):
    end = time.monotonic() + 0.5
    driver.wait_for(lambda: time.monotonic() > end and not iface.mapCanvas().isDrawing())


def run_dialog_opened_by(opener, driver, picture):
    """Press Run in the dialog that `opener` shows; return the layers that arrive, and the log."""
    before, found = styles(), {}

    def drive():
        dialogs = [
            each for each in QApplication.topLevelWidgets() if isinstance(each, QgsProcessingAlgorithmDialogBase)
        ]
        dialog = next((each for each in dialogs if each.isVisible()), None)
        if dialog is None:
            QTimer.singleShot(50, drive)
            return
        try:
            dialog.runButton().click()
            driver.wait_for(lambda: styles() != before and dialog.runButton().isEnabled())
            dialog.showParameters()
            let_the_map_draw(driver)
            dialog.grab().save(str(picture))
            found["results"] = sorted(dialog.results())
        finally:
            found["layers"] = {name: kind for name, kind in styles().items() if name not in before}
            dialog.close()

    QTimer.singleShot(50, drive)
    opener()
    driver.wait_for(lambda: found)
    return found


def run_batch(folder, driver):
    algorithm = QgsApplication.processingRegistry().createAlgorithmById("spatiallearn:spatiallof")
    dialog = BatchAlgorithmDialog(algorithm, parent=iface.mainWindow())
    dialog.show()
    panel = dialog.mainWidget()
    panel.addRow()
    panel.checkLoadLayersOnCompletion.setChecked(True)
    project = QgsProject.instance()
    before = set(project.mapLayers())
    for row, name in enumerate(["meuse", "world"]):
        source, output = (panel.parameter_to_column[each] for each in ("INPUT", "OUTPUT"))
        panel.wrappers[row][source].setParameterValue(
            QgsProject.instance().mapLayersByName(name)[0], panel.processing_context
        )
        panel.tblParameters.cellWidget(row + 1, output).setValue(str(folder / f"batch_{name}.gpkg"))
    dialog.runAlgorithm()
    driver.wait_for(lambda: len(project.mapLayers()) == len(before) + 2, 30)
    dialog.close()
    return [layer.renderer().type() for key, layer in project.mapLayers().items() if key not in before]


def steps(seen, driver, folder):
    iface.mainWindow().resize(1500, 800)
    driver.install_zip()
    seen["algorithms"], seen["menu"] = len(registered()), list(driver.menu_actions())
    seen["heavy imports"] = [
        name for name in sys.modules if name.startswith(("sklearn", "imblearn", "spatial_learn.core.learn"))
    ]

    driver.menu_actions()["Load Sample Data"].trigger()
    seen["samples"] = sorted(styles())
    button = next(
        each for each in iface.messageBar().currentItem().findChildren(QPushButton) if "hot spots" in each.text()
    )
    seen["first map"] = run_dialog_opened_by(button.click, driver, folder / "first_dialog.png")
    iface.messageBar().clearWidgets()
    let_the_map_draw(driver)
    seen["houses in view"] = iface.mapCanvas().extent().area() / iface.activeLayer().extent().area()
    for dock in iface.mainWindow().findChildren(QDockWidget):
        dock.setVisible(dock.objectName() in ("Layers", "ProcessingToolbox"))
    toolbox = iface.mainWindow().findChild(QDockWidget, "ProcessingToolbox")
    toolbox.searchBox.setText("Spatial Learn")
    let_the_map_draw(driver)
    iface.mainWindow().grab().save(str(folder / "desktop.png"))
    seen["model"] = run_dialog_opened_by(
        driver.menu_actions()["Run the Example Model…"].trigger, driver, folder / "model.png"
    )
    seen["batch"] = run_batch(folder, driver)

    seen["dialog defaults"] = {}
    for algorithm in registered():
        dialog = processing.createAlgorithmDialog(algorithm.id())
        dialog.resize(900, 760)
        dialog.show()
        QApplication.processEvents()
        dialog.grab().save(str(folder / f"dialog_{algorithm.name()}.png"))
        values = {name: wrapper.parameterValue() for name, wrapper in dialog.mainWidget().wrappers.items()}
        seen["dialog defaults"][algorithm.name()] = {
            name: value if isinstance(value, bool | int | float | str) else "set" if value else None
            for name, value in values.items()
        }
        dialog.close()

    qgis.utils.unloadPlugin("spatial_learn")
    seen["left behind"] = [
        *map(str, registered()),
        *driver.menu_actions(),
        *(name for name in sys.modules if name.startswith("spatial_learn")),
    ]
    qgis.utils.loadPlugin("spatial_learn")
    qgis.utils.startPlugin("spatial_learn")
    meuse = QgsProject.instance().mapLayersByName("meuse")[0]
    seen["after reloading"] = [
        len(driver.menu_actions()),
        processing.run("spatiallearn:spatiallof", {"THRESHOLD": 1.5, "INPUT": meuse, "OUTPUT": "memory:"})[
            "N_OUTLIERS"
        ],
    ]
