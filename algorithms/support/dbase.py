"""The layout of a shapefile's attribute table."""

from __future__ import annotations

import codecs
import struct
from collections import deque
from typing import BinaryIO

from .bulk import PlainFile

_HEADER = struct.Struct("<4xIHH20x")  # records, header bytes, record bytes
_DESCRIPTOR = struct.Struct("<11xc4xBB14x")  # type, width, decimals


def read_header(file: BinaryIO) -> tuple[int, int, list[tuple[bytes, int, int]]]:
    """The number of records, their width and the fields. The file is left at its first record."""
    count, size, width = _HEADER.unpack(file.read(_HEADER.size))
    descriptors = file.read(size - _HEADER.size)
    return count, width, list(_DESCRIPTOR.iter_unpack(descriptors[: len(descriptors) // 32 * 32]))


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
