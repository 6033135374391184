"""Installing missing libraries into the profile, in the background.

pip first plans the install with every present package held at its version; then just the planned packages are
installed, without dependencies. A plain `pip --target` would bring a second numpy, which can stop QGIS starting.
They reach the profile only once another Python has imported them beside what QGIS has.
"""

from __future__ import annotations

import importlib
import json
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Sequence
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from qgis.PyQt.QtCore import QProcess, QProcessEnvironment

from ..algorithms.run.environment import library_folder, python_program, use_library_folder
from ..core.base.libraries import LIBRARIES, Library, MissingLibraryError, require


def absent_libraries() -> list[Library]:
    return [library for library in LIBRARIES.values() if find_spec(library.module) is None]


def faulty_libraries() -> dict[Library, str]:
    """What is wrong with each that is there, but is too old or fails to load."""
    faults: dict[Library, str] = {}
    for library in LIBRARIES.values():
        try:
            if find_spec(library.module):
                require(library.module, library.needed_for)
        except MissingLibraryError as error:
            if find_spec(error.library.module):
                faults.setdefault(error.library, error.cause)
    return faults


class Installer:
    """`done` is called with None, or with what went wrong."""

    def __init__(self, done: Callable[[str | None], None]) -> None:
        self._done = done
        self._processes: list[QProcess] = []
        self._work: Path | None = None

    @property
    def is_running(self) -> bool:
        return self._work is not None

    def start(self, libraries: Sequence[Library]) -> None:
        library_folder().parent.mkdir(parents=True, exist_ok=True)
        self._work = work = Path(tempfile.mkdtemp(dir=library_folder().parent))
        (work / "present.txt").write_text(
            "".join(f"{name}=={version}\n" for name, version in _present().items()), encoding="utf-8"
        )
        planning = ["--dry-run", "--report", str(work / "plan.json"), "--constraint", str(work / "present.txt")]
        self._pip([*planning, *(library.requirement for library in libraries)], lambda: self._install(work, libraries))

    def stop(self) -> None:
        for process in self._processes:
            process.blockSignals(True)
            process.kill()
            process.waitForFinished(3000)
        if self._work is not None:
            shutil.rmtree(self._work, ignore_errors=True)
        self._work = None

    def _install(self, work: Path, libraries: Sequence[Library]) -> None:
        planned = [item["metadata"] for item in json.loads((work / "plan.json").read_text(encoding="utf-8"))["install"]]
        # A package that QGIS ships without pip's records looks absent to pip.
        wanted = [
            f"{each['name']}=={each['version']}"
            for each in planned
            if find_spec(re.sub(r"\W", "_", each["name"])) is None
        ]
        self._pip(["--no-deps", "--target", str(work / "new"), *wanted], lambda: self._prove(work / "new", libraries))

    def _prove(self, new: Path, libraries: Sequence[Library]) -> None:
        """pip trusts what a release says that it works with, and old releases say too much."""
        modules = ", ".join(library.module for library in libraries)
        self._python(["-c", f"import {modules}"], lambda: self._move_in(new), [str(new)])

    def _move_in(self, new: Path) -> None:
        """Only now, so that a failed or stopped install leaves no half of a package."""
        library_folder().mkdir(exist_ok=True)
        for item in new.iterdir():
            if not (library_folder() / item.name).exists():
                item.rename(library_folder() / item.name)
        use_library_folder()
        importlib.invalidate_caches()
        self._finish(None)

    def _finish(self, problem: str | None) -> None:
        self.stop()
        self._done(problem)

    def _pip(self, arguments: list[str], then: Callable[[], None]) -> None:
        self._python(["-m", "pip", "install", "--quiet", "--no-input", "--only-binary", ":all:", *arguments], then)

    def _python(self, arguments: list[str], then: Callable[[], None], last_on_path: Sequence[str] = ()) -> None:
        process = QProcess()
        self._processes.append(process)
        environment = QProcessEnvironment.systemEnvironment()
        environment.insert("PYTHONPATH", os.pathsep.join(filter(None, [*sys.path, *last_on_path])))
        process.setProcessEnvironment(environment)
        process.setProcessChannelMode(QProcess.ProcessChannelMode.MergedChannels)

        def finished(code: int, status: QProcess.ExitStatus) -> None:
            if code or status != QProcess.ExitStatus.NormalExit:
                self._finish(process.readAll().data().decode(errors="replace")[-1500:].strip())
                return
            try:
                then()
            except OSError as error:
                self._finish(str(error))

        def failed(error: QProcess.ProcessError) -> None:
            if error == QProcess.ProcessError.FailedToStart:
                self._finish(f"{python_program()}: {process.errorString()}")

        process.finished.connect(finished)
        process.errorOccurred.connect(failed)
        process.start(python_program(), arguments)


def _present() -> dict[str, str]:
    """The version of each package that an import would find."""
    found = [(each.metadata["Name"], each.version) for each in metadata.distributions()]
    return {
        re.sub(r"[-_.]+", "-", name).lower(): version
        for name, version in reversed(found)
        if name and re.fullmatch(r"\d+(\.\d+)*", version or "")
    }
