"""The parameters that say who counts as a neighbour."""

from __future__ import annotations

from typing import TYPE_CHECKING

from qgis.core import QgsProcessingAlgorithm

from ...core.weights.spec import KERNELS, KINDS, Kind, Neighbours
from . import params

if TYPE_CHECKING:
    from ..run.call import Call

_ENDINGS = "*.gal *.gwt *.kwt *.swm *.dbf *.mtx *.txt"
WEIGHTS_FILES = f"Weights files ({_ENDINGS} {_ENDINGS.upper()})"


def add_weights(algorithm: QgsProcessingAlgorithm, *, k: int = 8, default: Kind = "nearest", id_help: str = "") -> None:
    """`id_help` is for an algorithm that uses the id field itself, which is then not left under Advanced."""
    params.add_choice(
        algorithm,
        "WEIGHTS",
        "Neighbours",
        [
            "K nearest",
            "Within a distance",
            "Touching at a point (queen)",
            "Sharing a border (rook)",
            "Kernel (nearer count more)",
            "Inverse distance",
            "From a weights file",
        ],
        default=KINDS.index(default),
        help="Who counts as a feature's neighbour. K nearest suits any layer. Points touch where their Voronoi cells "
        "do.",
    )
    params.add_number(
        algorithm,
        "K",
        "Number of neighbours (K)",
        default=k,
        low=1,
        whole=True,
        rare=default != "nearest",
        help="For K nearest, and for kernel and inverse distance when no distance is set. Features tied for the last "
        "place share it.",
    )
    params.add_number(
        algorithm,
        "DISTANCE",
        "Distance or bandwidth, in metres",
        rare=True,
        help="Always metres, whatever the CRS. If not set, a band is the shortest that gives all but remote features "
        "a neighbour.",
    )
    params.add_choice(
        algorithm,
        "KERNEL",
        "Kernel",
        ["Triangular", "Uniform", "Quadratic", "Bisquare", "Gaussian"],
        rare=True,
        help="How a neighbour's weight falls with distance under kernel weights.",
    )
    params.add_number(
        algorithm,
        "POWER",
        "Power of the inverse distance",
        default=1,
        high=20,
        rare=True,
        help="A higher power favours the very nearest neighbours more.",
    )
    params.add_number(
        algorithm,
        "GAP_TOLERANCE",
        "Widest gap between touching polygons, in metres",
        rare=True,
        help="Polygons parted only by a sliver this narrow still touch. If not set, 5 centimetres.",
    )
    params.add_file(
        algorithm,
        "WEIGHTS_FILE",
        "Weights file",
        files=WEIGHTS_FILES,
        help="GeoDa's GAL, GWT or KWT, ArcGIS's SWM or DBF, Matrix Market (.mtx), or Stata's text (.txt).",
    )
    params.add_fields(
        algorithm,
        "ID_FIELD",
        "Id field",
        several=False,
        optional=True,
        rare=not id_help,
        help=id_help
        or "Joins the weights file to the features. If empty, the field that the file names, or else the row number.",
    )
    params.add_flag(
        algorithm,
        "USE_FILE_VALUES",
        "Use a GWT file's values as weights",
        default=False,
        help="Off, a GWT's links count equally, because GeoDa stores distances there. Other formats' values are always "
        "weights.",
    )
    add_group_field(algorithm)


def add_group_field(algorithm: QgsProcessingAlgorithm, *, if_empty: str = "") -> None:
    params.add_fields(
        algorithm,
        "GROUP_FIELD",
        "Group field, for repeated places",
        several=False,
        optional=True,
        rare=True,
        help=f"Features are neighbours only if they are equal in this field, such as the year. {if_empty}".strip(),
    )


def read_weights(call: Call, *, from_file: bool = False) -> Neighbours:
    kind: Kind = "file" if from_file else call.choice("WEIGHTS", KINDS)
    if kind != "file" and call.file("WEIGHTS_FILE"):
        call.warn("The weights file is not used. To use it, set Neighbours to 'From a weights file'.")
    return Neighbours(
        kind=kind,
        k=call.integer("K"),
        distance=call.optional_number("DISTANCE") or None,
        kernel=call.choice("KERNEL", KERNELS),
        power=call.number("POWER"),
        tolerance=call.optional_number("GAP_TOLERANCE"),
        path=call.file("WEIGHTS_FILE") if kind == "file" else None,
        id_field=call.field("ID_FIELD") if kind == "file" else None,
        use_file_values=call.flag("USE_FILE_VALUES"),
        group_field=call.field("GROUP_FIELD"),
    )
