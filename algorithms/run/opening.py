"""Opening datasets one at a time, and catching GDAL's errors without changing how it reports them to others."""

from __future__ import annotations

import errno
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from osgeo import gdal
from qgis.core import QgsProviderRegistry

from .failures import brief

_OPENING = threading.RLock()


def in_its_turn[**Given, Opened](
    opener: Callable[Given, Opened], *arguments: Given.args, **options: Given.kwargs
) -> Opened:
    """For every call that may open a GeoPackage: QGIS can deadlock when two threads open the same one at once."""
    with _OPENING:
        return opener(*arguments, **options)


def table_names(path: Path | str) -> list[str]:
    ogr = QgsProviderRegistry.instance().providerMetadata("ogr")
    return [table.name() for table in in_its_turn(ogr.querySublayers, str(path))]


def has_gdal_arrays() -> bool:
    """GDAL's bridge to numpy breaks when numpy is upgraded under it."""
    try:
        import_module("osgeo.gdal_array")
    except ImportError:
        return False
    except Exception:
        # GDAL imports it again for every ExceptionMgr, and is ready only for the ImportError that this makes.
        sys.modules["osgeo.gdal_array"] = None  # type: ignore[assignment]
        return False
    return True


@contextmanager
def noted_failures() -> Iterator[list[str]]:
    """GDAL's failures in this thread, also those that no call returns, as on a full disk or in a damaged file."""
    failures: list[str] = []

    def note(level: int, _: int, message: str) -> None:
        if level >= gdal.CE_Failure:
            failures.append(message)

    gdal.PushErrorHandler(note)
    try:
        yield failures
    finally:
        gdal.PopErrorHandler()


@contextmanager
def gdal_failures() -> Iterator[None]:
    """Raise OSError for the first of them."""
    has_gdal_arrays()
    with noted_failures() as failures:
        try:
            # GDAL warns unless told whether to raise. This tells it, for this thread, to do as it did.
            with gdal.ExceptionMgr(gdal.GetUseExceptions()):
                yield
        except RuntimeError as error:  # someone has turned GDAL's exceptions on
            failures.append(str(error))
        except AttributeError:  # nobody has, and a failed call returned None
            if not failures:
                raise
    if failures:
        raise OSError(errno.EIO, brief(failures[0]))


@contextmanager
def gdal_dataset(path: object, flags: int = 0, **options: list[str]) -> Iterator[gdal.Dataset]:
    """An open vector dataset. Closing may write, so its failures count too."""
    with gdal_failures():
        dataset = in_its_turn(gdal.OpenEx, str(path), gdal.OF_VECTOR | gdal.OF_VERBOSE_ERROR | flags, **options)
        try:
            yield dataset
        finally:
            if dataset is not None:
                with gdal.ExceptionMgr(useExceptions=False):  # a Close that raises is later repeated, and crashes
                    dataset.Close()
