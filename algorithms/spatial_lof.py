"""Spatial LOF."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, override

from ..core.base.errors import InputError
from .dialog import neighbours, params
from .dialog.base import Algorithm

if TYPE_CHECKING:
    from .run.call import Call


class SpatialLof(Algorithm):
    """Scores how isolated each feature is compared with its neighbours (the local outlier factor).

    A score near 1 is as crowded as its surroundings; well above 1 stands alone. So a farmhouse among farmhouses is
    ordinary, and a lone house at the edge of a town is not.

    Isolation can also be measured by the features' values, or by travel times in a weights file. With a reference
    layer, new features are scored against that alone.
    """

    ID = "spatiallof"
    TITLE = "Spatial LOF"
    GROUP = "Outliers"
    TAGS = "local outlier factor, anomaly, isolated, novelty, density"

    @override
    def initAlgorithm(self, config: dict[str, Any] | None = None) -> None:
        params.add_layer(self)
        params.add_choice(
            self,
            "MEASURE",
            "Measure isolation by",
            ["Location", "Values of fields", "Distances in a weights file"],
            help="By values, a feature is isolated when few others have similar ones. A GWT file can hold travel "
            "times.",
        )
        params.add_fields(self, "FIELDS", "Numbers to compare", optional=True, help="Only for isolation by values.")
        params.add_directions(self)
        neighbours.add_weights(self, k=20)
        params.add_number(
            self,
            "THRESHOLD",
            "Outlier threshold",
            help="All features that score higher are outliers. If not set, those over 1.5 are, unless on the map they "
            "have another close by, or only lie beside a stack or a dense cluster.",
        )
        params.add_number(
            self,
            "CONTAMINATION",
            "Share to flag, in place of the threshold",
            high=1,
            decimals=5,
            rare=True,
            help="Such as 0.05 for the highest 5%. With a reference layer, the cut-off is where that share of the "
            "reference lies.",
        )
        params.add_choice(
            self,
            "METRIC",
            "Distance between values",
            ["Euclidean", "Manhattan"],
            rare=True,
            help="Only for isolation by values.",
        )
        params.add_layer(
            self,
            "REFERENCE",
            "Reference layer of ordinary features",
            optional=True,
            rare=True,
            help="For novelty detection: the input is scored against this layer alone.",
        )
        params.add_scale(self)
        params.add_no_data(self)
        params.add_outputs(self, "Outlier scores")
        params.add_figures(self, N_OUTLIERS="Number of outliers")

    @override
    def run_on(self, call: Call) -> dict[str, Any]:
        from ..core.explore.outliers.lof import METRICS, attribute_lof, spatial_lof
        from ..core.explore.outliers.lof_report import lof_report
        from .read import reading
        from .style import legends
        from .write import documents, writing
        from .write.columns import Column

        measure = call.choice("MEASURE", ("location", "values", "file"))
        fields = call.fields("FIELDS") if measure == "values" else []
        if measure == "values" and not fields:
            raise InputError("Isolation by values needs fields to compare. Choose them, or measure by location.")
        if measure != "values" and call.fields("FIELDS"):
            call.warn("The fields are not used. To compare them, measure isolation by 'Values of fields'.")
        rule = None if fields else neighbours.read_weights(call, from_file=measure == "file")
        place = reading.Place.YES if measure == "location" else reading.Place.NO
        needs = reading.Needs(fields, rule=rule, place=place)
        table, reference = reading.read_with_reference(call, needs, needs)
        threshold, contamination = call.optional_number("THRESHOLD"), call.optional_number("CONTAMINATION") or None
        if fields:
            result = attribute_lof(
                table.values,
                names=fields,
                directions=call.fields("DIRECTION_FIELDS"),
                k=call.integer("K"),
                metric=call.choice("METRIC", METRICS),
                scale=call.flag("SCALE"),
                reference=None if reference is None else reference.values,
                threshold=threshold,
                contamination=contamination,
                progress=call.progress(12, 70),
            )
        else:
            result = spatial_lof(
                table.locations,
                rule,
                file_distances=measure == "file",
                reference=None if reference is None else reference.locations,
                threshold=threshold,
                contamination=contamination,
                progress=call.progress(12, 70),
            )
        columns = [Column("lof", result.score), Column.whole("outlier", result.is_outlier)]
        if result.nearest is not None:
            columns.append(Column("nearest_m", result.nearest))
        writing.write(call, table, columns, legends.isolation(result))
        documents.report(call, table, lof_report(result, table.feature_ids))
        return {"N_OUTLIERS": int(result.is_outlier.sum())}
