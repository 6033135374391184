"""Counts of cases with a population, in Local Moran and Spatial Outliers."""

import libpysal
import numpy as np
import pytest
from datasets import reference
from qgis.core import QgsCoordinateReferenceSystem, QgsProcessingException
from qgis_kit import Log, numbers, opened, run
from scene import COUNT, answer, assert_same, run_on, scene

from spatial_learn import core

_RANDOM = np.random.default_rng(0)
PEOPLE = _RANDOM.integers(100, 9000, COUNT)
CASES = _RANDOM.poisson(PEOPLE * 0.01)
RATES = {"FIELD": "cases", "FIELDS": ["cases"], "POPULATION_FIELD": "people"}
both = pytest.mark.parametrize("algorithm", ["localmoran", "spatialoutliers"])


def test_local_moran_of_rates_equals_spdeps():
    counties = opened(libpysal.examples.get_path("sids2.shp"))
    counties.setCrs(QgsCoordinateReferenceSystem("EPSG:4267"))
    found = run("localmoran", counties, FIELD="SID74", POPULATION_FIELD="BIR74", WEIGHTS=2)
    expected = reference("regression/hotspot_sids2_rate74")
    np.testing.assert_allclose(numbers(found["OUTPUT"], "local_i"), expected.local_i, atol=1e-9)


def equal_risk(seed, risk):
    """Populations from 20 to 50,000, which rise from the countryside in the west to a city in the east."""
    random = np.random.default_rng(seed)
    xy = random.random((1000, 2))
    people = np.round(20 * 2500 ** np.clip(xy[:, 0] + random.normal(0, 0.1, 1000), 0, 1))
    return random.poisson(risk * people), xy, people


@pytest.mark.parametrize("risk", [0.001, 0.02])
def test_under_equal_risk_the_smallest_places_are_no_outliers_or_hot_spots(risk):
    outliers = hot = raw = 0
    for seed in range(4):
        cases, xy, people = equal_risk(seed, risk)
        small = people < 200
        raw += core.spatial_outliers(cases / people, xy).is_outlier[small].mean() / 4
        outliers += core.spatial_outliers(cases, xy, population=people).is_outlier[small].mean() / 4
        hot += core.local_moran(cases, xy, population=people).counts()["HH"]
    assert raw > 0.03 and outliers < 0.006 and hot <= 2


def test_a_real_excess_is_still_found():
    cases, xy, people = equal_risk(0, 0.02)
    lone, area = np.argsort(people)[[300, 600, 900]], np.hypot(*(xy - [0.7, 0.5]).T) < 0.1
    found = core.spatial_outliers(cases + np.isin(np.arange(1000), lone) * people // 10, xy, population=people)
    assert found.is_outlier[lone].all() and (found.score[lone] > 0).all()
    assert np.median(found.expected[:, 0] / people) == pytest.approx(0.02, rel=0.05)
    assert (core.local_moran(cases * (1 + area), xy, population=people).lisa[area] == 0).mean() > 0.7


@both
def test_features_with_no_population_or_no_count_are_left_out(algorithm, tmp_path):
    log, people, cases = Log(), [0, -5, None, *PEOPLE.tolist()[3:]], [3, 3, 3, None, *CASES.tolist()[4:]]
    found = answer(algorithm, scene(cases=cases, people=people), log, REPORT=tmp_path / "report.html", **RATES)
    assert all(set(found.pop(key)) == {None} for key in range(100, 104))
    assert_same(found, answer(algorithm, scene(slice(4, None), cases=CASES, people=PEOPLE), **RATES))
    assert "a population in 'people': 3" in log


@both
@pytest.mark.parametrize(
    ("cases", "people", "words"),
    [
        (CASES - 2, PEOPLE, "must be a count of cases"),
        (CASES, 0 * PEOPLE, "No feature has a population"),
        (0 * CASES, PEOPLE, "'cases per head' .constant"),
        (PEOPLE / 3, PEOPLE, "'cases per head' .constant"),
    ],
)
def test_what_makes_no_rates_is_refused(algorithm, cases, people, words):
    with pytest.raises(QgsProcessingException, match=words):
        run_on(algorithm, scene(cases=cases, people=people), **RATES)


@pytest.mark.parametrize("method", [core.local_moran, core.spatial_outliers])
def test_the_api_checks_the_population(method):
    cases, xy, people = equal_risk(0, 0.02)
    for wrong, words in ((people[1:], "one number for each"), (people - 20, "zero or less")):
        with pytest.raises(core.InputError, match=words):
            method(cases, xy, population=wrong)
    assert "fractions" in method(cases / people, xy, population=people).warnings[0]
