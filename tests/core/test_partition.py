import time
from functools import cache

import numpy as np
import pytest
from datasets import data_path
from scipy import sparse
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial import Delaunay

from spatial_learn.core.base.errors import InputError
from spatial_learn.core.cluster.partition import partition

GUERRY = ("Crm_prs", "Crm_prp", "Litercy", "Donatns", "Infants", "Suicids")
NYC = ("median_income", "median_age", "pct_bachelor", "pct_pub_assist")


def linked(count, sources, targets):
    return sparse.csr_array((np.ones(len(sources)), (sources, targets)), shape=(count, count))


def grid(rows, columns):
    """Rook neighbours, each link stored one way only."""
    cells = np.arange(rows * columns).reshape(rows, columns)
    return linked(cells.size, np.append(cells[:-1], cells[:, :-1]), np.append(cells[1:], cells[:, 1:]))


def apart(*graphs):
    return sparse.csr_array(sparse.block_diag(graphs))


def voronoi(rng, count):
    points = rng.random((count, 2))
    starts, neighbours = Delaunay(points).vertex_neighbor_vertices
    return points, linked(count, np.repeat(np.arange(count), np.diff(starts)), neighbours)


def noise(count):
    return np.random.default_rng(0).normal(size=(count, 2))


def wcss_of(values, labels):
    return sum(((values[labels == each] - values[labels == each].mean(axis=0)) ** 2).sum() for each in set(labels))


def checked(values, adjacency, **options):
    """Partition, and check everything that must always hold."""
    result = partition(values, adjacency, **options)
    labels, count = result.labels, result.labels.max() + 1
    assert set(labels) == set(range(options.get("n_regions") or count))
    sources, targets = adjacency.nonzero()
    inside = labels[sources] == labels[targets]
    assert connected_components(linked(len(labels), sources[inside], targets[inside]), directed=False)[0] == count
    sizes = np.bincount(labels, options.get("sizes"))
    assert sizes.min() >= (options.get("min_size") or 0) * (1 - 1e-11)
    assert sizes.max() <= (options.get("max_size") or np.inf) * (1 + 1e-11)
    assert result.wcss == pytest.approx(wcss_of(values, labels), abs=1e-9)
    return result


def random_graph(rng):
    """A small planar graph, tree, or sparse graph with islands, loops and repeated links."""
    count = int(rng.integers(4, 40))
    kind = rng.integers(3)
    if kind == 0:
        return voronoi(rng, count)[1]
    if kind == 1:
        return linked(count, np.arange(1, count), rng.integers(np.arange(1, count)))
    return linked(count, *rng.integers(count, size=(2, count)))


def random_sizes(rng, count):
    return [np.ones(count), rng.lognormal(0, 0.7, count), rng.integers(0, 5, count) * 1.0][rng.integers(3)]


def planted_regions(rng, adjacency, count):
    """Connected regions around random centres, at least one in each component."""
    components = connected_components(adjacency, directed=False)[1]
    centres = np.union1d(np.unique(components, return_index=True)[1], rng.choice(len(components), count - 1))
    links = adjacency.toarray()  # scipy 1.11 refuses 64-bit indices here
    nearest = dijkstra(links, directed=False, indices=centres, min_only=True, return_predecessors=True)[2]
    return np.unique(nearest, return_inverse=True)[1]


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.slow
def test_random_requests_are_met_or_refused_with_a_remedy(seed):
    rng = np.random.default_rng(seed)
    adjacency = random_graph(rng)
    count = adjacency.shape[0]
    sizes, n_regions = random_sizes(rng, count), int(rng.integers(1, 8))
    average = sizes.sum() / n_regions
    options = {"n_regions": n_regions, "min_size": average * rng.random(), "max_size": average * rng.uniform(1, 2)}
    options = {name: value for name, value in options.items() if rng.random() < 0.7}
    try:
        checked(noise(count), adjacency, sizes=sizes, **options)
    except InputError as error:
        assert any(remedy in str(error) for remedy in ("Ask for", "Lower", "Raise", "Widen"))


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.slow
def test_bounds_that_planted_regions_meet_are_met(seed):
    rng = np.random.default_rng(seed)
    adjacency = random_graph(rng)
    sizes = random_sizes(rng, adjacency.shape[0])
    planted = np.bincount(planted_regions(rng, adjacency, rng.integers(2, 7)), sizes)
    bounds = {"min_size": planted.min(), "max_size": planted.max()}
    checked(noise(len(sizes)), adjacency, n_regions=len(planted) if seed % 4 else None, sizes=sizes, **bounds)


@pytest.mark.parametrize(("rows", "columns", "size"), [(20, 20, 100), (10, 10, 4), (1, 60, 12)])
def test_exactly_equal_regions(rows, columns, size):
    result = checked(noise(rows * columns), grid(rows, columns), min_size=size, max_size=size)
    assert set(np.bincount(result.labels)) == {size}
    assert len(result.curve_counts) == 0


