"""Values that tie, features that share a spot, and more categories than a legend can list."""

import numpy as np
import pytest
from qgis.core import QgsProcessingException
from qgis_kit import Log, columns, drawn, memory_layer, numbers, opened, points, run

from spatial_learn.core.base import limits
from spatial_learn.core.report import palette


def layer_of(xy, **fields):
    return memory_layer(fields, points(xy + np.array([500_000, 5_000_000])))


@pytest.mark.parametrize("measure", [{}, {"MEASURE": 1, "FIELDS": ["x", "y"]}])
@pytest.mark.parametrize(("share", "flagged"), [(0.05, 12), (0.025, 0)])
def test_a_tie_at_the_cut_goes_whichever_way_is_nearer_the_share(measure, share, flagged):
    xy = 1000 * np.vstack([np.full((12, 2), 50.0), np.random.default_rng(0).random((188, 2))])
    output = run("spatiallof", layer_of(xy, x=xy[:, 0], y=xy[:, 1]), CONTAMINATION=share, **measure)["OUTPUT"]
    assert np.flatnonzero(numbers(output, "outlier")).tolist() == list(range(flagged))


@pytest.mark.parametrize(
    ("algorithm", "options"),
    [("spatialoutliers", {}), ("variogramcloud", {"MAX_PAIRS": 1000}), ("spatiallof", {"MEASURE": 1})],
)
def test_counts_that_are_nearly_all_zero_are_noise_and_a_large_one_is_not(algorithm, options):
    random = np.random.default_rng(0)
    xy, counts = random.random((3000, 2)) * 1e4, random.poisson(0.05, 3000)
    counts[:3] = 25
    flags = numbers(run(algorithm, layer_of(xy, n=counts), FIELDS=["n"], **options)["OUTPUT"], "outlier")
    assert flags[:3].all() and flags[3:].mean() <= 0.005


def test_nor_are_they_hot_spots():
    random = np.random.default_rng(0)
    layer = layer_of(random.random((3000, 2)) * 1e4, n=random.poisson(0.05, 3000))
    assert (np.array(columns(run("localmoran", layer, FIELD="n")["OUTPUT"])["lisa"]) != "NS").mean() <= 0.005


@pytest.fixture(scope="module")
def many_names():
    random = np.random.default_rng(0)
    names = [f"it's {{{number}}}" for number in range(20_000)]
    names[:30] = ["common"] * 30
    xy = random.random((20_000, 2)) * 1e4
    xy[:30] /= 1000
    return memory_layer({"name": names}, [*points(xy[:-1] + 5e5), None])


def test_a_legend_lists_the_commonest_of_20000_categories(many_names, tmp_path):
    output = opened(run("spatiallag", many_names, CATEGORY_FIELDS=["name"], OUTPUT=tmp_path / "out.gpkg")["OUTPUT"])
    legend = {item.label(): item.symbol().color().name() for item in output.renderer().legendSymbolItems()}
    lags, (others, nothing) = columns(output)["lag_name"], list(legend)[-2:]
    assert len(legend) == limits.CLASSES + 2 and "common" in legend
    assert others == f"{len(set(lags) - {None}) - limits.CLASSES:,} others"
    assert [colour for colour, _ in drawn(output)] == [legend.get(lag or nothing, legend[others]) for lag in lags]


def test_a_run_with_20000_categories_hears_a_cancel(many_names, tmp_path):
    log = Log()
    log.progressChanged.connect(lambda done: done > 60 and log.cancel())
    with pytest.raises(QgsProcessingException, match=r"(?i)cancel"):
        run("spatiallag", many_names, log, CATEGORY_FIELDS=["name"])


def test_more_regions_than_a_legend_can_list_share_a_colour():
    pairs = np.repeat(np.arange(limits.CLUSTERS + 20) * 100.0, 2) + np.tile([0, 1], limits.CLUSTERS + 20)
    layer = layer_of(np.column_stack([pairs, 0 * pairs]), v=pairs)
    output = run("spatialregions", layer, FIELDS=["v"], WEIGHTS=1, DISTANCE=2, MIN_SIZE=2)["OUTPUT"]
    assert output.renderer().legendSymbolItems()[-2].label() == "20 others"
    assert palette.GREY.lower() not in {colour for colour, _ in drawn(output)}
