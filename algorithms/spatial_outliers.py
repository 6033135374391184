"""Spatial Outliers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, override

from .dialog import neighbours, params
from .dialog.base import Algorithm

if TYPE_CHECKING:
    from .run.call import Call


class SpatialOutliers(Algorithm):
    """Finds features whose values do not fit their surroundings, however ordinary they are overall.

    A new house in an old neighbourhood is one. With several fields, it finds unusual combinations too. The map shows
    in red those higher than their neighbours, and in blue those lower.
    """

    ID = "spatialoutliers"
    TITLE = "Spatial Outliers"
    GROUP = "Outliers"
    TAGS = "anomaly, unusual, local outlier, z-score, median, data quality"

    @override
    def initAlgorithm(self, config: dict[str, Any] | None = None) -> None:
        params.add_layer(self)
        params.add_fields(
            self,
            "FIELDS",
            "Numbers to compare with the neighbours",
            help="One or several. Numbers kept as text are read as numbers.",
        )
        params.add_directions(self)
        params.add_population(self)
        neighbours.add_weights(self)
        params.add_number(
            self,
            "THRESHOLD",
            "Outlier threshold",
            default=3,
            help="In standard deviations. With several fields, the distance that is just as rare.",
        )
        params.add_choice(
            self,
            "METHOD",
            "Method",
            ["Robust (neighbours' median)", "Z-score (neighbours' mean)"],
            rare=True,
            help="Under the robust method, an extreme feature neither hides another nor gets its neighbours flagged.",
        )
        params.add_transform(self, "a skewed field whose differences grow with its values, as prices do")
        params.add_no_data(self)
        params.add_outputs(self, "Spatial outliers")
        params.add_figures(self, N_OUTLIERS="Number of outliers")

    @override
    def run_on(self, call: Call) -> dict[str, Any]:
        import numpy as np

        from ..core.data.transforms import TRANSFORMS
        from ..core.explore.outliers.misfits import METHODS, spatial_outliers
        from ..core.explore.outliers.misfits_report import misfits_report
        from .read import reading
        from .style import legends
        from .write import documents, writing
        from .write.columns import Column

        fields, rule = call.fields("FIELDS"), neighbours.read_weights(call)
        table = reading.read(call, reading.Needs(fields, rule=rule, population=call.field("POPULATION_FIELD")))
        result = spatial_outliers(
            table.values,
            table.locations,
            rule,
            names=fields,
            directions=call.fields("DIRECTION_FIELDS"),
            population=table.population,
            method=call.choice("METHOD", METHODS),
            threshold=call.number("THRESHOLD"),
            transform=call.choice("TRANSFORM", TRANSFORMS),
            progress=call.progress(12, 70),
        )
        is_island = np.isnan(result.score)
        columns = [Column("score", result.score), Column.whole("outlier", np.where(is_island, -1, result.is_outlier))]
        if len(fields) == 1:
            columns.append(Column("expected", result.expected[:, 0]))
        else:
            columns.append(Column.labels("top_field", np.where(is_island, -1, result.leading_field), fields))
            columns.append(Column("top_score", result.leading_score))
        writing.write(call, table, columns, legends.misfits("score" if len(fields) == 1 else "top_score"))
        documents.report(call, table, misfits_report(result, table.feature_ids))
        return {"N_OUTLIERS": int(result.is_outlier.sum())}
