"""The libraries that a QGIS may lack, imported when first needed."""

from __future__ import annotations

import importlib
import re
from dataclasses import dataclass
from importlib import metadata
from importlib.util import find_spec
from typing import Any

from .errors import InputError


@dataclass(frozen=True)
class Library:
    module: str
    package: str
    oldest: str
    needed_for: str

    @property
    def requirement(self) -> str:
        return f"{self.package}>={self.oldest}"

    def installed_version(self) -> str | None:
        try:
            return metadata.version(self.package)
        except metadata.PackageNotFoundError:
            return None

    def pip_arguments(self) -> str:
        """They hold numpy as it is, since QGIS may not start with another. An upgrade also mends a library that does
        not suit the scikit-learn beside it."""
        return f'--upgrade "{self.requirement}" "{numpy_as_it_is()}"'

    def accepts(self, version: str) -> bool:
        return _release(version) >= _release(self.oldest)


LIBRARIES = {
    library.module: library
    for library in (
        Library("scipy", "scipy", "1.11", "every algorithm"),
        Library("matplotlib", "matplotlib", "3.6", "reports"),
        Library("shapely", "shapely", "2.0", "neighbours and raster values of polygons and lines, and distance layers"),
        Library("sklearn", "scikit-learn", "1.4", "the boosted and presence-only learners, K-Means Cluster and SMOTE"),
        Library("imblearn", "imbalanced-learn", "0.12", "SMOTE"),
        Library("libpysal", "libpysal", "4.10", "weights files of ArcGIS, Stata and Matrix Market"),
    )
}

_THREAD_POOLS = Library("threadpoolctl", "threadpoolctl", "3.1", "scikit-learn")


def numpy_as_it_is() -> str:
    return f"numpy=={importlib.import_module('numpy').__version__}"


class MissingLibraryError(InputError):
    """A library is absent, broken or too old."""

    def __init__(self, library: Library, problem: str, purpose: str) -> None:
        self.library = library
        self.cause = f"The Python library {library.package} is needed for {purpose}, but {problem}."
        super().__init__(f"{self.cause} Run: pip install {library.pip_arguments()}")


def require(module: str, purpose: str) -> Any:
    """Import a module of one of the `LIBRARIES`, or say what is wrong with it."""
    library = LIBRARIES[module.partition(".")[0]]
    if library.module == "imblearn" and library.installed_version():  # installing it would bring scikit-learn too
        require("sklearn", purpose)
    if library.module == "sklearn":
        _check_thread_pools(purpose)
    try:
        version = importlib.import_module(library.module).__version__
        if library.accepts(version):
            return importlib.import_module(module)
        problem = f"version {version} is too old ({library.oldest} or later is needed)"
    except Exception as error:  # a half-installed or mismatched library can raise anything
        absent = isinstance(error, ModuleNotFoundError) and error.name == library.module
        problem = "it is not installed" if absent else f"it fails to load ({error})"
    raise MissingLibraryError(library, problem, purpose)


def _check_thread_pools(purpose: str) -> None:
    """An old threadpoolctl fails inside scikit-learn, with some builds of numpy or with a newer scikit-learn."""
    pools = find_spec("threadpoolctl") and importlib.import_module("threadpoolctl")
    if pools and not _THREAD_POOLS.accepts(pools.__version__):
        try:
            pools.threadpool_info()
            importlib.import_module("sklearn.cluster")
        except Exception as error:
            raise MissingLibraryError(_THREAD_POOLS, f"version {pools.__version__} is too old", purpose) from error


def _release(version: str) -> tuple[int, ...]:
    return tuple(int(number) for number in re.findall(r"\d+", version)[:2])
