"""The benchmark's layers: clustered points, or their Voronoi cells, with six numeric fields and planted classes."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

FIELDS = [f"x{number}" for number in range(1, 7)]
_SIDE = 200_000.0


@dataclass(frozen=True)
class Layer:
    count: int
    shape: str = "points"  # or polygons, or detailed
    suffix: str = ".gpkg"
    lonlat: bool = False
    extra_fields: int = 0
    raster_side: int = 0  # of a raster of six bands beside it

    def path(self, folder: Path, seed: int) -> Path:
        path = (
            folder
            / f"{self.shape}_{self.count}_{self.extra_fields}_{int(self.lonlat)}_{self.raster_side}_{seed}{self.suffix}"
        )
        if not path.exists():
            self._frame(np.random.default_rng(seed)).to_file(path)
        if self.raster_side and not path.with_suffix(".tif").exists():
            self._write_raster(path)
        return path

    def _write_raster(self, path: Path) -> None:
        """Each cell has the fields of the nearest point, and some noise."""
        import geopandas
        import rasterio
        from scipy import spatial

        frame, side = geopandas.read_file(path), self.raster_side
        transform = rasterio.transform.from_bounds(*frame.total_bounds + [-1, -1, 1, 1], side, side)
        centres = np.transpose(transform * (np.indices((side, side)).reshape(2, -1)[::-1] + 0.5))
        nearest = spatial.cKDTree(frame.get_coordinates()).query(centres, workers=-1)[1]
        bands = frame[FIELDS].to_numpy()[nearest].T + 0.2 * np.random.default_rng(0).normal(size=(6, side**2))
        layout = {"width": side, "height": side, "count": 6, "dtype": "float32", "tiled": True}
        with rasterio.open(path.with_suffix(".tif"), "w", crs=32632, transform=transform, **layout) as raster:
            raster.write(bands.reshape(6, side, side))

    def _frame(self, random: np.random.Generator) -> Any:
        import geopandas
        import shapely
        from scipy import sparse, spatial

        count = self.count
        town = random.integers(60, size=count)
        xy = (
            random.uniform(0.1, 0.9, (60, 2))[town] * _SIDE
            + random.normal(size=(count, 2)) * random.uniform(1_000, 6_000, 60)[town, None]
        )
        smooth = np.sin(xy @ random.normal(size=(2, 6)) / 15_000 + random.uniform(0, 6, 6))
        values = (
            1.5 * random.normal(size=(5, 6))[random.integers(5, size=count)]
            + smooth
            + 0.7 * random.normal(size=(count, 6))
        )
        scaled = (values - values.mean(axis=0)) / values.std(axis=0)
        leaning = scaled @ [1, -0.7, 0.5, 0, 0.3, 0] + smooth[:, 3] + random.logistic(size=count)
        columns = dict(zip(FIELDS, values.T)) | {
            f"extra{number}": random.normal(size=count) for number in range(self.extra_fields)
        }
        columns["grade"] = np.array(["a", "b", "c", "d"])[
            np.searchsorted(np.quantile(leaning, [0.62, 0.91, 0.98]), leaning)
        ]
        columns["price"] = np.exp(12 + 0.15 * leaning + 0.2 * np.abs(scaled[:, 3]) + 0.3 * np.sin(xy[:, 0] / 2_000))
        if count <= 1_000_000:  # a spatial autoregressive outcome, with rho 0.6 over the 8 nearest
            near = spatial.cKDTree(xy).query(xy, 9, workers=-1)[1][:, 1:]
            weights = sparse.csr_array((np.full(near.size, 1 / 8), near.ravel(), np.arange(0, near.size + 1, 8)))
            latent = shock = scaled @ [1, -0.7, 0.5, 0, 0.3, 0] + random.logistic(size=count)
            for _ in range(25):
                latent = shock + 0.6 * (weights @ latent)
            columns["open"] = (latent > 0).astype(np.int32)
        xy += [400_000, 5_000_000]
        geometry = shapely.points(xy)
        if self.shape != "points":
            cells = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(xy), ordered=True))
            geometry = shapely.clip_by_rect(cells, *(xy.min(axis=0) - 100), *(xy.max(axis=0) + 100))
        if self.shape == "detailed":  # about 200 vertices each, the same on both sides of a border
            geometry = shapely.set_precision(
                shapely.segmentize(geometry, float(shapely.length(geometry).mean()) / 200), 0.001, mode="pointwise"
            )
        frame = geopandas.GeoDataFrame(columns, geometry=geometry, crs=32632)
        return frame.to_crs(4326) if self.lonlat else frame
