import numpy as np
import pytest

from spatial_learn import core
from spatial_learn.core.data.categories import read_categories
from spatial_learn.core.data.familiarity import Familiarity
from spatial_learn.core.data.reading.no_data import NoData, far_codes
from spatial_learn.core.models.linear.rounding import rounding_shares

RANDOM = np.random.default_rng(0)
NORMAL = RANDOM.normal(size=(2000, 3))


@pytest.mark.parametrize(
    ("others", "code", "is_missing"),
    [
        ([18_000, 250_000], -9999, True),
        ([0, 1.3e9], -99, True),
        ([-20, 3000], -9999, True),
        ([18, 90], 999, True),
        ([1900, 2020], 9999, True),
        ([0, 1], np.float32(-9999.9), True),
        ([0, 4000], np.finfo(np.float32).min, True),
        ([0, 40], 9.969209968386869e36, True),
        ([1, 998], 999, False),
        ([996, 997], 999, False),
        ([-9000, 40_000], -9999, False),
        ([-60, 45], -99, False),
        ([18, 90], 1000, False),
    ],
)
def test_a_well_known_code_is_missing_only_far_outside_the_other_values(others, code, is_missing):
    assert len(far_codes(np.array([*others, np.nan, code], dtype=float))) == is_missing


def test_a_list_of_codes_that_could_be_one_number_is_refused():
    with pytest.raises(core.InputError, match="Separate the codes with spaces"):
        NoData.parse("98,99")


@pytest.mark.parametrize(
    ("no", "yes"),
    [
        *(pair.split("/") for pair in ["N/Y", "F/T", "Nein/Ja", "non/oui", "No/Sí", "não/sim", "absent/present"]),
        *(pair.split("/") for pair in ["нет/да", "low/high", "low risk/high risk", "medium/high", "<50/>=50"]),
        *(pair.split("/") for pair in ["no landslide/landslide", "unburnt/burnt", "none/some", "other/yes"]),
        (0, 2),
        (3, 10),
        (-1, 1),
    ],
)
@pytest.mark.parametrize("share", [0.2, 0.8])
def test_the_yes_or_the_higher_is_modelled(no, yes, share):
    target = [yes if row < share * 100 else no for row in range(100)]
    result = core.logistic_regression(NORMAL[:100], target, validation="none", diagnose=False)
    assert core.coefficient_table(result)[0]["class"] == str(yes)


def test_between_other_words_a_slight_majority_changes_nothing():
    targets = [["urban"] * count + ["rural"] * (100 - count) for count in (48, 52)]
    found = [core.logistic_regression(NORMAL[:100], target).model.formula.modelled for target in targets]
    assert found[0] == found[1]


@pytest.mark.parametrize(
    ("labels", "is_kept"),
    [
        ("NA ZA BW", True),
        ("- +", True),
        ("- yes no", False),
        ("Na Ca Mg K", True),
        ("NA yes no", False),
        ("NA SI NO", False),
        ("NA A B", False),
    ],
)
def test_na_is_a_label_only_among_codes(labels, is_kept):
    assert (read_categories(labels.split(), "field").codes[0] >= 0) == is_kept


FIELDS = {
    "per cent": RANDOM.uniform(0, 100, 2000),
    "skewed": np.exp(2 * NORMAL[:, 0]),
    "signed": 5 * NORMAL[:, 1],
    "mostly nil": np.maximum(NORMAL[:, 2] - 1, 0) * 40,
    "year": 1960 + 25 * NORMAL[:, 0],
}


def seems_rescaled(trained, now):
    try:
        Familiarity.learn(trained[:, None]).check_units(now[:, None], ["field"])
    except core.InputError:
        return True
    return False


@pytest.mark.parametrize("values", FIELDS.values(), ids=FIELDS)
def test_other_units_are_noticed_and_a_part_of_the_range_is_not(values):
    trained, new = values[:1000], values[1000:]
    assert all(seems_rescaled(trained, new * factor) for factor in (0.01, 100, 0.001, 1e6))
    parts = [*np.split(np.sort(new), 5), *np.split(new, 200), *np.split(new, 50), new + 3 * new.std()]
    assert not any(seems_rescaled(trained, part) for part in parts)


def test_square_metres_for_square_feet_are_noticed():
    area = np.exp(7.3 + 0.35 * NORMAL[:, 0])
    assert seems_rescaled(area[:1000], area[1000:] / 10.764) and seems_rescaled(area[:1000], area[1000:] * 3.28)


def test_fields_that_are_only_alike_are_not_taken_for_rounded_copies():
    year = np.rint(1960 + 25 * NORMAL[:, 0])
    flag = NORMAL[:, 2] > 0
    alike = np.column_stack([year, np.rint(year + 2 * NORMAL[:, 1]), flag, flag ^ (np.arange(2000) < 10)])
    assert not rounding_shares(alike).any()
    assert rounding_shares(np.column_stack([NORMAL[:, 1], year, np.round(year * 0.3048, 1)])).nonzero()[0].tolist() == [
        2
    ]


def test_variance_inflation_is_one_over_what_the_other_fields_leave():
    values = NORMAL @ [[1, 0.9, 0], [0, 0.3, 0.5], [0, 0, 1]]
    found = core.logistic_regression(values, NORMAL[::-1, 0] > 0, validation="none").fit.inflation[1:]
    for at in range(3):
        left = np.linalg.lstsq(np.column_stack([np.delete(values, at, 1), np.ones(2000)]), values[:, at], rcond=None)[1]
        assert found[at] == pytest.approx(2000 * values[:, at].var() / left[0])
