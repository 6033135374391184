"""Spatial Lag."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, override

from ..core.base.errors import InputError
from .dialog import neighbours, params
from .dialog.base import Algorithm

if TYPE_CHECKING:
    from .run.call import Call


class SpatialLag(Algorithm):
    """Adds to each feature the mean or median of its neighbours' values, or their commonest category.

    Use the new fields to fill gaps, to smooth a map, or in any other tool that should know about the surroundings. A
    feature is never its own neighbour, and one that lacks a value is nobody's.
    """

    ID = "spatiallag"
    TITLE = "Spatial Lag"
    GROUP = "Neighbours"
    TAGS = "neighbourhood average, focal, smooth, summary statistics, feature engineering"

    @override
    def initAlgorithm(self, config: dict[str, Any] | None = None) -> None:
        params.add_layer(self)
        params.add_fields(
            self,
            "FIELDS",
            "Numbers to summarise",
            optional=True,
            help="Each gets a field lag_<name>, in its own units.",
        )
        params.add_directions(self)
        params.add_choice(
            self,
            "STATISTIC",
            "Statistic",
            ["Mean", "Median"],
            help="The median is not swayed by one extreme neighbour.",
        )
        params.add_fields(
            self,
            "CATEGORY_FIELDS",
            "Categories to summarise",
            optional=True,
            help="Each gets the neighbours' commonest value; on a tie, the first in sorted order.",
        )
        neighbours.add_weights(self)
        params.add_no_data(self)
        params.add_outputs(self, "Spatial lag")

    @override
    def run_on(self, call: Call) -> dict[str, Any]:
        from ..core.explore.lag import STATISTICS, spatial_lag
        from ..core.explore.lag_report import lag_report
        from .read import reading
        from .style import legends, styles
        from .write import documents, writing
        from .write.columns import Column

        fields, categories, rule = call.fields("FIELDS"), call.fields("CATEGORY_FIELDS"), neighbours.read_weights(call)
        if not fields and not categories:
            raise InputError("There is nothing to summarise. Choose at least one field of numbers or categories.")
        table = reading.read(call, reading.Needs(fields, categories, rule=rule, allows_gaps=True))
        result = spatial_lag(
            table.values,
            table.locations,
            rule,
            names=fields,
            directions=call.fields("DIRECTION_FIELDS"),
            statistic=call.choice("STATISTIC", STATISTICS),
            categories=table.categories,
            progress=call.progress(12, 70),
        )
        columns = [Column(f"lag_{name}", lag) for name, lag in zip(fields, result.numbers.T)]
        columns += [
            Column.labels(f"lag_{each.name}", each.codes, each.labels, table.field(each.name))
            for each in result.commonest
        ]
        if not fields:
            style = styles.classes(columns[0])
        else:
            style = legends.compass(columns[0]) if 0 in result.compass.places else styles.rising(columns[0])
        writing.write(call, table, [*columns, Column.whole("n_neigh", result.n_neighbours)], style)
        documents.report(call, table, lag_report(result))
        return {}
