"""Builders for parameters, each with its help. `rare` ones go under Advanced."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from qgis.core import (
    Qgis,
    QgsProcessingAlgorithm,
    QgsProcessingOutputNumber,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterEnum,
    QgsProcessingParameterFeatureSink,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
    QgsProcessingParameterFile,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterNumber,
    QgsProcessingParameterString,
)

from ..run.translation import tr

MODEL_FILES = "Spatial Learn models (*.json)"


def add(algorithm: QgsProcessingAlgorithm, parameter: Any, help: str, rare: bool = False) -> None:
    parameter.setHelp(tr(help))
    if rare:
        parameter.setFlags(parameter.flags() | Qgis.ProcessingParameterFlag.Advanced)
    algorithm.addParameter(parameter)


def add_layer(
    algorithm: QgsProcessingAlgorithm,
    name: str = "INPUT",
    label: str = "Input layer",
    *,
    help: str = "",
    optional: bool = False,
    rare: bool = False,
) -> None:
    parameter = QgsProcessingParameterFeatureSource(
        name, tr(label), [Qgis.ProcessingSourceType.Vector], optional=optional
    )
    add(
        algorithm,
        parameter,
        help or "Points, lines or polygons, in any CRS. Selections and filters are honoured.",
        rare,
    )


def add_fields(
    algorithm: QgsProcessingAlgorithm,
    name: str,
    label: str,
    *,
    help: str,
    several: bool = True,
    optional: bool = False,
    rare: bool = False,
) -> None:
    # Any type is offered, because numbers are often kept as text.
    parameter = QgsProcessingParameterField(
        name, tr(label), parentLayerParameterName="INPUT", allowMultiple=several, optional=optional
    )
    if not (several or optional):
        parameter.setGuiDefaultValueOverride("")  # or the dialog starts on the first field, which is usually the key
    add(algorithm, parameter, help, rare)


def add_number(
    algorithm: QgsProcessingAlgorithm,
    name: str,
    label: str,
    *,
    help: str,
    default: float | None = None,
    low: float = 0,
    high: float | None = None,
    whole: bool = False,
    decimals: int | None = None,
    rare: bool = False,
) -> None:
    """A number without a default is optional."""
    kind = Qgis.ProcessingNumberParameterType.Integer if whole else Qgis.ProcessingNumberParameterType.Double
    parameter = QgsProcessingParameterNumber(name, tr(label), kind, default, optional=default is None, minValue=low)
    if high is not None:
        parameter.setMaximum(high)
    if not whole:
        parameter.setMetadata({"widget_wrapper": {"decimals": decimals or 3}})
    add(algorithm, parameter, help, rare)


def add_choice(
    algorithm: QgsProcessingAlgorithm,
    name: str,
    label: str,
    options: Sequence[str],
    *,
    help: str,
    default: int = 0,
    rare: bool = False,
) -> None:
    parameter = QgsProcessingParameterEnum(name, tr(label), [tr(option) for option in options], defaultValue=default)
    add(algorithm, parameter, help, rare)


def add_flag(algorithm: QgsProcessingAlgorithm, name: str, label: str, *, help: str, default: bool) -> None:
    add(algorithm, QgsProcessingParameterBoolean(name, tr(label), default), help, rare=True)


def add_text(algorithm: QgsProcessingAlgorithm, name: str, label: str, *, help: str) -> None:
    add(algorithm, QgsProcessingParameterString(name, tr(label), optional=True), help, rare=True)


def add_file(
    algorithm: QgsProcessingAlgorithm, name: str, label: str, *, help: str, files: str, rare: bool = True
) -> None:
    """A file to read; optional if it is rare."""
    parameter = QgsProcessingParameterFile(
        name, tr(label), optional=rare, fileFilter=f"{tr(files)};;{tr('All files (*.*)')}"
    )
    add(algorithm, parameter, help, rare)


def add_directions(algorithm: QgsProcessingAlgorithm) -> None:
    add_fields(
        algorithm,
        "DIRECTION_FIELDS",
        "Numbers that are compass directions",
        optional=True,
        rare=True,
        help="Those of the chosen numbers, such as aspect, that are degrees on a circle, where 359 is next to 1.",
    )


def add_no_data(algorithm: QgsProcessingAlgorithm) -> None:
    add_text(
        algorithm,
        "NO_DATA",
        "Further codes for a missing number",
        help="Separated by spaces. Well-known codes such as -9999 are missing anyway where they lie far outside the "
        "field's other values; write none to keep them as numbers.",
    )


def add_population(algorithm: QgsProcessingAlgorithm) -> None:
    add_fields(
        algorithm,
        "POPULATION_FIELD",
        "Population, for counts of cases",
        several=False,
        optional=True,
        help="The numbers are then counts of cases, compared as rates that allow for chance in small populations. "
        "Features with no population are left out.",
    )


def add_scale(algorithm: QgsProcessingAlgorithm) -> None:
    add_flag(
        algorithm,
        "SCALE",
        "Standardise the fields",
        default=True,
        help="Puts all fields on one scale, so that none counts more just for its units.",
    )


def add_transform(algorithm: QgsProcessingAlgorithm, automatic: str) -> None:
    add_choice(
        algorithm,
        "TRANSFORM",
        "Transform of the numbers",
        ["Automatic", "None", "Logarithm", "Rank"],
        rare=True,
        help=f"Automatic takes the logarithm of {automatic}. The outputs stay in the fields' own units.",
    )


def add_seed(algorithm: QgsProcessingAlgorithm) -> None:
    add_number(
        algorithm,
        "SEED",
        "Random seed",
        default=0,
        whole=True,
        rare=True,
        help="The same input and seed always give the same result.",
    )


def add_outputs(algorithm: QgsProcessingAlgorithm, label: str) -> None:
    help = "Every input feature with all its fields, plus the results, already styled."
    add(
        algorithm,
        QgsProcessingParameterFeatureSink("OUTPUT", tr(label), Qgis.ProcessingSourceType.VectorAnyGeometry),
        help,
    )
    add_report(algorithm)


def add_report(algorithm: QgsProcessingAlgorithm) -> None:
    help = "One HTML page that says what was found, with tables and plots."
    add_file_output(algorithm, "REPORT", "Report", files="HTML files (*.html)", help=help, by_default=True)


def add_file_output(
    algorithm: QgsProcessingAlgorithm,
    name: str,
    label: str,
    *,
    help: str,
    files: str,
    optional: bool = True,
    by_default: bool = False,
) -> None:
    add(
        algorithm,
        QgsProcessingParameterFileDestination(
            name, tr(label), tr(files), optional=optional, createByDefault=by_default
        ),
        help,
    )


def add_model_output(algorithm: QgsProcessingAlgorithm) -> None:
    add_file_output(
        algorithm,
        "MODEL",
        "Saved model",
        files=MODEL_FILES,
        help="For Apply Model. It holds no training features or locations.",
    )


def add_extra_output(
    algorithm: QgsProcessingAlgorithm,
    name: str,
    label: str,
    *,
    help: str,
    kind: Any = Qgis.ProcessingSourceType.Vector,
    by_default: bool = False,
) -> None:
    """A table or a further layer."""
    add(
        algorithm,
        QgsProcessingParameterFeatureSink(name, tr(label), kind, optional=True, createByDefault=by_default),
        help,
    )


def add_figures(algorithm: QgsProcessingAlgorithm, **labels: str) -> None:
    for name, label in labels.items():
        algorithm.addOutput(QgsProcessingOutputNumber(name, tr(label)))
