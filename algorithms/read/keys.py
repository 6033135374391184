"""Finding what a weights file is keyed on: one of the layer's fields, or its row numbers."""

from __future__ import annotations

import numpy as np

from ...core.base.errors import InputError
from ...core.base.progress import Progress
from ...core.weights.files import NO_ID_FIELD, file_kind, header_word, named_id_field, read_links, swm_name
from ...core.weights.foreign import dbf_name
from .sources import Source


def id_field_of_file(source: Source, path: str, progress: Progress) -> str | None:
    """The field that the file's header names; None if the file can only be keyed on row number."""
    named, kind = named_id_field(path), file_kind(path)
    spelling = {"dbf": dbf_name, "swm": swm_name}.get(kind, header_word)
    matches = [name for name in source.fields.names() if named and spelling(name).lower() == spelling(named).lower()]
    if named in matches:
        return named
    if len(matches) == 1:
        return str(matches[0])
    if named and named.lower() not in (NO_ID_FIELD, "na"):  # spdep writes NA where it was told no name
        problem = "several fields could be" if matches else "the layer lacks"
        raise InputError(
            f"The weights file names the id field '{named}', which {problem}. Choose the id field (ID_FIELD)."
        )
    if kind != "mtx":
        _check_no_field_could_be_the_key(source, path, progress)
    return None


def _check_no_field_could_be_the_key(source: Source, path: str, progress: Progress) -> None:
    """A field may hold the very numbers that the rows have, in another order."""
    candidates = [at for at, field in enumerate(source.fields) if field.isNumeric()]
    for at, column in source.read(candidates, False, None, progress).columns.items():
        numbers = np.array(column, dtype=float)
        ordered = np.sort(numbers)
        counts_rows = len(ordered) > 1 and ordered[0] in (0, 1) and (np.diff(ordered) == 1).all()
        is_reordered = counts_rows and (numbers != ordered).any()
        if is_reordered and set(read_links(path, progress).ids) <= {f"{number:.0f}" for number in ordered}:
            raise InputError(
                f"The weights file does not name its id field, and its ids are ambiguous: they could be row numbers, "
                f"or the values of '{source.fields[at].name()}'. Choose that as the id field (ID_FIELD), or else add "
                "a field of row numbers and choose it."
            )
