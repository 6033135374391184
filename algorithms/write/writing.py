"""Writing layers and tables. Nothing reaches its destination until the whole run has succeeded."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from qgis.core import Qgis, QgsFeatureRenderer, QgsGeometry, QgsProcessingUtils, QgsVectorLayer

from ...core.base import limits
from ...core.base.arrays import Ints
from ...core.base.errors import InputError
from ...core.base.progress import Progress, part, silent
from ...core.cluster.profiles import Profiles
from ..read.centroids import geometry_of
from ..read.reading import Table
from ..run.call import Call
from ..run.opening import in_its_turn
from ..style.style_files import as_qml, save_beside
from ..style.styles import Style
from .columns import Column, distinct_names
from .content import Content, as_fields, fill
from .fitting import are_one_family, other_geometry_types, settle_json, widen_text
from .formats import write_file
from .geopackage.conversion import start_conversion
from .geopackage.tables import Package, StagedTable
from .loading import load_when_done
from .new_file import NewFile
from .shapefile import fields as shapefile

TEMPORARY_FILE_FROM = 30_000
_DATABASE_NAME_BYTES = 63


def get_ahead(call: Call) -> None:
    """Start what needs no results, to run beside the reading and computing."""
    call.once(start_conversion)


def write(call: Call, table: Table, columns: Sequence[Column], style: Style, output: str = "OUTPUT") -> None:
    """Every feature of the table's layer, with these columns added."""
    source = table.source
    content = Content(
        [column.spread_over(table.used) for column in columns], table, wkb_type=source.wkb_type, crs=source.crs
    )
    write_layer(call, output, content, style, call.progress(70, 90 if output == "OUTPUT" else 70))


def write_table(call: Call, output: str, rows: Sequence[dict[str, Any]]) -> None:
    if call.wants(output):
        write_columns(call, output, [Column.listed(name, [row[name] for row in rows]) for name in rows[0]])


def write_columns(call: Call, output: str, columns: Sequence[Column]) -> None:
    if call.wants(output):
        write_layer(call, output, Content(columns), None, call.progress(90, 90))


def profile_columns(profiles: Profiles) -> list[Column]:
    """A row for each cluster: its number, its means, its commonest categories and its size."""
    numbers = Column.whole("cluster", np.arange(1, len(profiles.sizes) + 1))
    levels = [Column.labels(each.levels.name, each.levels.codes, each.levels.labels) for each in profiles.commonest]
    return [
        numbers,
        *map(Column, profiles.fields, profiles.means.T),
        *levels,
        Column.whole("n_features", profiles.sizes),
    ]


def check_line_count(count: int) -> None:
    if count > limits.LINES:
        raise InputError(
            f"There would be {count:,} lines, and the limit is {limits.LINES:,}. Skip that output, or ask for fewer."
        )


def write_lines(
    call: Call, output: str, table: Table, first: Ints, second: Ints, columns: Sequence[Column], style: Style
) -> None:
    """Lines between pairs of the table's features, with their ids: those of its id field, or else QGIS's own."""
    check_line_count(len(first))
    if table.xy is None or table.ground is None:
        raise InputError(f"The table '{table.source.name}' has no geometry to draw lines between. Skip that output.")
    xy, width, head = table.xy(), table.ground.world_width, struct.pack("<BII", 1, 2, 2)

    def lines(rows: slice) -> list[QgsGeometry]:
        ends = np.hstack([xy[first[rows]], xy[second[rows]]])
        if width:  # the short way round
            ends[:, 2] -= width * np.rint((ends[:, 2] - ends[:, 0]) / width)
        coordinates, is_placed = ends.astype("<f8").view("V32")[:, 0].tolist(), np.isfinite(ends).all(axis=1).tolist()
        return [geometry_of(head + line) if placed else QgsGeometry() for line, placed in zip(coordinates, is_placed)]

    ids = Column.listed("id", (table.feature_ids if table.locations.ids is None else table.locations.ids).tolist())
    named = [
        Column(name, ids.values[rows], ids.type, ids.choices) for name, rows in (("id_a", first), ("id_b", second))
    ]
    content = Content([*named, *columns], shapes=lines, wkb_type=Qgis.WkbType.LineString, crs=table.ground.crs)
    write_layer(call, output, content, style, call.progress(90, 94))


def write_layer(call: Call, output: str, content: Content, style: Style | None, progress: Progress) -> None:
    destination = call.destinations[output]
    if destination.path is not None:
        _to_file(call, output, content, style, destination.path, progress)
    elif not destination.in_memory:
        _to_other_sink(call, output, content, style)
    elif _is_better_in_a_file(content, destination.is_temporary, part(progress, 0, 0.5)):
        path = Path(QgsProcessingUtils.generateTempFilename(f"{call.algorithm.name()}.gpkg", call.context))
        _to_file(call, output, content, style, path, progress)
    else:
        location, renderer = _to_sink(call, output, content, style, part(progress, 0.5, 1))
        call.staging.announce(output, lambda: load_when_done(call, output, location, renderer))


