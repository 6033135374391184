"""The choice of who counts as a neighbour."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from ..base.errors import InputError, listing

type Kind = Literal["nearest", "band", "queen", "rook", "kernel", "inverse_distance", "file"]
type Kernel = Literal["triangular", "uniform", "quadratic", "bisquare", "gaussian"]
KINDS: tuple[Kind, ...] = get_args(Kind.__value__)
KERNELS: tuple[Kernel, ...] = get_args(Kernel.__value__)


@dataclass(frozen=True)
class Neighbours:
    """How to find neighbours. Distances are metres.

    Attributes:
        kind: The `k` "nearest"; all in a "band"; shapes that share a point ("queen") or a border ("rook"), which for
            points means their Voronoi cells; nearer ones counting more, by a "kernel" or by "inverse_distance"; or
            those listed in a "file".
        k: The number of nearest neighbours. Features tied for the last place share it.
        distance: The band or bandwidth. Without it a band is chosen from the data, and kernel and inverse-distance
            weights use the `k` nearest.
        kernel: How a weight falls with distance, for the kind "kernel".
        power: The power of the distance, for the kind "inverse_distance".
        tolerance: The widest gap across which shapes still touch; by default 5 cm.
        path: The weights file, which is joined to the features by their locations' ids.
        id_field: The field that holds those ids, for Apply Model to find in a layer.
        use_file_values: Take a GWT file's values as weights. Otherwise its links count alike.
        group_field: The field that holds the locations' groups, for Apply Model likewise. With it, they are required.
    """

    kind: Kind = "nearest"
    k: int = 8
    distance: float | None = None
    kernel: Kernel = "triangular"
    power: float = 1.0
    tolerance: float | None = None
    path: str | None = None
    id_field: str | None = None
    use_file_values: bool = False
    group_field: str | None = None

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise InputError(f"The kind of neighbours must be one of {listing(KINDS, len(KINDS))}.")
        if self.kernel not in KERNELS:
            raise InputError(f"The kernel must be one of {listing(KERNELS)}.")
        if self.k < 1:
            raise InputError("The number of neighbours (K) must be at least 1.")
        for name in ("distance", "power", "tolerance"):
            if not 0 <= (getattr(self, name) or 0) < float("inf"):
                raise InputError(f"The {name} must be zero or a positive number.")
        if self.kind == "file" and not self.path:
            raise InputError("The neighbours are to come from a weights file, but none is given. Choose the file.")

    @property
    def by_count(self) -> bool:
        """Whether the neighbours are the `k` nearest, however far."""
        return self.kind == "nearest" or (self.kind in ("kernel", "inverse_distance") and self.distance is None)

    @property
    def by_contact(self) -> bool:
        return self.kind in ("queen", "rook")

    @property
    def by_distance(self) -> bool:
        """Whether the neighbours are everything within a fixed distance."""
        return not (self.by_count or self.by_contact or self.kind == "file")

    def __str__(self) -> str:
        return self._in_words() + (f" with the same '{self.group_field}'" if self.group_field else "")

    def _in_words(self) -> str:
        if self.kind == "file":
            return f"the neighbours listed in {Path(self.path or '').name}"
        if self.by_contact:
            return f"the features that touch it ({self.kind})"
        reach = (
            f"the {self.k} nearest features" if self.by_count else f"the features within {self.distance or 0:,.6g} m"
        )
        weighting = {"kernel": f" ({self.kernel} kernel)", "inverse_distance": " (by inverse distance)"}
        return reach + weighting.get(self.kind, "")
