"""The plugin: the Processing provider, and a menu in the desktop."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qgis.core import QgsApplication
from qgis.PyQt.QtCore import QCoreApplication, QLocale, QTranslator

from . import provider

if TYPE_CHECKING:
    from .desktop.menu import Menu


class SpatialLearnPlugin:
    def __init__(self, iface: Any) -> None:
        self._iface = iface
        self._menu: Menu | None = None
        self._translator = QTranslator()
        if self._translator.load(
            QLocale(QgsApplication.locale()), "spatial_learn", "_", str(Path(__file__).parent / "i18n")
        ):
            QCoreApplication.installTranslator(self._translator)

    def initProcessing(self) -> None:
        provider.register()

    def initGui(self) -> None:
        from .desktop.menu import Menu

        self.initProcessing()
        if self._iface is not None:
            self._menu = Menu(self._iface)

    def unload(self) -> None:
        if self._menu is not None:
            self._menu.remove()
            self._menu = None
        provider.unregister()
        QCoreApplication.removeTranslator(self._translator)
        # QGIS forgets only the modules that were imported by name, and an upgrade would find our old folders.
        for name in [name for name in sys.modules if name.startswith(f"{__package__}.")]:
            del sys.modules[name]