def _to_other_sink(call: Call, output: str, content: Content, style: Style | None) -> None:
    """A database table cannot be written aside, so it is written when a cancel can no longer cut it short."""
    content.carried_features(call.progress(90, 90))

    def write_last() -> None:
        location, renderer = _to_sink(call, output, content, style, silent)
        call.staging.announce(output, lambda: load_when_done(call, output, location, renderer))

    call.staging.publish_last(write_last)


def _is_better_in_a_file(content: Content, is_temporary: bool, progress: Progress) -> bool:
    """A large GeoPackage is copied several times quicker than a memory layer fills, and only a file takes any mix."""
    file = content.table and content.table.rows.file
    if is_temporary and len(content) >= TEMPORARY_FILE_FROM and file and file.is_geopackage:
        return True
    if content.table is None or content.table.source.is_in_memory:
        return False
    specimens = content.specimens(content.carried_features(progress))
    return not are_one_family(content.wkb_type, other_geometry_types(content.wkb_type, specimens))


def _renderer(content: Content, style: Style | None, names: Sequence[str]) -> QgsFeatureRenderer | None:
    if style is None or content.wkb_type == Qgis.WkbType.NoGeometry:
        return None
    return style(
        dict(reversed([(column.name, name) for column, name in zip(content.columns, names)])),
        content.wkb_type,
        len(content),
    )


def _to_sink(
    call: Call, output: str, content: Content, style: Style | None, progress: Progress
) -> tuple[str, QgsFeatureRenderer | None]:
    destination = call.destinations[output]
    in_memory = destination.in_memory
    names = distinct_names([field.name() for field in content.fields()], None if in_memory else _DATABASE_NAME_BYTES)
    fields, features = content.fields(names), content.carried_features(silent)
    widen_text(fields[: len(content.carried)], features)
    if in_memory:
        settle_json(fields[: len(content.carried)], features)
    create = partial(
        call.algorithm.parameterAsSink,
        call.parameters,
        output,
        call.context,
        as_fields(fields),
        content.wkb_type,
        content.crs,
    )
    # A database may ask for a password on the main thread, which must not be kept waiting for its turn.
    sink, location = create() if destination.is_database else in_its_turn(create)
    if sink is None:
        raise InputError(f"The output {output} cannot be created. Choose another destination.")
    fill(sink, content.batches(progress))
    del sink
    renderer = _renderer(content, style, names[len(content.carried) :])
    layer = call.context.temporaryLayerStore().mapLayer(location)
    if layer is not None and renderer is not None:
        layer.setRenderer(renderer.clone())
    return location, renderer


def _to_file(call: Call, output: str, content: Content, style: Style | None, path: Path, progress: Progress) -> None:
    if path.suffix.lower() == ".gpkg":
        _to_geopackage(call, output, content, style, path, progress)
        return
    if path.suffix in shapefile.SUFFIXES:
        path = path.with_suffix(".dbf" if content.wkb_type == Qgis.WkbType.NoGeometry else ".shp")
    staged, renderer = _stage(call, output, content, style, (path, None), progress)
    if renderer is not None:
        save_beside(call, as_qml(renderer, content.wkb_type), staged)
    call.staging.publish_file(staged)
    call.staging.announce(output, lambda: load_when_done(call, output, str(path), renderer))


def _to_geopackage(
    call: Call, output: str, content: Content, style: Style | None, path: Path, progress: Progress
) -> None:
    destination, package = call.destinations[output], call.once(Package, path)
    table = package.claim(destination, call.algorithm.name() if output == "OUTPUT" else output.lower())
    staged, renderer = _stage(call, output, content, style, (path, table), progress)
    package.add(StagedTable(table, staged, None if renderer is None else as_qml(renderer, content.wkb_type)))

    def location() -> str:
        if not destination.in_memory:
            return package.location(table)
        name = call.algorithm.parameterDefinition(output).description()
        layer = in_its_turn(QgsVectorLayer, package.location(table), name, "ogr")
        return str(call.context.temporaryLayerStore().addMapLayer(layer).id())

    call.staging.announce(output, lambda: load_when_done(call, output, location(), renderer))


def _stage(
    call: Call, output: str, content: Content, style: Style | None, place: tuple[Path, str | None], progress: Progress
) -> tuple[Path, QgsFeatureRenderer | None]:
    """Write the file aside. `place` is where it is to go, with its table if that is a GeoPackage."""
    path, table = place
    if any(origin.is_in(path, table) for origin in call.inputs.with_unsaved_edits):
        raise InputError(
            f"The output '{table or path.name}' has unsaved edits in the project. Save or discard them, or choose "
            "another name."
        )
    new = NewFile(call, content, call.staging.aside(path), table or path.stem, call.destinations[output].encoding)
    names = write_file(new, progress)
    call.written.append(place)
    return new.path, _renderer(content, style, names)
