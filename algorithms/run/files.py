"""The files that make up a dataset, and replacing them in a way that can be undone."""

from __future__ import annotations

import os
import shutil
import unicodedata
from contextlib import ExitStack, suppress
from pathlib import Path

_SHAPEFILE = (".shp", ".shx", ".dbf", ".prj", ".qpj", ".cpg")
_SHAPEFILE_INDEXES = (".qix", ".sbn", ".sbx", ".fbn", ".fbx", ".idm", ".ain", ".aih")
_COMPANIONS = {
    ".shp": _SHAPEFILE + _SHAPEFILE_INDEXES,
    ".dbf": _SHAPEFILE + _SHAPEFILE_INDEXES,
    ".tab": (".dat", ".map", ".id"),
    ".mif": (".mid",),
    ".gml": (".xsd", ".gfs"),
    ".csv": (".csvt",),
}
_DATABASES = (".gpkg", ".sqlite", ".db")
# QGIS can write these, but they cannot hold every feature with all its fields, or cannot be read back.
UNFIT_FORMATS = ("000", "dgn", "dxf", "gpkg.zip", "gpx", "pdf", "shz", "sql", "xml")
JOURNALS = ("-wal", "-journal")

type Stamp = list[tuple[str, int, int]]


def is_file(place: Path | str) -> bool:
    """Unlike Path's own, this takes any text, such as a long address or a name that is not allowed."""
    return os.path.isfile(place)  # noqa: PTH113


def names_of(path: Path) -> list[Path]:
    """The file and all that can go with it, whether they are there or not."""
    suffix = path.suffix.lower()
    if suffix in _DATABASES:
        return [path, *(path.with_name(path.name + ending) for ending in (*JOURNALS, "-shm"))]
    if suffix in (".tif", ".tiff"):
        return [
            path,
            *(path.with_name(path.name + ending) for ending in (".aux.xml", ".ovr", ".msk")),
            path.with_suffix(".tfw"),
        ]
    suffixes = _COMPANIONS.get(suffix, ())
    if ".shp" in suffixes and not is_file(path.with_suffix(".tab")):
        suffixes += (".ind",)  # MapInfo's index has the same name
    return [path, *(path.with_suffix(spelling) for each in suffixes for spelling in (each, each.upper()))]


def files_of(path: Path) -> list[Path]:
    return [file for file in dict.fromkeys(names_of(path)) if is_file(file)]


def folded(path: Path) -> str:
    """Alike for two paths that Windows or macOS would take for one."""
    return unicodedata.normalize("NFC", os.path.realpath(path)).casefold()


def is_same_file(one: Path, other: Path) -> bool:
    # Cloud and WebDAV drives on Windows number every file 0.
    return one.samefile(other) and (one.stat().st_ino != 0 or folded(one) == folded(other))


def stamp(path: Path) -> Stamp:
    """Differs once the dataset has been written to. Reading it may make an index or an empty journal."""
    found = []
    for file in files_of(path):
        with suppress(OSError):
            status = file.stat()
            if status.st_size and not file.name.lower().endswith(("-shm", ".ind", *_SHAPEFILE_INDEXES)):
                found.append((file.name, status.st_size, status.st_mtime_ns))
    return found


def is_held_open(file: Path) -> bool:
    """Windows will not rename or delete a file that is open, as those of a loaded layer are."""
    try:
        file.replace(file)
    except OSError as error:
        return isinstance(error, PermissionError)
    return False


def replace_dataset(staged: Path, path: Path, spare: Path, undo: ExitStack) -> None:
    """Put all that is in the staged file's folder in place, and remove earlier companions that would now mislead.

    What was there is kept in the folder `spare`, and `undo` puts it back.
    """
    fresh = {path.with_name(file.name): file for file in sorted(staged.parent.iterdir(), key=staged.__eq__)}
    for old in files_of(path):
        if old.exists() and not any(each.exists() and is_same_file(old, each) for each in fresh):
            _remove(old, spare / old.name, undo)
    for target, file in fresh.items():
        _replace(file, target, spare / f"{target.name}~", undo)


def _remove(old: Path, kept: Path, undo: ExitStack) -> None:
    if is_held_open(old):
        _overwrite(None, old, kept, undo)  # GDAL passes over an empty index
    else:
        old.replace(kept)
        undo.callback(kept.replace, old)


def _replace(new: Path, target: Path, kept: Path, undo: ExitStack) -> None:
    if not target.exists():
        new.replace(target)
        undo.callback(target.unlink)
    elif target.is_symlink() or is_held_open(target):
        _overwrite(new, target, kept, undo)
    else:
        _pass_on_permissions(target, new)
        try:
            kept.hardlink_to(target)
        except OSError:  # FAT and some shares have no links
            shutil.copy2(target, kept)
        new.replace(target)
        undo.callback(kept.replace, target)


def _overwrite(new: Path | None, target: Path, kept: Path, undo: ExitStack) -> None:
    """GDAL lets others write to the files that it has open."""
    shutil.copyfile(target, kept)
    with target.open("r+b") as file:
        undo.callback(shutil.copyfile, kept, target)
        file.truncate()
    if new is not None:
        shutil.copyfile(new, target)


def _pass_on_permissions(old: Path, new: Path) -> None:
    with suppress(OSError):  # not every disk keeps them
        shutil.copystat(old, new)
    with suppress(OSError):
        os.utime(new)
    with suppress(OSError, AttributeError):  # Windows has no chown
        os.chown(new, -1, old.stat().st_gid)
