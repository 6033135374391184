"""A layer as arrays: the features that have all that is needed, with their values and locations."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Any

import numpy as np
from qgis.core import Qgis, QgsFeature, QgsField

from ...core.base.arrays import Flags, Floats, Ints
from ...core.base.errors import InputError, counted, listing
from ...core.base.progress import Progress
from ...core.data.categories import Categories
from ...core.data.groups import as_groups
from ...core.data.locations import Locations, as_locations
from ...core.data.reading.conventions import Conventions
from ...core.weights.spec import Neighbours
from ..run.call import Call
from .bulk import RawColumn
from .geometry import Geometry
from .ground import Ground, check_unknown_crs
from .keys import id_field_of_file
from .repeats import check_repeats
from .sampled.features import sampled_for
from .sampled.layers import Sampled, as_categories, gap_counts
from .sources import Rows, Source, source_of
from .values import Known, Values


class Place(Enum):
    """How much an analysis needs the features' locations. Those that are `USED` must be sound, but may be missing."""

    NO = 0
    IF_THERE = 1
    USED = 2
    YES = 3


@dataclass(frozen=True)
class Needs:
    """What an analysis wants of a layer. A feature may lack its `target`, and still be used; where the
    analysis `allows_gaps`, its numbers and categories too.

    A `rule` for neighbours adds what it needs: the locations, or the ids that a weights file lists, and the groups.
    The numbers and categories that are `sampled` come from other layers.
    """

    numbers: Sequence[str] = ()
    categories: Sequence[str] = ()
    target: str | None = None
    rule: Neighbours | None = None
    place: Place = Place.NO
    id_field: str | None = None
    group_field: str | None = None
    population: str | None = None
    allows_gaps: bool = False
    target_is_number: bool = False
    sampled: Mapping[str, Sampled] = field(default_factory=dict)
    known: Known = field(default_factory=Known)

    @property
    def finds_neighbours(self) -> bool:
        return self.place is Place.YES and (self.rule is None or self.rule.kind != "file")

    @property
    def fields(self) -> list[str]:
        single = [self.target, self.id_field, self.group_field, self.population]
        own = [name for name in (*self.numbers, *self.categories) if name not in self.sampled]
        return list(filter(None, [*own, *single]))


@dataclass(frozen=True)
class Table:
    """`used` marks the features that have everything needed; all the arrays below it hold just those.

    `xy` gives their points in the coordinates of `ground`. The `target` is classes, numbers or None.
    """

    source: Source
    rows: Rows
    used: Flags
    values: Floats
    categories: dict[str, Categories]
    target: Any
    conventions: Conventions
    population: Floats | None
    locations: Locations
    xy: Callable[[], Floats] | None
    ground: Ground | None
    id_field: str | None

    @property
    def feature_ids(self) -> Ints:
        return self.rows.ids[self.used]

    def field(self, name: str) -> QgsField:
        return self.source.fields[_index(self.source, name)]

    def features(self, progress: Progress) -> list[QgsFeature]:
        """All the features, in the order read."""
        if self.rows.features is None:
            self.rows.features = self.source.features(progress)
        return self.rows.features


def read(call: Call, needs: Needs, parameter: str = "INPUT") -> Table:
    return _read(call, source_of(call, parameter), needs, like=None)


def read_with_reference(
    call: Call, needs: Needs, reference_needs: Needs, parameter: str = "REFERENCE"
) -> tuple[Table, Table | None]:
    """INPUT and, if it is set, another layer. The input's locations are measured as that one's are."""
    is_set = call.is_set(parameter) or parameter in call.inputs.layers
    reference = _read(call, source_of(call, parameter), reference_needs, None) if is_set else None
    return _read(call, source_of(call, "INPUT"), needs, like=reference), reference


def read_beside(call: Call, parameter: str, needs: Needs, like: Table) -> Table:
    """Another layer, whose locations are measured as those of `like` are."""
    return _read(call, source_of(call, parameter), needs, like)


