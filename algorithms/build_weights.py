"""Build Spatial Weights."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from qgis.core import Qgis

from ..core.base.errors import InputError
from .dialog import neighbours, params
from .dialog.base import Algorithm

if TYPE_CHECKING:
    from .run.call import Call


class BuildWeights(Algorithm):
    """Saves who is whose neighbour as a file that GeoDa, PySAL, R's spdep, ArcGIS, Stata and these algorithms read.

    A GAL file lists the neighbours, a GWT adds their distances in metres, and a KWT their weights. Draw the links to
    see the neighbourhoods; the report counts neighbours, islands and separate components.
    """

    ID = "buildweights"
    TITLE = "Build Spatial Weights"
    GROUP = "Neighbours"
    TAGS = "weights matrix, GAL, GWT, KWT, SWM, contiguity, nearest neighbours, GeoDa, connectivity"

    def initAlgorithm(self, config: dict[str, Any] | None = None) -> None:
        params.add_layer(self)
        neighbours.add_weights(
            self,
            id_help="Names each feature in the file, so it must be unique. If empty, the layer's key, such as fid.",
        )
        files = (
            "GAL: neighbours (*.gal);;GWT: distances (*.gwt);;KWT: weights (*.kwt);;ArcGIS matrix (*.swm);;"
            "ArcGIS table (*.dbf);;Matrix Market (*.mtx);;Stata (*.txt)"
        )
        params.add_file_output(
            self,
            "OUTPUT",
            "Weights file",
            files=files,
            optional=False,
            by_default=True,
            help="Its ending chooses the format: .gal, .gwt, .kwt or .swm, or with libpysal installed .dbf, .mtx "
            "or .txt.",
        )
        params.add_report(self)
        params.add_extra_output(
            self,
            "LINKS",
            "Links",
            kind=Qgis.ProcessingSourceType.VectorLine,
            help="A line from each feature to each of its neighbours.",
        )
        params.add_figures(self, N_ISLANDS="Number of islands", N_COMPONENTS="Number of components")

    def run_on(self, call: Call) -> dict[str, Any]:
        from ..core.explore.weights_report import weights_report
        from ..core.weights.build import build_weights, link_metres
        from ..core.weights.export import save_listed
        from ..core.weights.files import file_kind
        from .read import reading
        from .read.sources import source_of
        from .style import legends
        from .write import documents, writing
        from .write.columns import Column

        output, rule = str(call.destinations["OUTPUT"].path), neighbours.read_weights(call)
        kind = file_kind(output)
        if kind == "dbf" and any(Path(output).with_suffix(ending).exists() for ending in (".shp", ".SHP")):
            raise InputError(f"'{Path(output).name}' is a shapefile's table, which would be lost. Choose another name.")
        id_field = call.field("ID_FIELD") or (None if rule.kind == "file" else source_of(call, "INPUT").primary_key())
        if id_field is None and rule.kind != "file" and kind != "mtx":
            raise InputError(
                "The file needs an id for each feature, and the layer has no key. Choose the id field (ID_FIELD)."
            )
        place = reading.Place.YES if kind == "gwt" or call.wants("LINKS") else reading.Place.NO
        table = reading.read(call, reading.Needs(rule=rule, place=place, id_field=id_field))
        weights = build_weights(table.locations, rule, progress=call.progress(12, 50))
        if call.wants("LINKS"):
            writing.check_line_count(int(weights.neighbour_counts.sum()))
        listed, header = weights.listed_links(), (table.source.name, table.id_field or "")

        def save(path: Path) -> None:
            call.warn(*save_listed(weights, listed, table.locations, str(path), *header, call.progress(50, 90)))

        documents.write_document(call, "OUTPUT", save)
        if call.wants("LINKS"):
            links = listed.tocoo()
            columns = [
                Column("distance", link_metres(weights, table.locations)[links.data]),
                Column("weight", weights.matrix.data[links.data]),
            ]
            writing.write_lines(call, "LINKS", table, links.row, links.col, columns, legends.links())
        components = weights.component_count()
        documents.report(call, table, weights_report(weights, components, table.locations.ids))
        return {"N_ISLANDS": int(weights.is_island.sum()), "N_COMPONENTS": components}
