"""Catching GDAL's errors without changing how it reports them to QGIS and other plugins."""

from __future__ import annotations

import errno
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from osgeo import gdal


@contextmanager
def gdal_failures() -> Iterator[None]:
    """Raise OSError for any failure in this thread, also one that no call returns, as on a full disk."""
    failures: list[str] = []

    def note(level: int, _: int, message: str) -> None:
        if level >= gdal.CE_Failure:
            failures.append(message)

    gdal.PushErrorHandler(note)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Neither .*UseExceptions", FutureWarning)
            yield
    except RuntimeError as error:  # someone has turned GDAL's exceptions on
        failures.append(str(error))
    except AttributeError:  # nobody has, and a failed call returned None
        if not failures:
            raise
    finally:
        gdal.PopErrorHandler()
    if failures:
        raise OSError(errno.EIO, failures[0][-200:])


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