def _read(call: Call, source: Source, needs: Needs, like: Table | None) -> Table:
    progress = call.progress(0, 12)
    needs = _with_what_the_rule_needs(needs, source, lambda _: progress(0))
    if needs.sampled and needs.place is not Place.YES:
        needs = replace(needs, place=Place.USED)
    ground = _ground(call, source, needs.place, like)
    if needs.sampled and ground is None:
        raise InputError(
            f"The table '{source.name}' has no geometry, at which to read other layers. Make points from it first."
        )
    rows, raw = _rows(source, needs.fields, ground, progress)
    reader = Values(call, source, raw, needs.known)
    target = (reader.numbers if needs.target_is_number else reader.target)(needs.target) if needs.target else None
    geometry, sampled = None, {}
    if ground is not None and rows.wkb is not None:
        geometry = Geometry(source, rows.wkb, ground, lambda _: progress(1))
        call.warn(*geometry.warnings)
        if needs.sampled:
            xy = geometry.xy(np.ones(len(rows.ids), dtype=bool))
            sampled = sampled_for(
                call, source.name, needs.sampled, rows.wkb, xy, ground.crs, needs.categories, progress
            )
    values = _numbers(
        lambda name: sampled[name] if name in sampled else reader.numbers(name),
        needs.numbers,
        len(rows.ids),
        lambda _: progress(1),
    )
    categories = {
        name: as_categories(sampled[name], name) if name in sampled else reader.categories(name)
        for name in needs.categories
    }
    groups = reader.categories(needs.group_field) if needs.group_field else None

    lacking = {f"'{name}'": np.isnan(column) for name, column in zip(needs.numbers, values.T)}
    lacking |= {f"'{name}'": labels.codes < 0 for name, labels in categories.items()}
    is_nowhere = (
        gap_counts(sampled, len(rows.ids)) == len(sampled) if sampled and len(sampled) == len(lacking) else None
    )
    if needs.allows_gaps:
        if gaps := ", ".join(f"{what}: {is_gap.sum():,}" for what, is_gap in lacking.items() if is_gap.any()):
            call.log(f"Missing values in '{source.name}', which leave no feature out: {gaps}.")
        lacking = {
            what: is_missing for what, is_missing in lacking.items() if is_missing.all() and not needs.known.spans
        }
        if is_nowhere is not None:  # nothing is known of such a feature
            lacking["any raster"] = is_nowhere
    if groups is not None:
        lacking[f"'{groups.name}'"] = groups.codes < 0
    population = None
    if needs.population:
        population = _population(reader, needs.population)
        lacking[f"a population in '{needs.population}'"] = np.isnan(population)
    if geometry is not None and needs.place is Place.YES:
        lacking["location"] = ~geometry.is_present
    used = _usable(call, source, lacking, len(rows.ids))
    if (
        isinstance(target, Categories)
        and not used.all()
        and (lost := sorted(set(target.labels) - set(target[used].labels), key=str))
    ):
        call.warn(f"That leaves no feature of these classes, which cannot then be learned or scored: {listing(lost)}.")

    locations = _locations(call, geometry, used, needs.place, like)
    locations.used_rows = used
    if groups is not None:
        locations.groups = as_groups(groups[used], len(locations))
    elif needs.finds_neighbours and like is None:
        by_contact = needs.rule is not None and needs.rule.by_contact
        check_repeats(source, rows.ids[used], locations, by_contact=by_contact, target=needs.target, progress=progress)
    if needs.id_field:
        ids = raw[needs.id_field]
        locations.ids = np.array(ids.tolist() if isinstance(ids, np.ndarray) else ids, dtype=object)[used]
    return Table(
        source=source,
        rows=rows,
        used=used,
        values=values if used.all() else values[used],
        categories={name: labels[used] for name, labels in categories.items()},
        target=None if target is None else target[used],
        conventions=replace(reader.conventions, sampled=tuple(sampled)),
        population=None if population is None else population[used],
        locations=locations,
        xy=None if geometry is None else lambda: geometry.xy(used),
        ground=ground,
        id_field=needs.id_field,
    )


def _with_what_the_rule_needs(needs: Needs, source: Source, progress: Progress) -> Needs:
    rule = needs.rule
    if rule is None:
        return needs
    needs = replace(needs, group_field=rule.group_field)
    if rule.kind == "file":
        return replace(needs, id_field=rule.id_field or id_field_of_file(source, rule.path or "", progress))
    return replace(needs, place=Place.YES)


