"""pip gives the Python API outside the checkout, and the provider inside QGIS's Python."""

import os
import re
import subprocess
import sys

import pytest
from checkout import ROOT

WITHOUT_QGIS = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
USE_THE_API = """
import importlib.util, numpy
from spatial_learn.core import SLXClassifier
assert importlib.util.find_spec("qgis") is None
X = numpy.random.default_rng(0).random((200, 3))
print(SLXClassifier().fit(X, X[:, 0] > 0.5).score(X, X[:, 0] > 0.5))
"""


def call(*words, folder, variables=WITHOUT_QGIS):
    done = subprocess.run(list(map(str, words)), cwd=folder, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    call("git", "clone", ROOT, "my-clone-1.0", folder=folder)
    call(sys.executable, "-m", "pip", "wheel", "--no-deps", "./my-clone-1.0", folder=folder)
    return next(folder.glob("*.whl"))


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_api_without_qgis(tmp_path, wheel, source):
    call(sys.executable, "-m", "venv", "venv", folder=tmp_path)
    call(
        "venv/bin/pip",
        "install",
        "--no-compile",
        wheel if source == "wheel" else f"git+{ROOT.as_uri()}",
        folder=tmp_path,
    )
    assert float(call("venv/bin/python", "-c", USE_THE_API, folder=tmp_path)) > 0.95


def test_the_documented_standalone_script(tmp_path, wheel):
    call(sys.executable, "-m", "pip", "install", "--no-deps", "--target", tmp_path, wheel, folder=tmp_path)
    script = re.search(
        r"```python\n(.*?register_provider.*?)```", (ROOT / "docs" / "scripting.md").read_text(), re.DOTALL
    )[1]
    (tmp_path / "script.py").write_text(script)
    assert "Outliers: 1" in call(sys.executable, "script.py", folder=tmp_path, variables=os.environ)
