"""K-Means Cluster."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, override

from .dialog import params
from .dialog.base import Algorithm

if TYPE_CHECKING:
    from .run.call import Call


class KMeansCluster(Algorithm):
    """Groups features with similar values into clusters, wherever they are on the map.

    Leave the number of clusters unset to have it chosen. Cluster 1 is the largest, and the legend and the report say
    what makes each one different. The report also says whether they are real groups.

    For clusters that are each one connected area, use Spatial Regions.
    """

    ID = "kmeanscluster"
    TITLE = "K-Means Cluster"
    GROUP = "Clustering"
    TAGS = "cluster, group, segment, kmeans, multivariate, elbow, silhouette"

    @override
    def initAlgorithm(self, config: dict[str, Any] | None = None) -> None:
        params.add_layer(self, help="Any layer or table. Location plays no part.")
        params.add_fields(
            self,
            "FIELDS",
            "Numbers to cluster by",
            help="Features are alike when these are. Numbers kept as text are read as numbers.",
            optional=True,
        )
        params.add_fields(
            self,
            "CATEGORY_FIELDS",
            "Categories to cluster by",
            optional=True,
            help="Fields of any type that name a kind, such as land use. Each counts as much as one number.",
        )
        params.add_directions(self)
        params.add_number(
            self, "N_CLUSTERS", "Number of clusters", low=1, whole=True, help="If not set, it is chosen from the data."
        )
        params.add_choice(
            self,
            "K_METHOD",
            "Choose the number by",
            ["Elbow", "Silhouette"],
            rare=True,
            help="The elbow is where more clusters stop helping much. The silhouette favours clusters that stand "
            "clearly apart.",
        )
        params.add_number(
            self,
            "MAX_CLUSTERS",
            "Most clusters to try",
            default=12,
            low=2,
            high=100,
            whole=True,
            rare=True,
            help="Used when the number is chosen.",
        )
        params.add_number(
            self,
            "STARTS",
            "Random starts",
            default=20,
            low=1,
            high=10_000,
            whole=True,
            rare=True,
            help="The best is kept. One start alone can be much worse.",
        )
        params.add_number(
            self, "MAX_ITER", "Most iterations", default=300, low=1, whole=True, rare=True, help="For each start."
        )
        params.add_transform(self, "a field so skewed that a few extreme features would get clusters of their own")
        params.add_scale(self)
        params.add_seed(self)
        params.add_no_data(self)
        params.add_outputs(self, "Clusters")
        params.add_model_output(self)
        params.add_extra_output(
            self,
            "CENTERS",
            "Cluster centres",
            help="A table of each cluster's size and means, in the fields' own units.",
        )
        params.add_figures(
            self, N_CLUSTERS="Number of clusters", WCSS="Within-cluster sum of squares", SILHOUETTE="Mean silhouette"
        )

    @override
    def run_on(self, call: Call) -> dict[str, Any]:
        from ..core.cluster.kmeans.clustering import K_METHODS, kmeans_cluster
        from ..core.cluster.kmeans.report import kmeans_report
        from ..core.data.transforms import TRANSFORMS
        from .read import reading
        from .style import styles
        from .write import documents, writing
        from .write.columns import Column

        fields = call.fields("FIELDS")
        table = reading.read(call, reading.Needs(fields, call.fields("CATEGORY_FIELDS")))
        result = kmeans_cluster(
            table.values,
            names=fields,
            directions=call.fields("DIRECTION_FIELDS"),
            categories=table.categories,
            n_clusters=call.optional_integer("N_CLUSTERS"),
            method=call.choice("K_METHOD", K_METHODS),
            max_clusters=call.integer("MAX_CLUSTERS"),
            starts=call.integer("STARTS"),
            max_iter=call.integer("MAX_ITER"),
            scale=call.flag("SCALE"),
            seed=call.integer("SEED"),
            transform=call.choice("TRANSFORM", TRANSFORMS),
            progress=call.progress(12, 70),
        )
        columns = [Column.whole("cluster", result.cluster), Column("clust_dist", result.distance)]
        writing.write(call, table, columns, styles.clusters(columns[0], "Cluster", result.model.descriptions))
        writing.write_columns(call, "CENTERS", writing.profile_columns(result.profiles))
        documents.save_model(call, table, result.model)
        documents.report(call, table, kmeans_report(result))
        return {"N_CLUSTERS": result.n_clusters, "WCSS": result.wcss, "SILHOUETTE": result.silhouette}
