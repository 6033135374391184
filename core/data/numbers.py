"""Reading a field as numbers, however people have typed them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..base.arrays import Array, Floats
from ..base.errors import InputError

_MISSING = {"", "na", "n/a", "#n/a", "n.a.", "nan", "null", "<null>", "none", "-", ".", "inf", "-inf", "+inf"}
_WORDS = {"true": "1", "false": "0", "infinity": "", "-infinity": ""} | dict.fromkeys(_MISSING, "")


def _notation(decimal: str, grouping: str) -> re.Pattern[str]:
    # Groups of three, or of two before the last as in India; never starting with 0.
    grouped = rf"[1-9]\d{{0,2}}(?:[{grouping} ']\d{{3}})+|[1-9]\d?(?:[{grouping}]\d\d)+[{grouping}]\d{{3}}"
    return re.compile(rf"[+-]?(?:(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[+-]?\d+)?", re.ASCII)


_POINT, _COMMA = _notation(".", ","), _notation(",", ".")
_TYPOGRAPHY = str.maketrans({"\u00a0": " ", "\u202f": " ", "\u2009": " ", "\u2212": "-", "\u2019": "'"})
_PLAIN = re.compile(r"[0-9.eE+\-]*")


def read_numbers(column: Array | Sequence[Any], field: str) -> Floats:
    """The field's values as floats; NaN where missing or infinite.

    In text, one notation must fit the whole field. A lone point is a decimal point; a comma that could be either
    a decimal or a thousands mark in every value is refused.

    >>> read_numbers(["1.234,5", " 7,25", "NA"], "area").tolist()
    [1234.5, 7.25, nan]
    """
    if isinstance(column, np.ndarray) and column.dtype.kind in "biuf":
        numbers = np.ma.filled(column.astype(float), np.nan)
    elif set(map(type, column)) <= {float, int, bool, type(None)}:
        numbers = np.array(column, dtype=float)
    else:
        numbers = _from_text(["" if value is None else str(value) for value in column], field)
    numbers[np.isinf(numbers)] = np.nan
    return np.asarray(numbers)


def _from_text(texts: list[str], field: str) -> Floats:
    if _PLAIN.fullmatch("".join(texts)):
        try:
            return np.array([text or "nan" for text in texts], dtype=float)
        except ValueError:
            pass  # not as plain as it looked, such as 1.234.567
    tidy = {text: text.translate(_TYPOGRAPHY).strip().lower() for text in texts}
    tidy = {text: _WORDS.get(word, word) for text, word in tidy.items()}
    not_point, not_comma = (
        [text for text, word in tidy.items() if word and not form.fullmatch(word)] for form in (_POINT, _COMMA)
    )
    if not_point and not_comma:
        in_neither = set(not_comma)
        unreadable = next((text for text in not_point if text in in_neither), None)
        if unreadable is not None:
            raise InputError(
                f"The field '{field}' holds '{unreadable[:80]}', which is not a number. Correct or empty that value, "
                "or choose a field of numbers."
            )
        raise InputError(
            f"The field '{field}' mixes decimal commas ('{not_point[0]}') with decimal points ('{not_comma[0]}'). "
            "Write all its numbers one way."
        )
    either = None if not_point or not_comma else next((text for text in tidy if "," in text), None)
    if either is not None:
        raise InputError(
            f"In the field '{field}', '{either}' is ambiguous: the comma could mark decimals or thousands. Remove the "
            "commas or make them points, for instance with replace() in the Field Calculator."
        )
    grouping = "." if not_point else ","
    grouped = [text for text, word in tidy.items() if grouping in word]
    if grouped and all(sum(map(tidy[text].count, ".,")) == 1 for text in grouped):
        raise InputError(
            f"In the field '{field}', '{grouped[0]}' is ambiguous: beside '{(not_point or not_comma)[0]}', its mark "
            "could "
            "be for thousands or a slip. Write all its numbers without thousands marks."
        )
    marks = str.maketrans(",", ".", ". '") if not_point else str.maketrans("", "", ", '")
    number = {text: float(word.translate(marks) or "nan") for text, word in tidy.items()}
    return np.array([number[text] for text in texts])
