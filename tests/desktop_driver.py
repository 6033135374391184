"""Runs inside the QGIS desktop: calls `steps(seen)` of the script in TEST_SCRIPT, and saves what it saw."""

import json
import os
import runpy
import sys
import time
import traceback
from pathlib import Path

from qgis.PyQt.QtCore import QCoreApplication, QEvent, QTimer
from qgis.PyQt.QtWidgets import QAction
from qgis.utils import iface


def wait_for(condition, seconds=120):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end, "waited too long"
        QCoreApplication.processEvents()
        QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        time.sleep(0.005)


def menu_actions():
    menus = [action.menu() for action in iface.pluginMenu().actions() if action.text() == "Spatial Learn"]
    return {action.text(): action for menu in menus for action in menu.actions() if isinstance(action, QAction)}


def install_zip():
    import pyplugin_installer

    pyplugin_installer.instance().installFromZipFile(os.environ["TEST_ZIP"])


def main():
    seen = {}
    sys.excepthook = lambda *error: seen.setdefault("crash", "".join(traceback.format_exception(*error)))
    try:
        tools = {"wait_for": wait_for, "menu_actions": menu_actions, "install_zip": install_zip}
        runpy.run_path(os.environ["TEST_SCRIPT"])["steps"](
            seen, type("Driver", (), tools), Path(os.environ["TEST_FOLDER"])
        )
    except BaseException:
        seen.setdefault("crash", traceback.format_exc())
    Path(os.environ["TEST_FOLDER"], "seen.json").write_text(json.dumps(seen, default=repr))
    os._exit(0)


QTimer.singleShot(0, main)