def _rows(
    source: Source, names: Sequence[str], ground: Ground | None, progress: Progress
) -> tuple[Rows, dict[str, RawColumn]]:
    """What was read, and its columns by the names asked for."""
    at = {name: _index(source, name) for name in names}
    rows = source.read(sorted(set(at.values())), ground is not None, ground and ground.crs, progress)
    if not len(rows.ids):
        raise InputError(
            f"The layer '{source.name}' has no features to use. Check the file, and any selection or filter."
        )
    return rows, {name: rows.columns[index] for name, index in at.items()}


def _numbers(numbers_of: Callable[[str], Floats], names: Sequence[str], count: int, progress: Progress) -> Floats:
    values = np.empty((count, len(names)), order="F")
    for name, column in zip(names, values.T):
        progress(0)
        column[:] = numbers_of(name)
    return values


def _population(reader: Values, name: str) -> Floats:
    """NaN where there is nobody, and so no rate."""
    people = reader.numbers(name)
    if not (people > 0).any():
        raise InputError(f"No feature has a population above zero in '{name}'. Choose another field, or none.")
    return np.where(people > 0, people, np.nan)


def _locations(call: Call, geometry: Geometry | None, used: Flags, place: Place, like: Table | None) -> Locations:
    count = int(used.sum())
    if geometry is None:
        return as_locations(None, count)
    on_sphere = like.locations.on_sphere if like and like.ground else None
    if place is not Place.IF_THERE:
        geometry.check_crs()
    locations = geometry.locations(used, on_sphere, are_needed=place is Place.YES)
    if place is Place.USED and (unplaced := int((~geometry.is_present[used]).sum())):
        call.warn(f"Without a location, and so predicted from their fields alone: {counted(unplaced, 'feature')}.")
    if place is not Place.IF_THERE:
        return locations
    try:
        return Locations(count, locations.points)
    except InputError as error:
        call.warn(f"The features' locations are not used. {error}")
        return as_locations(None, count)


def _ground(call: Call, source: Source, place: Place, like: Table | None) -> Ground | None:
    """What the locations are measured on; None if they are not wanted, or there are none."""
    is_spatial = source.wkb_type != Qgis.WkbType.NoGeometry
    if place is Place.YES and not is_spatial:
        raise InputError(
            f"The table '{source.name}' has no geometry, and this needs locations. Make points from it first."
        )
    if place is Place.NO or not is_spatial:
        return None
    if like is not None and like.ground is not None:
        if like.ground.crs.isValid() != source.crs.isValid():
            raise InputError(
                "Only one of the input and the reference layer has a CRS, so they cannot be compared. Set the "
                "other's CRS."
            )
        return like.ground
    if place is not Place.IF_THERE and not source.crs.isValid() and not source.extent().isNull():
        call.warn(check_unknown_crs(source.extent(), source.name))
    return Ground(source.crs, call.context.transformContext())


def _index(source: Source, name: str) -> int:
    index = int(source.fields.lookupField(name))
    if index < 0:
        raise InputError(
            f"The layer '{source.name}' has no field '{name}'. Choose from {listing(source.fields.names(), 12)}."
        )
    return index


def _usable(call: Call, source: Source, lacking: dict[str, Flags], count: int) -> Flags:
    used = np.ones(count, dtype=bool)
    for what, is_missing in lacking.items():
        if is_missing.all():
            problem = "has a location" if what == "location" else f"has a value for {what}: it is all NULL or blank"
            raise InputError(f"No feature in '{source.name}' {problem}. Choose another field or layer.")
        used &= ~is_missing
    causes = ", ".join(f"{what}: {is_missing.sum():,}" for what, is_missing in lacking.items() if is_missing.any())
    if not used.any():
        raise InputError(
            f"Every feature in '{source.name}' lacks something that is needed ({causes}). Use fewer fields."
        )
    if causes:
        call.warn(
            f"Left out for a missing value or location: {count - used.sum():,} of the {count:,} features in "
            f"'{source.name}' ({causes}). Their results are NULL."
        )
    return used