@pytest.mark.parametrize("tolerance", [0.1, 0.01])
def test_districts_of_nearly_equal_population(tolerance):
    table, values, adjacency = real_layer("nyc_tracts", NYC, largest=True)
    people = table.population.to_numpy(float)
    low, high = people.sum() / 10 * (1 - tolerance), people.sum() / 10 * (1 + tolerance)
    result = checked(values, adjacency, n_regions=10, sizes=people, min_size=low, max_size=high)
    assert result.wcss < 0.6 * values.size


def test_fractional_sizes_fit_their_rounded_sum():
    checked(noise(9), grid(1, 9), sizes=np.full(9, 0.1), min_size=0.3, max_size=0.3)


def test_a_small_maximum_gives_many_regions():
    result = checked(noise(400), grid(20, 20), max_size=5)
    assert result.curve_counts[0] == 80
    assert result.labels.max() + 1 < 120


def test_a_maximum_alone_is_met_however_many_regions_it_takes():
    result = checked(noise(12), linked(12, [0] * 11, range(1, 12)), max_size=5, max_regions=3)
    assert result.labels.max() + 1 >= 8
    assert "No way was found" in result.warnings[0]


@pytest.mark.parametrize("count", [3, 6])
def test_planted_regions_and_their_number_are_recovered(count):
    rng = np.random.default_rng(count)
    points, adjacency = voronoi(rng, 900)
    truth = (points[:, 0] * count).astype(int)
    result = checked(np.eye(count)[truth] + rng.normal(0, 0.15, (900, count)), adjacency)
    assert result.curve_counts.tolist() == list(range(1, 14))
    assert result.curve_wcss[count - 1] >= result.wcss * (1 - 1e-9)
    assert result.labels.max() + 1 == count
    assert sum(np.bincount(truth[result.labels == each]).max() for each in range(count)) >= 895


@pytest.mark.parametrize("most", [1, 2, 3])
def test_the_choice_stays_within_max_regions(most):
    assert checked(noise(16), grid(4, 4), max_regions=most).labels.max() < most


def test_islands_do_not_use_up_the_choice():
    values = np.append(np.repeat([0.0, 5.0, 10.0], 12), np.zeros(15))[:, None]
    result = checked(values, apart(grid(6, 6), *[grid(1, 1)] * 15))
    assert (result.n_components, result.labels.max() + 1) == (16, 18)
    assert "16 separate parts" in result.warnings[0]
    assert "15 features with no neighbour" in result.warnings[0]


def test_a_component_with_nothing_to_explain_still_gets_the_regions_its_size_needs():
    values = np.vstack([np.zeros((36, 2)), noise(12)])
    result = checked(values, apart(grid(6, 6), grid(3, 4)), n_regions=4, max_size=12)
    assert len(set(result.labels[:36])) == 3


@pytest.mark.parametrize(("count", "n_regions"), [(1, None), (1, 1), (2, None), (5, 1), (5, 5)])
def test_tiny_layers(count, n_regions):
    checked(noise(count), grid(1, count), n_regions=n_regions)


@pytest.mark.parametrize(
    ("adjacency", "options", "message"),
    [
        (grid(3, 4), {"n_regions": 0}, "at least 1"),
        (grid(3, 4), {"n_regions": 13}, "12 features cannot make 13 regions"),
        (grid(3, 4), {"min_size": 5, "max_size": 4}, "above the maximum"),
        (grid(3, 4), {"max_size": 0}, "more than zero"),
        (grid(3, 4), {"min_size": 13}, "whole layer has a size of 12"),
        (grid(3, 4), {"min_size": 5, "max_size": 5}, "no number of regions.*exactly 5"),
        (grid(3, 4), {"n_regions": 2, "max_size": 5}, "at least 3 regions"),
        (grid(3, 4), {"n_regions": 3, "min_size": 5}, "at most 2 regions"),
        (grid(3, 4), {"sizes": np.arange(12.0), "max_size": 9}, "2 single features.*at least 11"),
        (grid(3, 4), {"sizes": np.arange(12.0) - 1}, "negative"),
        (grid(3, 4), {"sizes": np.ones(3)}, "same features"),
        (apart(grid(2, 2), grid(2, 2), grid(1, 1)), {"n_regions": 2}, "at least 3 regions, or use K nearest"),
        (apart(grid(2, 2), grid(1, 1)), {"min_size": 2}, "out of reach for 1 of these parts.*K nearest"),
        (apart(grid(2, 2), grid(1, 5)), {"min_size": 4, "max_size": 4}, "separate part of 5 features"),
        (linked(6, [0] * 5, range(1, 6)), {"n_regions": 2, "min_size": 2}, "No way was found.*from 1 to 5"),
    ],
)
def test_refusals_say_why(adjacency, options, message):
    with pytest.raises(InputError, match=message):
        partition(noise(adjacency.shape[0]), adjacency, **options)


