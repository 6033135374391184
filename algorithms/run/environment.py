"""The Python that this QGIS runs on, and where libraries can be added to it."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from qgis.core import QgsApplication

from ...core.base.libraries import Library, numpy_as_it_is


def library_folder() -> Path:
    """In the profile, and apart for each Python, since compiled packages suit only one."""
    version = f"{sys.version_info.major}.{sys.version_info.minor}"
    return Path(QgsApplication.qgisSettingsDirPath()) / "python" / "spatial_learn_libraries" / version


def use_library_folder() -> None:
    """Last on the path, so that nothing there can shadow what QGIS ships."""
    if library_folder().is_dir() and str(library_folder()) not in sys.path:
        sys.path.append(str(library_folder()))


def python_program() -> str:
    """`sys.executable` is QGIS itself on Windows and macOS."""
    beside, prefix = Path(sys.executable).parent, Path(sys.exec_prefix)
    versioned = f"python{sys.version_info.major}.{sys.version_info.minor}"
    candidates = (
        prefix / "python.exe",
        prefix / "bin" / versioned,
        beside / "python",
        beside / "bin" / "python3",
        beside / versioned,
    )
    return next((str(path) for path in candidates if path.is_file()), "python3")


def install_command(library: Library) -> str:
    pip = f"install --user {library.pip_arguments()}"
    if (Path(sys.prefix) / "conda-meta").is_dir():
        return f'conda install --prefix "{sys.prefix}" -c conda-forge "{library.requirement}" "{numpy_as_it_is()}"'
    if "FLATPAK_ID" in os.environ:
        return f"flatpak run --command=pip3 {os.environ['FLATPAK_ID']} {pip}"
    if os.name == "nt":
        return f"python -m pip {pip} (in the OSGeo4W Shell)"
    if Path("/etc/debian_version").exists() and sys.prefix == "/usr":
        return f"sudo apt install python3-{library.module}"
    return f'"{python_program()}" -m pip {pip}'


def install_advice(library: Library) -> str:
    button = "Choose Plugins > Spatial Learn > Install Missing Libraries, or run"
    return f"{'Run' if library.installed_version() else button}: {install_command(library)}"
