"""The report of K-Means Cluster."""

from __future__ import annotations

from ...base.errors import counted, listing
from ...report.blocks import Report, percent, shown
from ..profiles_report import profile_blocks
from .clustering import Clustering
from .starts import SILHOUETTE_ROWS


def kmeans_report(result: Clustering) -> Report:
    profiles, width = result.profiles, result.silhouette
    how = f", a number chosen by the {result.curve.method}" if result.curve else ""
    fields = [*profiles.fields, *(each.levels.name for each in profiles.commonest)]
    sentences = [
        f"The {len(result.cluster):,} features fall into {counted(result.n_clusters, 'cluster')}{how}, which explain "
        f"{percent(result.explained)} of the variation in {listing(fields)}.",
        _separation(result),
        f"The largest holds {percent(profiles.sizes[0] / len(result.cluster))} of the features: "
        f"{profiles.descriptions()[0]}.",
        result.model.space.transforms.sentence(),
    ]
    opening = " ".join(filter(None, sentences))
    figures = {
        "Clusters": shown(result.n_clusters),
        "Variation explained": percent(result.explained),
        "Silhouette (from a sample)" if len(result.cluster) > SILHOUETTE_ROWS else "Silhouette": f"{width:.3f}",
        "Within-cluster sum of squares": shown(result.wcss),
    }
    return Report(
        "K-Means Cluster", opening, figures, result.warnings, lambda: profile_blocks("Cluster", profiles, result.curve)
    )


def _separation(result: Clustering) -> str:
    if result.n_clusters == 1:
        return ""
    if result.separate_groups == 1:
        return "No real groups were found: the clusters are slices of one cloud, with no clear gaps between them."
    if result.separate_groups < result.n_clusters:
        return f"They make {result.separate_groups} real groups, within which they blend into each other."
    return (
        "They are well separated." if result.silhouette > 0.5 else "They are real groups that overlap at their edges."
    )
