"""A layer's raw columns as numbers and labels. A part of a layer is read as the whole of it would be."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ...core.base.arrays import Floats
from ...core.base.errors import InputError, counted
from ...core.data.categories import Categories, Label, label_number, read_categories
from ...core.data.reading.conventions import Conventions
from ...core.data.reading.no_data import NoData, far_codes
from ...core.data.reading.numbers import Notation, notation_shown, read_numbers
from ...core.data.reading.words import MISSING
from ..run.call import Call
from .bulk import RawColumn
from .sources import Source

_LARGEST = 1e100


@dataclass(frozen=True)
class Known:
    """What a saved model knows of the fields, by the layer's names for them: a number's span, and a field's labels."""

    conventions: Conventions = field(default_factory=Conventions)
    spans: Mapping[str, Floats] = field(default_factory=dict)
    labels: Mapping[str, Sequence[Label]] = field(default_factory=dict)


class Values:
    def __init__(self, call: Call, source: Source, raw: Mapping[str, RawColumn], known: Known) -> None:
        self._call, self._source, self._raw, self._known = call, source, raw, known
        asked = call.text("NO_DATA") if call.algorithm.parameterDefinition("NO_DATA") else None
        self._no_data = NoData.parse(asked) if asked else known.conventions.no_data
        self._notations: dict[str, Notation] = {}

    @property
    def conventions(self) -> Conventions:
        """Of the numbers read so far."""
        return Conventions(self._notations, self._no_data)

    def numbers(self, name: str) -> Floats:
        """NaN where missing."""
        numbers, notation = read_numbers(
            self._raw[name], name, hint=lambda: self._notation_elsewhere(name), missing=self._no_data.words
        )
        if notation:
            self._notations[name] = notation
        if self._no_data.codes:
            numbers[self._no_data.is_own_code(numbers)] = np.nan
        if self._no_data.well_known and len(far_codes(numbers)):
            codes = far_codes(numbers, self._numbers_elsewhere(name))
            is_code = np.isin(numbers, codes)
            self._tell(name, codes, int(is_code.sum()))
            numbers[is_code] = np.nan
        if (np.abs(numbers) > _LARGEST).any():
            raise InputError(
                f"The field '{name}' holds {np.nanmax(np.abs(numbers)):g}, too large to be real. Make such "
                "placeholders NULL, or list them as no-data codes (NO_DATA)."
            )
        return numbers

    def categories(self, name: str) -> Categories:
        kept = self._known.labels.get(name, ()) if self._no_data.well_known else list(MISSING)
        return read_categories(self._raw[name], name, kept)

    def target(self, name: str) -> Categories:
        """A well-known code among numbered classes is no class."""
        classes = self.categories(name)
        numbers = np.array(list(map(label_number, classes.labels)))
        if not (self._no_data.well_known and len(numbers)):
            return classes
        known = np.array(list(map(label_number, self._known.labels.get(name, ()))))
        codes = np.setdiff1d(far_codes(numbers, known), known)
        is_code = np.isin(numbers, codes)
        self._tell(name, codes, int(classes.counts()[is_code].sum()))
        return (
            classes.without([label for label, drop in zip(classes.labels, is_code) if drop]) if len(codes) else classes
        )

    def _tell(self, name: str, codes: Floats, count: int) -> None:
        if count:
            self._call.warn(
                f"In '{name}', {' and '.join(f'{code:.10g}' for code in codes)} is taken as a code for no data "
                f"({counted(count, 'feature')}). If it is a real value, set the no-data codes (NO_DATA) to none."
            )

    def _notation_elsewhere(self, name: str) -> Notation | None:
        texts = (value for value in self._source.whole_column(name) if isinstance(value, str))
        return notation_shown(texts) or self._known.conventions.notations.get(name)

    def _numbers_elsewhere(self, name: str) -> Floats:
        """Values among which a code that stands out here may be ordinary."""
        span = self._known.spans.get(name, np.zeros(0))
        try:
            whole = self._source.whole_column(name)
            found = read_numbers(whole, name, hint=lambda: self._notations.get(name), missing=self._no_data.words)
        except InputError:  # a fault in features that are not used
            return span
        return np.append(span, found.values[~self._no_data.is_own_code(found.values)])
