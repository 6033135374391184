"""Saying why an output could not be written, and what to do about it."""

from __future__ import annotations

import errno
import re

_NO_ROOM = re.compile(r"disk is full|no space left|not enough space|disk I/O error|file too large|quota", re.IGNORECASE)
_IN_USE = re.compile(r"is locked|is busy|permission denied|readonly database", re.IGNORECASE)


def brief(message: str) -> str:
    """GDAL's reason, without the SQL statement that it may quote first."""
    statement, _, reason = " ".join(message.split()).rpartition(" failed: ")
    return (reason.rstrip(")") if statement else reason)[-200:]


def lacks_room(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EFBIG) or bool(_NO_ROOM.search(error.strerror or ""))


def why_not_written(error: OSError, is_disk_full: bool) -> str:
    """Most of GDAL's writers do not say that the disk is full, so that is found out apart."""
    if is_disk_full or lacks_room(error):
        remedy = "The disk is full or out of reach. Make room, or choose another folder."
    elif isinstance(error, PermissionError) or _IN_USE.search(error.strerror or ""):
        remedy = "The file is in use or protected. Close it in other programs, or choose another name."
    elif error.errno == errno.EIO:
        remedy = "Choose a new file or another format; a GeoPackage holds the most."
    else:
        remedy = "Choose another name or folder."
    return f"An output could not be written ({error.strerror or error}). {remedy}"
