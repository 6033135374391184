"""The Plugins > Spatial Learn menu and its notices."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from qgis.core import Qgis, QgsReferencedRectangle, QgsSettings
from qgis.PyQt import sip
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QIcon
from qgis.PyQt.QtWidgets import QAction, QMessageBox, QPushButton

from ..algorithms.dialog.base import ICONS
from ..algorithms.run.environment import install_command
from ..algorithms.run.translation import tr
from . import samples
from .installer import Installer, absent_libraries, faulty_libraries

TITLE = "Spatial Learn"
_OFFERED = "spatial_learn/offered_libraries"


class Menu:
    def __init__(self, iface: Any) -> None:
        self._iface = iface
        self._notice: Any = None
        self._actions: list[QAction] = []
        self._installer = Installer(self._installed)
        entries = {
            tr("Load Sample Data"): self.load_samples,
            tr("Run the Example Model…"): samples.open_example_model,
            tr("Install Missing Libraries…"): self.offer_install,
        }
        for text, slot in entries.items():
            action = QAction(QIcon(str(ICONS / "spatial_learn.svg")), text)
            action.triggered.connect(lambda _=False, slot=slot: slot())
            iface.addPluginToMenu(TITLE, action)
            self._actions.append(action)
        absent = " ".join(library.package for library in absent_libraries())
        if absent and QgsSettings().value(_OFFERED) != absent:  # once, not at every start
            QgsSettings().setValue(_OFFERED, absent)
            self._notify(
                tr("Some algorithms need libraries that this QGIS lacks."), button=(tr("Install…"), self.offer_install)
            )

    def remove(self) -> None:
        self._installer.stop()
        self._dismiss()
        for action in self._actions:
            self._iface.removePluginMenu(TITLE, action)
        self._actions.clear()

    def load_samples(self) -> None:
        samples.load_samples()
        layer, canvas = samples.sample_layer(samples.FIRST), self._iface.mapCanvas()
        self._iface.setActiveLayer(layer)
        # Now, or QGIS would later zoom an empty project to all its layers, and one of them is the world.
        self._iface.layerTreeCanvasBridge().setCanvasLayers()
        canvas.setReferencedExtent(QgsReferencedRectangle(layer.extent().buffered(1000), layer.crs()))
        canvas.refresh()
        self._notify(
            tr("The samples are loaded. For a first map, press this button and then Run."),
            button=(tr("Find hot spots of house prices"), samples.open_first_analysis),
        )

    def offer_install(self) -> None:
        if self._installer.is_running:
            self._notify(tr("The libraries are still being installed."))
            return
        absent, window = absent_libraries(), self._iface.mainWindow()
        faults = "".join(
            f"\n\n{fault} {tr('To mend that, run:')}\n{install_command(library)}"
            for library, fault in faulty_libraries().items()
        )
        if not absent:
            QMessageBox.information(window, TITLE, tr("No library is missing.") + faults)
            return
        needs = "\n".join(f"• {library.package}: {tr(library.needed_for)}" for library in absent)
        question = tr(
            "Download these libraries and install them in your QGIS profile? Nothing that QGIS ships is changed."
        )
        if QMessageBox.question(window, TITLE, f"{question}\n\n{needs}{faults}") == QMessageBox.StandardButton.Yes:
            self._notify(tr("Installing the libraries. You can go on working."))
            self._installer.start(absent)

    def _installed(self, problem: str | None) -> None:
        if problem is None:
            self._notify(tr("The libraries are installed and ready to use."), Qgis.MessageLevel.Success)
            return
        commands = "\n".join(map(install_command, absent_libraries()))
        details = f"{problem}\n\n{tr('To install them yourself, run:')}\n{commands}"
        self._notify(
            tr("The libraries could not be installed."),
            Qgis.MessageLevel.Critical,
            (tr("Why?"), lambda: QMessageBox.warning(self._iface.mainWindow(), TITLE, details)),
        )

    def _notify(
        self, text: str, level: Any = Qgis.MessageLevel.Info, button: tuple[str, Callable[[], object]] | None = None
    ) -> None:
        self._dismiss()
        bar = self._iface.messageBar()
        self._notice = bar.createMessage(TITLE, text)
        if button is not None:
            widget = QPushButton(button[0])
            # Queued, because the action may dismiss the notice that holds this button.
            widget.clicked.connect(lambda _=False: button[1](), Qt.ConnectionType.QueuedConnection)
            self._notice.layout().addWidget(widget)
        bar.pushWidget(self._notice, level, 0)

    def _dismiss(self) -> None:
        if self._notice is not None and not sip.isdeleted(self._notice):
            self._iface.messageBar().popWidget(self._notice)
        self._notice = None
