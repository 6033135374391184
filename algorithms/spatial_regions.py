"""Spatial Regions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, override

from qgis.core import Qgis

from .dialog import neighbours, params
from .dialog.base import Algorithm

if TYPE_CHECKING:
    from .run.call import Call


class SpatialRegions(Algorithm):
    """Divides a layer into regions of similar features, each in one connected piece.

    Use it for districts, service areas and zones. Give a smallest or largest size, as a count of features or as the
    total of a field such as population, and every region keeps to it.

    The report says what each region is like, and how much fit it costs to keep them in one piece.
    """

    ID = "spatialregions"
    TITLE = "Spatial Regions"
    GROUP = "Clustering"
    TAGS = "regionalisation, districts, zones, contiguous, spatially constrained, SKATER, max-p, balanced"

    @override
    def initAlgorithm(self, config: dict[str, Any] | None = None) -> None:
        params.add_layer(self)
        params.add_fields(
            self, "FIELDS", "Numbers that a region should be alike in", help="Numbers kept as text are read as numbers."
        )
        params.add_directions(self)
        params.add_number(
            self,
            "N_CLUSTERS",
            "Number of regions",
            low=1,
            whole=True,
            help="If not set, it is chosen from the data and the size bounds. Each island needs a region of its own.",
        )
        params.add_number(
            self, "MIN_SIZE", "Smallest size of a region", help="In features, or as the total of the size field."
        )
        params.add_number(
            self, "MAX_SIZE", "Largest size of a region", help="In features, or as the total of the size field."
        )
        params.add_fields(
            self,
            "SIZE_FIELD",
            "Field that measures size",
            several=False,
            optional=True,
            help="Such as population. If empty, features are counted.",
        )
        neighbours.add_weights(self, default="queen")
        params.add_number(
            self,
            "MAX_CLUSTERS",
            "Most regions to try",
            default=12,
            low=2,
            high=100,
            whole=True,
            rare=True,
            help="Used when the number is chosen. Islands and a small largest size can call for more.",
        )
        params.add_transform(self, "a field so skewed that a few extreme features would get regions of their own")
        params.add_scale(self)
        params.add_seed(self)
        params.add_no_data(self)
        params.add_outputs(self, "Features by region")
        params.add_extra_output(
            self,
            "REGIONS",
            "Dissolved regions",
            kind=Qgis.ProcessingSourceType.VectorAnyGeometry,
            help="One feature for each region, with its size and means.",
        )
        params.add_figures(self, N_CLUSTERS="Number of regions", WCSS="Within-cluster sum of squares")

    @override
    def run_on(self, call: Call) -> dict[str, Any]:
        from ..core.cluster.regions import spatial_regions
        from ..core.cluster.regions_report import regions_report
        from ..core.data.transforms import TRANSFORMS
        from .read import reading
        from .style import styles
        from .write import documents, writing
        from .write.columns import Column
        from .write.dissolving import write_dissolved

        fields, size_field, rule = call.fields("FIELDS"), call.field("SIZE_FIELD"), neighbours.read_weights(call)
        table = reading.read(call, reading.Needs([*fields, size_field] if size_field else fields, rule=rule))
        result = spatial_regions(
            table.values[:, : len(fields)],
            table.locations,
            rule,
            names=fields,
            directions=call.fields("DIRECTION_FIELDS"),
            n_clusters=call.optional_integer("N_CLUSTERS"),
            max_clusters=call.integer("MAX_CLUSTERS"),
            sizes=table.values[:, -1] if size_field else None,
            min_size=call.optional_number("MIN_SIZE") or None,
            max_size=call.optional_number("MAX_SIZE") or None,
            scale=call.flag("SCALE"),
            compare=call.wants("REPORT"),
            seed=call.integer("SEED"),
            transform=call.choice("TRANSFORM", TRANSFORMS),
            progress=call.progress(12, 70),
        )
        column = Column.whole("cluster", result.cluster)
        style = styles.clusters(column, "Region", result.profiles.descriptions())
        writing.write(call, table, [column], style)
        if call.wants("REGIONS"):
            totals = [Column("total", result.totals)] if size_field else []
            write_dissolved(
                call, "REGIONS", table, result.cluster - 1, writing.profile_columns(result.profiles) + totals, style
            )
        documents.report(call, table, regions_report(result, size_field))
        return {"N_CLUSTERS": result.n_clusters, "WCSS": result.wcss}
