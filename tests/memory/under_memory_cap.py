"""Large and oversized runs, with one gigabyte to spare. Prints how each ended."""

import os
import resource
import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path[:0] = [str(Path(__file__).parents[1]), str(Path(__file__).parents[2] / "tools")]


def main(folder):
    from qgis.core import QgsProcessingException
    from qgis_kit import memory_layer, points, run

    random = np.random.default_rng(0)
    fields = {
        "a": random.normal(size=50_500),
        "b": random.normal(size=50_500),
        "label": random.integers(2, size=50_500),
    }
    fields |= {"many": np.arange(50_500) % 600, "key": np.arange(50_500)}
    xy = random.random((50_500, 2)) * 1e4 + 5e5
    scattered, stacked, remote = (
        memory_layer(fields, points(each))
        for each in (xy, np.vstack([xy[:500], xy[[0] * 50_000]]), np.vstack([xy[1:], [7e5, 9e5]]))
    )
    usual = {"FIELDS": ["a", "b"], "FIELD": "a", "TARGET": "label", "ID_FIELD": "key", "VALIDATION": 3}
    with (folder / "huge.json").open("wb") as file:
        file.truncate(10**10)
    cases = [
        *(
            (name, stacked, {})
            for name in ("slxclassify", "spatiallof", "spatialoutliers", "localmoran", "variogramcloud")
        ),
        ("spatiallag", remote, {"WEIGHTS": 1}),
        ("buildweights", stacked, {"OUTPUT": folder / "w.gal"}),
        ("sarclassify", stacked, {}),
        ("spatiallag", scattered, {"WEIGHTS": 1, "DISTANCE": 8000}),
        ("spatiallag", scattered, {"K": 20_000}),
        ("slxclassify", scattered, {"TARGET": "many"}),
        ("slxclassify", scattered, {"CATEGORY_FIELDS": ["many"]}),
        ("logisticregression", scattered, {"DEGREE": 500}),
        ("variogramcloud", scattered, {"MAX_PAIRS": 2 * 10**9}),
        ("applymodel", scattered, {"MODEL": folder / "huge.json"}),
    ]
    in_use = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_DATA, (in_use + 2**30,) * 2)
    for name, layer, changes in cases:
        try:
            run(name, layer, **(usual | changes))
            print("ran", flush=True)
        except QgsProcessingException as error:
            print("refused at a limit" if "limit" in str(error) else error, flush=True)


if __name__ == "__main__":
    from checkout import start_qgis

    start_qgis()
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
    os._exit(0)
