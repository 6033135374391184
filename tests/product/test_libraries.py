"""Stand-ins for the libraries of other people's QGIS."""

import sys
import time
from types import SimpleNamespace

import numpy as np
import pytest
from qgis.core import QgsProcessingException
from qgis.PyQt.QtCore import QCoreApplication
from scene import answer, assert_same, clean_answer, run_on, scene

from spatial_learn.algorithms.run import environment
from spatial_learn.core.base import threads
from spatial_learn.core.base.libraries import LIBRARIES, Library
from spatial_learn.desktop import installer


@pytest.fixture
def old_threadpoolctl(monkeypatch):
    """Version 2.2 has no controller."""
    import sklearn.cluster  # noqa: F401
    import threadpoolctl

    old = SimpleNamespace(__version__="2.2.0", __spec__=threadpoolctl.__spec__, threadpool_info=list)
    expected = clean_answer("kmeanscluster")
    monkeypatch.setitem(sys.modules, "threadpoolctl", old)
    threads._thread_pools.cache_clear()
    yield old, expected
    threads._thread_pools.cache_clear()


def test_an_old_threadpoolctl_is_done_without(old_threadpoolctl):
    assert_same(answer("kmeanscluster", scene()), old_threadpoolctl[1])


def test_one_that_fails_on_this_numpy_is_named_and_stops_only_what_needs_scikit_learn(old_threadpoolctl):
    old_threadpoolctl[0].threadpool_info = lambda: None.split()
    assert run_on("slxclassify", scene())["ACCURACY"] > 0.5
    with pytest.raises(QgsProcessingException, match=r"threadpoolctl .* 2.2.0 is too old"):
        run_on("kmeanscluster", scene())


@pytest.mark.parametrize("is_conda", [True, False])
def test_an_advised_command_holds_numpy_and_can_mend_a_pair_that_does_not_fit(monkeypatch, tmp_path, is_conda):
    if not is_conda:
        monkeypatch.setattr(sys, "prefix", str(tmp_path))
    command = environment.install_command(LIBRARIES["imblearn"])
    assert f'"numpy=={np.__version__}"' in command and ("conda install" if is_conda else "--upgrade") in command


@pytest.mark.parametrize("code", ["", "from sklearn import gone"])
def test_the_installer_keeps_only_what_imports(monkeypatch, tmp_path, code):
    def pip(self, arguments, then):
        (self._work / "plan.json").write_text('{"install": []}')
        (self._work / "new").mkdir(exist_ok=True)
        (self._work / "new" / "brought.py").write_text(code)
        then()

    monkeypatch.setattr(installer, "library_folder", lambda: tmp_path / "libraries")
    monkeypatch.setattr(installer.Installer, "_pip", pip)
    outcomes = []
    job = installer.Installer(outcomes.append)
    job.start([Library("brought", "brought", "1", "this test")])
    while not outcomes:
        QCoreApplication.processEvents()
        time.sleep(0.01)
    assert (tmp_path / "libraries" / "brought.py").exists() == (not code)
    assert "cannot import name 'gone'" in outcomes[0] if code else outcomes == [None]
