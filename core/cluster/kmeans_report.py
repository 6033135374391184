"""The report of K-Means Cluster."""

from __future__ import annotations

from ..base.errors import counted, listing
from ..report.blocks import Report, percent, shown
from .kmeans import SILHOUETTE_ROWS, Clustering
from .profiles_report import profile_blocks


def kmeans_report(result: Clustering) -> Report:
    profiles, width = result.profiles, result.silhouette
    how = f", a number chosen by the {result.curve.method}" if result.curve else ""
    separation = (
        "are well separated" if width > 0.5 else "overlap at their edges" if width > 0.25 else "blend into each other"
    )
    opening = (
        f"The {len(result.cluster):,} features fall into {counted(result.n_clusters, 'cluster')}{how}. "
        f"The clusters explain {percent(result.explained)} of the variation in {listing(profiles.fields)}, and "
        f"{separation}. "
        f"The largest holds {percent(profiles.sizes[0] / len(result.cluster))} of the features: "
        f"{profiles.descriptions()[0]}."
    )
    figures = {
        "Clusters": shown(result.n_clusters),
        "Variation explained": percent(result.explained),
        "Silhouette (from a sample)" if len(result.cluster) > SILHOUETTE_ROWS else "Silhouette": f"{width:.3f}",
        "Within-cluster sum of squares": shown(result.wcss),
    }
    return Report(
        "K-Means Cluster", opening, figures, result.warnings, lambda: profile_blocks("Cluster", profiles, result.curve)
    )
