"""K-Means Cluster and Spatial Regions."""

import numpy as np
import pytest
from datasets import data_path, reference
from qgis.core import QgsProcessingException
from qgis_kit import Log, columns, memory_layer, numbers, opened, run
from scipy import ndimage


@pytest.mark.parametrize("k", range(2, 11))
def test_wcss_is_within_half_a_percent_of_the_best_known(k):
    best = reference("kmeans").query("layer == 'nyc_tracts' and k == @k").iloc[0]
    result = run("kmeanscluster", data_path("nyc_tracts"), FIELDS=best.fields.split(), N_CLUSTERS=k)
    assert result["WCSS"] == pytest.approx(best.wcss, rel=0.005)
    assert np.nansum(numbers(result["OUTPUT"], "clust_dist") ** 2) == pytest.approx(result["WCSS"])


@pytest.mark.parametrize("method", [0, 1])
@pytest.mark.parametrize("k", range(3, 9))
def test_a_planted_k_is_found(k, method):
    random = np.random.default_rng(k)
    centres = np.array([[int(bit) for bit in f"{number:03b}"] for number in (0, 3, 5, 6, 1, 2, 4, 7)])[:k]
    values = 10 * centres[random.integers(k, size=600)] + random.normal(size=(600, 3))
    assert (
        run("kmeanscluster", memory_layer(dict(zip("abc", values.T))), FIELDS=list("abc"), K_METHOD=method)[
            "N_CLUSTERS"
        ]
        == k
    )


def test_centres_are_in_the_fields_units_and_the_model_gives_the_same_clusters(tmp_path):
    result = run(
        "kmeanscluster",
        data_path("meuse"),
        FIELDS=["zinc", "elev"],
        N_CLUSTERS=3,
        CENTERS="memory:",
        MODEL=tmp_path / "m.json",
    )
    cluster, zinc = numbers(result["OUTPUT"], "cluster"), numbers(result["OUTPUT"], "zinc")
    centres = columns(result["CENTERS"])
    assert centres["zinc"] == pytest.approx([zinc[cluster == number].mean() for number in (1, 2, 3)])
    assert centres["n_features"] == sorted(np.bincount(cluster.astype(int))[1:], reverse=True)
    applied = columns(run("applymodel", data_path("meuse"), MODEL=tmp_path / "m.json")["OUTPUT"])
    assert applied["cluster"] == cluster.tolist() and applied["clust_dist"] == columns(result["OUTPUT"])["clust_dist"]


def grid(side, **fields):
    cells = [
        f"Polygon (({x} {y}, {x + 100} {y}, {x + 100} {y + 100}, {x} {y + 100}, {x} {y}))"
        for x in range(0, 100 * side, 100)
        for y in range(0, 100 * side, 100)
    ]
    return memory_layer(fields, cells, "Polygon")


@pytest.mark.parametrize("seed", range(6))
def test_regions_are_connected_and_within_bounds(seed):
    random = np.random.default_rng(seed)
    people, count = random.integers(1, 100, 225).astype(float), 3 + seed
    low, high = 0.8 * people.sum() / count, 1.2 * people.sum() / count
    layer = grid(15, v=random.normal(size=225), people=people)
    result = run(
        "spatialregions",
        layer,
        FIELDS=["v"],
        WEIGHTS=3,
        N_CLUSTERS=count,
        SIZE_FIELD="people",
        MIN_SIZE=low,
        MAX_SIZE=high,
        REGIONS="memory:",
    )
    cluster = numbers(result["OUTPUT"], "cluster")
    for region in result["REGIONS"].getFeatures():
        inside = cluster == region["cluster"]
        assert ndimage.label(inside.reshape(15, 15))[1] == 1 and low <= people[inside].sum() == region["total"] <= high
        assert region.geometry().area() == pytest.approx(1e4 * inside.sum())
    assert result["REGIONS"].featureCount() == result["N_CLUSTERS"] == count


def test_planted_regions_are_counted_and_found():
    planted = np.repeat([0, 2, 1], 48)
    values = 5 * planted + np.random.default_rng(0).normal(0, 0.3, 144)
    result = run("spatialregions", grid(12, v=values), FIELDS=["v"])
    assert result["N_CLUSTERS"] == len(set(zip(planted, columns(result["OUTPUT"])["cluster"]))) == 3
    assert result["WCSS"] == pytest.approx(
        sum(48 * values[planted == region].var() for region in range(3)) / values.var()
    )


def test_bounds_that_cannot_be_met_say_why():
    with pytest.raises(QgsProcessingException, match=r"(?i)minimum|smallest"):
        run("spatialregions", grid(5, v=np.arange(25.0)), FIELDS=["v"], N_CLUSTERS=3, MIN_SIZE=10)


def test_islands_are_regions_of_their_own_and_are_reported():
    log = Log()
    result = run("spatialregions", opened(data_path("world")), log, FIELDS=["area_km2"])
    assert result["N_CLUSTERS"] > 25 and "21 islands" in log
