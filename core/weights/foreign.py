"""The weights files that libpysal reads and writes for us: ArcGIS's DBF, Matrix Market and Stata."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import closing
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse
from scipy.io import mminfo

from ..base import limits
from ..base.errors import InputError, listing
from ..base.libraries import require

FORMATS = {"dbf": "arcgis_dbf", "mtx": "mtx", "txt": "stata_text"}  # libpysal's name for each ending
DBF_NAME_LENGTH = 10


def load_libpysal() -> Any:
    return require("libpysal", "weights files of ArcGIS, Stata and Matrix Market")


def dbf_id_field(path: str) -> str:
    """The table ends with the id, the neighbour's id and the weight."""
    with closing(load_libpysal().io.open(path, "r", "dbf")) as table:
        return str(table.header[-3])


def read_foreign(path: str, kind: str) -> tuple[list[str], sparse.coo_array]:
    """The ids that the file names, and its weights between them."""
    with closing(load_libpysal().io.open(path, "r", FORMATS[kind])) as file:
        if kind == "mtx":
            _check_size(max(mminfo(path)[:3]))
            matrix = sparse.coo_array(file.read(sparse=True).sparse, dtype=float)
            return [str(row + 1) for row in range(matrix.shape[0])], matrix
        listed = file.read()
    targets = [target for others in listed.neighbors.values() for target in others]
    place = {name: at for at, name in enumerate(dict.fromkeys([*listed.neighbors, *targets]))}
    source = np.repeat(np.arange(listed.n), [len(others) for others in listed.neighbors.values()])
    values = np.array([value for name in listed.neighbors for value in listed.weights[name]], dtype=float)
    links = values, (source, np.array([place[target] for target in targets], dtype=np.intp))
    return [str(name) for name in place], sparse.coo_array(links, shape=(len(place), len(place)))


def write_foreign(path: str, kind: str, matrix: sparse.csr_array, ids: Sequence[str], id_field: str) -> None:
    """Write row-standardised weights."""
    _check_size(matrix.nnz)
    libpysal = load_libpysal()
    if kind == "mtx":
        weights = libpysal.weights.WSP(matrix)
    else:
        numbers = whole_numbers(ids)
        targets, values = np.array(numbers)[matrix.indices].tolist(), matrix.data.tolist()
        runs = {number: slice(*run) for number, run in zip(numbers, pairwise(matrix.indptr))}
        weights = libpysal.weights.W(
            {number: targets[run] for number, run in runs.items()},
            {number: values[run] for number, run in runs.items()},
            silence_warnings=True,
        )
    with closing(libpysal.io.open(path, "w", FORMATS[kind])) as file:
        file.varName = dbf_name(id_field)
        file.write(weights)


def dbf_name(name: str) -> str:
    """A field's name as a DBF can hold it."""
    return re.sub(r"[^!-~]", "_", name)[:DBF_NAME_LENGTH]


def whole_numbers(ids: Sequence[str]) -> list[int]:
    unusable = [name for name in ids if not re.fullmatch(r"0*[0-9]{1,10}", name) or int(name) >= 2**31]
    if unusable or len(set(map(int, ids))) < len(ids):
        raise InputError(
            f"In this format, ids must be distinct whole numbers from 0 to {2**31 - 1:,}, unlike "
            f"{listing(unusable or ids)}. Use another id field, or write a GAL, GWT or KWT file."
        )
    return [int(name) for name in ids]


def _check_size(links: int) -> None:
    if links > limits.FOREIGN_LINKS:
        raise InputError(
            f"In this format, the limit is {limits.FOREIGN_LINKS:,} links. Use a GAL, GWT or KWT file, or fewer "
            "neighbours."
        )
