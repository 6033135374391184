"""Reading a field as numbers, however people have typed them."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np

from ...base.arrays import Array, Floats
from ...base.errors import InputError
from .words import MISSING

_MISSING = {"none", "inf", "-inf", "+inf", "infinity", "-infinity", *MISSING}
_WORDS = {"true": "1", "false": "0"} | dict.fromkeys(_MISSING, "")
_TYPOGRAPHY = str.maketrans({"\u00a0": " ", "\u202f": " ", "\u2009": " ", "\u2212": "-", "\u2019": "'"})
_PLAIN = re.compile(r"[0-9.eE+\-]*")


class Notation(StrEnum):
    """The mark before the decimals. The other one may group the thousands, as may a space or an apostrophe."""

    POINT = "point"
    COMMA = "comma"


def _form(decimal: str, grouping: str) -> re.Pattern[str]:
    # Groups of three, or of two before the last as in India; never starting with 0.
    grouped = rf"[1-9]\d{{0,2}}(?:[{grouping} ']\d{{3}})+|[1-9]\d?(?:[{grouping}]\d\d)+[{grouping}]\d{{3}}"
    return re.compile(rf"[+-]?(?:(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[+-]?\d+)?", re.ASCII)


_FORM = {Notation.POINT: _form(".", ","), Notation.COMMA: _form(",", ".")}
_GROUPING = {Notation.POINT: ",", Notation.COMMA: "."}
_AS_PYTHON = {Notation.POINT: str.maketrans("", "", ", '"), Notation.COMMA: str.maketrans(",", ".", ". '")}


class Numbers(NamedTuple):
    """`values` are NaN where missing or infinite. There is a `notation` only for text with points or commas."""

    values: Floats
    notation: Notation | None


type Hint = Callable[[], Notation | None]


def read_numbers(
    column: Array | Sequence[Any], field: str, *, hint: Hint = lambda: None, missing: Collection[str] = ()
) -> Numbers:
    """`hint` is asked for the notation where the texts leave it open. `missing` holds further words for no value.

    >>> read_numbers(["1.234,5", " 7,25", "NA"], "area").values.tolist()
    [1234.5, 7.25, nan]
    """
    found: Numbers
    if isinstance(column, np.ndarray) and column.dtype.kind in "biuf":
        found = Numbers(np.ma.filled(column.astype(float), np.nan), None)
    elif set(map(type, column)) <= {float, int, bool, type(None)}:
        found = Numbers(np.array(column, dtype=float), None)
    else:
        texts = ["" if value is None else str(value) for value in column]
        texts = ["" if text.strip().lower() in missing else text for text in texts] if missing else texts
        found = _plain(texts) or _in_notation(texts, find_notation(texts, field, hint))
    found.values[np.isinf(found.values)] = np.nan
    return found


def notation_shown(texts: Iterable[str]) -> Notation | None:
    """The notation that some of the texts need and none rules out. Those that are no number are passed over."""
    words = _tidied(texts)
    not_point, not_comma = set(_misfits(words, Notation.POINT)), set(_misfits(words, Notation.COMMA))
    return Notation.COMMA if not_comma < not_point else Notation.POINT if not_point < not_comma else None


def find_notation(texts: Iterable[str], field: str, hint: Hint = lambda: None) -> Notation | None:
    """The one notation that fits all the texts. Without a hint, a lone point is a decimal point, and a comma that
    could be either a decimal or a thousands mark in every value is refused.

    >>> str(find_notation(["57.399", "1.204.500"], "price"))
    'comma'
    """
    words = _tidied(texts)
    not_point, not_comma = _misfits(words, Notation.POINT), _misfits(words, Notation.COMMA)
    if not_point and not_comma:
        raise _in_no_notation(not_point, not_comma, field)
    if not any("." in word or "," in word for word in words.values()):
        return None
    if not (not_point or not_comma) and (hinted := hint()):
        return hinted
    notation, evidence = (Notation.COMMA, not_point) if not_point else (Notation.POINT, not_comma)
    grouped = [text for text, word in words.items() if _GROUPING[notation] in word]
    if grouped and not evidence:
        raise InputError(
            f"In the field '{field}', '{grouped[0]}' is ambiguous: the comma could mark decimals or thousands. Remove "
            "the commas or make them points, for instance with replace() in the Field Calculator."
        )
    if grouped and all(sum(map(words[text].count, ".,")) == 1 for text in grouped) and hint() is not notation:
        raise InputError(
            f"In the field '{field}', '{grouped[0]}' is ambiguous: beside '{evidence[0]}', its mark could be for "
            "thousands or a slip. Write all its numbers without thousands marks."
        )
    return notation


def _in_notation(texts: Sequence[str], notation: Notation | None) -> Numbers:
    marks = _AS_PYTHON[notation or Notation.POINT]
    number = {text: float(word.translate(marks) or "nan") for text, word in _tidied(texts).items()}
    return Numbers(np.array([number[text] for text in texts]), notation)


def _plain(texts: list[str]) -> Numbers | None:
    """The quick way, for numbers as programs write them."""
    joined = "".join(texts)
    if not _PLAIN.fullmatch(joined):
        return None
    if "." in joined and all(_FORM[Notation.COMMA].fullmatch(text) for text in texts if "." in text):
        return None  # the points could mark thousands
    try:
        values = np.array([text or "nan" for text in texts], dtype=float)
    except ValueError:  # not as plain as it looked
        return None
    return Numbers(values, Notation.POINT if "." in joined else None)


def _tidied(texts: Iterable[str]) -> dict[str, str]:
    """Each distinct text in plain characters; empty if it stands for a missing value."""
    words = {text: text.translate(_TYPOGRAPHY).strip().lower() for text in dict.fromkeys(texts)}
    return {text: _WORDS.get(word, word) for text, word in words.items()}


def _misfits(words: dict[str, str], notation: Notation) -> list[str]:
    return [text for text, word in words.items() if word and not _FORM[notation].fullmatch(word)]


def _in_no_notation(not_point: list[str], not_comma: list[str], field: str) -> InputError:
    in_neither = set(not_comma)
    unreadable = next((text for text in not_point if text in in_neither), None)
    if unreadable is not None:
        return InputError(
            f"The field '{field}' holds '{unreadable[:80]}', which is not a number. Correct or empty that value, or "
            "choose a field of numbers."
        )
    return InputError(
        f"The field '{field}' mixes decimal commas ('{not_point[0]}') with decimal points ('{not_comma[0]}'). Write "
        "all its numbers one way."
    )
