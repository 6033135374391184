"""Real layers and reference values: the bundled samples, and the shared folder where there is one."""

import shutil
import tempfile
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared" / "data"
# QGIS rewrites the header of a GeoPackage that it opens, so the tests read copies of the samples.
_COPIES = tempfile.TemporaryDirectory()
SAMPLES = Path(shutil.copytree(ROOT / "samples", Path(_COPIES.name) / "samples"))


def _first_existing(*paths):
    for path in paths:
        if path.exists():
            return str(path)
    return pytest.skip(f"{paths[0].name} is not bundled and there is no shared data folder")


def data_path(name):
    """The path of a layer (`meuse`) or another data file (`katrina_knn11.gal`)."""
    file_name = name if "." in name else f"{name}.gpkg"
    return _first_existing(SAMPLES / file_name, SHARED / file_name)


def reference(name):
    """A table of reference values from R."""
    file_name = f"{name}.csv"
    return pd.read_csv(_first_existing(SHARED / "reference" / file_name, ROOT / "tests" / "reference" / file_name))
