"""Run the algorithms on the bundled samples, leaving layers, reports, maps and a project in one folder."""

from __future__ import annotations

import shutil
import sys
import textwrap
from pathlib import Path
from typing import Any

from checkout import ROOT, start_qgis
from maps import draw_map
from qgis.core import QgsProcessingFeedback, QgsProject, QgsRasterLayer, QgsReferencedRectangle, QgsVectorLayer

HOUSE_FIELDS = ["yrbuilt", "TLA", "lotsize", "baths"]


def analyses(folder: Path) -> list[tuple[str, str, dict[str, Any]]]:
    # Copies, because QGIS rewrites the header of a GeoPackage that it opens.
    samples = Path(shutil.copytree(ROOT / "samples", folder / "samples", dirs_exist_ok=True))
    houses, meuse, world = (str(samples / f"{name}.gpkg") for name in ("lucas_houses", "meuse", "world"))
    model, soil = str(folder / "slxclassify.json"), {"INPUT": meuse, "TARGET": "zinc_hi", "FIELDS": ["elev", "dist"]}
    grid, zinc = [str(samples / "meuse_grid.tif")], str(folder / "zinc.json")
    bands = {"RASTERS": grid, "CATEGORY_RASTERS": grid}
    return [
        (
            "slxclassify",
            "Price class of houses",
            {"INPUT": houses, "TARGET": "price_class", "FIELDS": HOUSE_FIELDS, "K": 20, "MODEL": model},
        ),
        ("applymodel", "The saved price model, applied", {"INPUT": houses, "MODEL": model}),
        (
            "boostregress",
            "House prices",
            {"INPUT": houses, "TARGET": "price", "FIELDS": [*HOUSE_FIELDS, "syear"], "CATEGORY_FIELDS": ["wall"]},
        ),
        ("boostclassify", "Flooding frequency", soil | {"TARGET": "ffreq"}),
        (
            "boostregress",
            "Zinc in every cell",
            bands | {"INPUT": meuse, "TARGET": "zinc", "SURFACE": str(folder / "zinc.tif"), "MODEL": zinc},
        ),
        (
            "predictsurface",
            "Zinc in cells of 20 m",
            bands | {"MODEL": zinc, "REFERENCE": meuse, "CELL_SIZE": 20, "OUTPUT": str(folder / "predictsurface.tif")},
        ),
        (
            "presenceonly",
            "Where zinc is high, from those samples alone",
            bands | {"INPUT": f"{meuse}|subset=zinc_hi = 'high'", "SURFACE": str(folder / "presenceonly.tif")},
        ),
        ("logisticregression", "High zinc, by logistic regression", soil | {"DEGREE": 2, "PENALTY": 1}),
        ("sarclassify", "High zinc, with spatial dependence", soil),
        ("kmeanscluster", "Kinds of house", {"INPUT": houses, "FIELDS": ["price", "yrbuilt", "TLA", "baths"]}),
        (
            "spatialregions",
            "Housing districts",
            {"INPUT": houses, "FIELDS": ["price", "yrbuilt"], "N_CLUSTERS": 8, "MIN_SIZE": 1500},
        ),
        ("spatiallof", "Isolated houses", {"INPUT": houses}),
        ("spatialoutliers", "Houses newer or older than their street", {"INPUT": houses, "FIELDS": ["yrbuilt"]}),
        (
            "variogramcloud",
            "Soil samples unlike those nearby",
            {"INPUT": meuse, "FIELDS": ["log_zinc"], "PAIRS": str(folder / "variogram_pairs.gpkg")},
        ),
        ("localmoran", "Hot spots of life expectancy", {"INPUT": world, "FIELD": "lifeExp"}),
        ("spatiallag", "Neighbours' life expectancy", {"INPUT": world, "FIELDS": ["lifeExp"], "WEIGHTS": 2}),
        (
            "buildweights",
            "Neighbours of soil samples",
            {"INPUT": meuse, "K": 4, "OUTPUT": str(folder / "meuse.gal"), "LINKS": str(folder / "buildweights.gpkg")},
        ),
    ]


class Headlines(QgsProcessingFeedback):  # type: ignore[misc]
    def pushInfo(self, text: str) -> None:
        if not text.startswith("Results:"):
            print(textwrap.fill(text, 110, initial_indent="  ", subsequent_indent="  "))


def main(folder: Path) -> None:
    import processing

    folder.mkdir(parents=True, exist_ok=True)
    project, feedback = QgsProject.instance(), Headlines()
    for number, (algorithm, title, parameters) in enumerate(analyses(folder)):
        print(f"\n{title} ({algorithm})")
        name = Path(parameters.get("SURFACE", algorithm)).stem
        outputs = {"OUTPUT": str(folder / f"{name}.gpkg"), "REPORT": str(folder / f"{name}.html")}
        result = processing.run(f"spatiallearn:{algorithm}", outputs | parameters, feedback=feedback)
        shown = result.get("SURFACE") or result.get("LINKS") or result["OUTPUT"]
        layers = [(QgsRasterLayer if shown.endswith(".tif") else QgsVectorLayer)(shown, title)]
        layers += [QgsVectorLayer(result["PAIRS"], "Pairs")] if "PAIRS" in result else []
        draw_map(layers, folder / f"{name}.png")
        for layer in project.addMapLayers(layers, False):
            project.layerTreeRoot().addLayer(layer).setItemVisibilityChecked(number == 0)
        if number == 0:
            project.setCrs(layers[0].crs())
            project.viewSettings().setDefaultViewExtent(QgsReferencedRectangle(layers[0].extent(), layers[0].crs()))
    project.write(str(folder / "demo.qgz"))
    project.clear()
    print(
        f"\nThe layers (.gpkg, .tif), reports and maps are in {folder}\nOpen {folder / 'demo.qgz'} in QGIS "
        "to see them all."
    )


if __name__ == "__main__":
    application = start_qgis()
    main(Path(sys.argv[1]))
    application.exitQgis()