def test_same_seed_same_regions_whichever_way_links_are_stored():
    one_way = grid(8, 8)
    first, second = (partition(noise(64), links, n_regions=5, seed=3) for links in (one_way, one_way + one_way.T))
    assert first.labels.tolist() == second.labels.tolist()


def test_progress_rises_to_one_and_can_cancel():
    fractions = []
    partition(noise(64), grid(8, 8), max_size=20, progress=fractions.append)
    assert fractions == sorted(fractions)
    assert (fractions[0], fractions[-1]) == (0, 1)

    def cancel(fraction):
        if fraction > 0.5:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        partition(noise(64), grid(8, 8), n_regions=3, progress=cancel)


@pytest.mark.parametrize(
    ("values", "adjacency"),
    [
        (np.ones((10_000, 1)), grid(100, 100)),
        ((noise(10_000)[:, :1] > 1.3) * 1.0, grid(100, 100)),
        (np.linspace(0, 1, 10_000)[:, None] ** 2, grid(1, 10_000)),
        (noise(10_000), linked(10_000, np.zeros(9_999, int), np.arange(1, 10_000))),
    ],
    ids=["constant", "two values", "ever steeper line", "star"],
)
@pytest.mark.slow
def test_ties_chains_and_hubs_stay_fast(values, adjacency):
    start = time.thread_time()
    checked(values, adjacency, n_regions=10)
    assert time.thread_time() - start < 5


@cache
def queen(name):
    table = pytest.importorskip("geopandas").read_file(data_path(name))
    weights = pytest.importorskip("libpysal").weights.Queen.from_dataframe
    return table, sparse.csr_array(weights(table, use_index=False, silence_warnings=True).sparse)


def real_layer(name, fields, largest):
    table, adjacency = queen(name)
    rows = np.flatnonzero(table[list(fields)].notna().all(axis=1))
    if largest:
        components = connected_components(adjacency[rows][:, rows])[1]
        rows = rows[components == np.bincount(components).argmax()]
    values = table[list(fields)].to_numpy(float)[rows]
    return table.iloc[rows], (values - values.mean(axis=0)) / values.std(axis=0), adjacency[rows][:, rows]


def synthetic_layer(signal):
    rng = np.random.default_rng(0)
    points, adjacency = voronoi(rng, 1200)
    return signal * np.sin(points @ rng.normal(0, 7, (2, 3))) + rng.normal(size=(1200, 3)), adjacency


def ward(values, adjacency, count, folder):
    cluster = pytest.importorskip("sklearn.cluster")
    return cluster.AgglomerativeClustering(count, connectivity=sparse.csr_matrix(adjacency)).fit_predict(values)


def skater(values, adjacency, count, folder):
    pygeoda = pytest.importorskip("pygeoda")
    lines = [f"0 {len(values)} layer id"]
    for row, neighbours in enumerate(np.split(adjacency.indices, adjacency.indptr[1:-1])):
        lines += [f"{row} {len(neighbours)}", " ".join(map(str, neighbours))]
    (folder / "layer.gal").write_text("\n".join(lines) + "\n")
    weights = pygeoda.read_gal(str(folder / "layer.gal"), [str(row) for row in range(len(values))])
    labels = np.array(pygeoda.skater(count, weights, values.T.tolist(), scale_method="raw", cpu_threads=1)["Clusters"])
    assert len(set(labels)) == count
    return labels


@pytest.mark.parametrize("rival", [ward, skater])
@pytest.mark.parametrize(
    ("layer", "count"),
    [
        (lambda: real_layer("guerry", GUERRY, largest=True)[1:], 5),
        (lambda: real_layer("guerry", GUERRY[:3], largest=True)[1:], 10),
        (lambda: real_layer("nyc_tracts", NYC, largest=True)[1:], 10),
        (lambda: synthetic_layer(signal=3), 10),
        (lambda: synthetic_layer(signal=0), 10),
    ],
    ids=["guerry 5", "guerry 10", "nyc_tracts", "smooth", "noise"],
)
@pytest.mark.slow
def test_fits_better_than(rival, layer, count, tmp_path):
    values, adjacency = layer()
    rivals_wcss = wcss_of(values, rival(values, adjacency, count, tmp_path))
    assert checked(values, adjacency, n_regions=count).wcss < rivals_wcss


def test_whole_new_york_is_cut_beyond_its_components():
    _, values, adjacency = real_layer("nyc_tracts", NYC, largest=False)
    result = checked(values, adjacency)
    assert result.n_components == 7
    assert result.labels.max() + 1 > 8
