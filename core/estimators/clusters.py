"""K-Means as an estimator."""

from __future__ import annotations

from typing import Literal, Self

from numpy.typing import ArrayLike

from ..base.arrays import Ints
from ..cluster.kmeans.clustering import kmeans_cluster
from ..cluster.kmeans.report import kmeans_report
from ..cluster.model import Assigned, apply_clusters
from ..data.transforms import TransformName
from ..report.render import as_text
from .reading import Estimator, base


class KMeansClusterer(base.ClusterMixin, Estimator):  # type: ignore[misc]
    """See `kmeans_cluster`. As in scikit-learn, `labels_` run from 0 and index `cluster_centers_`.

    Its `transform` is `field_transform` here, since scikit-learn keeps that name for a method.
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        method: Literal["elbow", "silhouette"] = "elbow",
        max_clusters: int = 12,
        starts: int = 20,
        max_iter: int = 300,
        field_transform: TransformName = "auto",
        scale: bool = True,
        seed: int = 0,
    ) -> None:
        self.n_clusters, self.method, self.max_clusters = n_clusters, method, max_clusters
        self.starts, self.max_iter, self.scale, self.seed = starts, max_iter, scale, seed
        self.field_transform = field_transform

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        table, names = self._fit_table(X)
        options = self.get_params()
        self.result_ = result = kmeans_cluster(table, names=names, transform=options.pop("field_transform"), **options)
        self.labels_, self.inertia_, self.n_clusters_ = result.cluster - 1, result.wcss, result.n_clusters
        self.cluster_centers_, self.n_iter_ = result.profiles.means, result.iterations
        return self

    def _assigned(self, X: ArrayLike) -> Assigned:
        table = self._table(X)
        return apply_clusters(self.result_.model, table, trust_units=True)

    def predict(self, X: ArrayLike) -> Ints:
        return self._assigned(X).cluster - 1

    def score(self, X: ArrayLike, y: object = None) -> float:
        """Minus the sum of squared distances to the centres, so that higher is better."""
        return -float((self._assigned(X).distance ** 2).sum())

    def summary(self) -> str:
        return as_text(kmeans_report(self.result_))
