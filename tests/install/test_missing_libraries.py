"""In a QGIS that has only numpy, scipy and matplotlib."""

import json
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

import pytest
from checkout import ROOT
from profiles import Profile

MEUSE = {"INPUT": ROOT / "samples" / "meuse.gpkg", "FIELDS": ["elev", "dist"], "FIELD": "elev", "TARGET": "ffreq"}
NEED_MORE = {
    "scikit-learn": ("kmeanscluster", MEUSE),
    "imbalanced-learn": ("slxclassify", MEUSE | {"BALANCE": 2}),
    "shapely": ("spatiallag", {"INPUT": ROOT / "samples" / "world.gpkg", "FIELDS": ["pop"], "WEIGHTS": 2}),
}


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    assert not any(map(find_spec, ("sklearn", "imblearn", "shapely", "libpysal", "pandas")))
    return Profile(tmp_path_factory.mktemp("bare")).unpack()


def test_every_algorithm_is_listed(profile):
    assert len(json.loads(profile.process("list", "--json").stdout)["providers"]["spatiallearn"]["algorithms"]) == 16


@pytest.mark.parametrize(
    "algorithm",
    [
        "slxclassify",
        "applymodel",
        "logisticregression",
        "sarclassify",
        "spatialregions",
        "spatiallof",
        "spatialoutliers",
        "variogramcloud",
        "localmoran",
        "spatiallag",
        "buildweights",
    ],
)
def test_what_needs_nothing_more_runs(profile, tmp_path, algorithm):
    extra = {
        "applymodel": {"MODEL": ROOT / "tests" / "models" / "kmeans-v1.json", "TRUST_UNITS": True},
        "buildweights": {"OUTPUT": tmp_path / "w.gal"},
    }
    done = profile.run(
        f"spatiallearn:{algorithm}",
        **(MEUSE | {"OUTPUT": tmp_path / "out.gpkg", "REPORT": tmp_path / "r.html"} | extra.get(algorithm, {})),
    )
    assert done.returncode == 0 and (tmp_path / "r.html").exists(), done.stderr


@pytest.mark.parametrize("package", NEED_MORE)
def test_anything_else_names_the_library_and_the_command(profile, tmp_path, package):
    algorithm, inputs = NEED_MORE[package]
    done = profile.run(f"spatiallearn:{algorithm}", OUTPUT=tmp_path / "out.gpkg", **inputs)
    assert done.returncode and "Traceback" not in done.stderr
    assert (
        "conda install" in done.stderr and f'"{package}>=' in done.stderr and "Install Missing Libraries" in done.stderr
    )


def test_the_button_installs_just_what_is_missing_and_qgis_process_finds_it(tmp_path):
    profile = Profile(tmp_path)
    seen = profile.desktop(Path(__file__).with_name("press_install.py"), seconds=600)
    assert (
        all(package in seen["question"] for package in NEED_MORE)
        and "are installed" in seen["outcome"]
        and seen["clusters"] == 3
    )
    (folder,) = (profile.home / "python" / "spatial_learn_libraries").iterdir()
    added, shipped = (
        {each.name.lower() for each in metadata.distributions(**where)} for where in ({"path": [str(folder)]}, {})
    )
    assert set(NEED_MORE) <= added and not added & shipped
    profile.process("plugins", "enable", "spatial_learn")
    for algorithm, inputs in NEED_MORE.values():
        assert profile.run(f"spatiallearn:{algorithm}", OUTPUT=tmp_path / "out.gpkg", **inputs).returncode == 0
