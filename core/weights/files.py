"""The weights file formats. GeoDa's GAL, GWT and KWT and ArcGIS's SWM are read and written here."""

from __future__ import annotations

import re
import struct
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse

from ..base import limits
from ..base.arrays import Floats, Ints
from ..base.errors import InputError, listing
from ..base.libraries import MissingLibraryError
from ..base.progress import Progress, interruptibly, silent, slices
from . import foreign


class Format(NamedTuple):
    name: str
    values: Literal["none", "distances", "weights"]  # what is written for each link
    lists_islands: bool


FORMATS = {
    "gal": Format("GAL", "none", lists_islands=True),
    "gwt": Format("GWT", "distances", lists_islands=False),
    "kwt": Format("KWT", "weights", lists_islands=False),
    "swm": Format("SWM", "weights", lists_islands=True),
    "dbf": Format("DBF", "weights", lists_islands=False),
    "mtx": Format("Matrix Market", "weights", lists_islands=True),
    "txt": Format("Stata", "none", lists_islands=True),
}
NO_ID_FIELD = "unknown"
_TOKENS_AT_ONCE = 900_000  # a multiple of a GWT row's three


@dataclass(frozen=True)
class FileLinks:
    """A file's links, as positions in `ids`."""

    ids: list[str]
    source: Ints
    target: Ints
    values: Floats | None
    unnamed: int | None = 0  # islands that the header counts and no link names; None if the format has no count


def file_kind(path: str) -> str:
    kind = Path(path).suffix.lower()[1:]
    if kind not in FORMATS:
        raise InputError(
            f"The name of the weights file '{Path(path).name}' must end in one of {listing(FORMATS, len(FORMATS))}."
        )
    return kind


def header_word(name: str) -> str:
    """A layer or field name as it stands in a header, whose parts are divided by spaces."""
    return re.sub(r'[\s"]', "_", name) or "unnamed"


def swm_name(name: str) -> str:
    """A field name as it stands in an SWM's header, whose parts are divided by semicolons."""
    return header_word(name).replace(";", "_")


def named_id_field(path: str) -> str | None:
    """The id field that the file's header names, if it does."""
    kind = file_kind(path)
    header = _read(path, 10_000).partition(b"\n")[0].decode("utf-8-sig", "replace").strip()
    if kind in ("mtx", "txt"):
        return None
    if kind == "dbf":
        with _as_valid(path):
            name = foreign.dbf_id_field(path)
    elif kind == "swm":
        tagged = re.search(r"UNIQUEID@([^;]*)", header)
        name = tagged[1] if tagged else header.partition(";")[0]
    else:
        words = re.findall(r'"[^"]*"|\S+', header)
        name = words[-1].strip('"') if len(words) >= 4 else ""
    return None if name.lower() in ("", NO_ID_FIELD) else name


def read_links(path: str, progress: Progress = silent) -> FileLinks:
    kind = file_kind(path)
    if kind in foreign.FORMATS:
        _read(path, 0)
        return interruptibly(lambda: _foreign_links(path, kind), progress)
    header, _, body = _read(path).partition(b"\n")
    with _as_valid(path, (ValueError, IndexError, struct.error)):
        if kind == "swm":
            return _swm_links(header, body, progress)
        words = header.decode("utf-8-sig", "replace").split()
        count = words[1] if len(words) > 1 else "".join(words)
        if not count.isdecimal():
            raise InputError("its first line does not give the number of features")
        return (_gal_links if kind == "gal" else _gwt_links)(int(count), body.split(), progress)


def write_links(
    path: str, matrix: sparse.csr_array, ids: Sequence[str], layer: str, id_field: str, progress: Progress = silent
) -> None:
    """Write the matrix's links, with their values if the format holds any."""
    kind = file_kind(path)
    if kind in foreign.FORMATS:
        interruptibly(lambda: foreign.write_foreign(path, kind, matrix, ids, id_field), progress)
    elif kind == "swm":
        _write_swm(path, matrix, np.array(foreign.whole_numbers(ids), dtype="<i4"), id_field, progress)
    else:
        _write_text(path, matrix, ids, f"0 {len(ids)} {header_word(layer)} {header_word(id_field)}", progress)


def _write_swm(path: str, matrix: sparse.csr_array, ids: Ints, id_field: str, progress: Progress) -> None:
    """libpysal's writer follows an island with a sum, after which no reader finds the next feature."""
    with Path(path).open("wb") as file:
        file.write(f"{swm_name(id_field)};Unknown\n".encode() + struct.pack("<2i", len(ids), 1))
        for rows in slices(len(ids), 10_000, progress):
            for name, (start, end) in zip(ids[rows], pairwise(matrix.indptr[rows.start : rows.stop + 1])):
                file.write(struct.pack("<2i", name, end - start))
                if end > start:  # the neighbours, their weights, and the weights' sum
                    weights = matrix.data[start:end].astype("<f8")
                    file.write(ids[matrix.indices[start:end]].tobytes() + weights.tobytes() + struct.pack("<d", 1))


