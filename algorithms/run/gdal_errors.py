"""Catching GDAL's errors without changing how it reports them to QGIS and other plugins."""

from __future__ import annotations

import errno
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from osgeo import gdal


def brief(message: str) -> str:
    """GDAL's reason, without the SQL statement that it may quote first."""
    statement, _, reason = " ".join(message.split()).rpartition(" failed: ")
    return (reason.rstrip(")") if statement else reason)[-200:]


@contextmanager
def gdal_failures() -> Iterator[None]:
    """Raise OSError for any failure in this thread, also one that no call returns, as on a full disk."""
    failures: list[str] = []

    def note(level: int, _: int, message: str) -> None:
        if level >= gdal.CE_Failure:
            failures.append(message)

    gdal.PushErrorHandler(note)
    try:
        # From 3.7, GDAL warns unless told whether to raise. This tells it, for this thread, to do as it did.
        with gdal.ExceptionMgr(gdal.GetUseExceptions()) if hasattr(gdal, "ExceptionMgr") else nullcontext():
            yield
    except RuntimeError as error:  # someone has turned GDAL's exceptions on
        failures.append(str(error))
    except AttributeError:  # nobody has, and a failed call returned None
        if not failures:
            raise
    finally:
        gdal.PopErrorHandler()
    if failures:
        raise OSError(errno.EIO, brief(failures[0]))


@contextmanager
def gdal_dataset(path: object, flags: int = 0, **options: list[str]) -> Iterator[gdal.Dataset]:
    """An open vector dataset. Closing may write, so its failures count too."""
    with gdal_failures():
        dataset = gdal.OpenEx(str(path), gdal.OF_VECTOR | gdal.OF_VERBOSE_ERROR | flags, **options)
        try:
            yield dataset
        finally:
            if hasattr(dataset, "Close"):  # before GDAL 3.8, it closes with its last reference
                with gdal.ExceptionMgr(useExceptions=False):  # a Close that raises is later repeated, and crashes
                    dataset.Close()
