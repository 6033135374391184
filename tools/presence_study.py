"""How well held-out sightings are ranked, by Presence-only Prediction and by elapid's Maxent at its defaults."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import elapid
import geopandas
import numpy as np
import rasterio
from checkout import ROOT
from sar_study import print_header, print_row
from sklearn.metrics import roc_auc_score

from spatial_learn import core
from spatial_learn.core.base.arrays import Floats, Ints


def cases(path: Path) -> Iterator[tuple[str, Floats, Floats, Ints]]:
    """The cells' values and centres, and the cells of the sightings: of planted species, and of any landslides."""
    with rasterio.open(path) as raster:
        bands = raster.read(masked=True)
        rows, columns = np.nonzero(~np.ma.getmaskarray(bands).any(axis=0))
        values, xy = np.asarray(bands[:, rows, columns].T, dtype=float), np.transpose(raster.xy(rows, columns))
    ranks = (values.argsort(axis=0).argsort(axis=0) / len(values) - 0.5).T
    first, last = ranks[0], ranks[-1] if len(ranks) > 3 else values[:, 1] / 3
    species = {
        "a gradient": 5 * first + 2 * last,
        "a niche": -((first + 0.1) ** 2) / 0.03 + 3 * last,
        "a threshold": 3.0 * (first > 0.2) * (last > np.median(last)),
    }
    for seed, (name, log_density) in enumerate(species.items()):
        density = np.exp(log_density)
        yield (
            f"{path.stem}, {name}",
            values,
            xy,
            np.random.default_rng(seed).choice(len(xy), 200, p=density / density.sum()),
        )
    if (slides := path.with_name("ecuador_landslides.gpkg")).exists():
        seen = geopandas.read_file(slides).query("landslide == 1").get_coordinates().to_numpy()
        yield "the landslides", values, xy, np.array([np.abs(xy - each).sum(axis=1).argmin() for each in seen])


def held_out_aucs(values: Floats, xy: Floats, seen: Ints) -> list[float]:
    """Pooled over five strips by x, each with a fifth of the sightings."""
    rows = np.append(seen, np.random.default_rng(0).choice(len(xy), 10_000))
    is_seen, found = np.arange(len(rows)) < len(seen), np.zeros((2, len(rows)))
    strip = np.searchsorted(np.quantile(xy[seen, 0], [0.2, 0.4, 0.6, 0.8]), xy[rows, 0])
    for hidden in (strip == each for each in range(5)):
        sides = (core.Features(values[rows[~hidden & side]], xy[rows[~hidden & side]]) for side in (is_seen, ~is_seen))
        new = values[rows[hidden]]
        found[0, hidden] = core.apply_regression(
            core.presence_only(*sides).model, core.Features(new), trust_units=True
        ).predicted
        maxent: Any = elapid.MaxentModel()
        maxent.fit(values[rows[~hidden]], is_seen[~hidden].astype(int))
        found[1, hidden] = maxent.predict(new)
    return [roc_auc_score(is_seen, each) for each in found]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("raster", type=Path, nargs="?", default=ROOT / "samples" / "meuse_grid.tif")
    print_header("sightings", "our AUC", "Maxent's")
    for title, values, xy, seen in cases(parser.parse_args().raster):
        print_row(title, *(f"{auc:.3f}" for auc in held_out_aucs(values, xy, seen)))
