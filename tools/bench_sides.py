"""One side of one benchmark case. Each runs in a process of its own, so that its memory can be measured."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import time
import zipfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from bench_cases import SUITES, Case
from bench_data import FIELDS
from checkout import import_checkout, start_qgis
from package import build_zip

Work = Callable[[], dict[str, Any]]
_HALF = "fid % 2 = 0"


class Side:
    """Made in the side's own process, where it warms up on a tiny layer and then stays for its turns."""

    current: Side

    def __init__(self, suite: str, number: int, name: str, tiny: Path, folder: Path) -> None:
        self.case, self.name = SUITES[suite][number], name
        self.target = folder / name / f"result{self.case.output or tiny.suffix}"
        self.imports = 0.0
        Side.current = self
        take_turn(tiny)
        self.imports = _megabytes("VmRSS")


def take_turn(source: Path) -> dict[str, Any]:
    """One run's time and figures, and the peak memory in MB, in all and beyond what the imports take."""
    side = Side.current
    shutil.rmtree(side.target.parent, ignore_errors=True)
    side.target.parent.mkdir()
    work = {"ours": _ours, "plain": _plain, "copy": _copy}.get(side.name, _peer)(
        side.case, side.name, source, side.target
    )
    started = time.perf_counter()
    figures = work()
    seconds = time.perf_counter() - started
    if "VARIOGRAM" in figures:
        figures["gamma"] = [feature["gamma"] for feature in figures["VARIOGRAM"].getFeatures()]
    plain = {name: value for name, value in figures.items() if isinstance(value, int | float | list)}
    peak = _megabytes("VmHWM")
    return {"time": seconds, "added": peak - side.imports, "peak": peak, "figures": plain, "file": side.target}


def seconds_to_enable() -> float:
    """In a new process: how long the plugin takes to load and register its algorithms."""
    from qgis.core import QgsApplication

    application = QgsApplication([], False)
    application.processingRegistry()
    started = time.perf_counter()
    import_checkout().classFactory(None).initProcessing()
    return time.perf_counter() - started


def _megabytes(name: str) -> float:
    return next(
        int(line.split()[1]) / 1024
        for line in Path("/proc/self/status").read_text().splitlines()
        if line.startswith(name)
    )


def _copy(case: Case, side: str, source: Path, target: Path) -> Work:
    from osgeo import gdal

    gdal.UseExceptions()
    target = target.with_suffix(source.suffix) if case.algorithm == "buildweights" else target
    return lambda: gdal.VectorTranslate(str(target), str(source)).Close() or {}


def _peer(case: Case, side: str, source: Path, target: Path) -> Work:
    import bench_peers
    import geopandas

    if case.way == "process":
        script = f"import bench_peers, sys; bench_peers.run({side!r}, *sys.argv[1:])"
        return lambda: _command([sys.executable, "-c", script, source, target], cwd=Path(__file__).parent)
    if case.way == "arrays":
        frame = geopandas.read_file(source)
        return lambda: getattr(bench_peers, side)(frame) or {}
    if case.peer_share < 1:
        return lambda: bench_peers.run(side, source, target, trees=round(100 * case.peer_share))
    if side == "apply_model":
        bench_peers.train(source)
    return lambda: bench_peers.run(side, source, target, where=_HALF if case.way in ("selection", "filter") else None)


def _plain(case: Case, side: str, source: Path, target: Path) -> Work:
    unvalidated = {"VALIDATION": 3} if "TARGET" in case.parameters else {}
    return _ours(replace(case, report=False, parameters=case.parameters | unvalidated), side, source, target)


def _ours(case: Case, side: str, source: Path, target: Path) -> Work:
    if case.way == "arrays":
        return _on_arrays(case, source)
    parameters = case.parameters | {"INPUT": str(source), "OUTPUT": str(target)}
    name = case.algorithm if ":" in case.algorithm else f"spatiallearn:{case.algorithm}"
    if case.way == "process":
        profile = target.parent / "profile"
        zipfile.ZipFile(build_zip(profile)).extractall(profile / "profiles" / "default" / "python" / "plugins")
        variables = os.environ | {"QGIS_CUSTOM_CONFIG_PATH": str(profile)}
        _command(["qgis_process", "plugins", "enable", "spatial_learn"], env=variables)
        _command([sys.executable, "-m", "compileall", profile])
        return lambda: _command(
            ["qgis_process", "run", name, "-"], env=variables, input=json.dumps({"inputs": parameters}).encode()
        )

    start_qgis()
    import processing
    from qgis.core import QgsFeatureRequest, QgsProcessingFeatureSourceDefinition, QgsProject, QgsVectorLayer

    if case.algorithm == "applymodel":
        training = {"TARGET": "grade", "FIELDS": FIELDS, "VALIDATION": 3, "MODEL": str(target.with_suffix(".json"))}
        parameters["MODEL"] = processing.run("spatiallearn:logisticregression", parameters | training)["MODEL"]
        target.unlink()
    if case.layer.raster_side:
        parameters |= {"RASTERS": [str(source.with_suffix(".tif"))], "SURFACE": str(target.with_suffix(".tif"))}
    if case.algorithm == "variogramcloud":
        parameters["VARIOGRAM"] = "memory:"
    if case.report:
        parameters["REPORT"] = str(target.with_suffix(".html"))
    if case.way == "temporary":
        parameters["OUTPUT"] = "TEMPORARY_OUTPUT"
    elif case.way == "memory":
        parameters |= {"INPUT": QgsVectorLayer(str(source)).materialize(QgsFeatureRequest()), "OUTPUT": "memory:"}
    elif case.way == "selection":
        layer = QgsProject.instance().addMapLayer(QgsVectorLayer(str(source)))
        layer.selectByExpression(_HALF)
        parameters["INPUT"] = QgsProcessingFeatureSourceDefinition(layer.id(), True)
    elif case.way == "filter":
        parameters["INPUT"] = QgsVectorLayer(f"{source}|subset={_HALF}")
    return lambda: dict(processing.run(name, parameters))


def _on_arrays(case: Case, source: Path) -> Work:
    import geopandas

    import_checkout()
    from spatial_learn import core

    frame = geopandas.read_file(source)
    values, xy, grades = frame[FIELDS].to_numpy(), frame.get_coordinates().to_numpy(), frame["grade"].to_numpy()
    options: dict[str, Any] = {"balance": "smote", "balance_ratio": 0.05, "validation": "none", "diagnose": False}
    calls: dict[str, Callable[[], object]] = {
        "slxclassify": lambda: core.slx_classify(values, grades, xy, core.Neighbours(k=20), **options),
        "kmeanscluster": lambda: core.kmeans_cluster(values, n_clusters=5),
        "spatiallof": lambda: core.spatial_lof(xy),
    }
    return lambda: {"result": calls[case.algorithm]()}


def _command(words: list[Any], **options: Any) -> dict[str, Any]:
    subprocess.run(words, check=True, capture_output=True, **options)
    return {}
