import configparser
import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from datasets import ROOT, data_path, reference
from profiles import Profile
from qgis_kit import numbers, opened


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    return Profile(tmp_path_factory.mktemp("profile")).unpack()


def test_the_zip_meets_the_repositorys_rules(profile):
    archive = zipfile.ZipFile(profile.zip)
    names = archive.namelist()
    assert profile.zip.stat().st_size < 25e6 and "spatial_learn/LICENSE" in names
    assert all(
        name.startswith("spatial_learn/") and "/tests/" not in name and "/." not in name and "__pycache__" not in name
        for name in names
    )
    metadata = configparser.ConfigParser()
    metadata.read_string(archive.read("spatial_learn/metadata.txt").decode())
    general = metadata["general"]
    assert all(
        general[key]
        for key in ("name", "description", "version", "author", "email", "tracker", "repository", "homepage")
    )
    assert (general["qgisMinimumVersion"], general["qgisMaximumVersion"], general["hasProcessingProvider"]) == (
        "3.44",
        "4.99",
        "yes",
    )
    assert "scikit-learn" in general["about"] and f"spatial_learn/{general['icon']}" in names
    assert f'version = "{general["version"]}"' in (ROOT / "pyproject.toml").read_text()


def test_qgis_process_runs_the_installed_zip(profile, tmp_path):
    done = profile.run(
        "spatiallearn:spatiallof", INPUT=data_path("meuse"), OUTPUT=tmp_path / "out.gpkg", REPORT=tmp_path / "r.html"
    )
    assert done.returncode == 0, done.stderr
    results = json.loads(done.stdout)["results"]
    np.testing.assert_allclose(numbers(results["OUTPUT"], "lof"), reference("lof_meuse").lof_dbscan, atol=1e-6)
    assert (
        opened(results["OUTPUT"]).renderer().type() == "RuleRenderer" and (tmp_path / "r.html").stat().st_size > 10_000
    )


def test_qgis_process_takes_plain_arguments_and_fails_in_a_sentence(profile, tmp_path):
    done = profile.process(
        "run",
        "spatiallearn:kmeanscluster",
        "--",
        f"INPUT={data_path('meuse')}",
        "FIELDS=zinc",
        "FIELDS=landuse",
        f"OUTPUT={tmp_path / 'out.gpkg'}",
    )
    assert (
        done.returncode
        and "'landuse' holds 'Ah', which is not a number" in done.stderr
        and "Traceback" not in done.stderr
    )


def test_loading_the_plugin_imports_no_numerical_library():
    script = (
        "import sys, qgis.core, checkout; application = qgis.core.QgsApplication([], False); before = set(sys.modules);"
        "checkout.import_checkout().classFactory(None).initProcessing();"
        "print(*{name.partition('.')[0] for name in set(sys.modules) - before} - sys.stdlib_module_names, flush=True);"
        "import os; os._exit(0)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=ROOT / "tools", capture_output=True, text=True, check=True
    )
    assert "spatial_learn" in done.stdout.split() and set(done.stdout.split()) <= {
        "spatial_learn",
        "qgis",
        "PyQt5",
        "PyQt6",
    }
