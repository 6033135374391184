"""Write the files that are made from the algorithms themselves. A test holds the text ones up to date."""

from __future__ import annotations

import ast
from typing import Any
from xml.etree.ElementTree import canonicalize
from xml.sax.saxutils import escape

from checkout import ROOT, start_qgis
from qgis.core import (
    Qgis,
    QgsApplication,
    QgsProcessingModelOutput,
    QgsProcessingModelParameter,
    QgsProcessingParameterFeatureSource,
)
from qgis.core import QgsProcessingModelAlgorithm as Model
from qgis.core import QgsProcessingModelChildAlgorithm as Step
from qgis.core import QgsProcessingModelChildParameterSource as Source
from qgis.PyQt.QtCore import QCoreApplication, QPointF, QTranslator

_KINDS = {
    "source": "layer",
    "sink": "output layer",
    "fileDestination": "output file",
    "rasterDestination": "output raster",
    "multilayer": "layers",
    "enum": "choice",
    "boolean": "true or false",
    "string": "text",
}


def parameter_tables() -> str:
    from spatial_learn.algorithms import ALGORITHMS

    lines = [
        "# Parameters",
        "",
        "Made from the algorithms by `python3 tools/run.py generate`. A choice is given by its number. A star marks a",
        "parameter under Advanced. A script that leaves out an optional output skips it.",
    ]
    for kind in ALGORITHMS:
        algorithm = QgsApplication.processingRegistry().algorithmById(f"spatiallearn:{kind.ID}")
        lines += ["", f"## {algorithm.displayName()}", "", f"`{algorithm.id()}`: {algorithm.shortDescription()}", ""]
        lines += [
            "| Name | Type | Default | Meaning |",
            "|---|---|---|---|",
            *map(_parameter_row, algorithm.parameterDefinitions()),
        ]
        figures = [
            f"`{output.name()}` ({output.description()})"
            for output in algorithm.outputDefinitions()
            if output.type() == "outputNumber"
        ]
        lines += ["", f"Figures returned: {', '.join(figures)}."] * bool(figures)
    return "\n".join(lines) + "\n"


def _parameter_row(parameter: Any) -> str:
    kind, flags = _KINDS.get(parameter.type(), parameter.type()), parameter.flags()
    kind += "s" * (kind == "field" and parameter.allowMultiple())
    default = "none" if flags & Qgis.ProcessingParameterFlag.Optional else "required"
    default = default if parameter.defaultValue() is None else f"`{parameter.defaultValue()}`"
    options = (
        ": " + ", ".join(f"{at} {option}" for at, option in enumerate(parameter.options())) if kind == "choice" else ""
    )
    star = " \\*" * bool(flags & Qgis.ProcessingParameterFlag.Advanced)
    return (
        f"| `{parameter.name()}`{star} | {kind} | {default} | {parameter.description()}{options}. "
        f"{escape(parameter.help())} |"
    )


def translation_template() -> str:
    """The strings that the algorithms ask to have translated, and the literal ones in the menu and legends."""
    from spatial_learn.algorithms import ALGORITHMS
    from spatial_learn.algorithms.run.translation import CONTEXT
    from spatial_learn.core.base.libraries import LIBRARIES
    from spatial_learn.core.report.palette import LISA_WORDS

    texts = {*LISA_WORDS.values(), *(library.needed_for for library in LIBRARIES.values()), "Cluster", "Region"}

    class Listener(QTranslator):  # type: ignore[misc]
        def translate(self, context: str, text: str, *_: Any) -> None:
            if context == CONTEXT:
                texts.add(text)

    listener = Listener()
    QCoreApplication.installTranslator(listener)
    for kind in ALGORITHMS:
        algorithm = kind()
        algorithm.initAlgorithm()
        for describe in (algorithm.displayName, algorithm.group, algorithm.tags, algorithm.shortHelpString):
            describe()
    QCoreApplication.removeTranslator(listener)
    for path in [*ROOT.glob("algorithms/**/*.py"), *ROOT.glob("desktop/*.py")]:
        calls = [node for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))) if isinstance(node, ast.Call)]
        texts |= {
            str(call.args[0].value)
            for call in calls
            if getattr(call.func, "id", "") == "tr" and isinstance(call.args[0], ast.Constant)
        }
    messages = "".join(
        f'<message><source>{escape(text)}</source><translation type="unfinished"/></message>\n'
        for text in sorted(texts)
    )
    context = f"<context><name>{CONTEXT}</name>\n{messages}</context>"
    return f'<?xml version="1.0" encoding="utf-8"?>\n<TS version="2.1">{context}</TS>\n'


def example_model() -> Model:
    """Keep the recent sales, work out the price per square foot, and map its hot spots, kinds of house and oddities."""
    model = Model("House prices", "Spatial Learn")
    entry = QgsProcessingModelParameter("houses")
    entry.setPosition(QPointF(400, 50))
    model.addModelParameter(QgsProcessingParameterFeatureSource("houses", "Houses (the lucas_houses sample)"), entry)
    steps: list[tuple[str, str, str | None, tuple[int, int], str | None, dict[str, Any]]] = [
        ("recent", "native:extractbyexpression", None, (400, 150), None, {"EXPRESSION": '"syear" >= 1997'}),
        (
            "rate",
            "native:fieldcalculator",
            "recent",
            (400, 250),
            None,
            {"FIELD_NAME": "price_sqft", "FORMULA": '"price" / "TLA"'},
        ),
        (
            "spots",
            "spatiallearn:localmoran",
            "rate",
            (130, 370),
            "Hot spots of price per square foot",
            {"FIELD": "price_sqft"},
        ),
        ("lag", "spatiallearn:spatiallag", "rate", (400, 370), None, {"FIELDS": ["price_sqft"]}),
        (
            "kinds",
            "spatiallearn:kmeanscluster",
            "lag",
            (400, 490),
            "Kinds of house and street",
            {"FIELDS": ["TLA", "yrbuilt", "lag_price_sqft"]},
        ),
        (
            "odd",
            "spatiallearn:spatialoutliers",
            "rate",
            (670, 370),
            "Bargains and overpriced houses",
            {"FIELDS": ["price_sqft"]},
        ),
    ]
    for name, algorithm, after, place, result, values in steps:
        step = Step(algorithm)
        step.setChildId(name)
        step.setDescription(step.algorithm().displayName())
        step.setPosition(QPointF(*place))
        step.addParameterSources(
            "INPUT", [Source.fromChildOutput(after, "OUTPUT") if after else Source.fromModelParameter("houses")]
        )
        for parameter, value in values.items():
            step.addParameterSources(parameter, [Source.fromStaticValue(value)])
        if result:
            output = QgsProcessingModelOutput(result, result)
            output.setChildId(name)
            output.setChildOutputName("OUTPUT")
            output.setPosition(QPointF(place[0] + 60, place[1] + 70))
            step.setModelOutputs({result: output})
        model.addChildAlgorithm(step)
    model.updateDestinationParameters()
    return model


TEXTS = {"docs/parameters.md": parameter_tables, "i18n/spatial_learn.ts": translation_template}

if __name__ == "__main__":
    application = start_qgis()
    for file, make in TEXTS.items():
        (ROOT / file).write_text(make(), encoding="utf-8")
    model_file = ROOT / "samples" / "house_prices.model3"
    example_model().toFile(str(model_file))
    # Qt writes attributes in another order each time.
    model_file.write_text(canonicalize(from_file=model_file) + "\n", encoding="utf-8")
    application.exitQgis()
