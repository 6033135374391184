"""Numbers and labels as people keep them."""

import numpy as np
import pytest

from spatial_learn.core import InputError
from spatial_learn.core.data.categories import check_categorical, read_categories
from spatial_learn.core.data.reading.numbers import read_numbers

NAN = float("nan")


@pytest.mark.parametrize(
    ("texts", "numbers"),
    [
        (["1.5", " 2 ", "1e3", "+4", ".5"], [1.5, 2, 1000, 4, 0.5]),
        (["1,5", "1,234"], [1.5, 1.234]),
        (["0,125", "1,234"], [0.125, 1.234]),
        (["1,234.5", "1,234", "7.5"], [1234.5, 1234, 7.5]),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["1.234.567", "1.234"], [1234567, 1234]),
        (["1.234", "12.345"], [1.234, 12.345]),
        (["1 234,5", "1\u00a0000", "\u22123"], [1234.5, 1000, -3]),
        (["1'234.5", "12,34,567"], [1234.5, 1234567]),
        (["NA", "", None, "n/a", "NULL", "inf", "-", "7"], [NAN] * 7 + [7]),
        (["TRUE", "false"], [1, 0]),
        ([True, None, 2**53, float("inf")], [1, NAN, 2**53, NAN]),
    ],
)
def test_numbers_are_read_in_the_one_notation_that_fits_the_field(texts, numbers):
    np.testing.assert_array_equal(read_numbers(texts, "f").values, numbers)


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["1,234", "12"], "'area', '1,234' is ambiguous"),
        (["2.125", "3,5"], "'area', '2.125' is ambiguous"),
        (["1,5", "2.5"], "'area' mixes decimal commas"),
        (["1", "12 m"], "'area' holds '12 m'"),
        (["1", "2020-01-02"], "'area' holds '2020-01-02'"),
        (["1", "1_000"], "'area' holds '1_000'"),
        (["1", "3 4"], "'area' holds '3 4'"),
    ],
)
def test_doubtful_numbers_are_refused_with_the_field_and_value(texts, message):
    with pytest.raises(InputError, match=message):
        read_numbers(texts, "area")


@pytest.mark.parametrize("marks", [(",", "."), (".", ","), (" ", ","), ("", ","), ("'", ".")])
def test_any_formatted_column_reads_back(marks):
    random = np.random.default_rng(0)
    numbers = np.round(random.normal(size=300) * 10 ** random.uniform(-1, 9, 300), 2)
    texts = [f"{number:,.2f}".translate(str.maketrans(dict(zip(",.", marks)))) for number in numbers]
    np.testing.assert_allclose(read_numbers(texts, "f").values, numbers)


def test_labels_are_trimmed_merged_by_case_and_sorted_whatever_their_order():
    column = ["Forest", " forest", "Forest ", "10", "2", "", "  ", None, NAN]
    for rows in (column, column[::-1]):
        assert read_categories(rows, "use").labels == ("2", "10", "Forest")
    found = read_categories(column, "use")
    assert found.codes.tolist() == [2, 2, 2, 1, 0, -1, -1, -1, -1]
    assert "'Forest / forest'" in found.warnings[0]


def test_large_integers_stay_distinct():
    assert read_categories([2**62, 2**62 + 1], "id").labels == (2**62, 2**62 + 1)


@pytest.mark.parametrize(
    "column",
    [np.arange(30), [f"p{n}" for n in range(30)], np.repeat(np.arange(20) / 7, 9), np.repeat(np.arange(60), 9)],
)
def test_measurements_and_identifiers_are_not_classes(column):
    with pytest.raises(InputError, match=r"'f' has .* distinct values.*identifier"):
        check_categorical(read_categories(column, "f"), role="the target", most=50)
