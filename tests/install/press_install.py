"""In a desktop that lacks libraries: install the zip, press the offered button, say yes, and use what it brought."""

import processing
from qgis.PyQt.QtCore import QTimer
from qgis.PyQt.QtWidgets import QApplication, QMessageBox, QPushButton
from qgis.utils import iface


def notices():
    return [item for item in iface.messageBar().items() if item.title() == "Spatial Learn"]


def steps(seen, driver, folder):
    driver.install_zip()
    seen["offer"] = notices()[0].text()

    def agree():
        question = QApplication.activeModalWidget()
        seen["question"] = question.text()
        question.grab().save(str(folder / "question.png"))
        question.button(QMessageBox.StandardButton.Yes).click()

    QTimer.singleShot(500, agree)
    notices()[0].findChild(QPushButton).click()
    driver.wait_for(
        lambda: any("be installed" in item.text() or "are installed" in item.text() for item in notices()), 500
    )
    seen["outcome"] = notices()[0].text()
    driver.menu_actions()["Load Sample Data"].trigger()
    seen["clusters"] = processing.run(
        "spatiallearn:kmeanscluster", {"INPUT": "meuse", "FIELDS": ["zinc"], "N_CLUSTERS": 3, "OUTPUT": "memory:"}
    )["N_CLUSTERS"]
