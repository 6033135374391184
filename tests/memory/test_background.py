"""Runs in QGIS's worker threads, and the memory that runs take."""

import gc
import subprocess
import sys
import time
from pathlib import Path

import pytest
from datasets import data_path
from qgis.core import QgsApplication, QgsProcessingAlgRunnerTask, QgsProcessingContext, QgsProcessingFeedback
from qgis.PyQt.QtCore import QCoreApplication, QEvent
from qgis_kit import numbers, run

HOUSES = {
    "INPUT": data_path("lucas_houses"),
    "TARGET": "price_hi",
    "FIELDS": ["yrbuilt", "TLA"],
    "N_CLUSTERS": 3,
    "STARTS": 2,
    "VALIDATION": 3,
}


def in_background(*jobs):
    results, held = {}, []
    for number, (name, parameters) in enumerate(jobs):
        held.append((QgsProcessingContext(), QgsProcessingFeedback()))
        task = QgsProcessingAlgRunnerTask(
            QgsApplication.processingRegistry().algorithmById(f"spatiallearn:{name}"), parameters, *held[-1]
        )
        task.executed.connect(lambda succeeded, found, number=number: results.update({number: succeeded and found}))
        QgsApplication.taskManager().addTask(task)
    while len(results) < len(jobs) or QgsApplication.taskManager().count():
        QCoreApplication.processEvents()
        QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        time.sleep(0.005)
    assert all(results.values())
    return [results[number] for number in range(len(jobs))]


def megabytes():
    gc.collect()
    return int(Path("/proc/self/statm").read_text().split()[1]) / 256


def test_twenty_runs_in_a_row_do_not_grow_memory(tmp_path):
    used = []
    for number in range(28):
        name = ["slxclassify", "kmeanscluster", "spatiallof", "spatialoutliers"][number % 4]
        in_background(
            (
                name,
                HOUSES
                | {
                    "OUTPUT": "TEMPORARY_OUTPUT" if number % 3 else str(tmp_path / "out.gpkg"),
                    "REPORT": str(tmp_path / "r.html"),
                },
            )
        )
        used.append(megabytes())
    # A leak of just one run's features would be 15 MB a run.
    assert min(used[-4:]) - max(used[:8]) < 60


def test_two_at_once_into_one_geopackage(tmp_path):
    names = {"slxclassify": "p_high", "spatiallof": "lof"}
    jobs = [
        (
            name,
            HOUSES
            | {
                "OUTPUT": f"ogr:dbname='{tmp_path}/both.gpkg' table=\"{name}\" (geom)",
                "REPORT": f"{tmp_path}/{name}.html",
            },
        )
        for name in names
    ]
    in_background(*jobs)
    for name, field in names.items():
        alone = run(name, HOUSES["INPUT"], **HOUSES)["OUTPUT"]
        assert numbers(f"{tmp_path}/both.gpkg|layername={name}", field).tolist() == pytest.approx(
            numbers(alone, field).tolist()
        )


def test_under_a_memory_cap_stacks_run_and_oversized_input_is_refused():
    done = subprocess.run(
        [sys.executable, Path(__file__).with_name("under_memory_cap.py")], capture_output=True, text=True, timeout=200
    )
    assert done.stdout.splitlines() == ["ran"] * 6 + ["refused at a limit"] * 9, done.stderr[-2000:]
