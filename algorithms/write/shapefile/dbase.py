"""Reading a shapefile's attribute table as bytes."""

from __future__ import annotations

import codecs
import errno
import struct
from collections import deque
from typing import BinaryIO, NamedTuple

import numpy as np

from ....core.base.arrays import Array
from ...read.bulk import PlainFile

NOT_DELETED = np.uint8(ord(" "))  # a record's first byte
_HEADER = struct.Struct("<4xIHH20x")  # records, header bytes, record bytes
_DESCRIPTOR = struct.Struct("<11xc4xBB14x")


class Field(NamedTuple):
    kind: bytes
    width: int
    decimals: int


class Header(NamedTuple):
    records: int
    width: int
    fields: list[Field]


def read_header(file: BinaryIO) -> Header:
    """The file is left at its first record."""
    count, size, width = _HEADER.unpack(file.read(_HEADER.size))
    descriptors = file.read(size - _HEADER.size)
    whole = descriptors[: len(descriptors) // _DESCRIPTOR.size * _DESCRIPTOR.size]
    return Header(count, width, [Field(*each) for each in _DESCRIPTOR.iter_unpack(whole)])


def read_records(file: BinaryIO, width: int, count: int) -> Array:
    """A row of bytes for each of the next records."""
    data = file.read(width * count)
    if len(data) < width * count or set(data[::width]) != {NOT_DELETED}:
        raise OSError(errno.EIO, "some records are missing or deleted")
    return np.frombuffer(data, np.uint8).reshape(count, width)


def needs_no_recoding(shapefile: PlainFile) -> bool:
    """Whether the records' bytes, taken as UTF-8, are the text that QGIS shows."""
    with shapefile.path.with_suffix(".dbf").open("rb") as file:
        blocks = iter(lambda: file.read(2**20), b"")
        try:
            read_header(file)
            deque(codecs.iterdecode(blocks, "utf-8" if shapefile.is_utf8 else "ascii"), maxlen=0)
        except (UnicodeDecodeError, struct.error):
            return False
    return True
