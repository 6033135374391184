"""What every method that describes or clusters a layer promises of its signature and its column names."""

import inspect
import re

import numpy as np
import pandas as pd
import pytest

from spatial_learn import core

_RANDOM = np.random.default_rng(0)
XY = _RANDOM.random((60, 2))
FRAME = pd.DataFrame({"depth": _RANDOM.normal(size=60), "flat": 1.0, "width": _RANDOM.normal(50, 9, 60)})
TAKING_NAMES = {
    "spatial_lag": lambda values, **options: core.spatial_lag(values, XY, **options),
    "spatial_outliers": lambda values, **options: core.spatial_outliers(values, XY, **options),
    "variogram_cloud": lambda values, **options: core.variogram_cloud(values, XY, **options),
    "attribute_lof": core.attribute_lof,
    "kmeans_cluster": lambda values, **options: core.kmeans_cluster(values, n_clusters=2, starts=1, **options),
    "spatial_regions": lambda values, **options: core.spatial_regions(values, XY, n_clusters=1, **options),
}


@pytest.mark.parametrize("name", [*TAKING_NAMES, "local_moran", "spatial_lof", "apply_clusters"])
def test_options_are_keyword_only_typed_and_told_in_the_help(name):
    function = getattr(core, name)
    for parameter in inspect.signature(function).parameters.values():
        is_data = parameter.name in ("model", "values", "locations", "neighbours")
        assert parameter.kind == (parameter.POSITIONAL_OR_KEYWORD if is_data else parameter.KEYWORD_ONLY)
        assert not re.search(r"\bAny\b", parameter.annotation)
        assert f"\n    {parameter.name}: " in inspect.getdoc(function)


@pytest.mark.parametrize("name", TAKING_NAMES)
@pytest.mark.parametrize("names", [["a", "b"], ["a", "b", "c", "d"]])
def test_names_of_the_wrong_length_are_refused(name, names):
    with pytest.raises(core.InputError, match="for 3 columns"):
        TAKING_NAMES[name](FRAME.to_numpy(), names=names)


@pytest.mark.parametrize("name", TAKING_NAMES)
def test_a_data_frames_column_names_are_used(name):
    assert "'flat'" in " ".join(TAKING_NAMES[name](FRAME).warnings)


def test_local_moran_takes_one_column_and_its_name():
    assert {core.local_moran(values, XY).field for values in (FRAME["depth"], FRAME[["depth"]])} == {"depth"}
    with pytest.raises(core.InputError, match="one field, and got 3 columns"):
        core.local_moran(FRAME, XY)


def test_columns_are_matched_by_name_to_a_model_and_to_a_reference():
    reordered = FRAME[["width", "depth", "flat"]]
    found = TAKING_NAMES["kmeans_cluster"](FRAME)
    np.testing.assert_array_equal(core.apply_clusters(found.model, reordered.assign(note="x")).cluster, found.cluster)
    with pytest.raises(core.InputError, match="for 3 columns"):
        core.apply_clusters(found.model, FRAME.to_numpy(), names=["depth"])
    scores = [core.attribute_lof(FRAME[:9], reference=reference).score for reference in (FRAME, reordered)]
    np.testing.assert_array_equal(*scores)
