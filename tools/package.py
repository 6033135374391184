"""Building the plugin's zip."""

from __future__ import annotations

import configparser
import tomllib
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
IN_THE_WHEEL = ("*.py", *PYPROJECT["tool"]["setuptools"]["package-data"]["spatial_learn"])
SHIPPED = (*IN_THE_WHEEL, "LICENSE", "README.md", "CHANGELOG.md", "docs/**/*.md", "docs/images/*.png")


def build_zip(folder: Path = ROOT / "dist") -> Path:
    metadata = configparser.ConfigParser()
    metadata.read(ROOT / "metadata.txt", encoding="utf-8")
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"spatial_learn-{metadata['general']['version']}.zip"
    with zipfile.ZipFile(path, "w") as archive:
        for file in sorted(file for pattern in SHIPPED for file in ROOT.glob(pattern)):
            # A fixed date and mode, so that the same source gives the same zip.
            entry = zipfile.ZipInfo(f"spatial_learn/{file.relative_to(ROOT).as_posix()}")
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, file.read_bytes(), zipfile.ZIP_DEFLATED)
    return path