def _write_text(path: str, matrix: sparse.csr_array, ids: Sequence[str], header: str, progress: Progress) -> None:
    kind = file_kind(path)
    unusable = [name for name in ids if len(name.split()) != 1]
    if unusable:
        raise InputError(
            f"A weights file cannot hold ids with spaces, such as {listing(unusable)}. Use another id field."
        )
    names = np.array(ids, dtype=object)
    with Path(path).open("w", encoding="utf-8", newline="\n") as file:
        file.write(f"{header}\n")
        for rows in slices(len(ids), max(1, 200_000 * len(ids) // max(matrix.nnz, 1)), progress):
            block = matrix[rows]
            targets, values, starts = names[block.indices].tolist(), block.data.tolist(), block.indptr.tolist()
            for name, start, end in zip(ids[rows], starts, starts[1:]):
                if kind == "gal":
                    file.write(f"{name} {end - start}\n{' '.join(targets[start:end])}\n")
                else:
                    file.writelines(
                        f"{name} {other} {value!r}\n" for other, value in zip(targets[start:end], values[start:end])
                    )


def _read(path: str, size: int = -1) -> bytes:
    try:
        if Path(path).stat().st_size > limits.WEIGHTS_FILE_BYTES:
            raise InputError(
                f"The weights file is over the limit of {limits.WEIGHTS_FILE_BYTES:,} bytes. Use fewer neighbours."
            )
        with Path(path).open("rb") as file:
            return file.read(size)
    except OSError as error:
        raise InputError(f"The weights file '{path}' cannot be opened ({error.strerror}). Check its path.") from error


@contextmanager
def _as_valid(path: str, faults: tuple[type[Exception], ...] = (Exception,)) -> Iterator[None]:
    """Say that the file is at fault. On a bad file, libpysal can raise anything."""
    try:
        yield
    except MissingLibraryError:
        raise
    except faults as error:
        reason = error if isinstance(error, InputError) else "it is cut short, or holds text where a number belongs"
        raise InputError(
            f"The weights file '{Path(path).name}' is not a valid {FORMATS[file_kind(path)].name} file: "
            f"{str(reason).rstrip('.')}. Build or export it again."
        ) from error


def _foreign_links(path: str, kind: str) -> FileLinks:
    with _as_valid(path):
        ids, matrix = foreign.read_foreign(path, kind)
    source, target = matrix.row.astype(np.intp), matrix.col.astype(np.intp)
    return FileLinks(ids, source, target, matrix.data, 0 if FORMATS[kind].lists_islands else None)


class _Numbering(dict[bytes, int]):
    """Numbers the ids in the order in which they first appear."""

    def __missing__(self, name: bytes) -> int:
        self[name] = len(self)
        return self[name]

    def number(self, names: list[bytes], progress: Progress) -> Ints:
        runs = slices(len(names), _TOKENS_AT_ONCE, progress)
        return np.concatenate(
            [np.zeros(0, np.intp), *(np.fromiter(map(self.__getitem__, names[run]), np.intp) for run in runs)]
        )

    def ids(self) -> list[str]:
        return [name.decode("utf-8", "replace") for name in self]


def _gal_links(count: int, tokens: list[bytes], progress: Progress) -> FileLinks:
    owners, sizes, targets, at = [], [], [], 0
    while at < len(tokens):
        size = int(tokens[at + 1])
        if not 0 <= size <= len(tokens) - at - 2:
            raise InputError("it is cut short")
        owners.append(tokens[at])
        sizes.append(size)
        targets += tokens[at + 2 : at + 2 + size]
        at += 2 + size
    return _listed_by_feature(count, owners, sizes, targets, None, progress)


def _swm_links(header: bytes, body: bytes, progress: Progress) -> FileLinks:
    one_weight_each = b"FIXEDWEIGHTS@TRUE" in header.upper()
    count, at = struct.unpack_from("<i", body)[0], 8
    owners, sizes, targets = [], [], []
    values: list[float] = []
    while at < len(body):
        owner, size = struct.unpack_from("<2i", body, at)
        at += 8
        if not 0 <= size <= len(body):
            raise InputError("a feature has an impossible number of neighbours")
        owners.append(b"%d" % owner)
        sizes.append(size)
        if size:
            # The neighbours, their weights, and the sum of the weights before standardising.
            layout = f"<{size}i{1 if one_weight_each else size}dd"
            record = struct.unpack_from(layout, body, at)
            at += struct.calcsize(layout)
            targets += [b"%d" % target for target in record[:size]]
            values += record[size:-1] * (size if one_weight_each else 1)
    return _listed_by_feature(count, owners, sizes, targets, np.array(values, dtype=float), progress)


def _listed_by_feature(
    count: int, owners: list[bytes], sizes: list[int], targets: list[bytes], values: Floats | None, progress: Progress
) -> FileLinks:
    numbering = _Numbering()
    source = numbering.number(owners, silent)
    if len(numbering) < len(owners):
        repeated = [name.decode("utf-8", "replace") for name, times in Counter(owners).items() if times > 1]
        raise InputError(f"it repeats the ids {listing(repeated)}")
    if len(owners) != count:
        raise InputError(f"its header promises {count:,} features, and it lists {len(owners):,}")
    target = numbering.number(targets, progress)
    if len(numbering) > count:
        raise InputError(f"the neighbours {listing(numbering.ids()[count:])} have no entry of their own")
    return FileLinks(numbering.ids(), np.repeat(source, sizes), target, values)


def _gwt_links(count: int, tokens: list[bytes], progress: Progress) -> FileLinks:
    if len(tokens) % 3:
        raise InputError("each line must hold two ids and a number")
    numbering = _Numbering()
    source, target = numbering.number(tokens[0::3], progress), numbering.number(tokens[1::3], progress)
    if len(numbering) > count:
        raise InputError(f"its header promises {count:,} features, and it names {len(numbering):,}")
    return FileLinks(
        numbering.ids(), source, target, np.fromiter(map(float, tokens[2::3]), float), count - len(numbering)
    )
