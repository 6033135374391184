"""Variogram Cloud."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, override

from qgis.core import Qgis

from .dialog import neighbours, params
from .dialog.base import Algorithm

if TYPE_CHECKING:
    from .run.call import Call


class VariogramCloud(Algorithm):
    """Plots how different pairs of features are against how far apart, and finds the pairs that are near yet unlike.

    Features that keep appearing in such pairs are flagged as outliers. The binned curve shows up to what distance
    nearness makes features alike.
    """

    ID = "variogramcloud"
    TITLE = "Variogram Cloud"
    GROUP = "Outliers"
    TAGS = "semivariogram, geostatistics, pairs, anomaly, autocorrelation"

    @override
    def initAlgorithm(self, config: dict[str, Any] | None = None) -> None:
        params.add_layer(self)
        params.add_fields(
            self, "FIELDS", "Numbers to compare", help="One or several. Numbers kept as text are read as numbers."
        )
        params.add_directions(self)
        params.add_number(
            self,
            "MAX_DISTANCE",
            "Longest distance, in metres",
            help="Always metres, whatever the CRS. If not set, a third of the layer's diagonal.",
        )
        params.add_number(
            self,
            "BINS",
            "Distance bins",
            default=15,
            low=1,
            whole=True,
            rare=True,
            help="For the curve and the variogram table.",
        )
        params.add_number(
            self,
            "MAX_PAIRS",
            "Most pairs",
            default=1_000_000,
            low=1,
            whole=True,
            rare=True,
            help="Beyond this, a sample is used that keeps each feature's nearest pairs.",
        )
        params.add_flag(
            self,
            "ALL_PAIRS",
            "Write all pairs as lines",
            default=False,
            help="Off, only the pairs that are near yet unlike are written.",
        )
        params.add_fields(
            self,
            "ID_FIELD",
            "Id field",
            several=False,
            optional=True,
            rare=True,
            help="Names the two ends of each line. If empty, QGIS's feature ids.",
        )
        neighbours.add_group_field(self)
        params.add_scale(self)
        params.add_seed(self)
        params.add_no_data(self)
        params.add_outputs(self, "Variogram outliers")
        params.add_extra_output(
            self,
            "PAIRS",
            "Pairs",
            kind=Qgis.ProcessingSourceType.VectorLine,
            help="Lines that join the pairs that are near yet unlike.",
        )
        params.add_extra_output(
            self, "VARIOGRAM", "Variogram", help="A table of the pairs and gamma in each distance bin."
        )
        params.add_figures(self, N_PAIRS="Number of pairs", N_OUTLIERS="Number of outliers")

    @override
    def run_on(self, call: Call) -> dict[str, Any]:
        from ..core.explore.outliers.variogram import variogram_cloud
        from ..core.explore.outliers.variogram_report import variogram_report
        from .read import reading
        from .style import legends, styles
        from .write import documents, writing
        from .write.columns import Column

        fields = call.fields("FIELDS")
        id_field, group_field = call.field("ID_FIELD"), call.field("GROUP_FIELD")
        needs = reading.Needs(fields, place=reading.Place.YES, id_field=id_field, group_field=group_field)
        table = reading.read(call, needs)
        result = variogram_cloud(
            table.values,
            table.locations,
            names=fields,
            directions=call.fields("DIRECTION_FIELDS"),
            max_distance=call.optional_number("MAX_DISTANCE") or None,
            bins=call.integer("BINS"),
            max_pairs=call.integer("MAX_PAIRS"),
            scale=call.flag("SCALE"),
            seed=call.integer("SEED"),
            progress=call.progress(12, 70),
        )
        columns = [Column.whole("n_suspect", result.n_suspect), Column.whole("outlier", result.is_outlier)]
        writing.write(call, table, columns, legends.suspects())
        if call.wants("PAIRS"):
            pairs, is_all = (result.cloud, True) if call.flag("ALL_PAIRS") else (result.suspects, False)
            columns = [Column("distance", pairs.distance), Column("root_diff", pairs.root_diff)]
            writing.write_lines(
                call,
                "PAIRS",
                table,
                pairs.first,
                pairs.second,
                columns,
                styles.rising(columns[1]) if is_all else legends.suspect_pairs(),
            )
        bins = result.bins
        writing.write_columns(
            call,
            "VARIOGRAM",
            [
                Column("lower", bins.edges[:-1]),
                Column("upper", bins.edges[1:]),
                Column.whole("pairs", bins.pairs),
                Column("gamma", bins.gamma),
            ],
        )
        documents.report(call, table, variogram_report(result, table.feature_ids))
        return {"N_PAIRS": len(result.cloud), "N_OUTLIERS": int(result.is_outlier.sum())}
