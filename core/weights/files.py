"""The weights file formats: GeoDa's GAL, GWT and KWT, and ArcGIS's SWM."""

from __future__ import annotations

import re
import struct
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import sparse

from ..base import limits
from ..base.arrays import Floats, Ints
from ..base.errors import InputError, listing
from ..base.progress import Progress, silent, slices

READABLE = ("gal", "gwt", "kwt", "swm")
WRITABLE = READABLE[:3]
_TOKENS_AT_ONCE = 900_000  # a multiple of a GWT row's three


@dataclass(frozen=True)
class FileLinks:
    """A file's links, as positions in `ids`."""

    ids: list[str]
    source: Ints
    target: Ints
    values: Floats | None
    unnamed: int = 0  # features that the header counts and no link names: a GWT's islands


def file_kind(path: str, kinds: Sequence[str] = READABLE) -> str:
    kind = Path(path).suffix.lower()[1:]
    if kind not in kinds:
        raise InputError(f"The name of the weights file '{Path(path).name}' must end in one of {listing(kinds)}.")
    return kind


def header_word(name: str) -> str:
    """A layer or field name as it stands in a header, whose parts are divided by spaces."""
    return re.sub(r'[\s"]', "_", name) or "unnamed"


def named_id_field(path: str) -> str | None:
    """The id field that the file's header names, if it does."""
    header = _read(path, 10_000).partition(b"\n")[0].decode("utf-8-sig", "replace").strip()
    if file_kind(path) == "swm":
        tagged = re.search(r"UNIQUEID@([^;]*)", header)
        name = tagged[1] if tagged else header.partition(";")[0]
    else:
        words = re.findall(r'"[^"]*"|\S+', header)
        name = words[-1].strip('"') if len(words) >= 4 else ""
    return None if name.lower() in ("", "unknown") else name


def read_links(path: str, progress: Progress = silent) -> FileLinks:
    kind = file_kind(path)
    header, _, body = _read(path).partition(b"\n")
    try:
        if kind == "swm":
            return _swm_links(header, body, progress)
        words = header.decode("utf-8-sig", "replace").split()
        count = words[1] if len(words) > 1 else "".join(words)
        if not count.isdecimal():
            raise InputError("its first line does not give the number of features")
        return (_gal_links if kind == "gal" else _gwt_links)(int(count), body.split(), progress)
    except (ValueError, IndexError, struct.error) as error:
        reason = error if isinstance(error, InputError) else "it is cut short, or holds text where a number belongs"
        raise InputError(
            f"The weights file '{Path(path).name}' is not a valid {kind.upper()} file: {reason}. Build or export it "
            "again."
        ) from error


def write_links(
    path: str, matrix: sparse.csr_array, ids: Sequence[str], layer: str, id_field: str, progress: Progress = silent
) -> None:
    """Write a GAL of the matrix's links, or a GWT or KWT of their values."""
    kind = file_kind(path, WRITABLE)
    unusable = [name for name in ids if len(name.split()) != 1]
    if unusable:
        raise InputError(
            f"A weights file cannot hold ids with spaces, such as {listing(unusable)}. Use another id field."
        )
    names = np.array(ids, dtype=object)
    with Path(path).open("w", encoding="utf-8", newline="\n") as file:
        file.write(f"0 {len(ids)} {header_word(layer)} {header_word(id_field)}\n")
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
