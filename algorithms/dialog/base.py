"""An algorithm's identity and help."""

from __future__ import annotations

import html
import inspect
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qgis.core import QgsProcessingAlgorithm, QgsProcessingContext, QgsProcessingFeedback
from qgis.PyQt.QtGui import QIcon

from ..run.translation import tr

if TYPE_CHECKING:
    from ..run.call import Call

ICONS = Path(__file__).resolve().parents[2] / "icons"


class Algorithm(QgsProcessingAlgorithm):  # type: ignore[misc]
    """A subclass's docstring is its help. Its `run_on` imports the method itself, so that QGIS starts without them."""

    ID: str
    TITLE: str
    GROUP: str
    TAGS: str

    def run_on(self, call: Call) -> dict[str, Any]:
        """Read, compute and write; return the outputs that are not layers or files."""
        raise NotImplementedError

    def prepareAlgorithm(
        self, parameters: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback | None
    ) -> bool:
        """QGIS calls this and `postProcessAlgorithm` on its main thread, on a copy made for the one run."""
        from ..run.inputs import Inputs

        self._inputs = Inputs(self, parameters, context)
        return True

    def processAlgorithm(
        self, parameters: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback | None
    ) -> dict[str, Any]:
        from ..run.call import Call
        from ..run.running import run

        call = Call(self, parameters, context, feedback or QgsProcessingFeedback(), self._inputs)
        self._written = call.written
        return run(call, self._work)

    def postProcessAlgorithm(
        self, context: QgsProcessingContext, feedback: QgsProcessingFeedback | None
    ) -> dict[str, Any]:
        from ..run.inputs import reload_layers

        reload_layers(context.project(), self._written)
        return {}

    def _work(self, call: Call) -> dict[str, Any]:
        from ..write.writing import get_ahead

        get_ahead(call)
        return self.run_on(call)

    def createInstance(self) -> Algorithm:
        return type(self)()

    def name(self) -> str:
        return self.ID

    def displayName(self) -> str:
        return tr(self.TITLE)

    def groupId(self) -> str:
        return self.GROUP.lower()

    def group(self) -> str:
        return tr(self.GROUP)

    def tags(self) -> list[str]:
        return tr(self.TAGS).split(", ")

    def help_paragraphs(self) -> list[str]:
        return [" ".join(paragraph.split()) for paragraph in inspect.cleandoc(self.__doc__ or "").split("\n\n")]

    def shortDescription(self) -> str:
        return tr(self.help_paragraphs()[0])

    def shortHelpString(self) -> str:
        return "\n".join(html.escape(tr(paragraph), quote=False) for paragraph in self.help_paragraphs())

    def svgIconPath(self) -> str:
        return str(ICONS / f"{self.groupId()}.svg")

    def icon(self) -> QIcon:
        return QIcon(self.svgIconPath())
