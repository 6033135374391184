"""Local Moran."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, override

from .dialog import neighbours, params
from .dialog.base import Algorithm

if TYPE_CHECKING:
    from .run.call import Call


class LocalMoran(Algorithm):
    """Finds hot spots, cold spots, and features that are high among low or low among high.

    Each feature's neighbourhood is tested against many random ones. So many tests would turn up false hot spots by
    chance, so by default the false discovery rate is controlled.

    The report also gives Moran's I for the whole layer. A compass direction has no high and low, so use Spatial
    Outliers for that.
    """

    ID = "localmoran"
    TITLE = "Local Moran"
    GROUP = "Outliers"
    TAGS = "LISA, hot spot, cold spot, cluster and outlier analysis, autocorrelation, Anselin"

    @override
    def initAlgorithm(self, config: dict[str, Any] | None = None) -> None:
        params.add_layer(self)
        params.add_fields(
            self,
            "FIELD",
            "Number to map",
            several=False,
            help="For a count of cases, choose the population too: alone, a count mostly follows population.",
        )
        params.add_population(self)
        neighbours.add_weights(self)
        params.add_number(
            self,
            "SIGNIFICANCE",
            "Significance level",
            default=0.05,
            high=1,
            decimals=5,
            rare=True,
            help="With the correction, the share of the findings that may be false.",
        )
        params.add_choice(
            self,
            "CORRECTION",
            "Correction for many tests",
            ["False discovery rate", "None"],
            rare=True,
            help="With none, about one feature in twenty is significant by chance alone.",
        )
        params.add_number(
            self,
            "PERMUTATIONS",
            "Permutations",
            default=999,
            low=1,
            whole=True,
            rare=True,
            help="The least for a feature whose neighbours count unequally. Elsewhere all possible ones are used.",
        )
        params.add_seed(self)
        params.add_no_data(self)
        params.add_outputs(self, "Hot and cold spots")
        params.add_figures(self, MORAN_I="Global Moran's I", P_VALUE="P-value of the global I")

    @override
    def run_on(self, call: Call) -> dict[str, Any]:
        from ..core.explore.moran.index import CORRECTIONS, LISA_CLASSES, local_moran
        from ..core.explore.moran.report import moran_report
        from .read import reading
        from .style import legends
        from .write import documents, writing
        from .write.columns import Column

        field, rule = call.field("FIELD") or "", neighbours.read_weights(call)
        table = reading.read(call, reading.Needs([field], rule=rule, population=call.field("POPULATION_FIELD")))
        result = local_moran(
            table.values,
            table.locations,
            rule,
            name=field,
            population=table.population,
            permutations=call.integer("PERMUTATIONS"),
            significance=call.number("SIGNIFICANCE"),
            correction=call.choice("CORRECTION", CORRECTIONS),
            seed=call.integer("SEED"),
            progress=call.progress(12, 70),
        )
        columns = [
            Column("local_i", result.local_i),
            Column("p_value", result.p_value),
            Column.labels("lisa", result.lisa, LISA_CLASSES),
        ]
        writing.write(call, table, columns, legends.lisa(columns[2]))
        documents.report(call, table, moran_report(result))
        return {"MORAN_I": result.overall.i, "P_VALUE": result.overall.p_value}
